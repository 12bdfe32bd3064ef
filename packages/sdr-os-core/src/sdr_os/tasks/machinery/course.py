"""Terrain to train on, with the terms that move each environment through its levels."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Array, Pose, Terrain
from sdr_os.tasks.machinery.state import StartTerm, State, Term

TERRAIN = "terrain"
"""The name of a course's curriculum."""
HEADING_SPREAD = 0.6
"""Robots start facing along x either way, give or take this many radians."""


@dataclass(frozen=True)
class Course:
    """Ground to train on, with a curriculum over it."""

    terrain: Terrain
    starts: NDArray[np.float64]
    """(levels, spots, 3): level places to start from, the easiest level first."""
    promotion: Callable[..., Array]
    """A boolean term: true at an episode's end if the robot has earned the next level."""

    def curriculum(self) -> Term:
        return partial(next_level, promotion=self.promotion, levels=len(self.starts))

    def start(self) -> StartTerm:
        return partial(on_own_level, starts=self.starts)


def next_level(state: State, promotion: Term, levels: int) -> Array:
    """Up a level after a good episode and down after a bad one; from the top, to any."""
    xp, level = state.xp, state.levels[TERRAIN]
    earned = (promotion(state) > 0) & ~state.failed
    moved = xp.clip(xp.where(earned, level + 1, level - 1), 0.0, None)
    # The square root favours hard levels, while the easy ones are not forgotten.
    revisit = xp.floor(xp.sqrt(state.uniform(1)[:, 0]) * (levels - 1e-3))
    return xp.where(moved >= levels, revisit, moved)


def on_own_level(state: State, pose: Pose, starts: NDArray[np.float64]) -> Pose:
    xp, spots = state.xp, starts.shape[1]
    spot, end, jitter = xp.unstack(state.uniform(3), axis=1)
    index = xp.astype(state.levels[TERRAIN] * spots + xp.floor(spot * (spots - 1e-3)), xp.int64)
    place = xp.take(state.constant(starts.reshape(-1, 3)), index, axis=0)
    half = (math.pi * xp.round(end) + HEADING_SPREAD * (2 * jitter - 1)) / 2
    turn = xp.stack([xp.cos(half), xp.zeros_like(half), xp.zeros_like(half), xp.sin(half)], axis=1)
    return replace(pose, base_pos=pose.base_pos + place, base_quat=turn)
