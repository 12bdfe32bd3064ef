"""The points at which a shape can touch ground that is about level. They are MuJoCo's own."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from sdr_os_jit.compiler.graph import Scalar
from sdr_os_jit.compiler.scalar import where
from sdr_os_jit.physics.algebra import (
    ORIGIN,
    Vector,
    X,
    Z,
    add,
    apply,
    choose,
    cross,
    dot,
    scale,
    subtract,
    transpose,
    unit,
)
from sdr_os_jit.physics.model import Numbers, Shape
from sdr_os_jit.physics.tree import Frame


class Ball(NamedTuple):
    """A point, or a sphere about it."""

    centre: Vector
    radius: Scalar = 0.0
    heading: Vector = X
    """A level direction, along which one edge of the friction pyramid lies."""


def most_touches(shape: Shape, on_terrain: bool) -> int:
    """One for each ball. On terrain, two for each that has a radius."""
    count = {"capsule": 2, "cylinder": 4, "hull": len(shape.corners)}.get(shape.kind, 1)
    return count * (2 if on_terrain and shape.kind in ("sphere", "capsule") else 1)


def balls(shape: Shape, body: Frame) -> Iterator[Ball]:
    frame = body.moved(shape.position, shape.quat)
    match shape.kind:
        case "sphere":
            yield Ball(frame.position, shape.size[0])
        case "capsule":
            x, y, _ = transpose(frame.rotation)[2]
            for end in (shape.size[1], -shape.size[1]):
                yield Ball(frame.place((0.0, 0.0, end)), shape.size[0], unit((x, y, 0.0), X))
        case "cylinder":
            yield from map(Ball, _rim_points(frame, *shape.size[:2]))
        case "ellipsoid":
            down = unit([-x * r for x, r in zip(frame.rotation[2], shape.size, strict=True)])
            yield Ball(frame.place([x * r for x, r in zip(down, shape.size, strict=True)]))
        case "hull":
            for group in shape.corners:
                lowest = _lowest(group, up=frame.rotation[2])
                yield Ball(add(frame.position, apply(frame.rotation, lowest)))


def _rim_points(frame: Frame, radius: float, half_length: float) -> Iterator[Vector]:
    """The lowest point of each rim, and two more that make a triangle on the lower one."""
    across, _, axis = transpose(frame.rotation)
    axis = scale(axis, where(axis[2] > 0, -1.0, 1.0))
    downhill = scale(unit(cross(axis, cross(axis, Z)), across), radius)
    sideways = scale(cross(downhill, axis), math.sqrt(3) / 2)
    lower = add(frame.position, scale(axis, half_length))
    uphill = subtract(lower, scale(downhill, 0.5))
    yield add(lower, downhill)
    yield add(subtract(frame.position, scale(axis, half_length)), downhill)
    yield add(uphill, sideways)
    yield subtract(uphill, sideways)


def _lowest(corners: tuple[Numbers, ...], up: Vector) -> Vector:
    best: Vector = ORIGIN
    least: Scalar = None
    for corner in corners:
        height = dot(corner, up)
        is_lower = True if least is None else height < least
        best, least = choose(is_lower, corner, best), where(is_lower, height, least)
    return best
