"""Where a ball touches ground with vertical faces, such as stairs."""

from dataclasses import dataclass

from sdr_os_jit.compiler.scalar import floor, maximum, where
from sdr_os_jit.physics.algebra import Vector, Z, add, length, unit
from sdr_os_jit.physics.ground import NO_TOUCH, Grid, Touch, choose_touch
from sdr_os_jit.physics.shapes import Ball

AGROUND = 0.005
"""A point this far below a neighbour's top is not inside that: it has merely sunk in, m."""


@dataclass(frozen=True)
class Columns(Grid):
    """Each height is the level top of a square column around its grid point."""

    def touches(self, ball: Ball, origin: Vector) -> list[Touch]:
        """With the column below the ball, and with a higher one on the nearer side in x or y."""
        x, y, z = add(ball.centre, origin)
        u, v = x / self.cell + self.rows * 0.5, y / self.cell + self.columns * 0.5
        row, column = floor(u), floor(v)
        top = self.height(row, column)
        below, beside = Touch(top - z, Z), Touch(NO_TOUCH, Z)
        for axis, within in enumerate((u - row, v - column)):
            side = where(within > 0.5, 1.0, -1.0)
            way = (side, 0.0) if axis == 0 else (0.0, side)
            gap = (0.5 - (within - 0.5) * side) * self.cell
            next_top = self.height(row + way[0], column + way[1])
            # A centre that is inside the column leaves it by the shortest way.
            is_way_out = (next_top - AGROUND < z) & (next_top < top) & (gap < below.depth)
            below = choose_touch(is_way_out, Touch(gap, (*way, 0.0)), below)
            away = (-way[0] * gap, -way[1] * gap, maximum(z - next_top, 0.0))
            touch = Touch(ball.radius - length(away), unit(away, Z))
            beside = choose_touch((next_top > top) & (touch.depth > beside.depth), touch, beside)
        below = Touch(below.depth + ball.radius, below.normal)
        return [below, beside] if ball.radius else [below]
