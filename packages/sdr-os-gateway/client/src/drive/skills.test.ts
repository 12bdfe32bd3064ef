import { expect, test } from "vitest";
import type { Schema } from "../gateway/api";
import type { Intent } from "../input/controls";
import { clipOf, modeFor, modes, sliders, steer } from "./skills";

const plain = { velocity_range: null, postures: [], jump_heights: null, clip: null };
const span = (most: number): [number, number] => [-most, most];
const gait = (name: string, most: number): Schema["Skill"] => ({
  ...plain,
  name,
  kind: "gait",
  velocity_range: [span(most), span(0.5), span(1)],
});
const STAGE: Pick<Schema["Stage"], "skills" | "inputs"> = {
  skills: [
    gait("walk", 1),
    gait("run", 2.5),
    { ...plain, name: "get-up", kind: "get-up" },
    { ...plain, name: "jump", kind: "jump", jump_heights: [0.1, 0.25] },
    { ...plain, name: "pose", kind: "pose", postures: ["sit", "lie"] },
  ],
  inputs: {
    pose: { ranges: [[0.2, 0.36], span(0.3), span(0.4), span(0.3)], rest: [0.33, 0, 0, 0] },
    jump: { ranges: [[0, 0.25]], rest: [0] },
    paw: { ranges: [span(1)], rest: [0] },
  },
};
const inMode = (mode: string, fallen = false) => ({
  skill: mode,
  mode,
  fallen,
  waiting: false,
  note: "",
  played: null,
});

test("every mode gets a button, but a lone gait gets none", () => {
  expect(modes(STAGE).join()).toBe("walk,run,stand,sit,lie,pose,jump,get-up");
  expect(modes({ skills: [gait("walk", 1)], inputs: {} })).toEqual([]);
  expect(Object.keys(sliders(STAGE))).toEqual(["paw"]);
});

test("a clip has ended once all of it has played, and only while its policy drives", () => {
  const clip = { name: "wave", seconds: 4 };
  const stage = { ...STAGE, skills: [{ ...plain, name: "track", kind: "clip" as const, clip }] };
  const after = (played: number) => clipOf(stage, { ...inMode("track"), played })?.hasEnded;
  expect([after(0), after(3.98), after(4)]).toEqual([false, false, true]);
  expect(clipOf(STAGE, inMode("walk"))).toBeUndefined();
});

test("a key asks for what comes next", () => {
  const after = (command: "sit" | "gait" | "pose", ...before: string[]) =>
    before.map((mode) => modeFor(command, STAGE, inMode(mode)));
  expect(after("sit", "walk", "sit", "lie")).toEqual(["sit", "lie", "lie"]);
  expect(after("gait", "walk", "run", "sit")).toEqual(["run", "walk", "stand"]);
  expect(after("pose", "walk", "pose")).toEqual(["pose", "stand"]);
  expect(modeFor("stand", STAGE, inMode("walk", true))).toBe("get-up");
});

test("the sticks keep to the range of the mode", () => {
  const intent: Intent = { source: "touch", axes: [1, 1, 0], lift: -1 };
  expect(steer(STAGE, "walk", intent, 1)).toEqual({ velocity: [1, 0.5, 0], inputs: {} });
  expect(steer(STAGE, "run", intent, 1).velocity).toEqual([2.5, 0.5, 0]);
  expect(steer(STAGE, "sit", intent, 1)).toEqual({ velocity: [0, 0, 0], inputs: {} });
  // Forward is nose down, and left is a negative roll.
  const leaning = steer(STAGE, "pose", { ...intent, lift: 0 }, 0.5);
  expect(leaning.inputs).toEqual({ pose: [0.33, -0.3, 0.4, 0] });
  const lying = steer(STAGE, "pose", { ...intent, axes: [0, 0, 0] }, 0.5);
  expect(lying.inputs).toEqual({ pose: [0.2, 0, 0, 0] });
});

test("sticks in their corners ask for less than the ends of all four ranges", () => {
  const { pose } = steer(STAGE, "pose", { source: "touch", axes: [1, -1, 1], lift: 1 }, 1).inputs;
  const expected = [0.351, 0.212, 0.283, 0.212];
  expect(pose).toEqual(expected.map((value) => expect.closeTo(value, 3)));
});
