"""Shifting a motion's weight so that its feet can carry it.

A dancer's masses are not the robot's, so a retargeted motion would often tip over. Here the robot
is an inverted pendulum, whose zero moment point has to stay between the feet that stand.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.ndimage import gaussian_filter1d
from scipy.sparse.linalg import splu

from sdr_os.motions.easing import away_from_ends
from sdr_os.motions.footing import Footing
from sdr_os.motions.puppet import Floats, Puppet

USABLE = 0.2
"""The share of a sole's length and width that is used. The rest is left for catching errors."""
CROUCH = 0.03
"""As a share of the standing height. A straight knee can neither cushion a step nor lengthen it."""
SMOOTHING = 0.06
"""Of the height of the centre of mass, s."""
STRICTNESS, TURNS = 0.3, 40


def calmed(centre: Floats, puppet: Puppet, dt: float) -> Floats:
    """The `centre` of mass (T, 3), lower and smoother in height. Its ends stay."""
    lowered = centre[:, 2] - CROUCH * puppet.robot.height * away_from_ends(len(centre), dt, 1.0)
    return np.column_stack(
        [centre[:, :2], gaussian_filter1d(lowered, SMOOTHING / dt, mode="nearest")]
    )


def balanced(
    centre: Floats,
    momentum: Floats,
    footing: Footing,
    puppet: Puppet,
    dt: float,
    free: NDArray[np.bool_],
) -> Floats:
    """A path near that of the `centre` of mass (T, 3), on which the robot does not tip.

    `momentum` (T, 3) is the angular one. The path is left alone in jumps, and where it is `free`.
    """
    steps, (points, carries) = len(centre), _usable_points(footing, puppet)
    is_held = (carries.any(axis=1) & ~free)[:, None]
    torque = gaussian_filter1d(np.gradient(momentum, dt, axis=0), 0.03 / dt, axis=0)
    swinging = np.c_[-torque[:, 1], torque[:, 0]] / (9.81 * puppet.robot.mass)
    rate = (sparse.eye(steps - 1, steps, k=1) - sparse.eye(steps - 1, steps)) / dt
    tipping = sparse.eye(steps) + sparse.diags(centre[:, 2] / 9.81) @ rate.T @ rate
    solve = splu((sparse.eye(steps) + STRICTNESS * tipping.T @ tipping).tocsc()).solve
    # The alternating direction method of multipliers.
    path, excess = centre[:, :2], np.zeros((steps, 2))
    for _ in range(TURNS):
        wanted = tipping @ path + swinging + excess
        allowed = np.where(is_held, _nearest_between(points, carries, wanted), wanted)
        excess = wanted - allowed
        path = solve(centre[:, :2] + STRICTNESS * tipping.T @ (allowed - excess - swinging))
    return np.column_stack([path, centre[:, 2]])


def _usable_points(footing: Footing, puppet: Puppet) -> tuple[Floats, NDArray[np.bool_]]:
    """(T, 4 F, 2) near the middle of each sole's footprint, and which of them can carry weight."""
    corners, carries = footing.corners(puppet)[..., :2], footing.support(puppet)[..., None] > 0.5
    counts = carries.sum(axis=2, keepdims=True).clip(min=1)
    middles = np.sum(corners * carries, axis=2, keepdims=True) / counts
    points = middles + USABLE * (corners - middles)
    return points.reshape(len(points), -1, 2), carries.reshape(len(points), -1)


def _nearest_between(points: Floats, counts: NDArray[np.bool_], goals: Floats) -> Floats:
    """For each frame, about the nearest to its goal within the hull of the points that count."""
    rows, offsets = np.arange(len(goals)), points - goals[:, None]
    best = offsets[rows, np.where(counts, np.vecdot(offsets, offsets), np.inf).argmin(axis=1)]
    for _ in range(8):
        ahead = np.where(counts, np.vecdot(offsets, best[:, None]), np.inf)
        way = offsets[rows, ahead.argmin(axis=1)] - best
        best = (
            best
            + way * np.clip(-np.vecdot(best, way) / (np.vecdot(way, way) + 1e-12), 0, 1)[:, None]
        )
    return np.asarray(goals + best)
