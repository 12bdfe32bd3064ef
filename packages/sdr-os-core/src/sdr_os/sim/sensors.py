"""What lies between the truth and what a robot measures, in any engine: bias and misalignment."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Array, Arrays, Dynamics
from sdr_os.math.rotations import local_gravity, to_local
from sdr_os.sim.dynamics import gravity, in_full


class Sensors:
    def __init__(self, dynamics: Dynamics, arrays: Arrays) -> None:
        self._xp, tilt = arrays.xp, in_full(dynamics, dynamics.imu_tilt, 3)
        half = np.linalg.norm(tilt, axis=1, keepdims=True) / 2
        mounting = np.hstack([np.cos(half), tilt / 2 * np.sinc(half / np.pi)])

        def buffer(values: NDArray[np.float64]) -> Array:
            """Compiled work needs each environment's values in a buffer from `zeros`."""
            own = arrays.zeros(*values.shape)
            own[...] = arrays.asarray(values)
            return own

        self._mounting = buffer(mounting) if tilt.any() else None
        self._down = buffer(gravity(dynamics, 1.0)) if np.any(dynamics.slope) else None
        self._gyro_bias, self._joint_zero = (
            buffer(in_full(dynamics, values, np.shape(values)[-1])) if np.any(values) else 0.0
            for values in map(np.atleast_1d, (dynamics.gyro_bias, dynamics.joint_zero))
        )

    def measure(self, readings: Mapping[str, Array]) -> dict[str, Array]:
        """The sensors that can be wrong, without noise, from the true readings by name."""
        xp, quat = self._xp, readings["base_quat"]
        down = local_gravity(xp, quat) if self._down is None else to_local(xp, quat, self._down)
        return {
            "gyro": self._as_mounted(readings["gyro"]) + self._gyro_bias,
            "gravity": self._as_mounted(down),
            "joint_pos": readings["joint_pos"] - self._joint_zero,
        }

    def _as_mounted(self, vector: Array) -> Array:
        return vector if self._mounting is None else to_local(self._xp, self._mounting, vector)
