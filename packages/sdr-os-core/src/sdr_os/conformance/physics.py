"""Checks that an engine's physics is right: by first principles, and against the reference."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Dynamics, Pose, Robot, Terrain
from sdr_os.conformance.figures import Figures, at_most, rms, worst
from sdr_os.conformance.stand import IN_THE_AIR, ON_ITS_BACK, TILTED, Stand
from sdr_os.conformance.subject import NotApplicableError, Subject
from sdr_os.tasks.machinery.trials import Recording

GRAVITY = np.array([0.0, 0.0, -9.81])

AGREEMENT = {
    "joint_pos": (0.03, "rad"),
    "joint_vel": (0.9, "rad/s"),
    "torque": (2.0, "N m"),
    "base_pos": (0.015, "m"),
    "base_quat": (0.02, ""),
    "base_vel": (0.07, "m/s"),
    "gyro": (0.3, "rad/s"),
    "foot_pos": (0.015, "m"),
}
"""The RMS difference from the reference's exact physics that each reading may have.

Each is about twice what the reference's own training physics shows.
"""


def free_fall(subject: Subject) -> Figures:
    """Thrown while tilted, the robot follows a parabola for 0.3 s and does not turn."""
    stand, steps, throw = subject.seven, 15, np.array([1.0, -0.5, 0.5])
    pose, seconds = stand.pose(IN_THE_AIR), steps * stand.scene.control_dt
    pose.base_quat[...] = TILTED
    stand.start(pose)
    stand.push(throw)
    flight = stand.run(stand.hold(steps))
    place = pose.base_pos + throw * seconds + GRAVITY * seconds**2 / 2
    speed = throw + GRAVITY * seconds
    yield at_most(0.02, "velocity error", worst(flight["base_vel"][-1] - speed), "m/s")
    yield at_most(0.03, "position error", worst(flight["base_pos"][-1] - place), "m")
    yield at_most(0.01, "quaternion error", worst(flight["base_quat"] - pose.base_quat))
    yield at_most(0.01, "force on the feet", worst(flight["foot_force"]), "N")


def standing(subject: Subject) -> Figures:
    """Left alone for 2 s, the robot stands still on the ground, and its feet carry its weight."""
    stand, robot = subject.seven, subject.robot
    rest = _settle(stand, stand.pose())
    carried = rest["foot_force"].sum(axis=1) / (robot.mass * -GRAVITY[2])
    yield at_most(0.05, "error in the weight carried", worst(carried - 1))
    yield at_most(0.15, "sag, as a share", worst(rest["base_pos"][:, 2] / robot.height - 1))
    yield at_most(0.05, "speed", worst(rest["base_vel"]), "m/s")
    yield at_most(0.015, "feet off the ground", worst(_sole_heights(robot, rest)), "m")


def joint_order(subject: Subject) -> Figures:
    """With joints and feet listed in a shuffled order, each column belongs to the right one."""
    stand = subject.seven
    pose, targets = stand.pose(IN_THE_AIR), stand.sway(1, width=0.3)
    stand.start(pose)
    end = {name: frames[-1] for name, frames in stand.run(targets.repeat(25, axis=0)).items()}
    yield at_most(0.03, "joints from their targets", worst(end["joint_pos"] - targets[0]), "rad")
    # Falling at 5 m/s, feet that are one physics step old are too high, but all by the same.
    error = end["foot_pos"] - subject.mechanics.feet(end)
    error[..., 2] -= error[..., 2].mean()
    yield at_most(0.01, "feet from where the named joints put them", worst(error), "m")


def engine_agreement(subject: Subject) -> Figures:
    """Swaying on the ground for 1 s, it moves as the reference does in exact physics."""
    return _agreement(subject.seven, subject.reference(7, exact=True))


def one_environment(subject: Subject) -> Figures:
    """A single robot in exact physics agrees with the reference, and knows when it has fallen."""
    stand = subject.single
    yield at_most(0, "readings of the wrong shape or type", stand.misshapen())
    yield from _agreement(stand, subject.reference(1, exact=True))
    yield at_most(0, "grounded while standing", worst(stand.read()["grounded"]))
    on_its_back = stand.pose(0.15)
    on_its_back.base_quat[...] = ON_ITS_BACK
    stand.start(on_its_back)
    yield at_most(0, "falls that went unnoticed", not stand.run(stand.hold(20))["grounded"].any())


def dynamics(subject: Subject) -> Figures:
    """Each randomised parameter has the effect that it has in the reference, within a half."""
    reference = subject.reference(7, exact=False)
    trials = {
        # On slicker ground the reference's own training solver does not converge.
        "friction": (0.3, None, 0.15),
        "payload": (5.0, None, 0.15),
        "delay": (0.04, IN_THE_AIR, 0.15),
        "joint_drag": (4.0, IN_THE_AIR, 0.15),
        "motor_curve": (True, IN_THE_AIR, 0.0),
    }
    for name, trial in trials.items():
        found, wanted = (_effect(stand, name, *trial) for stand in (subject.seven, reference))
        share = np.vdot(found, wanted) / np.vdot(wanted, wanted)
        yield at_most(0.5, f"error in the effect of {name}", abs(share - 1))


def terrain(subject: Subject) -> Figures:
    """On terraces of different heights, each robot stands on its own."""
    if not subject.plan.engine.terrain:
        raise NotApplicableError("the engine has no terrain")
    levels = np.array([[0.0, 0.1, 0.2], [0.3, 0.4, 0.5], [0.6, -0.1, -0.2]], dtype=np.float32)
    stand = subject.on_terrain(Terrain(levels.repeat(15, axis=0).repeat(11, axis=1), cell=0.2))
    pose, (along_x, along_y) = stand.pose(), np.divmod(np.arange(7), 3)
    ground = levels[along_x, along_y]
    pose.base_pos[...] += np.stack([3.0 * (along_x - 1), 2.2 * (along_y - 1), ground], axis=1)
    soles = _sole_heights(subject.robot, _settle(stand, pose))
    yield at_most(0.02, "feet off the ground", worst(soles - ground[:, None]), "m")


def vertical_faces(subject: Subject) -> Figures:
    """Near the edge of a column, where a slope would be far from its top, each robot stands."""
    subject.require("vertical_faces")
    levels = np.array([[0.0, 0.3, 0.6], [0.9, 0.2, 0.5], [0.4, -0.3, -0.6]], dtype=np.float32)
    stand = subject.on_terrain(Terrain(levels, cell=2.0, vertical_faces=True))
    pose, (along_x, along_y) = stand.pose(), np.divmod(np.arange(7), 3)
    ground = levels[along_x, along_y]
    pose.base_pos[...] += np.stack([2.0 * along_x - 1.5, 2.0 * along_y - 1.5, ground], axis=1)
    soles = _sole_heights(subject.robot, _settle(stand, pose))
    yield at_most(0.02, "feet off the ground", worst(soles - ground[:, None]), "m")


def _settle(stand: Stand, pose: Pose) -> Recording:
    """The mean readings of the last quarter of 2 s at rest."""
    stand.start(pose, replace(Dynamics.nominal(7), joint_drag=np.ones(7)))
    return {name: frames[75:].mean(axis=0) for name, frames in stand.run(stand.hold(100)).items()}


def _sole_heights(robot: Robot, readings: Recording) -> NDArray[np.float64]:
    return np.asarray(readings["foot_pos"][..., 2] - [foot.radius for foot in robot.feet])


def _agreement(stand: Stand, reference: Stand) -> Figures:
    for each in (stand, reference):
        each.start(each.pose())
    found, wanted = (each.run(each.sway(50)) for each in (stand, reference))
    for name, (limit, unit) in AGREEMENT.items():
        yield at_most(limit, f"{name} difference", rms(found[name] - wanted[name]), unit)


def _effect(
    stand: Stand, parameter: str, value: float, height: float | None, width: float
) -> NDArray[np.float64]:
    """What the joints do differently when `parameter` is `value` in every other environment."""
    changed, pose = Dynamics.nominal(7), stand.pose(height)
    getattr(changed, parameter)[::2] = value
    # Without a sway, the joints leap: only then do they reach the speeds at which motors weaken.
    targets = stand.sway(25, width) if width else _leap(stand, pose)
    paths = []
    for each in (changed, None):
        stand.start(pose, each)
        paths.append(stand.run(targets)["joint_pos"])
    return np.asarray(paths[0] - paths[1], dtype=np.float64)


def _leap(stand: Stand, pose: Pose) -> NDArray[np.float64]:
    """Put the joints in `pose` near their lower limits, and give targets far above."""
    pose.joint_pos[...] = stand.scene.robot.per_joint("limits")[:, 0] + 0.1
    return stand.hold(4) + 5.0
