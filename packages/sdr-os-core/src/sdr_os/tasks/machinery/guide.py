"""Running an `InverseKinematics` or a `FromTool`, in any array library."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from sdr_os.api import Array
from sdr_os.tasks.machinery.interface import InverseKinematics, PolicyInterface
from sdr_os.tasks.machinery.kinematics import Kinematics

STEPS = 4
"""Of the Jacobian, from a cell's posture to the goal."""
DETOUR = 0.6
"""The setpoint heads for a posture between home and the goal's, which is this share of the
remaining way short of it. The straight way between two low postures goes through the table."""
EASING = 0.045
"""The time constant with which it heads there, s."""
SEEN_ERROR = 0.1
"""rad. The lag of a fast move would otherwise drown the small errors that are left at the goal."""


def refined(kinematics: Kinematics, angles: Array, goal: Array) -> Array:
    for _ in range(STEPS):
        angles = kinematics.step(angles, goal)
    return angles


def from_tool(
    kinematics: Kinematics, xp: Any, point: Array, joint_pos: Array, within: float | None
) -> Array:
    frames = kinematics.frames(kinematics.own(joint_pos))
    error = point - frames[-1].origin
    error = xp.clip(error, -within, within) if within else error
    return xp.concat([error, kinematics.change(kinematics.jacobian(frames), error)], axis=1)


class Guide:
    """Its memory is the setpoint of the chain's joints less their home, and whether it has one."""

    def __init__(
        self,
        block: InverseKinematics,
        interface: PolicyInterface,
        xp: Any,
        constant: Callable[[Any], Array],
    ) -> None:
        home, dt = interface.default_targets, interface.control_dt
        joints, (_, across, up) = block.chain.joints, block.shape
        self._block, self._dt, self._xp, self._count = block, dt, xp, len(joints)
        self._kinematics = Kinematics(block.chain, xp, constant)
        self._home, self._speeds = constant(np.take(home, joints)), constant(np.array(block.speeds))
        self._corner, self._last = map(constant, np.array([block.corner, np.add(block.shape, -1)]))
        self._strides = constant(np.array([across * up, up, 1.0]))
        self._cells = constant(np.array(block.cells, dtype=float)[:, None])
        self._rows = constant(np.array(block.rows))
        self._to_joints, self._rest = constant(np.eye(len(home))[joints]), constant(np.array(home))
        self.size = self._count + 1

    def advance(self, goal: Array, joint_pos: Array, memory: Array) -> tuple[Array, Array]:
        """What the actor sees, and the next memory."""
        xp, count = self._xp, self._count
        measured = self._kinematics.own(joint_pos) - self._home
        has_begun = xp.astype(memory[:, count : count + 1] > 0.5, xp.float32)
        setpoint = memory[:, :count] * has_begun + measured * (1.0 - has_begun)
        solution = self._solve(goal) - self._home
        short = self._seconds(solution - setpoint) * DETOUR / self._seconds(solution)
        way = solution * (1.0 - xp.clip(short, 0.0, 1.0)) - setpoint
        move = way * self._dt / xp.clip(self._seconds(way), max(EASING, self._dt), 1e3)
        error = xp.clip(setpoint - measured, -SEEN_ERROR, SEEN_ERROR)
        seen = xp.concat([error / SEEN_ERROR, move / self._speeds / self._dt], axis=1)
        return seen, xp.concat([setpoint + move, xp.clip(has_begun, 1.0, 1.0)], axis=1)

    def setpoint(self, memory: Array) -> Array:
        """(N, J). Joints outside the chain stay at home."""
        return memory[:, : self._count] @ self._to_joints + self._rest

    def _solve(self, goal: Array) -> Array:
        xp = self._xp
        place = xp.clip(xp.floor((goal - self._corner) / self._block.cell), 0.0, 1e3)
        cell = xp.sum(xp.minimum(place, self._last) * self._strides, axis=1, keepdims=True)
        row = self._row(self._rows, self._row(self._cells, cell))
        within = xp.minimum(xp.maximum(goal, row[:, 0:3]), row[:, 3:6])
        return refined(self._kinematics, row[:, 6 : 6 + self._count], within)

    def _row(self, table: Array, index: Array) -> Array:
        xp = self._xp
        return xp.take(table, xp.astype(xp.reshape(index, (-1,)), xp.int64), axis=0)

    def _seconds(self, way: Array) -> Array:
        """(N, 1) that the slowest joint needs for this way; never quite 0."""
        each = self._xp.abs(way) / self._speeds
        return reduce(self._xp.maximum, (each[:, k : k + 1] for k in range(self._count))) + 1e-6
