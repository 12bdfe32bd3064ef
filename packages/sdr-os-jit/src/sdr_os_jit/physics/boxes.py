"""Where a box touches another box, or a capsule.

Everything is in the frame of the first box, and each normal points away from it.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import product
from typing import NamedTuple

from sdr_os_jit.compiler.graph import Scalar
from sdr_os_jit.compiler.scalar import clip, copysign, maximum, minimum, negate, where
from sdr_os_jit.physics.algebra import (
    IDENTITY,
    ORIGIN,
    Matrix,
    Vector,
    add,
    apply,
    choose,
    cross,
    dot,
    length,
    scale,
    subtract,
    transpose,
    unit,
)
from sdr_os_jit.physics.capsules import Placed
from sdr_os_jit.physics.ground import NO_TOUCH

PATCH = 12
"""The points that can be corners of the patch in which two faces overlap."""
ALIKE, EDGE_BIAS = 0.99, 0.95
"""If the cosine between their normals is above the first, two edges take over from a face only
with an overlap of less than this share of its own. That keeps a face that rests on its corners."""
HALVINGS = 12
TINY = 1e-12
CORNERS = ((1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0))


class Cuboid(NamedTuple):
    centre: Vector
    axes: Matrix
    """One in each row."""
    halves: Vector

    def reach(self, direction: Vector) -> Scalar:
        """How far it extends from its centre that way."""
        return dot([abs(x) for x in apply(self.axes, direction)], self.halves)

    def rolled(self, places: int) -> "Cuboid":
        """The same box, with its axes in another order."""
        order = [(axis + places) % 3 for axis in range(3)]
        return Cuboid(self.centre, [self.axes[i] for i in order], [self.halves[i] for i in order])

    def facing(self, direction: Vector) -> "Cuboid":
        """The same box, with its first axis the one that is nearest to this direction."""
        turns = [self.rolled(places) for places in range(3)]
        _, *best = _least([-abs(dot(x.axes[0], direction)), *_flat(x)] for x in turns)
        centre, (first, *others), halves = _cuboid(best)
        return Cuboid(centre, [scale(first, _sign(dot(first, direction))), *others], halves)

    def edge(self, direction: Vector) -> Vector:
        """The middle of the edge along its first axis that lies furthest in this direction."""
        steps = (
            scale(axis, half * _sign(dot(axis, direction)))
            for axis, half in zip(self.axes[1:], self.halves[1:], strict=True)
        )
        return reduce(add, steps, self.centre)


class Meeting(NamedTuple):
    normal: Vector
    points: list[Vector]
    """Each is a depth, which is below 0 at a gap, and then the middle of the overlap."""


def meet_box(halves: Vector, other: Cuboid) -> Meeting:
    """The separating axis theorem: two boxes part most easily along the normal of a face, or
    across an edge of each."""
    own = Cuboid(ORIGIN, IDENTITY, halves)

    def along(axis: Vector) -> Vector:
        apart = dot(other.centre, axis)
        return [own.reach(axis) + other.reach(axis) - abs(apart), *scale(axis, _sign(apart))]

    def across(first: Cuboid, second: Cuboid) -> Vector:
        axis = cross(first.axes[0], second.axes[0])
        depth, *normal = along(unit(axis))
        depth = where(length(axis) > 1e-4, depth, 1e9)
        return [depth, *normal, *_flat(first), *_flat(second)]

    faces = [[*along(axis), float(box is own)] for box in (own, other) for axis in box.axes]
    face_depth, *face_normal, is_own = _least(faces)
    pairs = product(*([box.rolled(places) for places in range(3)] for box in (own, other)))
    edge_depth, *rest = _least(across(*pair) for pair in pairs)
    edge_normal, first, second = rest[:3], _cuboid(rest[3:18]), _cuboid(rest[18:])

    outward = scale(face_normal, where(is_own > 0, 1.0, -1.0))
    reference, incident = (
        _cuboid(choose(is_own > 0, _flat(a), _flat(b))) for a, b in ((own, other), (other, own))
    )
    patch = list(_patch(reference.facing(outward), incident.facing(scale(outward, -1.0))))
    share = where(dot(edge_normal, face_normal) > ALIKE, EDGE_BIAS, 1.0)
    is_edge = (edge_depth < share * face_depth) | (face_depth <= 0)
    crossing = [minimum(edge_depth, face_depth), *_crossing(first, second, edge_normal)]
    points: list[Vector] = [choose(is_edge, crossing, patch[0])]
    points += [[where(is_edge, NO_TOUCH, depth), *point] for depth, *point in patch[1:]]
    return Meeting(choose(is_edge, edge_normal, face_normal), points)


def meet_capsule(halves: Vector, capsule: Placed) -> Meeting:
    """At the one point of its axis that is nearest to the box, or deepest in it."""
    along, stride = 0.0, capsule.half_length
    for _ in range(HALVINGS if stride else 0):
        _, normal = _outside(halves, add(capsule.centre, scale(capsule.axis, along)))
        stride = stride / 2
        along = along - stride * _sign(dot(normal, capsule.axis))
    centre = add(capsule.centre, scale(capsule.axis, along))
    distance, normal = _outside(halves, centre)
    middle = subtract(centre, scale(normal, (capsule.radius + distance) * 0.5))
    return Meeting(normal, [[capsule.radius - distance, *middle]])


def _outside(halves: Vector, point: Vector) -> tuple[Scalar, Vector]:
    """How far a point is outside the box, which is below 0 inside; and the way out."""
    gap = [x - clip(x, -half, half) for x, half in zip(point, halves, strict=True)]
    depth, *normal = _least(
        [half - abs(x), *scale(axis, _sign(x))]
        for x, half, axis in zip(point, halves, IDENTITY, strict=True)
    )
    return where(depth < 0, length(gap), -depth), unit(gap, otherwise=normal)


def _patch(reference: Cuboid, incident: Cuboid) -> Iterator[Vector]:
    """The corners of the part of one box's first face that lies over the other's.

    They are where the incident face's edges enter the reference face's outline and where they
    leave it, and the reference face's own corners.
    """
    height, *sides = reference.halves
    out, u, v = (
        apply(reference.axes, scale(axis, half))
        for axis, half in zip(incident.axes, incident.halves, strict=True)
    )
    middle = add(apply(reference.axes, subtract(incident.centre, reference.centre)), out)

    def on_face(a: Scalar, b: Scalar) -> Vector:
        return add(middle, add(scale(u, a), scale(v, b)))

    def meeting(point: Vector, counts: Scalar) -> Vector:
        halfway = apply(transpose(reference.axes), [(point[0] + height) * 0.5, *point[1:]])
        found = [height - point[0], *add(reference.centre, halfway)]
        return choose(counts, found, [NO_TOUCH, *ORIGIN])

    for corner, following in zip(CORNERS, (*CORNERS[1:], CORNERS[0]), strict=True):
        start = on_face(*corner)
        way, enters, leaves = subtract(on_face(*following), start), 0.0, 1.0
        for x, speed, side in zip(start[1:], way[1:], sides, strict=True):
            slowness = 1 / maximum(abs(speed), TINY)
            enters = maximum(enters, (-side - x * _sign(speed)) * slowness)
            leaves = minimum(leaves, (side - x * _sign(speed)) * slowness)
        yield meeting(add(start, scale(way, enters)), enters < leaves)
        yield meeting(add(start, scale(way, leaves)), (enters < leaves) & (leaves < 1))
    area = u[1] * v[2] - u[2] * v[1]
    for signs in CORNERS:
        y, z = (sign * side - x for sign, side, x in zip(signs, sides, middle[1:], strict=True))
        a, b = (y * v[2] - z * v[1]) / area, (z * u[1] - y * u[2]) / area
        yield meeting(on_face(a, b), negate(maximum(abs(a), abs(b)) > 1))


def _crossing(first: Cuboid, second: Cuboid, normal: Vector) -> Vector:
    """Midway between the two edges, along the first axis of each, that face each other."""
    a, b = first.edge(normal), second.edge(scale(normal, -1.0))
    (u, *_), (v, *_), apart = first.axes, second.axes, subtract(b, a)
    cosine, between = dot(u, v), cross(u, v)
    on_a = (dot(apart, u) - cosine * dot(apart, v)) / maximum(dot(between, between), TINY)
    on_a = clip(on_a, -first.halves[0], first.halves[0])
    on_b = clip(cosine * on_a - dot(apart, v), -second.halves[0], second.halves[0])
    return scale(add(add(a, scale(u, on_a)), add(b, scale(v, on_b))), 0.5)


def _least(records: Iterable[Vector]) -> Vector:
    """The one whose first number is least."""
    return reduce(lambda best, each: choose(each[0] < best[0], each, best), records)


def _sign(x: Scalar) -> Scalar:
    return copysign(1.0, x)


def _flat(box: Cuboid) -> Vector:
    return [*box.centre, *(x for axis in box.axes for x in axis), *box.halves]


def _cuboid(x: Vector) -> Cuboid:
    return Cuboid(x[:3], [x[3:6], x[6:9], x[9:12]], x[12:])
