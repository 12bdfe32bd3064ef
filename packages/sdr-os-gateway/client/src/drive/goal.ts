import { signal } from "@preact/signals";
import type { Schema } from "../gateway/api";
import type { Intent } from "../input/controls";

/** ms for which a change counts as a held control, so that its last value arrives. */
const LINGER = 250;
/** Seconds that a key or a stick takes to move the goal across its widest range, at full speed. */
const CROSSING = 2.5;
const LONGEST_TICK = 100;

/** Where an arm is told to go. The robot keeps the last goal that it got, so this need not. */
export class Goal {
  readonly #wanted = signal<number[]>();
  #changedAt = -Infinity;
  #tickedAt = 0;

  /** `obeyed` gives the goal that the robot has, if it has been given one. */
  constructor(
    readonly input: Schema["Input"],
    readonly obeyed: () => number[] | undefined,
  ) {}

  get position(): number[] {
    return this.#wanted.value ?? this.obeyed() ?? this.input.rest;
  }

  moveTo(point: number[], now: number) {
    const within = ([low, high]: number[], axis: number) =>
      Math.min(Math.max(point[axis] ?? 0, low ?? 0), high ?? 0);
    this.#wanted.value = this.input.ranges.map(within);
    this.#changedAt = now;
  }

  /** Keys and sticks move it forward, left and up. Gives the goal to send, if there is one. */
  steer({ source, axes: [forward, left, turn], lift }: Intent, speed: number, now: number) {
    const seconds = Math.min(now - this.#tickedAt, LONGEST_TICK) / 1000;
    this.#tickedAt = now;
    const widest = Math.max(...this.input.ranges.map(([low, high]) => high - low));
    const stride = (speed * widest * seconds) / CROSSING;
    // A and D move it sideways too, since a goal cannot turn.
    const way = [forward, source === "keyboard" ? Math.sign(left + turn) : left, lift];
    if (source) {
      const moved = this.position.map((value, axis) => value + stride * (way[axis] ?? 0));
      this.moveTo(moved, now);
    } else if (now - this.#changedAt > LINGER) {
      this.#wanted.value = undefined;
    }
    return this.#wanted.peek();
  }
}
