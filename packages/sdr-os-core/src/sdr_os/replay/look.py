"""The light, the colours and the grid that videos and sketches share."""

import numpy as np

from sdr_os.replay import relief
from sdr_os.replay.camera import Camera
from sdr_os.replay.clips import Floats

HAZE, GROUND = (0.83, 0.87, 0.92), (0.43, 0.51, 0.63)
SUN = (0.42, -0.2, 0.88)
"""To the camera's left, away from it, and up."""


def sun_axes(camera: Camera) -> Floats:
    """(3, 3): right and down as the sun sees them, and the way to it."""
    right, up = camera.axes[0], np.array([0.0, 0.0, 1.0])
    sunward = np.array(SUN) @ np.array([-right, np.cross(up, right), up])
    across = np.cross(up, sunward)
    axes = np.array([across, np.cross(across, sunward), sunward])
    return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))


def brightness(quads: Floats, camera: Camera) -> Floats:
    """Of the ground's faces: 1 for a level one at the robot's height, and more higher up."""
    normals, sunward = relief.normals(quads), sun_axes(camera)[2]
    slant = 0.3 * (normals @ sunward - sunward[2]) - 0.14 * (1 - normals[:, 2])
    height = (quads[..., 2].mean(axis=1) - camera.floors.mean()) / (0.15 * camera.distance)
    return np.asarray(1 + slant + 0.1 * np.tanh(height), dtype=np.float32)


def tile_size(distance: float) -> float:
    """The grid's spacing, m: a round figure that suits a camera at this distance."""
    sizes = np.array([0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0])
    return float(sizes[np.abs(np.log(sizes * 8 / distance)).argmin()])
