"""Inverse kinematics: nearby frames, with the feet and the weight where they belong."""

from collections.abc import Iterator

import mujoco
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from sdr_os.motions.cleaning import continuous
from sdr_os.motions.easing import away_from_ends
from sdr_os.motions.footing import Footing, fade
from sdr_os.motions.puppet import JOINTS, POSITION, QUAT, Floats, Puppet, orientations

PLACE, TURN, WEIGHT, APART = 150.0, 15.0, 40.0, 80.0
"""What an error of 1 costs: in a foot's place and turn, the centre of mass, and a gap that is too
narrow. Lengths are shares of the standing height, and a leg joint's change costs 1."""
BASE, UPPER = (0.5, 0.5, 6.0, 8.0, 8.0, 8.0), 4.0
"""The same for a change in the base's place and turn, and in the other joints."""
RAISED, LOOSENESS = (0.15, 0.4), 100.0
"""Heights over the lowest foot. A foot's errors cost less from the first on, and this many times
less from the second. Held in place, a straight leg that is raised would keep the weight back."""
GAP = 0.02
"""That is kept between the robot's parts."""
TURNS, LONGEST_MOVE = 4, 0.3


def fitted(frames: Floats, footing: Footing, centre: Floats, puppet: Puppet, dt: float) -> Floats:
    """`centre` (T, 3) is the path for the centre of mass. The first and last frame stay."""
    fit, axes = _Fit(puppet), footing.axes
    limits, changes = puppet.robot.per_joint("limits").T, np.zeros((len(frames), len(puppet.dofs)))
    lowest, highest = (each - frames[:, JOINTS] for each in limits)
    for _ in range(TURNS):
        for t, _data in enumerate(puppet.through(_moved(frames, changes))):
            changes[t] += fit.move(changes[t], footing.centres[t], axes[t], centre[t])
        changes = gaussian_filter1d(changes, 0.02 / dt, axis=0, mode="nearest")
        changes[:, 6:] = changes[:, 6:].clip(lowest, highest)
    return continuous(_moved(frames, changes * away_from_ends(len(frames), dt)[:, None]))


def overlaps(frames: Floats, puppet: Puppet) -> Floats:
    """(T,) how deep two of the robot's parts are inside each other, m."""
    return np.array(
        [max((-x.dist for x in _own_contacts(puppet)), default=0.0) for _ in puppet.through(frames)]
    )


def _own_contacts(puppet: Puppet) -> Iterator[mujoco.MjContact]:
    mujoco.mj_collision(puppet.model, puppet.data)
    contacts = puppet.data.contact
    return (contacts[i] for i in np.flatnonzero((contacts.geom != puppet.ground).all(axis=1)))


def _moved(frames: Floats, changes: Floats) -> Floats:
    turns = orientations(frames) * Rotation.from_rotvec(changes[:, 3:6])
    moved = frames.copy()
    moved[:, POSITION] += changes[:, :3]
    moved[:, QUAT] = turns.as_quat(scalar_first=True)
    moved[:, JOINTS] += changes[:, 6:]
    return moved


class _Fit:
    def __init__(self, puppet: Puppet) -> None:
        self._puppet, self._size, model = puppet, puppet.robot.height, puppet.model
        puppet.take(puppet.standing)
        # Parts that stand close together need not part any further.
        model.pair_margin[:] = [
            mujoco.mj_geomDistance(model, puppet.data, a, b, 2 * GAP * self._size, None) / 2
            for a, b in zip(model.pair_geom1, model.pair_geom2, strict=True)
        ]
        self._costs = np.r_[BASE, np.where(puppet.in_legs, 1.0, UPPER)]
        self._costs[:3] /= self._size
        # An arm that has left the body would go back into it in the next turn.
        self._springs_back = np.r_[np.ones(6), puppet.in_legs]
        self._turn = [TURN * sole.any() for sole in puppet.soles]

    def move(self, change: Floats, centres: Floats, axes: Floats, centre: Floats) -> Floats:
        """One step of Gauss and Newton, from the puppet's frame, which has this `change` so far."""
        parts = [*self._feet_to(centres, axes), self._weight_to(centre), *self._apart()]
        rows, errors = map(np.concatenate, zip(*parts, strict=True))
        costs = self._costs**2
        back = costs * change * self._springs_back
        move = np.linalg.solve(rows.T @ rows + np.diag(costs), rows.T @ errors - back)
        return np.asarray(move / max(1.0, np.abs(move).max() / LONGEST_MOVE))

    def _feet_to(self, centres: Floats, axes: Floats) -> Iterator[tuple[Floats, Floats]]:
        places, turned = self._puppet.foot_poses()
        left = axes @ turned.transpose(0, 2, 1)
        turns = (left - left.transpose(0, 2, 1))[:, [2, 0, 1], [1, 2, 0]] / 2
        heights = (centres[:, 2] - centres[:, 2].min()) / self._size
        slack = 1 + LOOSENESS * (1 - fade(heights, RAISED))
        for foot, jacobian in enumerate(self._puppet.foot_jacobians()):
            costs = np.repeat([PLACE / self._size, self._turn[foot]], 3) / slack[foot]
            errors = np.concatenate([centres[foot] - places[foot], turns[foot]])
            yield costs[:, None] * jacobian, costs * errors

    def _weight_to(self, centre: Floats) -> tuple[Floats, Floats]:
        puppet, cost = self._puppet, WEIGHT / self._size
        rows = np.zeros((3, puppet.model.nv))
        mujoco.mj_jacSubtreeCom(puppet.model, puppet.data, rows, 1)
        return cost * rows[:, puppet.dofs], cost * (centre - puppet.data.subtree_com[1])

    def _apart(self) -> Iterator[tuple[Floats, Floats]]:
        puppet, cost = self._puppet, APART / self._size
        for contact in _own_contacts(puppet):
            bodies = puppet.model.geom_bodyid[contact.geom]
            first, second = (puppet.jacobian(contact.pos, body)[:3] for body in bodies)
            missing = contact.includemargin - contact.dist
            yield cost * contact.frame[None, :3] @ (second - first), np.array([cost * missing])
