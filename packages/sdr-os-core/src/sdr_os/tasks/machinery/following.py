"""Running the blocks that go with a `Reference`, in any array library."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sdr_os.api import Array, InputError
from sdr_os.tasks.machinery.interface import Cue, Deviation, HeadingError, PolicyInterface

Following = Cue | Deviation | HeadingError


class Follower:
    def __init__(
        self,
        block: Following,
        interface: PolicyInterface,
        xp: Any,
        constant: Callable[[Any], Array],
    ) -> None:
        self._block, self._dt, self._xp = block, interface.control_dt, xp
        rows = np.array(block.rows)
        self.size = 0 if isinstance(block, Cue) or not block.seconds else rows.shape[1]
        """Of its memory."""
        if isinstance(block, Deviation):
            rest = np.array(interface.inputs[block.name])
            picking = np.eye(len(rest))[:, list(block.parts or range(len(rest)))]
            rows, self._picking = rows - rest @ picking, constant(picking)
        if isinstance(block, HeadingError):
            self._level = constant(np.array(interface.inputs["gravity"]))
        self._rows = constant(rows)

    def advance(
        self, offsets: Mapping[str, Array], step: Array, memory: Array
    ) -> tuple[Array, list[Array]]:
        """What the actor sees in this `step` (N, 1) of the reference, and the new memory if any."""
        xp, block = self._xp, self._block
        row = xp.take(self._rows, xp.astype(xp.reshape(step, (-1,)), xp.int64), axis=0)
        if isinstance(block, Cue):
            return row, []
        if isinstance(block, HeadingError):
            down = offsets["gravity"] + self._level
            too_fast = xp.sum(offsets["gyro"] * down, axis=1, keepdims=True) * -1.0 - row
            error = memory * (1 - self._dt / block.seconds) + too_fast * self._dt
            return error, [error]
        deviation = offsets[block.name] @ self._picking - row
        if not block.seconds:
            return deviation, []
        average = memory + (deviation - memory) * (self._dt / (block.seconds + self._dt))
        return xp.concat([deviation, average], axis=1), [average]


def check_follower(block: Following, steps: int, inputs: Mapping[str, tuple[float, ...]]) -> None:
    """`steps` are those of the reference, and `inputs` all that the actor could read."""
    kind, columns = type(block).__name__, len(block.rows[0]) if block.rows else 1
    if isinstance(block, HeadingError):
        columns = 1
        if not {"gyro", "gravity"} <= inputs.keys():
            raise InputError("a HeadingError needs a robot that measures gyro and gravity.")
    if isinstance(block, Deviation) and block.name in inputs:
        parts = range(len(inputs[block.name]))
        columns = len(block.parts or parts)
        if not {*(block.parts or ())} <= {*parts}:
            raise InputError(f"'{block.name}' has only the parts 0 to {parts[-1]}.")
    if len(block.rows) != steps or any(len(row) != columns for row in block.rows):
        fix = "It needs one for each step of the Reference."
        raise InputError(f"the rows of a {kind} do not have the shape ({steps}, {columns}).", fix)
