import { expect, test } from "vitest";
import type { Intent } from "../input/controls";
import { Goal } from "./goal";

const IDLE: Intent = { source: null, axes: [0, 0, 0], lift: 0 };
const ranges: [number, number][] = [
  [-0.5, 0.5],
  [-0.5, 0.5],
  [0, 0.5],
];

function goalAt(obeyed?: number[]) {
  return new Goal({ ranges, rest: [0.3, 0, 0.2] }, () => obeyed);
}

test("keys move the goal on from where the robot has it", () => {
  const keys: Intent = { source: "keyboard", axes: [1, 0, -1], lift: 1 };
  const sent = goalAt([0.1, 0.1, 0.1]).steer(keys, 1, 100);
  expect(sent?.map((value) => value.toFixed(2))).toEqual(["0.14", "0.06", "0.14"]);
});

test("a dragged goal stays in range, is sent for a moment, and is then left to the robot", () => {
  const goal = goalAt();
  expect(goal.steer(IDLE, 1, 0)).toBeUndefined();
  goal.moveTo([2, 0.1, -1], 1000);
  expect(goal.steer(IDLE, 1, 1100)).toEqual([0.5, 0.1, 0]);
  expect(goal.steer(IDLE, 1, 1400)).toBeUndefined();
  expect(goal.position).toEqual([0.3, 0, 0.2]);
});
