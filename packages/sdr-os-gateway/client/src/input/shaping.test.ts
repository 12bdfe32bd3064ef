import { expect, test } from "vitest";
import { along, CENTRE, toAxes, toVelocity, withDeadZone } from "./shaping";

const RANGES = [
  [-0.6, 1.2],
  [-0.5, 0.5],
  [-1, 1],
];

test("a stick that drifts, or reports nonsense, is centred", () => {
  expect(withDeadZone({ x: 0.1, y: -0.1 }, 0.15)).toEqual(CENTRE);
  expect(withDeadZone({ x: Number.NaN, y: 1 }, 0.15)).toEqual(CENTRE);
  expect(withDeadZone(CENTRE, 0)).toEqual(CENTRE);
});

test("a stick starts from zero at the dead zone's edge and reaches 1", () => {
  expect(withDeadZone({ x: 0.2001, y: 0 }, 0.2).x).toBeCloseTo(0, 3);
  expect(withDeadZone({ x: 0, y: -1 }, 0.2).y).toBe(-1);
  expect(withDeadZone({ x: 1, y: 1 }, 0.2).x).toBeCloseTo(Math.SQRT1_2);
});

test("up is forward, and right is a negative turn", () => {
  expect(toAxes({ x: 0, y: -1 }, { x: 1, y: 0 })).toEqual([1, 0, -1]);
});

test("a command keeps within the policy's range", () => {
  expect(toVelocity([1.0001, -1, 0], RANGES, 1)).toEqual([1.2, -0.5, 0]);
  expect(toVelocity([-1, 0, 1], RANGES, 0.5)).toEqual([-0.3, 0, 0.5]);
  expect(toVelocity([1, 1, 1], null, 1)).toEqual([0, 0, 0]);
});

test("a slider reaches both ends of a range and never leaves it", () => {
  const range: [number, number] = [0.7 * 0.3217, 0.3217];
  expect([along(range, 0), along(range, 1)]).toEqual(range);
  expect(along([0.1, 0.1], 0.3)).toBe(0.1);
});
