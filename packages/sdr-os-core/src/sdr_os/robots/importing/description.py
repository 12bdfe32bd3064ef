"""From a repaired model to its description."""

from pathlib import Path

import mujoco
import numpy as np

from sdr_os.api import Robot
from sdr_os.robots import guesses
from sdr_os.robots.documents import compile_spec, to_spec
from sdr_os.robots.guesses import Build
from sdr_os.robots.importing.arm_description import describe_arm
from sdr_os.robots.importing.arms import Anatomy, find_arm
from sdr_os.robots.importing.controls import list_other_pose, stated_delay
from sdr_os.robots.importing.feet import describe_feet, floor_level
from sdr_os.robots.importing.joints import describe_joints
from sdr_os.robots.importing.legs import PARALLEL, Limb, find_limbs, pair_legs
from sdr_os.robots.importing.pace import within_motor_speeds
from sdr_os.robots.importing.skeleton import Skeleton
from sdr_os.robots.importing.source import OPEN_CHAIN, Source, fault
from sdr_os.robots.importing.stance import Positions, find_stance, lower_legs
from sdr_os.robots.model import read_document
from sdr_os.robots.notes import listed
from sdr_os.robots.proportions import Proportions

DENSEST = 30_000
"""Mass over the cube of leg length, kg/m^3. A Go2 has 200, so grams for kilograms show."""


def describe(source: Source, path: Path, all_joints: bool = False) -> Robot:
    """`path` is the repaired model of `source`."""
    model = compile_spec(to_spec(read_document(path), path), path)
    skeleton = Skeleton(model, root=1)
    free = model.jnt_type[0] == mujoco.mjtJoint.mjJNT_FREE
    legs = _hanging_legs(source, skeleton) if free else []
    arm = None if free else find_arm(source, skeleton)
    build = _build(source, skeleton, legs, arm)
    rest = _rest(source, skeleton, range(int(free), model.njnt))
    whole = {
        "name": source.path.name.partition(".")[0] or "robot",
        "model": path,
        "mass": round(build.mass, 6),
    }
    if arm:
        parts = describe_arm(source, skeleton, arm, build, rest)
        return Robot.model_validate(whole | parts | stated_delay(source))
    driven, passive = _roles(source, skeleton, legs, list(rest))
    if legs and all_joints:
        driven += _upper_body(source, skeleton, legs, list(rest))
    stance = _stance(source, skeleton, legs, rest)
    feet = describe_feet(skeleton, legs, stance)
    held = {model.joint(j).name: rest[j] for j in rest if j not in (*driven, *passive)}
    wheels = [model.joint(joint).name for joint in _wheels(legs)]
    if wheels:
        source.notes.repairs.append(f"wheels are locked, and serve as feet: {listed(wheels)}.")
    if others := [name for name in held if name not in wheels]:
        source.notes.repairs.append(
            f"joints that are not driven hold their pose: {listed(others)}."
        )
    joints = describe_joints(source, skeleton, legs, {j: stance[j] for j in driven}, build)
    list_other_pose(source, joints, held)
    robot = Robot.model_validate(
        {
            **whole,
            "joints": joints,
            "passive": [model.joint(joint).name for joint in passive],
            "held": held,
            "feet": feet,
            **stated_delay(source),
        }
    )
    return _with_gait(robot, source, skeleton, legs, build) if legs else robot


def _hanging_legs(source: Source, skeleton: Skeleton) -> list[Limb]:
    lower_legs(skeleton, pair_legs(find_limbs(skeleton, source.motors), np.eye(3)))
    return pair_legs(find_limbs(skeleton, source.motors), np.eye(3))


def _build(source: Source, skeleton: Skeleton, legs: list[Limb], arm: Anatomy | None) -> Build:
    model = skeleton.model
    mass = float(model.body_mass.sum())
    length = float(
        np.mean([each.length for each in legs] or [arm.length if arm else model.stat.extent])
    )
    if mass > DENSEST * length**3:
        problem = f"weighs {mass:,.1f} kg, yet its limbs are {length:.2g} m long"
        raise fault(source.path, "the robot", problem, "Write masses in kg and lengths in metres.")
    return Build(mass, length, len(legs))


def _rest(source: Source, skeleton: Skeleton, joints: range) -> Positions:
    """Where each joint is unless it bends a leg: as the file draws it, within its limits."""
    model = skeleton.model
    rest = {j: float(np.clip(skeleton.rest(j), *skeleton.limits(j))) for j in joints}
    by_name = {model.joint(joint).name: joint for joint in joints}
    for coupling in source.couplings:
        if coupling.polynomial and set(coupling.joints) <= set(by_name):
            follower, *leaders = (by_name[name] for name in coupling.joints)
            moved = sum(rest[leader] - skeleton.rest(leader) for leader in leaders)
            following = float(np.polyval(coupling.polynomial[::-1], moved))
            rest[follower] = skeleton.rest(follower) + following
    return rest


def _roles(
    source: Source, skeleton: Skeleton, legs: list[Limb], joints: list[int]
) -> tuple[list[int], list[int]]:
    """The driven joints and the passive ones. Any other is held."""
    names = {joint: skeleton.model.joint(joint).name for joint in joints}
    coupled = {name: each.label for each in source.couplings for name in each.joints}
    if legs:
        joints = [j for leg in legs for body in leg.bodies for j in skeleton.joints_of(body)]
        joints = [joint for joint in joints if joint not in _wheels(legs)]
        for name in (names[joint] for joint in joints if names[joint] in coupled):
            raise fault(source.path, coupled[name], f"couples the leg joint '{name}'", OPEN_CHAIN)
    loose = [joint for joint in joints if names[joint] not in coupled]
    motored = [joint for joint in loose if names[joint] in source.motors]
    driven = [joint for leg in legs for joint in leg.joints] or motored
    if not driven:
        raise fault(source.path, "the robot", "has no joint to drive", "Give it a revolute joint.")
    return driven, [joint for joint in loose if joint not in motored]


def _upper_body(
    source: Source, skeleton: Skeleton, legs: list[Limb], joints: list[int]
) -> list[int]:
    """The joints outside the legs that have a motor of their own."""
    own = source.motors.keys() - {name for each in source.couplings for name in each.joints}
    in_legs = {j for leg in legs for body in leg.bodies for j in skeleton.joints_of(body)}
    return [j for j in joints if j not in in_legs and skeleton.model.joint(j).name in own]


def _wheels(legs: list[Limb]) -> list[int]:
    return [leg.wheel for leg in legs if leg.wheel is not None]


def _stance(source: Source, skeleton: Skeleton, legs: list[Limb], rest: Positions) -> Positions:
    names = {joint: skeleton.model.joint(joint).name for joint in rest}
    hint = {joint: source.pose[name] for joint, name in names.items() if name in source.pose}
    stance = find_stance(skeleton, legs, rest, hint)
    if stance is None:
        source.notes.warnings.append(
            "the joints' limits allow no pose with the feet under the hips. "
            "Are they in radians? Set each `default` in robot.toml."
        )
    return rest if stance is None else stance


def _with_gait(
    robot: Robot, source: Source, skeleton: Skeleton, legs: list[Limb], build: Build
) -> Robot:
    figures = {
        "base": skeleton.model.body(skeleton.root).name,
        "height": round(max(0.0, -floor_level(skeleton, legs)), 4),
        "leg_length": round(build.leg_length, 4),
        "gait_hz": round(guesses.gait_hz(build), 2),
    }
    robot = robot.model_copy(update=figures)
    spans = np.multiply(guesses.GO2_COMMANDS, Proportions.of(robot).command).round(3)
    if all(abs(skeleton.axis(joint)[1]) > PARALLEL for leg in legs for joint in leg.joints):
        spans[1] = 0.0
        source.notes.warnings.append(
            "no joint moves a foot sideways, so it is not asked to sidestep."
        )
    ranges = tuple((0.0 - span, span) for span in spans.tolist())
    robot = robot.model_copy(update={"command_range": ranges})
    return within_motor_speeds(robot, skeleton, legs, source.notes)
