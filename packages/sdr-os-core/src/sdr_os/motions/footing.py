"""Where a motion's feet are and when they stand, and putting their soles on the ground.

Lengths are shares of the robot's standing height.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d, grey_opening
from scipy.spatial.transform import Rotation

from sdr_os.motions.puppet import Floats, Puppet, yaw_of, yawed

LONGEST_FLIGHT = 0.7
"""A robot that stays off the ground for longer is not jumping: the recording floats, s."""
NEAR, SLOW = (0.03, 0.05), (0.5, 1.2)
"""A foot stands below the first height and speed (a second), and does not above the second."""
FLAT = (0.35, 0.6)
"""A standing sole is level below the first tilt, and on its toe or heel above the second, rad."""
TOUCHING = (0.005, 0.02)
"""The same for the height of a sole's corner."""


def fade(values: Floats, ends: tuple[float, float]) -> Floats:
    """1 up to the first end and 0 from the second, with a smooth step between."""
    share = np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)
    return np.asarray(1 - share * share * (3 - 2 * share))


@dataclass
class Footing:
    """T frames of F feet."""

    centres: Floats
    """(T, F, 3)"""
    yaws: Floats
    """(T, F), without jumps."""
    tilts: Floats
    """(T, F, 3) rotation vectors, within those yaws."""
    stance: Floats
    """(T, F) from 0 for a foot in the air to 1 for one that stands."""

    @classmethod
    def of(cls, puppet: Puppet, frames: Floats) -> Self:
        poses = [puppet.foot_poses() for _ in puppet.through(frames)]
        centres, axes = map(np.array, zip(*poses, strict=True))
        turns = Rotation.from_matrix(axes.reshape(-1, 3, 3))
        tilts = (yawed(yaw_of(turns)).inv() * turns).as_rotvec().reshape(centres.shape)
        yaws = np.unwrap(yaw_of(turns).reshape(centres.shape[:2]), axis=0)
        return cls(centres, yaws, tilts, np.ones_like(yaws))

    @property
    def axes(self) -> Floats:
        """(T, F, 3, 3)"""
        turns = yawed(self.yaws.ravel()) * Rotation.from_rotvec(self.tilts.reshape(-1, 3))
        return np.asarray(turns.as_matrix().reshape(*self.yaws.shape, 3, 3))

    def corners(self, puppet: Puppet) -> Floats:
        """(T, F, 4, 3) of the soles, in the world."""
        radii = np.array([[0, 0, foot.radius] for foot in puppet.robot.feet])
        return np.asarray((self.centres - radii)[:, :, None] + puppet.soles @ self.axes.mT)

    def support(self, puppet: Puppet) -> Floats:
        """(T, F, 4) from 0 to 1: whether each corner can carry weight."""
        heights = self.corners(puppet)[..., 2] / puppet.robot.height
        return fade(heights, TOUCHING) * self.stance[..., None]


def lower_to_ground(frames: Floats, puppet: Puppet, dt: float) -> list[str]:
    """Move the frames up or down, so that something touches the ground except in jumps."""
    lowest = np.minimum(*puppet.clearances(frames))
    floor = grey_opening(lowest, round(LONGEST_FLIGHT / dt), mode="nearest")
    floor = gaussian_filter1d(floor, 0.1 / dt, mode="nearest")
    frames[:, 2] -= floor
    least, most = 100 * floor.min(), 100 * floor.max()
    if max(-least, most) < 0.1:
        return []
    return [f"Put it on the ground. Its lowest point was {least:.1f} to {most:.1f} cm above it."]


def plant(footing: Footing, puppet: Puppet, dt: float) -> list[str]:
    """Find the feet that stand, and level their soles on the ground."""
    size, heights = puppet.robot.height, footing.corners(puppet)[..., 2].min(axis=2)
    speeds = np.linalg.norm(np.gradient(footing.centres, dt, axis=0), axis=2)
    stance = fade(heights / size, NEAR) * fade(speeds / size, SLOW)
    footing.stance = stance = gaussian_filter1d(stance, 0.03 / dt, axis=0, mode="nearest")
    angles = np.linalg.norm(footing.tilts, axis=2)
    levelled = stance * fade(angles, FLAT) * puppet.soles.any(axis=(1, 2))
    footing.tilts *= 1 - levelled[..., None]
    wanted = heights.clip(0) * (1 - stance)
    footing.centres[..., 2] += wanted - footing.corners(puppet)[..., 2].min(axis=2)
    gap, tilt = 100 * np.abs(heights - wanted).max(), np.degrees(angles * levelled).max()
    if gap < 0.1 and tilt < 0.5:
        return []
    return [f"Planted the standing feet, by up to {gap:.1f} cm and {tilt:.0f} degrees."]
