"""A terrain's surface as few four-cornered faces."""

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Terrain
from sdr_os.math.arrays import NumpyArrays
from sdr_os.replay.clips import Floats
from sdr_os.tasks.machinery.ground import Ground


def height_under(terrain: Terrain | None, points: Floats) -> Floats:
    if terrain is None:
        return np.zeros(points.shape[:-1])
    return np.asarray(Ground(terrain, NumpyArrays()).under(points))


def faces(terrain: Terrain, low: Floats, high: Floats) -> Floats:
    """(N, 4, 3), counter-clockwise from outside, of the ground between two corners (x, y).

    At the edge of that, a rim goes down to the terrain's lowest height.
    """
    heights, shape = terrain.heights.astype(np.float64), np.array(terrain.heights.shape)
    first = np.clip(np.floor(low / terrain.cell + shape / 2) - 1, 0, shape - 2).astype(int)
    end = np.clip(np.ceil(high / terrain.cell + shape / 2) + 1, first + 2, shape).astype(int)
    first = first.clip(0)
    part = heights[first[0] : end[0], first[1] : end[1]]
    x, y = (np.arange(first[k], end[k]) - (shape[k] - 1) / 2 for k in (0, 1))
    if terrain.vertical_faces:
        # Each column has points at both of its sides.
        x, y = (np.c_[each - 0.5, each + 0.5].ravel() for each in (x, y))
        part = part.repeat(2, axis=0).repeat(2, axis=1)
    rows, columns = _bends(part, terrain.vertical_faces), _bends(part.T, terrain.vertical_faces)
    rows, columns = np.pad(rows, 1, "edge"), np.pad(columns, 1, "edge")
    across, along = np.meshgrid(x[rows] * terrain.cell, y[columns] * terrain.cell, indexing="ij")
    grid = np.dstack([across, along, part[np.ix_(rows, columns)]])
    grid[[0, -1], :, 2] = grid[:, [0, -1], 2] = heights.min()
    found = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2)
    found = found.reshape(-1, 4, 3)
    return np.asarray(found[np.linalg.norm(normals(found), axis=1) > 0.5])


def normals(quads: Floats) -> Floats:
    """Of length 1, or 0 for a face without area."""
    found = np.cross(quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1])
    return np.asarray(found / np.linalg.norm(found, axis=1, keepdims=True).clip(1e-12))


def _bends(heights: Floats, is_stepped: bool) -> NDArray[np.intp]:
    """The rows that do not lie on straight lines between their neighbours."""
    rises = np.diff(heights, axis=0)
    bends = np.abs(rises[1:]) + np.abs(rises[:-1]) if is_stepped else np.abs(np.diff(rises, axis=0))
    return np.flatnonzero(np.r_[True, bends.max(axis=1, initial=0) > 1e-6, True])
