"""Wheels at the ends of legs. They are locked, and serve as feet."""

import numpy as np

from sdr_os.robots.importing.skeleton import Skeleton
from sdr_os.robots.importing.source import Floats

ROUND = 0.9
"""A wheel reaches at least this share of its radius in every direction from its axle."""


def hub(skeleton: Skeleton, joint: int) -> Floats | None:
    """The wheel's centre, if this joint turns freely and carries something round about its axis."""
    shapes = skeleton.shapes(int(skeleton.model.jnt_bodyid[joint]))
    if np.ptp(skeleton.limits(joint)) < 4 * np.pi or not shapes:
        return None
    anchor, axis = skeleton.anchor(joint), skeleton.axis(joint)
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    spokes = np.c_[np.cos(angles), np.sin(angles)] @ np.linalg.svd(axis[None])[2][1:]
    reaches = [((shape.points - anchor) @ spokes.T).max(axis=0) + shape.radius for shape in shapes]
    rim, tyre = np.max(reaches, axis=0), shapes[int(np.argmax(np.min(reaches, axis=1)))]
    if rim.min() < ROUND * rim.max():
        return None
    along = (tyre.points - anchor) @ axis
    return np.asarray(anchor + axis * (along.min() + along.max()) / 2)
