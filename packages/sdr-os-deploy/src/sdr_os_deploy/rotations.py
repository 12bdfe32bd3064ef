"""The little that is needed of rotations. Quaternions are `wxyz`."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sdr_os_deploy.driver import Floats

IDENTITY = (1.0, 0.0, 0.0, 0.0)


def gravity(quat: Floats) -> Floats:
    """The unit vector that points down, in the turned frame."""
    w, x, y, z = quat.tolist()
    down = (2 * (w * y - x * z), -2 * (w * x + y * z), x * x + y * y - w * w - z * z)
    return np.asarray(np.array(down) / (w * w + x * x + y * y + z * z))


def angle_between(one: Floats, other: Floats) -> float:
    """Of two unit vectors."""
    return math.acos(max(-1.0, min(1.0, float(one @ other))))


def multiply(first: ArrayLike, second: ArrayLike) -> Floats:
    a, b = np.asarray(first, float), np.asarray(second, float)
    return np.array(
        [a[0] * b[0] - a[1:] @ b[1:], *(a[0] * b[1:] + b[0] * a[1:] + np.cross(a[1:], b[1:]))]
    )


def inverse(quat: ArrayLike) -> Floats:
    return np.asarray(np.multiply(quat, (1.0, -1.0, -1.0, -1.0)))


def rotate(quat: ArrayLike, vector: ArrayLike) -> Floats:
    return multiply(multiply(quat, np.append(0.0, vector)), inverse(quat))[1:]
