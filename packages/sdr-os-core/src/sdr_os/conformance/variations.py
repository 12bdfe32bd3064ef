"""Checks of the fields of `Dynamics` that only some engines have, by first principles."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sdr_os.api import Check, Dynamics
from sdr_os.conformance.batches import SAME_MOTION
from sdr_os.conformance.figures import Figures, at_most, worst
from sdr_os.conformance.mechanics import Values
from sdr_os.conformance.stand import IN_THE_AIR, Stand
from sdr_os.conformance.subject import Subject
from sdr_os.tasks.machinery.trials import Recording

STEPS = 8
IN_TRAINING, IN_EXACT = 0.5, 0.05
"""The error that an effect may have, as a share of the effect. Long steps blur fast motion."""


def gains(subject: Subject) -> Figures:
    """Factors on `kp` and `kd` change the motion as the motor's law says."""
    subject.require("gains")
    yield from _effects(subject, "kp", _draw(0.3, 1.5))
    yield from _effects(subject, "kd", _draw(0.7, 3.0))


def strength(subject: Subject) -> Figures:
    """A motor's strength scales its torque, below its limit and at it."""
    subject.require("strength")
    stand, factors = subject.seven, _draw(0.1, 1.2)
    yield from _effects(subject, "strength", factors)
    torque = _fly(stand, stand.hold(1) - 20.0, strength=factors)["torque"][0]
    limit = factors * subject.robot.per_joint("effort_limit")
    yield at_most(0.01, "error in the torque limit, as a share", worst(torque / limit + 1))


def joint_zero(subject: Subject) -> Figures:
    """Without a load, each joint comes to rest at its target plus its zero."""
    subject.require("joint_zero")
    for stand in (subject.seven, subject.single):
        zeros, targets = _draw(-0.2, 0.2)[: stand.scene.envs], stand.hold(20)
        error = _fly(stand, targets, joint_zero=zeros)["joint_pos"][-1] - targets[-1] - zeros
        yield at_most(
            0.005, f"joints from their shifted targets {stand.physics}", worst(error), "rad"
        )
    yield _short_forms(subject.seven, "joint_zero", _draw(-0.2, 0.2))


def armature(subject: Subject) -> Figures:
    """Heavier rotors change the motion as the equations of motion say."""
    subject.require("armature")
    yield from _effects(subject, "armature", _draw(0.7, 12.0))


def link_mass(subject: Subject) -> Figures:
    """Heavier links change the motion of joints and base as the equations of motion say."""
    subject.require("link_mass")
    yield from _effects(subject, "link_mass", _draw(0.5, 5.0), ("joint_pos", "base_quat"))


def centre_of_mass(subject: Subject) -> Figures:
    """With its centre of mass moved, the base recoils from the legs as the equations say."""
    subject.require("centre_of_mass")
    yield from _effects(subject, "centre_of_mass", _draw(-0.15, 0.15, 3), ("base_quat",))


def slope(subject: Subject) -> Figures:
    """Over a slope, the robot falls at 9.81 m/s^2 and at a right angle to what is level."""
    subject.require("slope")
    for stand in (subject.seven, subject.single):
        rise = _draw(-0.5, 0.5, 2)[: stand.scene.envs]
        speed = _fly(stand, stand.hold(STEPS), slope=rise)["base_vel"][-1]
        fall = speed / (STEPS * stand.scene.control_dt)
        size = np.linalg.norm(fall, axis=1)
        # Falling is downhill: by `rise` metres against x and y for each metre against z.
        lean = fall[:, :2] / -np.abs(fall[:, 2:]) - rise
        yield at_most(0.05, f"error in gravity's size {stand.physics}", worst(size - 9.81), "m/s^2")
        yield at_most(0.005, f"error in gravity's lean {stand.physics}", worst(lean), "m/m")
    yield _short_forms(subject.seven, "slope", _draw(-0.5, 0.5, 2))


def _effects(
    subject: Subject, field: str, values: Values, readings: Sequence[str] = ("joint_pos",)
) -> Figures:
    """What `values` change in a flight, against what they must, in the worst environment."""
    for stand, limit in ((subject.seven, IN_TRAINING), (subject.single, IN_EXACT)):
        pose, targets, dt = stand.pose(IN_THE_AIR), stand.sway(STEPS), stand.scene.control_dt
        # The plain flight comes second, to catch an engine that cannot take a change back.
        trials: list[dict[str, Values]] = [{field: values[: stand.scene.envs]}, {}]
        found = [_fly(stand, targets, **each) for each in trials]
        wanted = [subject.mechanics.flight(pose, targets, dt, **each) for each in trials]
        for name in readings:
            effect = wanted[0][name] - wanted[1][name]
            error = found[0][name] - found[1][name] - effect
            shares = np.linalg.norm(error, axis=(0, 2)) / np.linalg.norm(effect, axis=(0, 2))
            label = f"error in the effect of {field} on {name} {stand.physics}"
            yield at_most(limit, label, worst(shares))
    yield _short_forms(subject.seven, field, values)


def _short_forms(stand: Stand, field: str, values: Values) -> Check:
    """One row for all environments, or one column for all joints, means the same as in full."""
    targets, differences = stand.sway(3), []
    for short in (values[0], values[:, :1], values[:1, :1]):
        forms = (short, np.broadcast_to(short, values.shape).copy())
        first, second = (_fly(stand, targets, **{field: form}) for form in forms)
        differences += [worst(first[name] - second[name]) for name in ("joint_pos", "base_vel")]
    return at_most(SAME_MOTION, f"difference with {field} in short", worst(differences))


def _fly(stand: Stand, targets: Values, **varied: Any) -> Recording:
    stand.start(stand.pose(IN_THE_AIR), replace(Dynamics.nominal(stand.scene.envs), **varied))
    return stand.run(targets)


def _draw(low: float, high: float, columns: int = 12) -> Values:
    """Another value for each of seven environments and each column."""
    return np.random.default_rng(1).uniform(low, high, (7, columns))
