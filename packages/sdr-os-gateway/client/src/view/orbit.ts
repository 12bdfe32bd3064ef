import type { Scenery } from "./robot";

/** Where the camera stands: angles from the robot's heading and the ground, and robot sizes away. */
export type Outlook = { bearing: number; elevation: number; distance: number };

const BEHIND: Outlook = { bearing: -2.28, elevation: 0.36, distance: 2.9 };
const BESIDE: Outlook = { bearing: -1.35, elevation: 0.22, distance: 2.9 };
const OVER_TABLE: Outlook = { bearing: -2.2, elevation: 0.42, distance: 1.55 };
const RADIANS_A_PIXEL = 0.006;

/** Dragging goes round the robot; the wheel and a pinch go nearer. */
export class Orbit {
  readonly outlook: Outlook;
  readonly #pointers = new Map<number, PointerEvent>();

  constructor(canvas: HTMLCanvasElement, { base, arm }: Scenery) {
    this.outlook = { ...(arm ? OVER_TABLE : base === null ? BESIDE : BEHIND) };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
    };
    canvas.onpointermove = (event) => this.#drag(event);
    canvas.onlostpointercapture = (event) => this.#pointers.delete(event.pointerId);
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(event.deltaY / 800));
    };
  }

  #drag(now: PointerEvent) {
    const before = this.#pointers.get(now.pointerId);
    if (!before) return;
    const other = [...this.#pointers.values()].find((each) => each !== before);
    this.#pointers.set(now.pointerId, now);
    if (other) return this.#zoom(gap(before, other) / gap(now, other));
    const { outlook } = this;
    outlook.bearing -= (now.x - before.x) * RADIANS_A_PIXEL;
    outlook.elevation = clamp(outlook.elevation + (now.y - before.y) * RADIANS_A_PIXEL, 0, 1.5);
  }

  #zoom(factor: number) {
    this.outlook.distance = clamp(this.outlook.distance * factor, 1, 9);
  }
}

function gap(a: PointerEvent, b: PointerEvent): number {
  return Math.hypot(a.x - b.x, a.y - b.y, 1);
}

function clamp(value: number, lowest: number, highest: number): number {
  return Math.min(Math.max(value, lowest), highest);
}
