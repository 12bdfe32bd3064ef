"""Checks of contacts between the robot's own parts."""

import numpy as np

from sdr_os.conformance.figures import Figures, at_most, worst
from sdr_os.conformance.stand import IN_THE_AIR, Stand
from sdr_os.conformance.subject import Subject
from sdr_os.math.rotations import to_local
from sdr_os.tasks.machinery.trials import Recording

FRONT, REAR = ("FL", "FR"), ("RL", "RR")
CLOSES = {
    FRONT: np.array([1, 0, 0, 1, 1, 0, 1], dtype=bool),
    REAR: np.array([0, 1, 0, 1, 0, 0, 1], dtype=bool),
}
"""The environments in which each pair of legs is driven together."""
INWARDS = 0.55
"""How far the hips are asked to turn, rad. The feet meet at about 0.4."""


def all_parts(subject: Subject) -> Figures:
    """Legs that are driven together stop each other, and that is no contact with the ground."""
    subject.require("self_collision")
    stand = subject.changed(exact=True, self_collision=True)
    yield from _legs_meet(subject, _close_legs(stand), (FRONT, REAR))
    # A front leg swings back against the rear hip, which would count as grounded on the ground.
    frames = _fly(stand, {"FL_thigh_joint": 2.4, "FL_calf_joint": -0.9})
    yield at_most(0, "hips that are hit unnoticed", np.sum(~frames["self_contact"].any(axis=0)))
    yield at_most(0, "robots in the air that are grounded", frames["grounded"].any(axis=0).sum())
    stand.start(stand.pose())
    frames = stand.run(stand.hold(40))
    carried = frames["foot_force"][25:].sum(axis=2).mean(axis=0) / (9.81 * subject.robot.mass)
    yield at_most(0.05, "error in the weight on the feet", worst(carried - 1))
    yield at_most(0, "standing robots that touch themselves", frames["self_contact"].any(0).sum())


def chosen_pairs(subject: Subject) -> Figures:
    """Only the chosen bodies collide with each other, and each reports the other's force."""
    subject.require("self_collision")
    calves = ("FR_calf", "FL_calf")
    bodies = calves if "bodies" in subject.plan.engine.abilities else ()
    stand = subject.changed(exact=False, self_collision=(calves,), bodies=bodies)
    frames = _close_legs(stand)
    yield from _legs_meet(subject, frames, (FRONT,))
    held = _gap(subject, frames, REAR)[-1, CLOSES[REAR]] > -0.05
    yield at_most(0, "feet that stop each other unasked", held.sum())
    if bodies:
        # At rest in flight, a hip's torque is the other leg's force times the foot's depth.
        robot, closed = subject.robot, CLOSES[FRONT]
        torque = frames["torque"][-1, :, robot.joint_names.index("FL_hip_joint")]
        wanted = torque / _foot(subject, frames, "FL")[-1, :, 2]
        error = frames["body_force"][-1, closed] / wanted[closed, None] - 1
        yield at_most(0.05, "error in the force between the calves", worst(error))
        stand.reset(closed, stand.pose())
        wrong = (stand.read()["self_contact"] > 0) != ((frames["self_contact"][-1] > 0) & ~closed)
        yield at_most(0, "wrong flags after a reset", wrong.sum())


def _legs_meet(subject: Subject, frames: Recording, pairs: tuple[tuple[str, str], ...]) -> Figures:
    overlap = -np.min([_gap(subject, frames, legs) for legs in pairs])
    yield at_most(0.015, "overlap of the feet", overlap, "m")
    touching = np.any([CLOSES[legs] for legs in pairs], axis=0)
    wrong = (frames["self_contact"][-1] > 0) != touching
    yield at_most(0, "wrong flags in self_contact", wrong.sum() + frames["self_contact"][0].sum())
    yield at_most(0.01, "force of the ground on feet in the air", worst(frames["foot_force"]), "N")


def _close_legs(stand: Stand) -> Recording:
    goals = {
        f"{leg}_hip_joint": sign * INWARDS * chosen
        for legs, chosen in CLOSES.items()
        for leg, sign in zip(legs, (-1, 1), strict=True)
    }
    return _fly(stand, goals)


def _fly(stand: Stand, goals: Recording | dict[str, float]) -> Recording:
    """Ease these joints to their goals in 0.3 s of flight, and hold them there as long."""
    targets, progress = stand.hold(30), np.minimum(np.arange(30) / 15, 1.0)[:, None]
    for name, goal in goals.items():
        column = targets[:, :, stand.scene.robot.joint_names.index(name)]
        column += progress * (goal - column)
    stand.start(stand.pose(IN_THE_AIR))
    return stand.run(targets)


def _gap(subject: Subject, frames: Recording, legs: tuple[str, str]) -> np.ndarray:
    """(steps, N) between a left foot and its right one, m. It stays below 0 once they cross."""
    left, right = (_foot(subject, frames, leg)[..., 1] for leg in legs)
    return np.asarray(left - right - 2 * subject.robot.feet[0].radius)


def _foot(subject: Subject, frames: Recording, leg: str) -> np.ndarray:
    """(steps, N, 3) in the base's frame, from the joints: `foot_pos` may lag a falling base."""
    rows = {name: np.concatenate(x) for name, x in frames.items()}
    column = [foot.name for foot in subject.robot.feet].index(f"{leg}_foot")
    offsets = subject.mechanics.feet(rows)[:, column] - rows["base_pos"]
    return np.reshape(to_local(np, rows["base_quat"], offsets), frames["base_pos"].shape)
