"""Moving each environment through a course's levels as it earns them."""

import math

from sdr_os.api import Array, Arrays, Pose
from sdr_os.tasks.terrain import Course

HEADING_SPREAD = 0.6
"""Robots start facing along x either way, give or take this many radians."""


class Curriculum:
    def __init__(self, course: Course, envs: int, arrays: Arrays, standing_height: float) -> None:
        self._envs, self._arrays = envs, arrays
        self._levels, self._spots, _ = course.starts.shape
        self._starts = arrays.asarray(course.starts.reshape(-1, 3) + (0, 0, standing_height))  # noqa: RUF005
        self.level = arrays.zeros(envs)

    def grade(self, ended: Array, earned: Array) -> None:
        """Up a level after a good episode and down after a bad one; from the top, to any."""
        xp = self._arrays.xp
        moved = xp.clip(xp.where(earned, self.level + 1, self.level - 1), 0.0, None)
        # The square root favours hard levels, while the easy ones are not forgotten.
        revisit = xp.floor(xp.sqrt(self._arrays.uniform(self._envs)) * (self._levels - 1e-3))
        moved = xp.where(moved >= self._levels, revisit, moved)
        self.level[...] = xp.where(ended, moved, self.level)

    def place(self, pose: Pose) -> None:
        """Choose a start on each environment's level."""
        xp, uniform, envs = self._arrays.xp, self._arrays.uniform, self._envs
        spot = xp.floor(uniform(envs) * (self._spots - 1e-3))
        index = xp.astype(self.level * self._spots + spot, xp.int64)
        pose.base_pos[...] = xp.take(self._starts, index, axis=0)
        heading = math.pi * xp.round(uniform(envs)) + HEADING_SPREAD * (2 * uniform(envs) - 1)
        pose.base_quat[:, 0], pose.base_quat[:, 3] = xp.cos(heading / 2), xp.sin(heading / 2)
