import { signal } from "@preact/signals";
import type { Command } from "./controls";
import type { Triple } from "./shaping";

// By position, so that they are in the same place on every keyboard layout.
const AXES = [
  [
    ["KeyW", "ArrowUp"],
    ["KeyS", "ArrowDown"],
  ],
  [["KeyQ"], ["KeyE"]],
  [
    ["KeyA", "ArrowLeft"],
    ["KeyD", "ArrowRight"],
  ],
  [["KeyX"], ["KeyZ"]],
] as const;
/** H holds without moving, so that further inputs apply on the spot. */
const HOLDS: string[] = [...AXES.flat(2), "KeyH"];
const COMMANDS: Record<string, Command> = {
  Space: "stop",
  Escape: "stop",
  Enter: "engage",
  NumpadEnter: "engage",
  KeyF: "push",
  KeyP: "pause",
  KeyR: "reset",
  KeyT: "topple",
  KeyV: "stand",
  KeyC: "sit",
  KeyB: "pose",
  KeyG: "gait",
  KeyJ: "jump",
};

/** The keys that are down, whatever has the focus. */
export class Keyboard {
  readonly down = signal<ReadonlySet<string>>(new Set());
  /** Keys that were pressed before this page listened. They count once they have been let go. */
  readonly stuck = signal<ReadonlySet<string>>(new Set());
  /** Whether the person is moving through the page with Tab, and not driving. */
  #tabbing = false;

  listen(onChange: () => void, onCommand: (command: Command) => void, signal: AbortSignal) {
    const options = { capture: true, signal };
    const onKey = (event: KeyboardEvent) => {
      if (event.type === "keyup") this.#lift(event);
      else this.#press(event, onCommand);
      if (!event.repeat) onChange();
    };
    addEventListener("keydown", onKey, options);
    addEventListener("keyup", onKey, options);
    addEventListener("pointerdown", () => this.#leavePage(), options);
  }

  /** Null unless a key holds. */
  read(): { axes: Triple; lift: number } | null {
    const any = (codes: readonly string[]) => Number(codes.some((c) => this.down.peek().has(c)));
    const [forward = 0, left = 0, turn = 0, lift = 0] = AXES.map(([a, b]) => any(a) - any(b));
    return any(HOLDS) ? { axes: [forward, left, turn], lift } : null;
  }

  release() {
    this.down.value = new Set();
    this.stuck.value = new Set();
  }

  #press(event: KeyboardEvent, onCommand: (command: Command) => void) {
    const { code } = event;
    const command = COMMANDS[code];
    if (code === "Tab") this.#tabbing = true;
    if (event.metaKey || event.ctrlKey || event.altKey) {
      // macOS reports no release of a key while Command is down.
      this.release();
      if (command === "stop") onCommand(command);
    } else if ((command || HOLDS.includes(code)) && !this.#belongsToPage(event)) {
      event.preventDefault();
      if (!event.repeat) {
        this.#leavePage();
        this.down.value = new Set([...this.down.peek(), code]);
        if (command) onCommand(command);
      } else if (!command && !this.down.peek().has(code) && !this.stuck.peek().has(code)) {
        this.stuck.value = new Set([...this.stuck.peek(), code]);
      }
    }
  }

  #lift(event: KeyboardEvent) {
    // Or Space, which is the stop, would also press whichever button has the focus.
    if (event.code === "Space") event.preventDefault();
    for (const keys of [this.down, this.stuck]) {
      keys.value = new Set([...keys.peek()].filter((code) => code !== event.code));
    }
  }

  #leavePage() {
    this.#tabbing = false;
  }

  /** Enter on a button and arrows on a slider keep their meaning for one who tabbed there. */
  #belongsToPage({ code, target }: KeyboardEvent): boolean {
    if (!this.#tabbing || this.down.peek().has(code) || !(target instanceof Element)) return false;
    if (COMMANDS[code] === "engage") return target.matches("a, button:not(.arm), summary");
    return code.startsWith("Arrow") && target.matches("input");
  }
}
