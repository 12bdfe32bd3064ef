import type { TargetedPointerEvent } from "preact";
import type { Controls } from "./controls";
import { type Stick, withDeadZone } from "./shaping";

const TRAVEL = 0.3;

type Props = { controls: Controls; name: "move" | "turn"; label?: string; lifts?: boolean };

/** A stick to drag. It also shows what the keyboard or the gamepad asks for. */
export function TouchStick({ controls, name, label = name, lifts }: Props) {
  const { source, axes, lift } = controls.intent.value;
  const at = name === "move" ? { x: -axes[1], y: -axes[0] } : { x: -axes[2], y: lifts ? -lift : 0 };

  function drag({ currentTarget, pointerId, clientX, clientY }: TargetedPointerEvent<Element>) {
    if (!currentTarget.hasPointerCapture(pointerId)) return;
    const { x, y, width } = currentTarget.getBoundingClientRect();
    const offset = (from: number, to: number) => (to - from - width / 2) / (TRAVEL * width);
    controls.touch[name] = { x: offset(x, clientX), y: offset(y, clientY) };
  }
  return (
    <div
      class={`stick touch ${source ? "held" : ""}`}
      data-stick={name}
      onPointerDown={(event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        drag(event);
      }}
      onPointerMove={drag}
      onLostPointerCapture={() => delete controls.touch[name]}
    >
      <Knob at={withDeadZone(at, 0)} />
      <small>{label}</small>
    </div>
  );
}

export function Knob({ at, travel = TRAVEL }: { at: Stick; travel?: number }) {
  const place = (share: number) => `${50 + 100 * travel * share}%`;
  return <i class="knob" style={{ left: place(at.x), top: place(at.y) }} />;
}
