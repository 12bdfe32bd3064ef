import type { Schema } from "../gateway/api";
import type { Intent, SkillCommand } from "../input/controls";
import { toPose, toVelocity } from "../input/shaping";

type Stage = Pick<Schema["Stage"], "skills" | "inputs"> & { arm?: boolean };
type Skill = Schema["Skill"];
type State = Schema["SkillState"];

export const STAND = "stand";

export function ofKind(stage: Stage, kind: Skill["kind"]): Skill[] {
  return stage.skills.filter((skill) => skill.kind === kind);
}

/** The skill that a mode names. A posture names none. */
export function named(stage: Stage, mode: string | undefined): Skill | undefined {
  return stage.skills.find((skill) => skill.name === mode);
}

/** The modes that get a button, in the buttons' order. A lone gait needs none. */
export function modes(stage: Stage): string[] {
  const names = (kind: Skill["kind"]) => ofKind(stage, kind).map((skill) => skill.name);
  const postures = stage.skills.flatMap((skill) => skill.postures);
  const still = postures.length > 0 ? [STAND, ...new Set(postures)] : [];
  if (stage.skills.length === 1) return [...still, ...names("jump")];
  const moves = (["pose", "other", "clip", "jump", "get-up"] as const).flatMap(names);
  return [...names("gait"), ...still, ...moves];
}

/** The clip of the policy that drives, if it has one, and how far that has got. */
export function clipOf(stage: Stage, { skill, played }: State) {
  const clip = named(stage, skill ?? undefined)?.clip;
  if (!skill || !clip || played === null) return undefined;
  return { ...clip, skill, played, hasEnded: played > clip.seconds - 0.002 };
}

/** The input that says where an arm should be, if the policy takes one. */
export function goalOf({ arm, inputs: { goal } }: Stage): Schema["Input"] | undefined {
  return arm && goal?.ranges.length === 3 ? goal : undefined;
}

/** The further inputs that no stick or button sets. */
export function sliders(stage: Stage): Stage["inputs"] {
  const kinds: string[] = stage.skills.map((skill) => skill.kind);
  const taken = ["pose", "jump"].filter((name) => kinds.includes(name));
  if (goalOf(stage)) taken.push("goal");
  return Object.fromEntries(Object.entries(stage.inputs).filter(([name]) => !taken.includes(name)));
}

/** The mode that a key or a gamepad's button asks for, if the robot has one. */
export function modeFor(command: SkillCommand, stage: Stage, state: State): string | undefined {
  const first = (kind: Skill["kind"]) => ofKind(stage, kind)[0]?.name;
  switch (command) {
    case "stand":
      return state.fallen ? first("get-up") : STAND;
    case "sit": {
      const postures = stage.skills.flatMap((skill) => skill.postures);
      return postures[Math.min(postures.indexOf(state.mode) + 1, postures.length - 1)];
    }
    case "gait": {
      const gaits = ofKind(stage, "gait").map((skill) => skill.name);
      const place = gaits.indexOf(state.mode);
      return place < 0 ? STAND : gaits[(place + 1) % gaits.length];
    }
    case "pose":
      return state.mode === first("pose") ? STAND : first("pose");
    case "jump":
      return first("jump");
  }
}

/** What the sticks mean in a mode: a velocity within its gait's range, a pose, or nothing. */
export function steer(stage: Stage, mode: string | undefined, intent: Intent, speed: number) {
  const skill = named(stage, mode);
  const { pose } = stage.inputs;
  const inputs: Record<string, number[]> = {};
  if (pose && skill?.kind === "pose") inputs.pose = toPose(intent.axes, intent.lift, pose);
  return { velocity: toVelocity(intent.axes, skill?.velocity_range ?? null, speed), inputs };
}
