"""A camera that glides along with the robot. It never turns, so the robot is seen to."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sdr_os.api import Terrain
from sdr_os.replay.clips import Floats
from sdr_os.replay.figure import Figure, Motion
from sdr_os.replay.relief import height_under
from sdr_os.tasks import heading

FOCAL_LENGTH = 1.9
"""In heights of the picture."""
AHEAD, BESIDE, FIXED = np.radians([-58, -97, -77])
"""Where it stands, from the robot's way. What the robot climbs would hide it from ahead."""
FRONT = np.radians(-25)
"""A dance is made to be seen from there."""
ELEVATIONS = np.radians([17, 25, 35, 50, 70])
"""It takes the lowest from which the ground does not hide the robot."""
OVER_TABLE, TABLE_MARGIN = np.radians(-55), 1.2
"""An arm is seen from its front right, and from higher up, so that the table shows its depth."""
GLIDE = 0.3
"""The time over which it smooths the robot's path, s."""
MARGIN, TERRAIN_MARGIN = 1.4, 1.75
"""The picture's size, as a multiple of what the robot needs."""


@dataclass(frozen=True)
class Camera:
    axes: Floats
    """(3, 3): the picture's right, down and forward in the world."""
    targets: Floats
    """(steps, 3) at the middle of the picture."""
    distance: float
    floors: Floats
    """(steps,) the ground's height there."""

    @property
    def eyes(self) -> Floats:
        return np.asarray(self.targets - self.distance * self.axes[2])

    @classmethod
    def following(
        cls,
        figure: Figure,
        motion: Motion,
        terrain: Terrain | None,
        dt: float,
        aspect: float,
        frontal: bool = False,
    ) -> Self:
        robot, bounds = figure.robot, figure.bounds(motion)
        if not robot.base:
            # With the ground below it, where its shadow falls.
            bounds = np.concatenate([bounds, bounds * [1, 1, 0]], axis=1)
        path, way = np.tile((bounds.min((0, 1)) + bounds.max((0, 1))) / 2, (len(bounds), 1)), 0.0
        floors: Floats = np.zeros(len(path))
        if robot.base:
            base = figure.model.body(robot.base).id
            path = _smoothed(bounds.mean(axis=1), GLIDE / dt)
            floors = _smoothed(height_under(terrain, path)[:, None], GLIDE / dt)[:, 0]
            # A jump and a crouch must show, so it follows the ground's height, not the robot's.
            path[:, 2] = floors + np.quantile(bounds[..., 2].max(axis=1) - floors, 0.99) / 2
            way = float(heading(motion.quats[0, base])) if terrain else _usual_heading(motion, base)
        bearing = way + (FIXED if not robot.base else BESIDE if terrain else AHEAD)
        bearing = way + FRONT if frontal else bearing
        margin = TERRAIN_MARGIN if terrain else MARGIN
        if robot.tool and not robot.base:
            bearing, margin = OVER_TABLE, TABLE_MARGIN
        for elevation in ELEVATIONS[bool(robot.tool) :]:
            axes = _axes(bearing, elevation)
            right, down, forward = np.moveaxis((bounds - path[:, None]) @ axes.T, 2, 0)
            needed = (
                2 * margin * FOCAL_LENGTH * np.maximum(abs(right) / aspect, abs(down)) - forward
            )
            camera = cls(axes, path, max(float(np.quantile(needed.max(axis=1), 0.99)), 0.1), floors)
            if camera._sees_over(terrain):
                break
        return camera

    def lens(self, columns: int, rows: int) -> Floats:
        """(3, 3) from an offset to the eye, to (column * depth, row * depth, depth)."""
        focal = FOCAL_LENGTH * rows
        intrinsics = np.array([[focal, 0, columns / 2], [0, focal, rows / 2], [0, 0, 1]])
        return np.asarray(intrinsics @ self.axes)

    def _sees_over(self, terrain: Terrain | None) -> bool:
        shares = np.linspace(0.25, 1.1, 24)[:, None, None]
        feet = np.c_[self.targets[:, :2], self.floors]
        line = feet + shares * (self.eyes - feet)
        return bool((height_under(terrain, line) <= line[..., 2]).all())


def _usual_heading(motion: Motion, base: int) -> float:
    """The mean while it is upright and on the move, so that one that turns is seldom end on."""
    speeds = np.linalg.norm(np.diff(motion.positions[:, base, :2], axis=0), axis=1)
    weights = (np.r_[speeds, 0] + 1e-3) * (motion.rotations[:, base, 2, 2].clip(0) + 1e-3)
    return float(np.angle(weights @ np.exp(1j * heading(motion.quats[:, base]))))


def _axes(bearing: float, elevation: float) -> Floats:
    forward = -np.r_[np.cos(elevation) * np.array([np.cos(bearing), np.sin(bearing)]), 0.0]
    forward[2] = -np.sin(elevation)
    right = np.array([-np.sin(bearing), np.cos(bearing), 0.0])
    return np.array([right, np.cross(forward, right), forward])


def _smoothed(values: Floats, steps: float) -> Floats:
    """(N, K) under a Gaussian. It has no lag, also at the ends."""
    reach = int(3 * steps) + 1
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / steps) ** 2)
    padded = np.pad(values, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return np.stack([np.convolve(x, kernel / kernel.sum(), "valid") for x in padded.T], axis=1)
