"""Finding the nearest triangle at each pixel, in whole-array steps.

A corner is (column * depth, row * depth, depth). In these homogeneous coordinates a triangle that
reaches behind the eye needs no clipping (Olano and Greer, 1997). Pixels have their middles at
halves, and a triangle that is seen from outside has its corners counter-clockwise.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sdr_os.replay.clips import Floats

INDEX_BITS, NEARNESS_BITS = 22, 28
"""A pixel holds its nearness in fixed point above its triangle, so one maximum finds both."""
NEAREST = 2.0 ** (62 - INDEX_BITS - NEARNESS_BITS)


@dataclass(frozen=True)
class Raster:
    pixels: NDArray[np.int64]
    """(rows, columns); 0 where nothing is seen."""
    faces: NDArray[np.intp]
    """(K,) the triangles that may be seen."""
    weights: Floats
    """(K, 3, 3): times (column, row, 1), each corner's share of a point over the point's depth."""

    @property
    def slots(self) -> NDArray[np.int64]:
        """Each pixel's place in `faces`."""
        return self.pixels & ((1 << INDEX_BITS) - 1)

    @property
    def nearness(self) -> NDArray[np.float32]:
        """1 over each pixel's depth."""
        return self.pixels.astype(np.float32) * np.float32(2.0 ** -(INDEX_BITS + NEARNESS_BITS))


def rasterise(corners: Floats, columns: int, rows: int) -> Raster:
    """Of triangles (T, 3, 3). Those that face away are left out."""
    x, y, w = np.ascontiguousarray(corners.transpose(2, 1, 0), dtype=np.float64)
    one, two = [1, 2, 0], [2, 0, 1]
    constant = x[one] * y[two] - y[one] * x[two]
    volume = (constant * w).sum(axis=0)
    outside = (x < 0).all(0) | (y < 0).all(0) | (x > columns * w).all(0) | (y > rows * w).all(0)
    faces = np.flatnonzero((volume < -1e-12) & ~outside & (w > 0).any(0))
    x, y, w, constant, volume = (each.take(faces, axis=-1) for each in (x, y, w, constant, volume))
    by_column = (y[one] * w[two] - w[one] * y[two]) / volume
    by_row = (w[one] * x[two] - x[one] * w[two]) / volume
    constant = constant / volume

    ahead, heights = (w > 0).all(axis=0), y / np.maximum(w, 1e-12)
    top = _first_pixel(np.where(ahead, heights.min(axis=0), 0), rows)
    slot, row = _unrolled(top, _first_pixel(np.where(ahead, heights.max(axis=0), rows), rows) - top)

    # In each row of each triangle, every edge bounds the span on its left or on its right.
    slope = by_column.take(slot, axis=1)
    level = by_row.take(slot, axis=1) * (row + 0.5) + constant.take(slot, axis=1)
    crossing = -level / np.where(slope == 0, 1e-30, slope)
    left = _first_pixel(np.where(slope >= 0, crossing, 0).max(axis=0), columns)
    right = _first_pixel(np.where(slope < 0, crossing, columns).min(axis=0), columns)
    spans = np.flatnonzero(right > left)
    slot, row, left, length = slot[spans], row[spans], left[spans], (right - left)[spans]
    gain, level = slope.sum(axis=0)[spans], level.sum(axis=0)[spans]
    first, last = (_fixed(gain * (end + 0.5) + level) for end in (left, left + length - 1))
    step = (last - first) // np.maximum(length - 1, 1)

    pixels = np.zeros(rows * columns, dtype=np.int64)
    values = _ramps((first << INDEX_BITS) + slot, step << INDEX_BITS, length)
    np.maximum.at(pixels, _ramps(row * columns + left, np.ones_like(row), length), values)
    weights = np.stack([by_column, by_row, constant]).transpose(2, 1, 0)
    return Raster(pixels.reshape(rows, columns), faces, weights)


def _first_pixel(edge: Floats, most: int) -> NDArray[np.int64]:
    """The first whose middle is beyond `edge`. Neighbours round alike, and so leave no crack."""
    return np.asarray(np.ceil(np.clip(edge - 0.5 - 1e-6, 0, most)), dtype=np.int64)


def _fixed(nearness: Floats) -> NDArray[np.int64]:
    return np.asarray(np.clip(nearness, 1e-4, NEAREST) * 2.0**NEARNESS_BITS, dtype=np.int64)


def _unrolled(
    starts: NDArray[np.int64], counts: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For all the ranges end to end: which range each entry is of, and the entry."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(counts) + counts)[owner]


def _ramps(
    starts: NDArray[np.int64], steps: NDArray[np.int64], counts: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Arithmetic series end to end, none of them empty."""
    changes, ends = np.repeat(steps, counts), starts + steps * (counts - 1)
    changes[np.cumsum(counts) - counts] = starts - np.r_[0, ends][:-1]
    return np.cumsum(changes, out=changes)
