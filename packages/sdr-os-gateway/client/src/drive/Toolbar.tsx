import { Box, LogOut, Pause, Play, RotateCcw, TrendingDown, Wind } from "lucide-preact";
import type { Schema } from "../gateway/api";
import type { Command } from "../input/controls";
import { Press } from "../parts/Press";
import type { Frame, Link } from "./link";
import { isArmable, nextStep } from "./operating";
import { goalOf, modes, named, ofKind, sliders } from "./skills";

type Stage = Schema["Stage"];
type Props = { link: Link; stage: Stage; onCommand: (command: Command) => void };

export function Toolbar({ link, stage, onCommand }: Props) {
  const paused = link.shown.value?.paused;
  const topple = { label: "Topple", Icon: TrendingDown, act: () => onCommand("topple") };
  const place = { label: "Put back", Icon: Box, act: () => link.act("place") };
  const ofSimulation = [
    { label: "Push", Icon: Wind, act: () => onCommand("push") },
    ...(ofKind(stage, "get-up").length > 0 ? [topple] : []),
    ...(stage.objects ? [place] : []),
    {
      label: paused ? "Play" : "Pause",
      Icon: paused ? Play : Pause,
      act: () => onCommand("pause"),
    },
    { label: "Reset", Icon: RotateCcw, act: () => onCommand("reset") },
  ];
  const leave = { label: "Let go", Icon: LogOut, act: () => link.act("leave") };
  const tools = stage.runtime ? [leave] : [...ofSimulation, leave];
  return (
    <div class="toolbar">
      <Hint stage={stage} frame={link.driving ? link.shown.value : undefined} />
      <div class="row">
        {tools.map(({ label, Icon, act }, index) => (
          <Press
            key={index}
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

function Hint({ stage, frame }: { stage: Stage; frame?: Frame }) {
  if (isArmable(frame, stage)) {
    return (
      <p class="hint">
        To arm, hold <kbd>Enter</kbd> or a gamepad's A
      </p>
    );
  }
  if (frame && !frame.stop && (nextStep(frame) || isDown(frame, stage))) {
    return (
      <p class="hint">
        To go on, press <kbd>V</kbd> or up on the D-pad
      </p>
    );
  }
  if (named(stage, frame?.skills.mode)?.kind === "pose") {
    return (
      <p class="hint">
        Lean with <kbd>W</kbd>
        <kbd>S</kbd>
        <kbd>Q</kbd>
        <kbd>E</kbd>, twist with <kbd>A</kbd>
        <kbd>D</kbd>, lift with <kbd>Z</kbd>
        <kbd>X</kbd>
      </p>
    );
  }
  if (goalOf(stage)) {
    return (
      <p class="hint">
        Drag the goal, or move it with <kbd>W</kbd>
        <kbd>A</kbd>
        <kbd>S</kbd>
        <kbd>D</kbd> and <kbd>Z</kbd>
        <kbd>X</kbd>
      </p>
    );
  }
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
  if (Object.keys(sliders(stage)).length > 0) {
    return (
      <p>
        Set the sliders, and hold <kbd>H</kbd> or the stick.
      </p>
    );
  }
  return modes(stage).length > 0 || stage.runtime ? null : (
    <p>This policy takes no drive command. Try a push.</p>
  );
}

function isDown({ skills }: Frame, stage: Stage): boolean {
  return skills.fallen && !skills.skill && !skills.waiting && ofKind(stage, "get-up").length > 0;
}
