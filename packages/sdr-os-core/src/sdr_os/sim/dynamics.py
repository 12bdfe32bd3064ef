"""What follows from `Dynamics` in any engine."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sdr_os.api import Dynamics, Robot

Floats = NDArray[np.float64]


def gravity(dynamics: Dynamics, size: float = 9.81) -> Floats:
    """(N, 3) in the world, whose axes stay with the sloping ground."""
    up = np.column_stack([in_full(dynamics, dynamics.slope, 2), np.ones(len(dynamics.delay))])
    return np.asarray(-size * up / np.linalg.norm(up, axis=1, keepdims=True))


def gains(robot: Robot, dynamics: Dynamics) -> tuple[Floats, Floats]:
    """The stiffness and the damping (N, J) that each joint feels from its motor."""
    strength = in_full(dynamics, dynamics.strength, len(robot.joints))
    return (
        strength * dynamics.kp * robot.per_joint("kp"),
        strength * dynamics.kd * robot.per_joint("kd"),
    )


def in_full(dynamics: Dynamics, values: ArrayLike, columns: int) -> Floats:
    """One of the fields that may be given in short, as (N, columns)."""
    return np.broadcast_to(np.asarray(values, dtype=np.float64), (len(dynamics.delay), columns))
