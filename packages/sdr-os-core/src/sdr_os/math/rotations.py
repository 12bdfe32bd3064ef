"""Batches of `wxyz` quaternions, shaped (N, 4)."""

from typing import Any

from sdr_os.api import Array


def to_local(xp: Any, quat: Array, vector: Array) -> Array:
    """World-frame vectors (N, 3) as seen from the frames that `quat` describes."""
    return _turned_back(xp, vector, *xp.unstack(quat, axis=1))


def to_world(xp: Any, quat: Array, vector: Array) -> Array:
    """The reverse of `to_local`."""
    w, x, y, z = xp.unstack(quat, axis=1)
    return _turned_back(xp, vector, -w, x, y, z)


def compose(xp: Any, outer: Array, inner: Array) -> Array:
    """The orientation of a frame that has the orientation `inner` within `outer`."""
    (w, x, y, z), (a, b, c, d) = xp.unstack(outer, axis=1), xp.unstack(inner, axis=1)
    rows = [w * a - x * b - y * c - z * d, w * b + x * a + y * d - z * c]
    rows += [w * c - x * d + y * a + z * b, w * d + x * c - y * b + z * a]
    return xp.stack(rows).T


def cross(xp: Any, u: Array, v: Array) -> Array:
    (x, y, z), (a, b, c) = xp.unstack(u, axis=1), xp.unstack(v, axis=1)
    return xp.stack([y * c - z * b, z * a - x * c, x * b - y * a]).T


def local_gravity(xp: Any, quat: Array) -> Array:
    """The unit vector that points down, in each frame: (0, 0, -1) when level."""
    w, x, y, z = xp.unstack(quat, axis=1)
    return 2 * xp.stack([w * y - x * z, -w * x - y * z, x * x + y * y - 0.5]).T


def _turned_back(xp: Any, vector: Array, w: Array, x: Array, y: Array, z: Array) -> Array:
    a, b, c = xp.unstack(vector, axis=1)
    p, q, r = 2 * (b * z - c * y), 2 * (c * x - a * z), 2 * (a * y - b * x)
    rows = [a + w * p + q * z - r * y, b + w * q + r * x - p * z, c + w * r + p * y - q * x]
    return xp.stack(rows).T
