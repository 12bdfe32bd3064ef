"""Leg odometry: the base's velocity from the feet that stand, in any array library."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sdr_os.api import Array, Robot
from sdr_os.robots.proportions import Proportions
from sdr_os.tasks.machinery.interface import Odometry
from sdr_os.tasks.machinery.legs import Legs


def odometry(robot: Robot, alarm_speed: float = 0.16) -> Odometry:
    """For the actor: how far it is off its command, just now and in the long run.

    A robot that stands, and finds itself as fast as `alarm_speed` (a Go2's, m/s), steps.
    """
    legs, time = Legs(robot), Proportions.of(robot).leg ** 0.5
    by_joints = [legs.rolling(foot) for foot in robot.feet]
    soles = [legs.place(foot) - [0, 0, foot.radius] for foot in robot.feet]
    by_turns = [np.cross(np.eye(3), sole).T[:2] for sole in soles]
    jacobian = np.concatenate([by_joints, by_turns], axis=2).T
    return Odometry(
        seconds=(0.06 * time, 3.0),
        most_error=0.12,
        phases=tuple(foot.phase for foot in robot.feet),
        jacobian=jacobian.reshape(len(jacobian), -1).round(4).tolist(),
        alarm_speed=alarm_speed * time,
        alarm_seconds=time,
    )


class Odometer:
    """Its memory is the averages, the alarm's seconds, a flag, and where the feet were."""

    def __init__(self, block: Odometry, dt: float, xp: Any, constant: Callable[[Any], Array]):
        self._block, self._dt, self._xp = block, dt, xp
        self._width, feet = 3 * len(block.seconds), len(block.phases)
        self.size = self._width + 2 + 2 * feet
        jacobian = np.array(block.jacobian)
        self._by_joints, self._by_turns = constant(jacobian[:-3]), constant(jacobian[-3:])
        self._phases = constant(np.tile(block.phases, (1, 2)))
        self._to_feet = constant(np.eye(3, 2).repeat(feet, axis=1))
        self._from_feet = constant(np.eye(2, 3).repeat(feet, axis=0) / -feet)
        self._turn = constant(np.array([0.0, 0.0, 1.0]))
        self._shares = constant(np.minimum(1.0, dt / np.repeat(block.seconds, 3)))

    def errors(self, memory: Array) -> Array:
        return memory[:, : self._width]

    def is_alarmed(self, memory: Array) -> Array:
        """(N, 1), 1.0 or 0.0."""
        seconds = memory[:, self._width : self._width + 1]
        return self._xp.astype(seconds > self._dt / 2, self._xp.float32)

    def advance(
        self, seen: Mapping[str, Array], phase: Array, moving: Array, memory: Array
    ) -> Array:
        """The next memory. `moving` (N, 1) is 1.0 where the command asks for motion."""
        xp, block, width = self._xp, self._block, self._width
        alarm, has_begun = memory[:, width : width + 1], memory[:, width + 1 : width + 2]
        stepping = xp.maximum(moving, self.is_alarmed(memory))
        # Differences of positions, since their noise cancels in an average and a speed's does not.
        feet = seen["joint_pos"] @ self._by_joints
        speeds = (feet - memory[:, width + 2 : self.size]) * (has_begun / self._dt)
        slips = speeds + seen["gyro"] @ self._by_turns + seen["command"] @ self._to_feet
        stance = xp.maximum(xp.sin((phase + self._phases) * math.tau) * -math.pi, 0.0)
        error = (slips * (stance * stepping + (1.0 - stepping))) @ self._from_feet
        error = error + (seen["gyro"] - seen["command"]) * self._turn
        errors = self.errors(memory)
        bounded = xp.clip(errors[:, :3], -block.most_error, block.most_error)
        errors = errors + (xp.concat([error, bounded], axis=1) - errors) * self._shares
        speed_squared = xp.sum(errors[:, :2] * errors[:, :2], axis=1, keepdims=True)
        is_shoved = xp.astype(speed_squared > block.alarm_speed**2, xp.float32) * (1.0 - stepping)
        alarm = xp.maximum(alarm - self._dt, is_shoved * block.alarm_seconds)
        return xp.concat([errors, alarm, has_begun * 0.0 + 1.0, feet], axis=1)
