"""Whether a robot is still, by its gyro and its joints."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

STILL_DRIFT, STILL_GYRO, STILL_SECONDS = 0.06, 0.3, 0.3
"""Still is when no joint has moved that far, rad, nor the base turned that fast, for that long."""
LIMP_DRIFT = 0.3
"""The same for a robot that lies limp, whose damped legs go on sinking for many seconds."""
GYRO_SMOOTHING = 0.06
"""s. It takes out noise, and leaves a body that rocks."""


class Stillness:
    """Joint speeds are too noisy to tell, so this watches how far the joints move."""

    def __init__(self, dt: float) -> None:
        self._dt, self._seconds = dt, 0.0
        self._anchor: NDArray[Any] | float = np.inf
        self._gyro = np.zeros(3)

    @property
    def still(self) -> bool:
        return self._seconds >= STILL_SECONDS

    def watch(self, joint_pos: NDArray[Any], gyro: ArrayLike, most_drift: float) -> None:
        self._gyro += np.subtract(gyro, self._gyro) * self._dt / (self._dt + GYRO_SMOOTHING)
        drift = np.abs(joint_pos - self._anchor).max()
        if drift <= most_drift and np.linalg.norm(self._gyro) <= STILL_GYRO:
            self._seconds += self._dt
        else:
            self._anchor, self._seconds = joint_pos.copy(), 0.0

    def restart(self) -> None:
        self._seconds = 0.0
