"""Where a ball touches the ground: a level plane, or a grid of heights."""

from dataclasses import dataclass
from typing import NamedTuple

from sdr_os_jit.compiler.graph import Scalar
from sdr_os_jit.compiler.scalar import clip, floor, look_up, maximum, where
from sdr_os_jit.physics.algebra import (
    Vector,
    X,
    Z,
    add,
    choose,
    dot,
    length,
    scale,
    subtract,
    unit,
)
from sdr_os_jit.physics.shapes import Ball
from sdr_os_jit.physics.state import Values

SAME_FACE = 0.9
"""The cosine of the angle within which two normals count as one face's."""
NO_TOUCH = -1.0
"""A depth, m."""


class Touch(NamedTuple):
    depth: Scalar
    """Below 0 where there is a gap."""
    normal: Vector


class Plane:
    def touches(self, ball: Ball, origin: Vector) -> list[Touch]:
        return [Touch(ball.radius - ball.centre[2] - origin[2], Z)]

    def tangent(self, ball: Ball, _normal: Vector) -> Vector:
        return ball.heading


@dataclass(frozen=True)
class Grid:
    """Heights by row along x, centred on the origin. Each cell is two triangles."""

    heights: Values
    rows: Scalar
    columns: Scalar
    cell: Scalar

    def touches(self, ball: Ball, origin: Vector) -> list[Touch]:
        """The deepest touch with the cell below the ball or one around it, and the deepest on
        another face, as at the foot of a stair. A mere point touches only the cell below it."""
        x, y, z = add(ball.centre, origin)
        u, v = x / self.cell + (self.rows - 1) * 0.5, y / self.cell + (self.columns - 1) * 0.5
        height, normal = self._cell(u, v).surface(u, v)
        first = Touch(ball.radius - (z - height) * normal[2], normal)
        if ball.radius == 0:
            return [first]
        reach, others = maximum(ball.radius / self.cell, 1.0) * 0.5, []
        for along, across in ((reach, reach), (reach, -reach), (-reach, reach), (-reach, -reach)):
            gap = self._cell(u + along, v + across).gap(u, v, z)
            is_outside = (z > height) & (gap[2] > 0)
            others.append(Touch(where(is_outside, ball.radius - length(gap), NO_TOUCH), unit(gap)))
        # Over a stair's edge the ball is nearer to the face's plane than to the face itself.
        below = self._cell(u, v).gap(u, v, z)
        first = choose_touch(
            z > height, Touch(ball.radius - length(below), unit(below, normal)), first
        )
        others.append(first)
        for other in others[:-1]:
            first = choose_touch(other.depth > first.depth, other, first)
        second = Touch(NO_TOUCH, Z)
        for other in others:
            is_new = dot(other.normal, first.normal) < SAME_FACE
            second = choose_touch(is_new & (other.depth > second.depth), other, second)
        return [first, second]

    def tangent(self, _ball: Ball, normal: Vector) -> Vector:
        return unit((normal[2], 0.0, -normal[0]), otherwise=X)

    def height(self, row: Scalar, column: Scalar) -> Scalar:
        """Beyond the grid's edge, the ground carries on at the edge's height."""
        index = clip(row, 0.0, self.rows - 1) * self.columns + clip(column, 0.0, self.columns - 1)
        return look_up(self.heights, index, self.rows * self.columns)

    def _cell(self, u: Scalar, v: Scalar) -> "_Cell":
        u, v = floor(u), floor(v)
        corners = [self.height(row, column) for row in (u, u + 1) for column in (v, v + 1)]
        return _Cell(u, v, corners, self.cell)


@dataclass(frozen=True)
class _Cell:
    """u and v are x and y in cells, from the grid's first corner."""

    u: Scalar
    v: Scalar
    corners: Vector
    size: Scalar

    def surface(self, u: Scalar, v: Scalar) -> tuple[Scalar, Vector]:
        """The height and the normal of the triangle on that side of the diagonal."""
        near, left, ahead, far = self.corners
        u, v = u - self.u, v - self.v
        along, across = choose(u > v, (ahead - near, far - ahead), (far - left, left - near))
        return near + along * u + across * v, unit((-along, -across, self.size))

    def gap(self, u: Scalar, v: Scalar, z: Scalar) -> Vector:
        """To a point from the cell's nearest: its foot on the plane, moved into the cell."""
        height, normal = self.surface(u, v)
        shift = scale(normal, (z - height) * normal[2] / self.size)
        foot_u = clip(u - shift[0], self.u, self.u + 1)
        foot_v = clip(v - shift[1], self.v, self.v + 1)
        level = scale(subtract((u, v), (foot_u, foot_v)), self.size)
        return [*level, z - self.surface(foot_u, foot_v)[0]]


def choose_touch(mask: Scalar, yes: Touch, no: Touch) -> Touch:
    return Touch(where(mask, yes.depth, no.depth), choose(mask, yes.normal, no.normal))


Ground = Plane | Grid
