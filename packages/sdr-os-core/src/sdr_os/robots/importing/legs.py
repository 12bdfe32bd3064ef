"""Which limbs are legs, and which way is up: from where things are, never from their names."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations, pairwise, permutations, product

import mujoco
import numpy as np

from sdr_os.robots.importing.skeleton import Skeleton
from sdr_os.robots.importing.source import Floats
from sdr_os.robots.importing.wheels import hub

MIRROR = np.array([1.0, -1.0, 1.0])
PARALLEL = 0.95
"""The least cosine between two axes that count as parallel."""


@dataclass(frozen=True, eq=False)
class Limb:
    """A chain out to an end of the robot. Points are those of the neutral pose."""

    bodies: tuple[int, ...]
    """Those that move, from the trunk outwards."""
    joints: tuple[int, ...]
    """The hinges with motors."""
    bending: tuple[int, ...]
    """Of those, the parallel ones that fold it: hip, knee and any ankle. May be empty."""
    start: Floats
    tip: Floats
    axis: Floats
    """Of the knee, or else of the last joint."""
    length: float
    wheel: int | None = None
    """The joint of a wheel at its end, which is none of `joints`."""


def find_limbs(skeleton: Skeleton, motors: Collection[str]) -> list[Limb]:
    model, carrier = skeleton.model, skeleton.carrier
    moving = [body for body in skeleton.bodies[1:] if carrier[body] == body]
    above = {body: carrier[model.body_parentid[body]] for body in moving}
    depths: dict[int, list[int]] = {body: [] for body in (skeleton.root, *moving)}
    for body in reversed(moving):
        depths[above[body]].append(1 + max(depths[body], default=0))
    limbs = []
    for end in (body for body in moving if not depths[body]):
        bodies = [end]
        # A limb goes on past a fork if it is the one longest branch, as a leg is beside a rod.
        while (fork := above[bodies[0]]) != skeleton.root:
            if sum(depth >= len(bodies) for depth in depths[fork]) > 1:
                break
            bodies.insert(0, fork)
        joints = [joint for body in bodies for joint in skeleton.joints_of(body)]
        hinges = [joint for joint in joints if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE]
        last = [joint for joint in hinges[2:] if model.jnt_bodyid[joint] == end]
        wheel = next((joint for joint in last if hub(skeleton, joint) is not None), None)
        driven = [j for j in hinges if model.joint(j).name in motors and j != wheel]
        if len(driven) >= 2:
            limbs.append(_limb(skeleton, bodies, driven, wheel))
    return limbs


def pair_legs(limbs: list[Limb], upright: Floats) -> list[Limb]:
    """The left-right pairs that reach lowest once turned by `upright`, front first, left first."""
    starts = {limb: upright @ limb.start for limb in limbs}
    pairs = [
        (left, right)
        for left, right in permutations(limbs, 2)
        if starts[left][1] - starts[right][1] > 0.02 * left.length
        and np.abs(starts[left] - starts[right])[[0, 2]].max() < 0.1 * left.length
        and len(left.joints) == len(right.joints)
        and abs(left.length - right.length) < 0.1 * left.length
    ]
    reach = {left: starts[left][2] - left.length for left, _ in pairs}
    lowest = min(reach.values(), default=0.0)
    pairs = [pair for pair in pairs if reach[pair[0]] < lowest + 0.3 * pair[0].length]
    legs = [leg for pair in sorted(pairs, key=lambda pair: -starts[pair[0]][0]) for leg in pair]
    return legs if len(set(legs)) == len(legs) else []


def find_upright(limbs: list[Limb], placed: Floats) -> Floats:
    """The turn that makes the base look along +x with +z up; none, unless the legs demand one.

    Between equally good turns, the nearest to `placed`, its orientation in the file, wins.
    """
    turns = [
        np.eye(3)[list(order)] * signs
        for order in permutations(range(3))
        for signs in product((1, -1), repeat=3)
    ]
    turns = [turn for turn in turns if np.linalg.det(turn) > 0]
    turns.sort(key=lambda turn: (np.trace(turn) < 3, -np.trace(turn.T @ placed)))
    least = len(pair_legs(limbs, np.eye(3)))

    def merit(turn: Floats) -> tuple[bool, bool, bool]:
        legs = pair_legs(limbs, turn)
        if len(legs) < max(least, 2):
            return False, False, False
        hang = np.mean([turn[2] @ unit(leg.start - leg.tip) for leg in legs])
        length, width, _ = np.ptp([turn @ leg.start for leg in legs], axis=0)
        knees_across = all(abs(turn[1] @ leg.axis) > PARALLEL for leg in legs)
        return True, bool(hang > 0.7), knees_across and (len(legs) == 2 or bool(length > width))

    return max(turns, key=merit)


def unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)


def across(vector: Floats, axis: Floats) -> Floats:
    """The part of `vector` at right angles to `axis`."""
    return np.asarray(vector - (vector @ axis) * axis)


def _limb(skeleton: Skeleton, bodies: list[int], joints: list[int], wheel: int | None) -> Limb:
    tip = None if wheel is None else hub(skeleton, wheel)
    if tip is None:
        tip = tip_of(skeleton, bodies[-1], skeleton.anchor(joints[-1]))
    bending = _bending(skeleton, joints, tip)
    axis = skeleton.axis(bending[1] if bending else joints[-1])
    points = [*map(skeleton.anchor, bending or joints), tip]
    if len(bending) > 2:
        # Past an ankle, only the height of the foot adds to the leg; its length does not.
        shank = unit(across(points[2] - points[1], axis))
        points[-1] = points[-2] + shank * abs((tip - points[-2]) @ shank)
    segments = [across(b - a, axis) if bending else b - a for a, b in pairwise(points)]
    length = float(np.linalg.norm(segments, axis=1).sum())
    return Limb(
        tuple(bodies), tuple(joints), bending, skeleton.anchor(joints[0]), tip, axis, length, wheel
    )


def _bending(skeleton: Skeleton, joints: list[int], tip: Floats) -> tuple[int, ...]:
    """Hip and knee are the parallel joints that make the longest thigh and shank."""
    best: tuple[int, ...] = ()
    longest = 1e-6
    for hip, knee in combinations(joints, 2):
        axis = skeleton.axis(knee)
        parallel = [joint for joint in joints if abs(skeleton.axis(joint) @ axis) > PARALLEL]
        if hip in parallel and parallel.index(knee) == parallel.index(hip) + 1:
            chain = parallel[parallel.index(hip) :][:3]
            points = [*map(skeleton.anchor, chain), tip][:3]
            size = np.prod([np.linalg.norm(across(b - a, axis)) for a, b in pairwise(points)])
            if size > longest:
                best, longest = tuple(chain), float(size)
    return best


def tip_of(skeleton: Skeleton, body: int, joint: Floats) -> Floats:
    """The centre of the limb's far end: of its shapes, or failing those, of its last link."""

    def distance(points: Floats) -> Floats:
        return np.asarray(np.linalg.norm(points - joint, axis=-1))

    welded, shapes = skeleton.welded_to(body), skeleton.shapes(body)
    last_link = max(map(skeleton.origin, welded), key=lambda point: float(distance(point)))
    reach = [float(distance(shape.points).max()) + shape.radius for shape in shapes]
    if max(reach, default=0.0) <= 0.9 * distance(last_link):
        beyond_mass = 2 * skeleton.centre_of_mass(welded) - joint
        return last_link if distance(last_link) > distance(beyond_mass) / 2 else beyond_mass
    points = shapes[int(np.argmax(reach))].points
    if np.ptp(distance(points)) > 0.3 * max(reach):
        points = points[distance(points) > 0.92 * distance(points).max()]
    return np.asarray((points.min(axis=0) + points.max(axis=0)) / 2)
