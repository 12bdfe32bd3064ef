import { LogOut, Pause, Play, RotateCcw, Wind } from "lucide-preact";
import type { Schema } from "../gateway/api";
import type { Command } from "../input/controls";
import { Press } from "../parts/Press";
import type { Link } from "./link";

type Stage = Schema["Stage"];
type Props = { link: Link; stage: Stage; onCommand: (command: Command) => void };

export function Toolbar({ link, stage, onCommand }: Props) {
  const paused = link.shown.value?.paused;
  const tools = [
    { label: "Push", Icon: Wind, act: () => onCommand("push") },
    {
      label: paused ? "Play" : "Pause",
      Icon: paused ? Play : Pause,
      act: () => onCommand("pause"),
    },
    { label: "Reset", Icon: RotateCcw, act: () => onCommand("reset") },
    { label: "Let go", Icon: LogOut, act: () => link.act("leave") },
  ];
  return (
    <div class="toolbar">
      <Hint stage={stage} />
      <div class="row">
        {tools.map(({ label, Icon, act }, place) => (
          <Press
            key={place}
            title={label}
            disabled={!link.driving || link.stale.value}
            aria-label={label}
            onPress={act}
          >
            <Icon size={16} /> <span>{label}</span>
          </Press>
        ))}
      </div>
    </div>
  );
}

function Hint({ stage }: { stage: Stage }) {
  if (stage.velocity_range) {
    return (
      <p class="hint">
        Hold the keys <kbd>W</kbd>
        <kbd>A</kbd>
        <kbd>S</kbd>
        <kbd>D</kbd>
        <kbd>Q</kbd>
        <kbd>E</kbd>, or a gamepad's bumper
      </p>
    );
  }
  if (Object.keys(stage.inputs).length > 0) {
    return (
      <p>
        Set the sliders, and hold <kbd>H</kbd> or the stick.
      </p>
    );
  }
  return <p>This policy takes no drive command. Try a push.</p>;
}
