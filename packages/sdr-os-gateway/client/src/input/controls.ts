import { signal } from "@preact/signals";
import { Keyboard } from "./keyboard";
import { preferences } from "./preferences";
import { CENTRE, type Stick, type Triple, toAxes, withDeadZone } from "./shaping";

const SKILL_COMMANDS = ["stand", "sit", "pose", "gait", "jump"] as const;
export type SkillCommand = (typeof SKILL_COMMANDS)[number];
export type Command = "stop" | "engage" | "push" | "topple" | "pause" | "reset" | SkillCommand;
/** `lift` raises the body of a robot that poses, from -1 to 1. */
export type Intent = {
  source: "keyboard" | "touch" | "gamepad" | null;
  axes: Triple;
  lift: number;
};

export const AT_REST: Intent = { source: null, axes: [0, 0, 0], lift: 0 };
const POLL = 20;

/** After each of these the browser has the keys, and may never say that they were let go. */
const INTERRUPTIONS = ["blur", "contextmenu", "dragstart", "visibilitychange"];

// The standard gamepad layout, which is also the Steam Deck's.
const SHOULDERS = [4, 5, 6, 7];
const BUTTON_COMMANDS: Record<number, Command> = {
  0: "engage",
  1: "stop",
  2: "push",
  3: "reset",
  8: "topple",
  9: "pause",
  11: "jump",
  12: "stand",
  13: "sit",
  14: "pose",
  15: "gait",
};

export function isForSkill(command: Command): command is SkillCommand {
  return SKILL_COMMANDS.some((each) => each === command);
}

/** Keyboard, touch sticks and gamepad, as one intent. A source counts only while it is held. */
export class Controls {
  readonly intent = signal(AT_REST);
  readonly keyboard = new Keyboard();
  readonly touch: { move?: Stick; turn?: Stick } = {};
  #buttons = new Set<string>();

  /** Calls `onIntent` at a steady rate, and at once for a key. Gives the way to stop. */
  listen(onIntent: (intent: Intent) => void, onCommand: (command: Command) => void): () => void {
    const report = () => {
      const intent = document.hidden ? AT_REST : this.#read();
      if (JSON.stringify(intent) !== JSON.stringify(this.intent.peek())) this.intent.value = intent;
      onIntent(intent);
    };
    const release = (event: Event) => {
      // A finger that rests on a control asks for a menu, which nobody wants.
      const { target } = event;
      const onControl = target instanceof Element && target.closest("[data-stick], [data-press]");
      if (event.type === "contextmenu" && onControl) return event.preventDefault();
      this.keyboard.release();
      this.touch.move = this.touch.turn = undefined;
      report();
    };
    const leaving = new AbortController();
    this.keyboard.listen(report, onCommand, leaving.signal);
    for (const type of INTERRUPTIONS) addEventListener(type, release, leaving);
    this.#pollButtons(() => {});
    const timer = setInterval(() => {
      this.#pollButtons(onCommand);
      report();
    }, POLL);
    return () => {
      leaving.abort();
      clearInterval(timer);
    };
  }

  /** Whether the key or the button that takes the controls is down. */
  isEngaging(): boolean {
    const keys = this.keyboard.down.peek();
    return (
      keys.has("Enter") ||
      keys.has("NumpadEnter") ||
      gamepads().some((pad) => pad.buttons[0]?.pressed)
    );
  }

  #read(): Intent {
    const keys = this.keyboard.read();
    if (keys) return { source: "keyboard", ...keys };
    const { move, turn } = this.touch;
    if (move || turn) return { source: "touch", ...shape(move ?? CENTRE, turn ?? CENTRE) };
    const held = gamepads().find((pad) => SHOULDERS.some((index) => pad.buttons[index]?.pressed));
    return held ? { source: "gamepad", ...shape(...sticks(held)) } : AT_REST;
  }

  #pollButtons(onCommand: (command: Command) => void) {
    const down = new Set<string>();
    for (const pad of gamepads()) {
      for (const [index, command] of Object.entries(BUTTON_COMMANDS)) {
        if (!pad.buttons[Number(index)]?.pressed) continue;
        const button = `${pad.index}/${index}`;
        down.add(button);
        if (!this.#buttons.has(button)) onCommand(command);
      }
    }
    this.#buttons = down;
  }
}

export function gamepads(): Gamepad[] {
  return (navigator.getGamepads?.() ?? []).filter((pad) => pad !== null);
}

export function sticks({ axes: [a = 0, b = 0, c = 0, d = 0] }: Gamepad): [Stick, Stick] {
  return [
    { x: a, y: b },
    { x: c, y: d },
  ];
}

function shape(move: Stick, turn: Stick): Omit<Intent, "source"> {
  const { deadZone } = preferences.peek();
  return {
    axes: toAxes(withDeadZone(move, deadZone), withDeadZone({ x: turn.x, y: 0 }, deadZone)),
    lift: 0 - withDeadZone({ x: 0, y: turn.y }, deadZone).y,
  };
}
