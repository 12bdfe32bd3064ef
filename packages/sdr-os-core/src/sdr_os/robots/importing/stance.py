"""The standing pose: knees bent a way that the limits allow, feet level and under the weight."""

from collections.abc import Iterator, Mapping

import numpy as np

from sdr_os.robots import guesses
from sdr_os.robots.importing.feet import sole_centre, sole_tilt
from sdr_os.robots.importing.legs import PARALLEL, Limb, across, unit
from sdr_os.robots.importing.skeleton import Skeleton
from sdr_os.robots.importing.source import Floats

Positions = dict[int, float]

DOWN = np.array([0.0, 0.0, -1.0])
FORWARD = np.array([1.0, 0.0, 0.0])
ROOM = 0.1
"""The least distance from a standing joint to its limits, rad."""


def lower_legs(skeleton: Skeleton, legs: list[Limb]) -> None:
    """Where a file draws the legs rolled out to the sides, make hanging down their neutral pose."""
    for leg in legs:
        roll = leg.joints[0]
        rolls = abs(skeleton.axis(roll)[0]) > PARALLEL and roll not in leg.bending
        if rolls and abs(leg.axis[1]) < 0.999 and abs(leg.axis[0]) < 1 - PARALLEL:
            along = np.cross(leg.axis, FORWARD)
            along *= np.sign(along @ (leg.tip - leg.start))
            position = _position(skeleton, roll, _angle(along, DOWN, FORWARD), FORWARD)
            if not np.isnan(position):
                skeleton.neutral[skeleton.model.jnt_qposadr[roll]] = position
    skeleton.pose({})


def find_stance(
    skeleton: Skeleton, legs: list[Limb], rest: Positions, hint: Mapping[int, float]
) -> Positions | None:
    """`rest` with the legs bent; None if they cannot be. `hint` only says which way knees bend."""
    wanted = guesses.extension(len(legs))
    for extension in sorted(wanted + np.arange(-0.4, 0.25, 0.02), key=lambda e: abs(e - wanted)):
        stance = _fold(skeleton, legs, hint, extension, 0.0)
        shift = 0.0
        for _ in range(4):
            if stance is not None:
                skeleton.pose(rest | stance)
                shift += _imbalance(skeleton, legs)
                stance = _fold(skeleton, legs, hint, extension, shift) or stance
        if stance is not None:
            return rest | stance
    return None


def _imbalance(skeleton: Skeleton, legs: list[Limb]) -> float:
    """How far forward the feet must move to lie under the weight once the knees have sagged."""
    if not legs:
        return 0.0
    soles = np.array([sole_centre(skeleton, leg) for leg in legs])
    sides = [
        np.sign(_angle(*_segments(skeleton, leg), leg.axis) * leg.axis[1]) * leg.length
        for leg in legs
        if leg.bending and abs(leg.axis[1]) > PARALLEL
    ]
    lead = guesses.foot_lead(len(legs)) * sum(sides) / len(legs)
    return float(skeleton.centre_of_mass(skeleton.bodies)[0] + lead - soles[:, 0].mean())


def _fold(
    skeleton: Skeleton, legs: list[Limb], hint: Mapping[int, float], extension: float, shift: float
) -> Positions | None:
    skeleton.pose({})
    folding = [leg for leg in legs if leg.bending]
    levels = {leg: _level(skeleton, leg, extension) for leg in folding}
    stance: Positions = {}
    for leg in folding:
        target = _target(skeleton, leg, extension) + shift * FORWARD
        # Legs of unequal length, or hips at unequal heights, still share one floor.
        target[2] += np.mean(list(levels.values())) - levels[leg]
        options = list(_solutions(skeleton, leg, target))
        if not options:
            return None
        biped = len(legs) == 2
        appeals = [_appeal(skeleton, leg, pose, bend, hint, biped) for pose, bend in options]
        stance |= options[appeals.index(max(appeals))][0]
    return stance


def _segments(skeleton: Skeleton, leg: Limb) -> tuple[Floats, Floats]:
    """Thigh and shank, in the plane in which the leg folds."""
    hip, knee, end = [*map(skeleton.anchor, leg.bending), leg.tip][:3]
    return across(knee - hip, leg.axis), across(end - knee, leg.axis)


def _target(skeleton: Skeleton, leg: Limb, extension: float) -> Floats:
    """From the hip to where the shank should end."""
    thigh, shank = (float(np.linalg.norm(each)) for each in _segments(skeleton, leg))
    down = unit(across(DOWN, leg.axis))
    if abs(leg.axis[1]) > PARALLEL:
        return down * extension * (thigh + shank)
    # A sprawling leg, like an insect's, stands with its thigh out and its shank down.
    outward = unit(np.cross(leg.axis, down))
    return np.asarray(outward * np.sign(outward @ leg.start) * thigh + down * extension * shank)


def _level(skeleton: Skeleton, leg: Limb, extension: float) -> float:
    """The height of the floor that would suit this leg."""
    below = 0.0
    if len(leg.bending) > 2:
        below = (leg.tip - skeleton.anchor(leg.bending[2]))[2]
    return float(skeleton.anchor(leg.bending[0])[2] + _target(skeleton, leg, extension)[2] + below)


def _angle(start: Floats, end: Floats, axis: Floats) -> float:
    return float(np.arctan2(np.cross(start, end) @ axis, start @ end))


def _solutions(skeleton: Skeleton, leg: Limb, target: Floats) -> Iterator[tuple[Positions, float]]:
    """Each way to reach `target` within the limits, with the angle from thigh to shank."""
    thigh, shank = _segments(skeleton, leg)
    a, b, target = np.linalg.norm(thigh), np.linalg.norm(shank), across(target, leg.axis)
    cosine = (target @ target - a**2 - b**2) / (2 * a * b)
    for bend in (np.arccos(cosine), -np.arccos(cosine)) if abs(cosine) < 1 else ():
        hip = _angle(thigh, target, leg.axis) - np.arctan2(b * np.sin(bend), a + b * cosine)
        knee = bend - _angle(thigh, shank, leg.axis)
        # An ankle undoes the turns above it, and any tilt with which the file draws the sole.
        tilt = sole_tilt(skeleton, leg) if len(leg.bending) > 2 else 0.0
        turns = zip(leg.bending, (hip, knee, -hip - knee - tilt), strict=False)
        positions = {joint: _position(skeleton, joint, turn, leg.axis) for joint, turn in turns}
        if not np.isnan(list(positions.values())).any():
            yield positions, float(bend)


def _position(skeleton: Skeleton, joint: int, turn: float, axis: Floats) -> float:
    """The position that turns `joint` so far about `axis`; NaN if its limits allow none."""
    low, high = skeleton.limits(joint)
    turns = np.sign(skeleton.axis(joint) @ axis) * turn + 2 * np.pi * np.arange(-2, 3)
    positions = (skeleton.rest(joint) + each for each in sorted(turns, key=abs))
    return next((float(each) for each in positions if low + ROOM <= each <= high - ROOM), np.nan)


def _appeal(
    skeleton: Skeleton,
    leg: Limb,
    positions: Positions,
    bend: float,
    hint: Mapping[int, float],
    biped: bool,
) -> tuple[float, ...]:
    """Prefer a knee with room to bend further, then the file's own bend, then the usual one."""
    knee = leg.bending[1]
    sign, (low, high) = np.sign(skeleton.axis(knee) @ leg.axis), skeleton.limits(knee)
    room = high - positions[knee] if sign * bend > 0 else positions[knee] - low
    hinted = hint.get(knee, skeleton.rest(knee)) - skeleton.rest(knee)
    drawn = _angle(*_segments(skeleton, leg), leg.axis) + float(sign) * hinted
    as_drawn = not biped and abs(np.sin(drawn)) > 0.15 and np.sin(drawn) * bend > 0
    if abs(leg.axis[1]) > PARALLEL:
        usual = (bend * leg.axis[1] > 0) == biped
    else:
        usual = bend * float(np.cross(leg.axis, DOWN) @ leg.start) < 0
    return min(room, 0.5), float(as_drawn), float(usual)
