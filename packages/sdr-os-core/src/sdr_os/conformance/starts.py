"""The check that environments can start in motion."""

from dataclasses import replace

import numpy as np

from sdr_os.api import Pose
from sdr_os.conformance.figures import Figures, at_most, worst
from sdr_os.conformance.stand import IN_THE_AIR, TILTED, Stand
from sdr_os.conformance.subject import Subject
from sdr_os.plugins.registry import installed

SPEEDS = ("base_vel", "gyro", "joint_vel", "passive_vel")
FLIGHT = {"base_pos": (0.01, "m"), "base_quat": (0.01, ""), "joint_pos": (0.025, "rad")}
"""How far each may be from the equations of motion, in the first 0.1 s."""


def velocities(subject: Subject) -> Figures:
    """A reset gives the chosen environments the pose's velocities, and they move on with them."""
    subject.require("velocities")
    stand, mask = subject.seven, np.array([1, 0, 0, 1, 1, 0, 0], dtype=bool)
    pose, targets = _moving(stand), stand.hold(5)
    stand.start(pose)
    yield at_most(1e-5, "difference from the pose's velocities", _misread(stand, pose))
    found = stand.run(targets)
    wanted = subject.mechanics.flight(pose, targets, stand.scene.control_dt)
    for name, (limit, unit) in FLIGHT.items():
        yield at_most(limit, f"{name} error in flight", worst(found[name] - wanted[name]), unit)

    by_default = Pose(**{name: x for name, x in vars(pose).items() if name not in SPEEDS})
    one_number = replace(pose, **dict.fromkeys(SPEEDS, 0.5))
    for label, given, speed in (("the default", by_default, 0.0), ("one number", one_number, 0.5)):
        stand.start(pose)
        stand.reset(mask, given)
        mixed = {name: np.where(mask[:, None], speed, getattr(pose, name)) for name in SPEEDS}
        error = _misread(stand, replace(pose, **mixed))
        yield at_most(1e-5, f"velocity error after a masked reset to {label}", error)

    yield from _passive(subject.changed(exact=False, robot=installed().robots["cartpole"].load()))


def _passive(stand: Stand) -> Figures:
    """A pole that starts upright turns at first with the speed that it was given."""
    pose = stand.pose()
    pose.passive_vel[:, 0] = np.linspace(-2.0, 4.0, 7)
    stand.start(pose)
    yield at_most(1e-5, "difference from the pole's velocity", _misread(stand, pose))
    speed = stand.run(stand.hold(1))["passive_pos"][0] / stand.scene.control_dt
    yield at_most(0.1, "error in the pole's motion", worst(speed - pose.passive_vel), "rad/s")


def _moving(stand: Stand) -> Pose:
    pose, random = stand.pose(IN_THE_AIR), np.random.default_rng(0)
    pose.base_quat[...] = TILTED
    for speeds, most in ((pose.base_vel, 2.0), (pose.gyro, 3.0), (pose.joint_vel, 4.0)):
        speeds[...] = random.uniform(-most, most, speeds.shape)
    return pose


def _misread(stand: Stand, pose: Pose) -> float:
    now = stand.read()
    return worst(np.hstack([now[name] - getattr(pose, name) for name in SPEEDS]))
