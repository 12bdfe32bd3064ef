"""Looking up the terrain."""

from sdr_os.api import Array, Arrays, Terrain


class Ground:
    """The height of the ground under any points, in any array library."""

    def __init__(self, terrain: Terrain, arrays: Arrays) -> None:
        self._xp, self._terrain = arrays.xp, terrain
        self._heights = arrays.asarray(terrain.heights.ravel())

    def under(self, points: Array) -> Array:
        """For points (..., 2 or more), the height (...) at the nearest grid point."""
        xp, (rows, columns) = self._xp, self._terrain.heights.shape

        def index(axis: int, size: int) -> Array:
            place = points[..., axis] / self._terrain.cell + size / 2
            return xp.astype(xp.clip(place, 0.0, size - 1.0), xp.int64)

        flat = xp.reshape(index(0, rows) * columns + index(1, columns), (-1,))
        return xp.reshape(xp.take(self._heights, flat, axis=0), points.shape[:-1])
