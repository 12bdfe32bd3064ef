"""Vectors and matrices as lists. A spatial vector is its angular part, then its linear part."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from sdr_os_jit.compiler.elementary import sincos
from sdr_os_jit.compiler.graph import Scalar
from sdr_os_jit.compiler.scalar import maximum, sqrt, where

Vector: TypeAlias = Sequence[Scalar]
Matrix: TypeAlias = Sequence[Vector]

X, Y, Z = IDENTITY = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
ORIGIN, AT_REST = (0.0,) * 3, (0.0,) * 6


def add(a: Vector, b: Vector) -> list[Scalar]:
    return [x + y for x, y in zip(a, b, strict=True)]


def subtract(a: Vector, b: Vector) -> list[Scalar]:
    return [x - y for x, y in zip(a, b, strict=True)]


def scale(a: Vector, factor: Scalar) -> list[Scalar]:
    return [x * factor for x in a]


def dot(a: Vector, b: Vector, start: Scalar = 0.0) -> Scalar:
    for x, y in zip(a, b, strict=True):
        start = start + x * y
    return start


def cross(a: Vector, b: Vector) -> list[Scalar]:
    return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]


def length(a: Vector) -> Scalar:
    return sqrt(dot(a, a))


def unit(a: Vector, otherwise: Vector | None = None) -> list[Scalar]:
    """`a` with a length of 1. `otherwise` stands in for an `a` that has no direction."""
    size, least = length(a), 1e-9
    result = scale(a, 1 / maximum(least, size))
    return result if otherwise is None else choose(size > least, result, otherwise)


def choose(mask: Scalar, yes: Vector, no: Vector) -> list[Scalar]:
    return [where(mask, x, y) for x, y in zip(yes, no, strict=True)]


def apply(m: Matrix, v: Vector) -> list[Scalar]:
    return [dot(row, v) for row in m]


def transpose(m: Matrix) -> list[Vector]:
    return list(zip(*m, strict=True))


def product(a: Matrix, b: Matrix) -> list[Vector]:
    columns = transpose(b)
    return [apply(columns, row) for row in a]


def symmetric(size: int, entry: Callable[[int, int], Scalar]) -> list[Vector]:
    """The symmetric matrix with `entry(row, column)` on and above its diagonal."""
    rows: list[Vector] = []
    for i in range(size):
        rows.append([rows[j][i] if j < i else entry(i, j) for j in range(size)])
    return rows


def add_symmetric(a: Matrix, b: Matrix) -> list[Vector]:
    return symmetric(len(a), lambda i, j: a[i][j] + b[i][j])


def less_outer(m: Matrix, a: Vector, b: Vector) -> list[Vector]:
    """`m` less the outer product of `a` and `b`, which are parallel."""
    return symmetric(len(m), lambda i, j: m[i][j] - a[i] * b[j])


def solve(m: Matrix, b: Vector) -> list[Scalar]:
    """The x with `m x = b` for a positive definite `m`, by elimination."""
    if not b:
        return []
    inverse = 1 / m[0][0]
    row = scale(m[0][1:], inverse)
    smaller = less_outer([each[1:] for each in m[1:]], row, m[0][1:])
    rest = solve(smaller, subtract(b[1:], scale(row, b[0])))
    return [b[0] * inverse - dot(row, rest), *rest]


def rotation(quat: Vector) -> list[Vector]:
    w, x, y, z = quat
    return [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]


def rotation_about(axis: Vector, angle: Scalar) -> list[Vector]:
    """Rodrigues' formula."""
    sine, cosine = sincos(angle)
    along = [scale(axis, part) for part in axis]
    return [
        add(add(fixed, scale(subtract(base, fixed), cosine)), scale(cross(base, axis), sine))
        for fixed, base in zip(along, IDENTITY, strict=True)
    ]


def quat_about(axis: Vector, angle: Scalar) -> list[Scalar]:
    sine, cosine = sincos(angle * 0.5)
    return [cosine, *scale(axis, sine)]


def quat_product(a: Vector, b: Vector) -> list[Scalar]:
    vector = add(add(scale(b[1:], a[0]), scale(a[1:], b[0])), cross(a[1:], b[1:]))
    return [a[0] * b[0] - dot(a[1:], b[1:]), *vector]


def at_point(motion: Vector, point: Vector) -> list[Scalar]:
    """The linear velocity or acceleration that a spatial one gives this point."""
    return add(motion[3:], cross(motion[:3], point))


def cross_motion(velocity: Vector, motion: Vector) -> list[Scalar]:
    """How fast a spatial motion changes when it is carried along at `velocity`."""
    spin, drift = velocity[:3], velocity[3:]
    return cross(spin, motion[:3]) + add(cross(spin, motion[3:]), cross(drift, motion[:3]))


def cross_force(velocity: Vector, force: Vector) -> list[Scalar]:
    """The same for a spatial force or momentum."""
    spin, drift = velocity[:3], velocity[3:]
    return add(cross(spin, force[:3]), cross(drift, force[3:])) + cross(spin, force[3:])


def spatial_matrix(linear: Matrix, point: Vector) -> list[Vector]:
    """The 6 x 6 form of a symmetric 3 x 3 mass that acts at `point`."""
    coupling = transpose([cross(point, column) for column in linear])
    angular = [cross(point, row) for row in coupling]
    return symmetric(6, lambda i, j: angular[i][j] if j < 3 else (*coupling, *linear)[i][j - 3])
