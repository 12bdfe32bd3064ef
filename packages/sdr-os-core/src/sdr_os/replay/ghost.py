"""Where a clip is drawn beside the robot that follows it."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sdr_os.math.rotations import compose

COLOUR, OPACITY = (0.2, 0.85, 1.0), 0.4
CATCH_UP = 1.0
"""s. A policy cannot know where it is, so the ghost gives way to its drift over this time."""

Floats = NDArray[np.float64]


class Ghost:
    """Its height, lean and joints are the clip's. Its place and heading keep to the robot's."""

    def __init__(self, base_pos: Floats, base_quat: Floats, joint_pos: Floats, dt: float) -> None:
        self._base_pos, self._base_quat, self._joint_pos = base_pos, base_quat, joint_pos
        self._share = dt / (dt + CATCH_UP)
        self._row: int | None = None
        # The plane's points and turns are complex numbers.
        self._place, self._turn = 0j, 1 + 0j

    @classmethod
    def of(cls, metadata: Mapping[str, Any], joints: int, dt: float) -> Self | None:
        """None unless the policy's metadata holds a clip for so many joints."""
        try:
            motion, widths = (
                metadata["motion"],
                {"base_pos": 3, "base_quat": 4, "joint_pos": joints},
            )
            arrays = [np.array(motion[name], float) for name in widths]
            rows = len(arrays[0])
        except (KeyError, TypeError, ValueError):
            return None
        fits = [each.shape for each in arrays] == [(rows, width) for width in widths.values()]
        return cls(arrays[0], arrays[1], arrays[2], dt) if fits else None

    def pose(self, step: int, base_pos: Floats, base_quat: Floats) -> dict[str, Floats]:
        """At this step of the clip, given the robot's base. An earlier step starts it anew."""
        row = min(step, len(self._base_pos) - 1)
        position, quat = self._base_pos[row], self._base_quat[row, None]
        w, _, _, z = compose(np, base_quat[None], quat * [1, -1, -1, -1])[0]
        place, turn = complex(*base_pos[:2]), complex(w, z) ** 2
        if self._row is None or row < self._row:
            self._place, self._turn = place, turn
        else:
            stride = complex(*(position - self._base_pos[self._row])[:2])
            self._place += stride * np.exp(1j * np.angle(self._turn))
            self._place += self._share * (place - self._place)
            self._turn += self._share * (turn - self._turn)
        self._row, half = row, np.angle(self._turn) / 2
        return {
            "base_pos": np.array([self._place.real, self._place.imag, position[2]]),
            "base_quat": compose(np, np.array([[np.cos(half), 0, 0, np.sin(half)]]), quat)[0],
            "joint_pos": self._joint_pos[row],
        }

    def beside(self, poses: Mapping[str, NDArray[Any]]) -> dict[str, Floats]:
        """For a trial's poses, each recorded after its step."""
        self._row, bases = None, zip(poses["base_pos"], poses["base_quat"], strict=True)
        found = [self.pose(step, *base) for step, base in enumerate(bases, 1)]
        return {name: np.array([each[name] for each in found]) for name in found[0]}
