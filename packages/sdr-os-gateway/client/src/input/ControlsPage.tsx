import { useEffect, useMemo, useState } from "preact/hooks";
import { sentence, signed } from "../format";
import { Heading } from "../parts/Layout";
import { Meter } from "../parts/Meter";
import { Controls, gamepads, sticks } from "./controls";
import { Preference, preferences } from "./preferences";
import { Knob, TouchStick } from "./Sticks";
import { CENTRE } from "./shaping";

const BUTTONS = "A B X Y LB RB LT RT View Menu L3 R3 Up Down Left Right".split(" ");
const BINDINGS = [
  ["Forward and back", ["W", "S"], "Left stick"],
  ["Step left and right", ["Q", "E"], "Left stick"],
  ["Turn", ["A", "D"], "Right stick"],
  ["Hold on the spot", ["H"], "Bumper"],
  ["Stop", ["Space"], "B button"],
  ["Take over, re‑arm", ["Enter"], "A button"],
  ["Arm a real robot: hold", ["Enter"], "A button"],
  ["Next gait", ["G"], "D-pad right"],
  ["Sit, lie", ["C"], "D-pad down"],
  ["Stand, get up", ["V"], "D-pad up"],
  ["Pose", ["B"], "D-pad left"],
  ["Lower and raise a pose", ["Z", "X"], "Right stick"],
  ["Jump", ["J"], "Right stick click"],
  ["Push", ["F"], "X button"],
  ["Knock over", ["T"], "View button"],
  ["Reset", ["R"], "Y button"],
  ["Pause", ["P"], "Menu button"],
] as const;

export function ControlsPage() {
  const controls = useMemo(() => new Controls(), []);
  const [pads, setPads] = useState<Gamepad[]>([]);
  useEffect(() => {
    const look = () => setPads((before) => (before.length || gamepads()[0] ? gamepads() : before));
    return controls.listen(look, () => {});
  }, [controls]);
  const { source, axes } = controls.intent.value;
  const isDown = (key: string) =>
    [key, `Key${key}`].some((code) => controls.keyboard.down.value.has(code));
  return (
    <main class="page">
      <Heading title="Controls" lead="Try them here: nothing on this page is sent to a robot." />
      <div class="grid charts">
        <section class="card stack" aria-label="Command">
          <header class="spread">
            <h2>Command</h2>
            <span class={`badge ${source ? "good" : ""}`}>
              {source ? `${sentence(source)} held` : "Nothing held"}
            </span>
          </header>
          {["Forward", "Left", "Turn"].map((label, index) => {
            const share = (axes[index] ?? 0) * preferences.value.speed;
            return (
              <div class="reading" key={label}>
                {label} <Meter share={share} /> <b>{signed(share)}</b>
              </div>
            );
          })}
          <Preference name="speed" />
          <Preference name="deadZone" />
          <small>Speed is a share of what the policy was trained for. Both are remembered.</small>
        </section>
        <Pad pad={pads.find((pad) => pad.buttons.some((button) => button.pressed)) ?? pads[0]} />
        <section class="card stack">
          <h2>Keys and buttons</h2>
          <table>
            <thead>
              <tr>
                <td />
                <th>Keyboard</th>
                <th>Gamepad</th>
              </tr>
            </thead>
            <tbody>
              {BINDINGS.map(([action, keys, button]) => (
                <tr key={action}>
                  <td class="wraps">{action}</td>
                  <td>
                    {keys.map((key) => (
                      <kbd key={key} class={isDown(key) ? "down" : ""}>
                        {key}
                      </kbd>
                    ))}
                  </td>
                  <td class="soft">{button}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </section>
        <section class="card stack">
          <h2>Touch</h2>
          <p>The robot moves for as long as a finger, or the mouse, holds a stick.</p>
          <div class="sticks">
            <TouchStick controls={controls} name="move" />
            <TouchStick controls={controls} name="turn" />
          </div>
        </section>
      </div>
    </main>
  );
}

function Pad({ pad }: { pad?: Gamepad }) {
  const zone = `${100 * preferences.value.deadZone}%`;
  return (
    <section class="card stack" aria-label="Gamepad">
      <header class="spread">
        <h2>Gamepad</h2>
        <span class={`badge ${pad ? "good" : ""}`}>{pad ? "Connected" : "None found"}</span>
      </header>
      <p>
        {pad?.id ?? "Press one of its buttons, so that the browser shows it"}. Its sticks count only
        while a bumper or a trigger is held.
        {!navigator.getGamepads && " This browser offers gamepads only on localhost or HTTPS."}
      </p>
      <div class="sticks">
        {(pad ? sticks(pad) : [CENTRE, CENTRE]).map((stick, index) => (
          <div class="stick raw" key={index ? "right" : "left"}>
            <i class="zone" style={{ width: zone, height: zone }} />
            <Knob at={stick} travel={0.5} />
          </div>
        ))}
      </div>
      <div class="buttons">
        {BUTTONS.map((label, index) => (
          <kbd key={label} class={pad?.buttons[index]?.pressed ? "pad down" : "pad"}>
            {label}
          </kbd>
        ))}
      </div>
    </section>
  );
}
