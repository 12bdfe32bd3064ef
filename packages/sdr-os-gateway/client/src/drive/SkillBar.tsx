import { sentence } from "../format";
import type { Schema } from "../gateway/api";
import { Press } from "../parts/Press";
import type { Link } from "./link";
import { modes, named } from "./skills";

type Props = { link: Link; stage: Schema["Stage"]; onAsk: (mode: string) => void };

export function label(mode: string): string {
  return sentence(mode.replaceAll(/[-_]/g, " "));
}

/** A button for each mode. The one that the robot is in, or is waiting to be in, is lit. */
export function SkillBar({ link, stage, onAsk }: Props) {
  const frame = link.shown.value;
  const state = frame?.skills;
  const choices = modes(stage);
  if (choices.length === 0) return null;
  const runtime = frame?.runtime;
  const isRunning = !runtime || runtime.state === "policy";
  const mayAsk = link.driving && !link.stale.value && !frame?.stop;
  return (
    <fieldset class="skills" aria-label="Skills">
      {choices.map((mode) => {
        const getsUp = named(stage, mode)?.kind === "get-up";
        const isPossible = getsUp ? runtime?.state !== "stand" : isRunning && !state?.fallen;
        const isCurrent = isRunning && isPossible && state?.mode === mode;
        return (
          <Press
            key={mode}
            class={isCurrent && state?.waiting ? "waiting" : ""}
            aria-pressed={isCurrent}
            disabled={!mayAsk || !isPossible}
            onPress={() => onAsk(mode)}
          >
            {label(mode)}
          </Press>
        );
      })}
    </fieldset>
  );
}
