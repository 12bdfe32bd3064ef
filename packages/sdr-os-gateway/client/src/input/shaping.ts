export type Stick = { x: number; y: number };
/** Forward, left and turn: as shares from -1 to 1, or in m/s and rad/s. */
export type Triple = [number, number, number];

export const CENTRE: Stick = { x: 0, y: 0 };

/** A round dead zone, beyond which the stick starts from zero and still reaches 1. */
export function withDeadZone({ x, y }: Stick, deadZone: number): Stick {
  const tilt = Math.hypot(x, y);
  if (!Number.isFinite(tilt) || tilt <= deadZone) return CENTRE;
  const scale = (Math.min(tilt, 1) - deadZone) / (1 - deadZone) / tilt;
  return { x: x * scale, y: y * scale };
}

/** A stick's x points right and its y down, as on a gamepad; the robot's axes point the other way. */
export function toAxes(move: Stick, turn: Stick): Triple {
  return [0 - move.y, 0 - move.x, 0 - turn.x];
}

/** Each direction uses its own end of the range, which a command never leaves. */
export function toVelocity(axes: Triple, ranges: number[][] | null, speed: number): Triple {
  return axes.map((axis, index) => {
    const [lowest = 0, highest = 0] = ranges?.[index] ?? [];
    return Math.min(Math.abs(axis) * speed, 1) * (axis < 0 ? lowest : highest);
  }) as Triple;
}

/** Height, roll, pitch and yaw. The body leans the way that the stick does. */
export function toPose(
  [forward, left, turn]: Triple,
  lift: number,
  { ranges, rest }: { ranges: number[][]; rest: number[] },
): number[] {
  const shares = [lift, 0 - left, forward, turn];
  // Legs reach the ends of two ranges at once. Stretching for all four can topple the robot.
  const excess = Math.max(1, Math.hypot(...shares) / Math.hypot(1, 1));
  return shares.map((asked, index) => {
    const share = asked / excess;
    const [lowest = 0, highest = 0] = ranges[index] ?? [];
    const middle = rest[index] ?? 0;
    return share < 0 ? along([lowest, middle], 1 + share) : along([middle, highest], share);
  });
}

/** The value at `share` of a range. Rounding never takes it outside, where it would be refused. */
export function along([lowest, highest]: [number, number], share: number): number {
  return Math.min(Math.max((1 - share) * lowest + share * highest, lowest), highest);
}
