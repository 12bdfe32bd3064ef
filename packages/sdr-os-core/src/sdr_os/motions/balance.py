"""Shifting a motion's weight so that its feet can carry it.

A dancer's masses are not the robot's, so a retargeted motion would often tip over. Here the robot
is an inverted pendulum, whose zero moment point has to stay between the feet that stand.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

from sdr_os.motions.footing import Footing
from sdr_os.motions.puppet import Floats, Puppet

USABLE = 0.4
"""The share of a sole's length and width that is used. The rest is left for catching errors."""
STRICTNESS, TURNS = 0.3, 40


def balanced(centre: Floats, footing: Footing, puppet: Puppet, dt: float, free: Floats) -> Floats:
    """(T, 2): a path near that of the `centre` of mass (T, 3), at which the robot does not tip.

    It may go anywhere in a jump, and in the frames that are `free`.
    """
    corners, carries = footing.corners(puppet)[..., :2], footing.support(puppet) > 0.5
    counts = carries.sum(axis=2, keepdims=True).clip(min=1)
    middles = np.sum(corners * carries[..., None], axis=2) / counts
    points = (middles[:, :, None] + USABLE * (corners - middles[:, :, None])).reshape(
        len(centre), -1, 2
    )
    carries = carries.reshape(len(centre), -1)
    is_held = (carries.any(axis=1) & ~free)[:, None]

    same, change = sparse.eye(len(centre)), sparse.eye(len(centre), k=1) - sparse.eye(len(centre))
    change = change.tocsr()[:-1] / dt
    tipping = same + sparse.diags(centre[:, 2] / 9.81) @ change.T @ change
    solve = splu((same + STRICTNESS * tipping.T @ tipping).tocsc()).solve
    # The alternating direction method of multipliers.
    path, excess = centre[:, :2], np.zeros((len(centre), 2))
    for _ in range(TURNS):
        wanted = tipping @ path + excess
        allowed = np.where(is_held, _nearest_between(points, carries, wanted), wanted)
        excess = wanted - allowed
        path = solve(centre[:, :2] + STRICTNESS * tipping.T @ (allowed - excess))
    return path


def _nearest_between(points: Floats, counts: NDArray[np.bool_], goals: Floats) -> Floats:
    """For each frame, about the nearest to its goal within the hull of the points that count."""
    rows, offsets = np.arange(len(goals)), points - goals[:, None]
    best = offsets[rows, np.where(counts, np.vecdot(offsets, offsets), np.inf).argmin(axis=1)]
    for _ in range(8):
        ahead = np.where(counts, np.vecdot(offsets, best[:, None]), np.inf)
        way = offsets[rows, ahead.argmin(axis=1)] - best
        best = best + way * np.clip(-np.vecdot(best, way) / (np.vecdot(way, way) + 1e-12), 0, 1)[:, None]
    return np.asarray(goals + best)
