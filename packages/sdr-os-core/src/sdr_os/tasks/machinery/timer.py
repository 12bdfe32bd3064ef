"""Running a `Trigger`, in any array library."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sdr_os.api import Array
from sdr_os.tasks.machinery.interface import Trigger

NOTHING = 1e-4
"""A command no further than this from rest sets nothing off."""


class Timer:
    """Its memory is the move's value, its step from 1 on, and whether the command was non-zero."""

    SIZE = 3

    def __init__(
        self, block: Trigger, column: int, dt: float, xp: Any, constant: Callable[[Any], Array]
    ) -> None:
        """`column` is where that memory starts in the pipeline's state."""
        self._column, self._dt, self._xp = column, dt, xp
        self._steps = max(2, round(block.seconds / dt))
        self._spacing = (self._steps - 1) / block.marks
        self._marks = constant(1 + self._spacing * np.arange(block.marks)[None])

    def advance(self, command: Array, memory: Array) -> Array:
        xp, value, step, was_on = self._xp, memory[:, 0:1], memory[:, 1:2], memory[:, 2:3]
        is_on = self._flag(xp.abs(command) > NOTHING)
        goes_on = self._flag(step > 0.5) - self._flag(step > self._steps - 0.5)
        begins = is_on * (1.0 - was_on) * (1.0 - goes_on)
        kept = [value * goes_on + command * begins, (step + 1.0) * goes_on + begins, is_on]
        return xp.concat(kept, axis=1)

    def observe(self, memory: Array) -> Array:
        xp, step = self._xp, memory[:, 1:2]
        marks = xp.maximum(1.0 - xp.abs(step - self._marks) / self._spacing, 0.0)
        return xp.concat([memory[:, 0:1], marks * self._flag(step > 0.5)], axis=1)

    def progress(self, state: Array) -> tuple[Array, Array]:
        """The move's value and its seconds so far, each (N,), from the pipeline's whole state."""
        return state[:, self._column], state[:, self._column + 1] * self._dt

    def _flag(self, mask: Array) -> Array:
        return self._xp.astype(mask, self._xp.float32)
