"""Each driven joint: the file's figures where they are credible, and guesses for the rest."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from sdr_os.api import Joint
from sdr_os.robots import guesses
from sdr_os.robots.guesses import Build
from sdr_os.robots.importing.legs import MIRROR, PARALLEL, Limb, across
from sdr_os.robots.importing.skeleton import Skeleton
from sdr_os.robots.importing.source import Motor, Source
from sdr_os.robots.notes import listed

Twins = dict[int, tuple[int, int]]
"""For each joint, its twin and the sign between them."""

ESTIMATES = {
    "effort_limit": "no torque limit, or a placeholder; it is estimated from mass and leg length",
    "velocity_limit": "no speed limit, or a placeholder; it is estimated from leg length",
    "limits": "no range; they may turn half a turn either way",
    "kd": "a `kp` without a usable `kd`; that is estimated",
    "armature": "too little armature for stable steps; it is raised",
    "friction": "a placeholder for friction; it is estimated",
    "damping": "a placeholder for damping; it is estimated",
}


def describe_joints(
    source: Source, skeleton: Skeleton, legs: list[Limb], stance: dict[int, float], build: Build
) -> list[Joint]:
    """The joints of `stance`, in the file's order. The skeleton must be in that pose."""
    model, twins = skeleton.model, _twins(source, skeleton, legs)
    balancing = {leg.bending[2] for leg in legs if build.biped and len(leg.bending) > 2}
    # Sprawling legs stride with the very joints that would twist upright ones.
    upright = bool(legs) and all(abs(leg.axis[1]) > PARALLEL for leg in legs)
    joints, estimated = [], defaultdict(list)
    for index in (i for name in source.motors if (i := model.joint(name).id) in stance):
        name = model.joint(index).name
        motor, is_upper = (
            source.motors[name],
            bool(legs) and all(index not in x.joints for x in legs),
        )
        own = guesses.upper_body(build, motor.effort_limit) if is_upper else build
        stated = _stated(source, skeleton, index, own, index in balancing, is_upper)
        estimates = _estimates(stated, motor, skeleton, index, own, stance[index])
        for key, value in estimates.items():
            estimated[key, _change(key, stated[key], value)].append(name)
        figures = stated | estimates
        figures["default"] = np.clip(round(stance[index], 4), *figures["limits"]) + 0.0
        figures["sideways"] = upright and not is_upper and bool(abs(skeleton.axis(index)[1]) < 0.7)
        if index in twins:
            figures |= {"mirror": model.joint(twins[index][0]).name, "mirror_sign": twins[index][1]}
        joints.append(Joint(name=name, **figures))
    for (key, change), names in estimated.items():
        which = "all joints" if len(names) == len(joints) else f"joints {listed(names)}"
        source.notes.repairs.append(
            f"{which} had {ESTIMATES[key]}{change}. Correct `{key}` in robot.toml."
        )
    source.notes.warnings += _doubts(joints, build)
    return joints


def _stated(
    source: Source,
    skeleton: Skeleton,
    index: int,
    build: Build,
    holds_balance: bool,
    is_upper: bool,
) -> dict[str, Any]:
    """What the file says. Few files give gains or friction, so guessing those is no repair."""
    joint = skeleton.model.joint(index)
    motor = source.motors[joint.name]
    gearing = guesses.gearing(build, motor.effort_limit, motor.velocity_limit)
    if is_upper:
        kp = motor.kp or short(guesses.upper_kp(build, _load(skeleton, index)))
    else:
        kp = motor.kp or short(guesses.kp(build, holds_balance, gearing))

    def stated_or(figure: float | None, guess: float) -> float:
        return short(guess) if figure is None else figure

    return {
        "limits": skeleton.limits(index),
        "kp": kp,
        "kd": stated_or(motor.kd, 0.0 if motor.kp else guesses.kd(build, kp, gearing)),
        "effort_limit": motor.effort_limit,
        "velocity_limit": motor.velocity_limit,
        "armature": stated_or(motor.armature, guesses.armature(build) * gearing),
        "friction": stated_or(motor.friction, guesses.friction(build)),
        "damping": stated_or(motor.damping, guesses.damping(build)),
        "action_scale": short(guesses.action_scale(build, kp)),
    }


def _load(skeleton: Skeleton, joint: int) -> float:
    """The torque of all that the joint carries, if that were held out level, N m."""
    model, carried = skeleton.model, [int(skeleton.model.jnt_bodyid[joint])]
    for body in skeleton.bodies:
        carried += [body] * (model.body_parentid[body] in carried)
    lever = np.linalg.norm(skeleton.centre_of_mass(carried) - skeleton.anchor(joint))
    return float(guesses.GRAVITY * model.body_mass[carried].sum() * lever)


def _estimates(
    stated: dict[str, Any],
    motor: Motor,
    skeleton: Skeleton,
    index: int,
    build: Build,
    default: float,
) -> dict[str, Any]:
    """What replaces the stated figures that cannot be used."""
    estimates: dict[str, Any] = {}
    if not guesses.is_real_effort(build, stated["effort_limit"]):
        estimates["effort_limit"] = short(guesses.effort_limit(build))
    if not guesses.is_real_velocity(stated["velocity_limit"]):
        estimates["velocity_limit"] = short(guesses.velocity_limit(build))
    if np.isinf(stated["limits"]).any():
        estimates["limits"] = (round(default - np.pi, 4), round(default + np.pi, 4))
    if stated["kd"] < 0 or (motor.kp and motor.kd is None):
        estimates["kd"] = short(guesses.kd(build, stated["kp"]))
    for key, guess in (("friction", guesses.friction), ("damping", guesses.damping)):
        if stated[key] < 0 or motor.frictionless_by_default:
            estimates[key] = short(guess(build))
    least = guesses.least_armature(stated["kp"], (stated | estimates)["kd"])
    if stated["armature"] < 0 or stated["armature"] + _link_inertia(skeleton, index) < least:
        estimates["armature"] = short(least)
    return estimates


def _change(key: str, old: Any, new: Any) -> str:
    if key == "limits":
        return ""
    return f" (now {new:g})" if key.endswith("_limit") and not old else f" ({old:g} is now {new:g})"


def _link_inertia(skeleton: Skeleton, joint: int) -> float:
    """The least that the joint's own link adds to its armature, whatever the axis."""
    return float(skeleton.model.body_inertia[skeleton.model.jnt_bodyid[joint]].min())


def short(guess: float) -> float:
    return float(f"{guess:.3g}")


def _doubts(joints: list[Joint], build: Build) -> Iterator[str]:
    usual = guesses.damping(build)
    if build.legs and (names := [joint.name for joint in joints if joint.damping > 8 * usual]):
        yield (
            f"joints {listed(names, 4)} have far more damping than the usual {usual:.2g} "
            "N m s/rad. If it stands in for a controller's, lower `damping` in robot.toml."
        )
    if names := [joint.name for joint in joints if 30 < np.ptp(joint.limits) <= 720]:
        yield f"the limits of {listed(names, 4)} seem to be in degrees, but are read as radians."


def _twins(source: Source, skeleton: Skeleton, legs: list[Limb]) -> Twins:
    twins: Twins = {}
    for left, right in zip(legs[::2], legs[1::2], strict=True):
        for a, b in zip(left.joints, right.joints, strict=True):
            # A mirror reverses the sense of a turn, so an axis reflects with the opposite sign.
            agreement = -(MIRROR * skeleton.axis(a)) @ skeleton.axis(b)
            middle = np.array([0, (left.start[1] + right.start[1]), 0])
            gap = across(
                MIRROR * skeleton.anchor(a) + middle - skeleton.anchor(b), skeleton.axis(b)
            )
            if abs(agreement) < 0.99 or np.linalg.norm(gap) > 0.03 * left.length:
                names = listed([skeleton.model.joint(joint).name for joint in (a, b)])
                source.notes.warnings.append(
                    f"joints {names} are not mirror images, so training cannot use symmetry."
                )
                return {}
            sign = 1 if agreement > 0 else -1
            twins |= {a: (b, sign), b: (a, sign)}
    return twins
