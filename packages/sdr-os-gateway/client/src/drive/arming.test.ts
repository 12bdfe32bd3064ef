import { expect, test } from "vitest";
import { Arming } from "./arming";

/** How often it arms, over spells of [ms, offered, held], polled every `every` ms. */
function armings(spells: [number, boolean, boolean][], every = 20): number {
  const arming = new Arming();
  let [now, count] = [0, 0];
  for (const [length, offered, held] of spells) {
    for (const end = now + length; now < end; now += every)
      count += Number(arming.update(offered, held, now));
  }
  return count;
}

test("a long hold arms once, and short ones do not add up", () => {
  expect(
    armings([
      [100, true, false],
      [5000, true, true],
    ]),
  ).toBe(1);
  expect(
    armings([
      [100, true, false],
      [1400, true, true],
      [20, true, false],
      [1400, true, true],
    ]),
  ).toBe(0);
});

test("the press that took the controls does not go on to arm", () => {
  expect(
    armings([
      [100, false, false],
      [100, false, true],
      [5000, true, true],
    ]),
  ).toBe(0);
});

test("a page that was frozen does not arm", () => {
  expect(
    armings(
      [
        [4000, true, false],
        [8000, true, true],
      ],
      2000,
    ),
  ).toBe(0);
});
