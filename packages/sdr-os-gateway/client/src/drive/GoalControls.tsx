import type { Signal } from "@preact/signals";
import type { TargetedPointerEvent } from "preact";
import { useRef } from "preact/hooks";
import { along } from "../input/shaping";
import { Slider } from "../parts/Slider";
import type { Handle } from "../view/marker";
import type { Goal } from "./goal";

const AXES = ["forward", "left", "up"];
type Grip = { x: number; y: number; from: number[]; handle: Handle };

/** A ring around the goal in the picture. A drag moves the goal in the plane that faces you. */
export function GoalHandle({ goal, handle }: { goal: Goal; handle: Signal<Handle | undefined> }) {
  const grip = useRef<Grip | undefined>(undefined);
  const seen = handle.value ?? grip.current?.handle;
  if (!seen) return null;

  function drag({ currentTarget, x, y }: TargetedPointerEvent<HTMLElement>) {
    const picture = currentTarget.parentElement?.getBoundingClientRect();
    if (!grip.current || !picture) return;
    const { from, handle } = grip.current;
    const across = (x - grip.current.x) / picture.width;
    const down = (y - grip.current.y) / picture.height;
    const shift = (axis: number) =>
      across * (handle.right[axis] ?? 0) + down * (handle.down[axis] ?? 0);
    goal.moveTo(
      from.map((value, axis) => value + shift(axis)),
      performance.now(),
    );
  }
  return (
    <div class="over">
      <div
        class="goal"
        title="Drag the goal"
        data-stick="goal"
        style={{ left: `${100 * seen.x}%`, top: `${100 * seen.y}%` }}
        onPointerDown={({ currentTarget, pointerId, x, y }) => {
          currentTarget.setPointerCapture(pointerId);
          grip.current = { x, y, from: goal.position, handle: seen };
        }}
        onPointerMove={drag}
        onLostPointerCapture={() => {
          grip.current = undefined;
        }}
      />
    </div>
  );
}

export function GoalSliders({ goal, disabled }: { goal: Goal; disabled: boolean }) {
  const { position } = goal;
  return goal.input.ranges.map((range, axis) => {
    const [[lowest, highest], metres] = [range, position[axis] ?? 0];
    return (
      <Slider
        key={AXES[axis]}
        label={`Goal ${AXES[axis]}`}
        range={[0, 1]}
        value={(metres - lowest) / (highest - lowest) || 0}
        text={`${(100 * metres).toFixed(1)} cm`}
        disabled={disabled}
        onChange={(share) =>
          goal.moveTo(goal.position.with(axis, along(range, share)), performance.now())
        }
      />
    );
  });
}
