"""A clip: a robot's pose at each frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Motion:
    """A robot's pose at each frame of a clip, with the base's given in the world."""

    name: str
    fps: float
    """Frames a second."""
    base_pos: NDArray[np.float64]
    """(T, 3), m."""
    base_quat: NDArray[np.float64]
    """(T, 4), `wxyz` and of length 1."""
    joint_pos: NDArray[np.float64]
    """(T, J) in the robot's order, rad."""

    @property
    def seconds(self) -> float:
        """From the first frame to the last."""
        return (len(self.joint_pos) - 1) / self.fps
