"""Slowing the gait and narrowing the commands to what the motors' speeds allow."""

import numpy as np

from sdr_os.api import Robot
from sdr_os.robots.importing.feet import sole_centre
from sdr_os.robots.importing.legs import Limb
from sdr_os.robots.importing.skeleton import Skeleton
from sdr_os.robots.notes import Notes

USABLE = 0.75
"""The share of a motor's top speed that a gait may count on."""
SWING_SPEED = 2.4
"""A swinging foot's top speed, seen from the base, over the base's."""
LIFT_SPEED, BIPED_LIFT_SPEED = 1.1, 0.35
"""Its top speed upwards, in leg lengths per gait cycle. A straight knee gains leverage as it
bends, so less is asked of it in the standing pose."""
HOPELESS = 0.25
"""The least share of the speeds that suit its size with which a robot is likely to walk."""


def within_motor_speeds(robot: Robot, skeleton: Skeleton, legs: list[Limb], notes: Notes) -> Robot:
    """The skeleton must be in the standing pose."""
    fastest = np.min([_top_speeds(robot, skeleton, leg) for leg in legs], axis=0) * USABLE
    wanted = np.array([high for _, high in robot.command_range])
    spans = np.minimum(wanted, fastest[:3] / SWING_SPEED).round(3)
    lift_speed = BIPED_LIFT_SPEED if len(legs) == 2 else LIFT_SPEED
    share = min(1.0, fastest[3] / (lift_speed * robot.leg_length * robot.gait_hz))
    # A slow gait gives a robot time to tip over, so it keeps most of its rate.
    gait_hz = round(robot.gait_hz * share**0.25, 2)
    if gait_hz < robot.gait_hz or (spans < wanted).any():
        notes.repairs.append(
            f"the motors' speeds limit the gait to {gait_hz:g} Hz, from {robot.gait_hz:g}, and "
            f"commands to {spans[0]:g} m/s forward, {spans[1]:g} m/s left and {spans[2]:g} rad/s. "
            "See `gait_hz` and `command_range` in robot.toml."
        )
    if share < HOPELESS:
        notes.warnings.append(
            f"motors that turn at {robot.per_joint('velocity_limit').min():g} rad/s are too slow "
            "for any gait of this size. If that is wrong, correct the speed limit in the file, or "
            "`velocity_limit`, `gait_hz` and `command_range` in robot.toml."
        )
    ranges = tuple((0.0 - span, span) for span in spans.tolist())
    return robot.model_copy(update={"gait_hz": max(gait_hz, 0.01), "command_range": ranges})


def _top_speeds(robot: Robot, skeleton: Skeleton, leg: Limb) -> list[float]:
    """Of the foot: forward, left, about the base, and up. An ankle only keeps the sole level."""
    joints = leg.joints[: leg.joints.index(leg.bending[1]) + 1] if leg.bending else leg.joints
    foot = skeleton.anchor(leg.bending[2]) if len(leg.bending) > 2 else sole_centre(skeleton, leg)
    jacobian = np.array([np.cross(skeleton.axis(j), foot - skeleton.anchor(j)) for j in joints]).T
    limits = {joint.name: joint.velocity_limit for joint in robot.joints}
    top = np.array([limits[skeleton.model.joint(joint).name] for joint in joints])
    ways = np.array([[1, 0, 0], [0, 1, 0], [-foot[1], foot[0], 0], [0, 0, 1]]).T
    used = np.abs(np.linalg.pinv(jacobian, rcond=0.02) @ ways) / top[:, None]
    return list(1 / np.maximum(used.max(axis=0), 1e-9))
