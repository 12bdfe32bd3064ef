import { RotateCcw } from "lucide-preact";
import type { Schema } from "../gateway/api";
import { Press } from "../parts/Press";
import type { Link } from "./link";
import { clipOf } from "./skills";

type Props = { link: Link; stage: Schema["Stage"]; onAsk: (mode: string) => void };

/** How far the robot is through its clip, and the way to play that again. */
export function ClipBar({ link, stage, onAsk }: Props) {
  const frame = link.shown.value;
  const clip = frame && clipOf(stage, frame.skills);
  if (!clip) return null;
  // A simulation can be put back at any moment. A robot must first have come to stand.
  const resets = !stage.runtime && stage.skills.length === 1;
  const isReady = resets || (clip.hasEnded && !frame.stop && !frame.skills.waiting);
  const time = `${clip.played.toFixed(1)} of ${clip.seconds.toFixed(1)} s`;
  return (
    <section class="stack clip" aria-label="Clip">
      <header class="spread">
        <h3>{clip.name}</h3>
        <small>{time}</small>
      </header>
      <progress aria-label="Played" aria-valuetext={time} value={clip.played} max={clip.seconds} />
      <Press
        disabled={!link.driving || link.stale.value || !isReady}
        onPress={() => (resets ? link.act("reset") : onAsk(clip.skill))}
      >
        <RotateCcw size={16} /> Play again
      </Press>
    </section>
  );
}
