import { sentence } from "../format";
import type { Schema } from "../gateway/api";
import { Press } from "../parts/Press";
import type { Arming } from "./arming";
import type { Frame, Link } from "./link";
import { isGuarded, nextStep } from "./operating";
import { ArmButton } from "./Runtime";
import { label as nameOf } from "./SkillBar";
import { clipOf, goalOf, named, ofKind, STAND } from "./skills";

const STOPS: Record<NonNullable<Frame["stop"]>, string> = {
  button: "Someone pressed Stop.",
  silence: "Nothing came from the driver for 2 seconds.",
  disconnected: "The driver's link was lost.",
  lost: "The robot left the ground or the physics diverged, so it was reset.",
  unarmed: "The console cannot move the robot.",
};
/** s */
const OLD_READING = 0.3;

type Props = {
  link: Link;
  stage: Schema["Stage"];
  arming: Arming;
  stuckKey: boolean;
  onEngage: () => void;
  onAsk: (mode: string) => void;
  onRestart: () => void;
};
type News = {
  title: string;
  text: string;
  tone?: string;
  action?: [string, () => void];
  arms?: boolean;
};

/** What the person most needs to know. It has a strip of its own, so it covers nothing. */
export function Banner(props: Props) {
  const news = mostUrgent(props);
  const [label, onPress] = news.action ?? [];
  return (
    <div class={`banner ${news.tone ?? ""}`} role="status">
      {news.arms && <ArmButton arming={props.arming} />}
      {onPress && (
        <Press class="primary" onPress={onPress}>
          {label}
        </Press>
      )}
      <div>
        <strong>{news.title}</strong>
        <p>{news.text}</p>
      </div>
    </div>
  );
}

function mostUrgent(props: Props): News {
  const { link, onRestart } = props;
  const frame = link.shown.value;
  if (props.stage.runtime && (link.ended.value || link.stale.value)) {
    const text = "This page may not be able to stop it. Use its remote, or its terminal.";
    if (frame || link.ended.value) return { title: "No link to the robot", text, tone: "bad" };
  }
  if (link.ended.value) {
    const text = "It was closed or left unwatched, or its run was deleted or replaced.";
    return { title: "This simulation has ended", text, action: ["Start another", onRestart] };
  }
  if (!frame) return { title: "Connecting…", text: "Waiting for the first frame." };
  if (link.stale.value) {
    const text = "No frames are arriving, so no commands are sent.";
    return { title: "This picture is stale", text, tone: "warn" };
  }
  if (frame.runtime && frame.runtime.reading_age > OLD_READING) {
    const text = "The pose that you see is its last. Check its cable and its power.";
    return { title: "The robot sends no readings", text, tone: "bad" };
  }
  const forOperator = link.driving && frame.runtime && aboutRuntime(frame, frame.runtime, props);
  if (forOperator) return forOperator;
  return link.driving ? forDriver(frame, props) : forWatcher(frame, props);
}

function forDriver(frame: Frame, props: Props): News {
  const { link, stage, stuckKey, onEngage } = props;
  if (frame.stop) {
    const action: News["action"] = ["Re-arm", onEngage];
    return { title: "Stop latched", text: STOPS[frame.stop], tone: "bad", action };
  }
  if (frame.must_let_go || stuckKey) {
    const text = "A control was already held. Release it, and then hold it again.";
    return { title: "Let go first", text, tone: "warn" };
  }
  if (frame.paused) return { title: "Paused", text: "Simulated time stands still." };
  const ofSkills = aboutSkills(frame.skills, props);
  if (ofSkills) return ofSkills;
  if (frame.fallen && !ofKind(stage, "get-up")[0]) {
    const action: News["action"] = ["Reset", () => link.act("reset")];
    return { title: "It has fallen", text: "Its body is on the ground.", tone: "warn", action };
  }
  const clip = clipOf(stage, frame.skills);
  if (clip) {
    const [title, text] = clip.hasEnded
      ? ["The clip has ended", "It stands until you play the clip again."]
      : ["Playing the clip", "It goes on to the end, whether or not a control is held."];
    return { title, text, tone: "good" };
  }
  if (goalOf(stage) && stage.sensors_at_rest.length === 0) {
    return {
      title: "You are driving",
      text: "It goes to the goal, and stays there.",
      tone: "good",
    };
  }
  if (stage.sensors_at_rest.length > 0) {
    const text = "Its own sensors are held at rest. It obeys only while a control is held.";
    return { title: "You are driving", text, tone: "warn" };
  }
  return { title: "You are driving", text: "It obeys only while a control is held.", tone: "good" };
}

function aboutRuntime(
  frame: Frame,
  runtime: Schema["RuntimeState"],
  { link, stage }: Props,
): News | undefined {
  const cause = runtime.cause && `${sentence(runtime.cause)}.`;
  if (isGuarded(frame, stage)) {
    const action: News["action"] = ["Reset guard", () => link.act("reset")];
    return { title: "A guard has tripped", text: cause, tone: "bad", action };
  }
  if (frame.stop) {
    const why = cause || (frame.stop === "unarmed" ? "" : STOPS[frame.stop]);
    const text = `${why} See that everyone is clear of the robot.`;
    return { title: "Not armed", text, tone: "bad", arms: true };
  }
  const step = nextStep(frame);
  const refusal = sentence(runtime.refusal);
  if (step === "stand") {
    const text = refusal || "It will move its joints slowly to the standing pose.";
    return { title: "Armed", text, tone: "warn", action: ["Stand up", () => link.operate(step)] };
  }
  if (step === "run") {
    const text = refusal || "It holds its pose, and does not keep its balance yet.";
    return {
      title: "Standing",
      text,
      tone: "warn",
      action: ["Start policy", () => link.operate(step)],
    };
  }
  if (runtime.state === "stand")
    return { title: "Standing up", text: "Stop makes it sink down.", tone: "warn" };
  if (runtime.source && runtime.source !== "console") {
    return {
      title: `The ${runtime.source} is driving`,
      text: "You can still stop it.",
      tone: "warn",
    };
  }
  if (frame.fallen && !ofKind(stage, "get-up")[0]) {
    return {
      title: "It has fallen",
      text: "Lay it on its belly. Then it can stand up.",
      tone: "warn",
    };
  }
  return undefined;
}

function aboutSkills(state: Frame["skills"], { stage, onAsk }: Props): News | undefined {
  const { mode, waiting, fallen, note } = state;
  const getUp = ofKind(stage, "get-up")[0]?.name;
  if (fallen && getUp) {
    if (state.skill) return { title: "Getting up", text: "You can drive on once it stands." };
    if (waiting) return { title: "About to get up", text: "It waits until it lies still." };
    const text = note || "It lies limp until you ask it to get up.";
    return { title: "It has fallen", text, tone: "warn", action: ["Get up", () => onAsk(getUp)] };
  }
  if (fallen) return undefined;
  if (waiting)
    return { title: `Next: ${nameOf(mode)}`, text: "It changes over once it stands still." };
  if (note) return { title: "That did not work", text: note, tone: "warn" };
  const kind = named(stage, mode)?.kind;
  if (kind === "pose") {
    return {
      title: "Posing",
      text: "The sticks move its body, with its feet in place.",
      tone: "good",
    };
  }
  if (!kind) {
    const text = "It keeps this posture until you ask for another.";
    return { title: nameOf(mode), text, tone: "good", action: ["Stand up", () => onAsk(STAND)] };
  }
  return undefined;
}

function forWatcher(frame: Frame, { onEngage }: Props): News {
  const action: News["action"] = frame.seat_free ? ["Take the controls", onEngage] : undefined;
  const states = [frame.paused && "It is paused.", frame.fallen && "It has fallen."];
  const told = (...texts: string[]) => [...states, ...texts].filter(Boolean).join(" ");
  if (frame.stop) {
    const text = told(STOPS[frame.stop], action ? "" : "Someone else has the controls.");
    return { title: frame.runtime ? "Not armed" : "Stop latched", text, tone: "bad", action };
  }
  const tone = frame.fallen ? "warn" : "";
  return action
    ? { title: "Nobody is driving", text: told("Press Enter, or a gamepad's A."), tone, action }
    : { title: "Watching: someone else is driving", text: told("You can still stop it."), tone };
}
