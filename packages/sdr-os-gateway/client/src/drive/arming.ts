import { signal } from "@preact/signals";

/** ms */
export const HOLD_TO_ARM = 1500;
/** A page that was frozen for longer than this, ms, cannot know that the control stayed down. */
const LONGEST_GAP = 500;

/** A robot is armed by holding a control. One that was down before arming was offered is ignored. */
export class Arming {
  /** From 0 to 1. */
  readonly progress = signal(0);
  /** Whether a finger or the mouse is on the button. */
  touched = false;
  #ready = false;
  #since = 0;
  #last = 0;

  /** True once, when it has been held for long enough. */
  update(offered: boolean, keyHeld: boolean, now: number): boolean {
    const held = keyHeld || this.touched;
    if (!offered) this.touched = false;
    if (!offered || now - this.#last > LONGEST_GAP) this.#ready = false;
    else if (!held) this.#ready = true;
    if (!held || !this.#ready) this.#since = now;
    this.#last = now;
    const isDone = now - this.#since >= HOLD_TO_ARM;
    if (isDone) this.#ready = false;
    this.progress.value = isDone ? 0 : (now - this.#since) / HOLD_TO_ARM;
    return isDone;
  }
}
