"""The clip that a tracking policy plays, which says what the robot should be doing meanwhile."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sdr_os_deploy.driver import Floats


class Clip:
    def __init__(self, metadata: Mapping[str, Any]) -> None:
        """Raises `KeyError`, `TypeError` or `ValueError` if the metadata's clip is damaged."""
        motion, self._dt = metadata["motion"], metadata["control_dt"]
        self.name, self.seconds = str(motion["name"]), float(metadata["motion_seconds"])
        self._quats = np.array(motion["base_quat"], float)
        self._joint_pos = np.array(motion["joint_pos"], float)
        rows, joints = len(self._quats), len(metadata["joints"])
        fits = (self._quats.shape, self._joint_pos.shape) == ((rows, 4), (rows, joints))
        if not (
            fits
            and 0 < self.seconds < np.inf
            and np.isfinite(self._joint_pos).all()
            and np.allclose(np.linalg.norm(self._quats, axis=1), 1, atol=0.01)
        ):
            raise ValueError("`motion` is not valid")

    def at(self, seconds: float) -> tuple[Floats, Floats]:
        """The base's orientation and the joints' positions. The last of them hold ever after."""
        row = min(round(seconds / self._dt), len(self._quats) - 1)
        return self._quats[row], self._joint_pos[row]
