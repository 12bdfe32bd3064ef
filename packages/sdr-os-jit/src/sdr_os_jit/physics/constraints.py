"""Soft constraints as MuJoCo has them, with its default `solref` and `solimp`.

A constraint wants some acceleration, and pushes with its hardness times what is missing. While it
pushes it is therefore just more inertia and more force, on one joint or on one link. Which
constraints push is found by turns: assume, solve, and revise.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import NamedTuple

from sdr_os_jit.compiler.flow import Table, each, only_if, variables
from sdr_os_jit.compiler.graph import Scalar
from sdr_os_jit.compiler.scalar import as_number, equal, maximum, minimum, negate, where
from sdr_os_jit.physics import shapes
from sdr_os_jit.physics.algebra import (
    AT_REST,
    ORIGIN,
    Matrix,
    Vector,
    Y,
    Z,
    add,
    apply,
    at_point,
    choose,
    cross,
    dot,
    product,
    scale,
    spatial_matrix,
    subtract,
    symmetric,
    transpose,
    unit,
)
from sdr_os_jit.physics.ground import Ground
from sdr_os_jit.physics.model import Joint, Shape
from sdr_os_jit.physics.state import Parameters, State, Values
from sdr_os_jit.physics.tree import Frame

SOLREF = (0.02, 1.0)
SOLIMP = (0.9, 0.95, 0.001, 0.5, 2.0)
EDGES = 4
LEAST_FRICTION = 0.05
"""MuJoCo's contacts harden as friction falls. Below this, float32 cannot hold them."""
MOST_UNROLLED = 8
"""A foot with more contacts than this is treated as other bodies are."""


class Softness:
    def __init__(self, dt: Scalar, impedances: Vector = SOLIMP[:2]) -> None:
        self.dt, self._impedances = dt, impedances
        rate = 1 / (impedances[1] * maximum(2 * dt, SOLREF[0]))
        self.damping, self._stiffness = 2 * rate, rate * rate

    def at(self, depth: Scalar) -> tuple[Scalar, Scalar]:
        """The hardness for a mass of 1, or 0 at a gap; and the acceleration wanted at rest."""
        (least, most), width = self._impedances, SOLIMP[2]
        x = minimum(depth * (1 / width), 1.0)
        impedance = least + (most - least) * where(x < 0.5, 2 * x * x, 1 - 2 * (1 - x) * (1 - x))
        hardness = where(depth > 0, impedance / (1 - impedance), 0.0)
        return hardness, self._stiffness * impedance * depth


@dataclass(frozen=True)
class World:
    """What all of a step's contacts have in common."""

    ground: Ground
    origin: Vector
    friction: Scalar
    softness: Softness
    released: Values


class JointConstraints:
    """One joint's dry friction, and the nearer of its limits."""

    def __init__(
        self, j: int, joint: Joint, state: State, parameters: Parameters, softness: Softness
    ) -> None:
        self._j, self._state = j, state
        position, speed, weight = state.pos[j], state.vel[j], parameters.joint_weight[j]
        self._dry = parameters.dry_friction[j] if joint.has_friction else 0.0
        self._grip = where(self._dry > 0, weight * (SOLIMP[0] / (1 - SOLIMP[0])), 0.0)
        self._to_stop = -softness.damping * speed
        self._side, self._hardness, self._to_leave = 1.0, 0.0, 0.0
        if joint.limits:
            low, high = joint.limits
            self._side = where(position < (low + high) / 2, 1.0, -1.0)
            hardness, spring = softness.at(maximum(low - position, position - high))
            self._hardness = hardness * weight
            self._to_leave = self._side * spring + self._to_stop

    def assume(self) -> tuple[Scalar, Scalar]:
        """The inertia and the torque that they add."""
        slipping, released = self._state.slipping[self._j], self._state.released[self._j]
        grip, stop = where(equal(slipping, 0.0), self._grip, 0.0), self._hardness * (1 - released)
        return grip + stop, self._dry * slipping + grip * self._to_stop + stop * self._to_leave

    def revise(self, acceleration: Scalar) -> Scalar:
        """Whether the assumption was wrong."""
        slipping, released = self._state.slipping, self._state.released
        force = self._grip * (self._to_stop - acceleration)
        # A joint that reverses has to stick for a turn first, or the turns would go in circles.
        forwards = (force > self._dry) & (slipping[self._j] >= 0)
        backwards = (force < -self._dry) & (slipping[self._j] <= 0)
        slips = where(forwards, 1.0, where(backwards, -1.0, 0.0))
        leaves = self._hardness * self._side * (self._to_leave - acceleration) < 0
        return _replace(slipping, self._j, slips) | _replace(released, self._j, as_number(leaves))


class _Contact(NamedTuple):
    point: Vector
    axes: Matrix
    """Two tangents and the normal."""
    hardness: Scalar
    wanted: Vector
    """The acceleration along each edge of the friction pyramid."""
    edges: Vector
    """Their places in `State.released`."""


def ground_touches(solids: Iterable[Shape], frame: Frame, world: World) -> list[Vector]:
    """Where a body with these shapes can touch the ground, as `Contacts` takes them."""
    return [
        (depth, *add(ball.centre, scale(normal, depth * 0.5 - ball.radius)), *tangent, *normal)
        for shape in solids
        for ball in shapes.balls(shape, frame)
        for depth, normal in world.ground.touches(ball, world.origin)
        for tangent in [world.ground.tangent(ball, normal)]
    ]


class Contacts:
    """Between one body and what its frame's motion counts from, such as the ground.

    The usual ones, such as a foot's, are always computed. Others are skipped while they touch
    nothing, and go through a loop that is compiled only once.
    """

    def __init__(
        self,
        touches: Sequence[Vector],
        frame: Frame,
        weight: Scalar,
        world: World,
        first: int,
        is_usual: bool = False,
    ) -> None:
        """A touch is a depth, a point, a tangent and the normal. `first` is the place of their
        first edge in `State.released`."""
        self.link, self._frame, self._world, self._first = frame.link, frame, world, first
        self._weight = weight / pyramid_softness(world.friction)
        self.count = len(touches)
        self.is_touching = reduce(or_, (depth > 0 for depth, *_ in touches), False)
        self._touches = Table(touches)
        is_usual = is_usual and self.count <= MOST_UNROLLED
        self._usual = [self._contact(i) for i in range(self.count)] if is_usual else None

    def assume(self) -> tuple[Matrix, Vector]:
        """The spatial inertia and force that they add."""
        mu, released = self._world.friction, self._world.released
        upper = [(i, j) for i in range(6) for j in range(i, 6)]
        inertia, force = variables([0.0] * len(upper)), variables(AT_REST)
        for point, axes, hardness, wanted, edges in self._contacts():
            a, b, c, d = hard = [hardness - hardness * released[edge] for edge in edges]
            local = [
                [mu * mu * (a + b), 0.0, mu * (a - b)],
                [0.0, mu * mu * (c + d), mu * (c - d)],
                [mu * (a - b), mu * (c - d), (a + b) + (c + d)],
            ]
            own = spatial_matrix(product(product(transpose(axes), local), axes), point)
            push = self._from_edges(axes, [x * y for x, y in zip(hard, wanted, strict=True)])
            inertia[:] = add(inertia[:], [own[i][j] for i, j in upper])
            force[:] = add(force[:], cross(point, push) + push)
        return symmetric(6, lambda i, j: inertia[upper.index((i, j))]), force[:]

    def revise(self, acceleration: Vector) -> Scalar:
        """Whether the assumption was wrong, given the link's spatial acceleration."""
        released, changes = self._world.released, variables([0.0])
        for contact in self._contacts():
            touches = contact.hardness > 0
            for edge, missing in zip(
                contact.edges, self._missing(contact, acceleration), strict=True
            ):
                # A foot lands with all edges pushing. What may be skipped has to stay as it is.
                in_the_air = 0.0 if self._usual else released[edge]
                changed = _replace(
                    released, edge, where(touches, as_number(missing < 0), in_the_air)
                )
                changes[0] = where(changed & touches, 1.0, changes[0])
        return changes[0] > 0

    def force(self, acceleration: Vector) -> Vector:
        """Their sum, given the link's spatial acceleration."""
        total = variables(ORIGIN)
        for contact in self._contacts():
            pushes = [
                contact.hardness * maximum(x, 0.0) for x in self._missing(contact, acceleration)
            ]
            total[:] = add(total[:], self._from_edges(contact.axes, pushes))
        return list(total[:])

    def _contacts(self) -> Iterator[_Contact]:
        if self._usual is not None:
            yield from self._usual
        elif self.count:
            with only_if(self.is_touching):
                for i in each(self.count):
                    with only_if(self._touches[i][0] > 0):
                        yield self._contact(i)

    def _contact(self, i: Scalar) -> _Contact:
        depth, *rest = self._touches[i]
        point, tangent, normal = rest[:3], rest[3:6], rest[6:]
        axes, softness = [tangent, cross(normal, tangent), normal], self._world.softness
        hardness, spring = softness.at(depth)
        speeds = self._on_edges(axes, at_point(self._frame.velocity, point))
        wanted = [spring - softness.damping * speed for speed in speeds]
        edges = [i * EDGES + (self._first + edge) for edge in range(EDGES)]
        return _Contact(point, axes, hardness * self._weight, wanted, edges)

    def _missing(self, contact: _Contact, acceleration: Vector) -> Vector:
        actual = self._on_edges(contact.axes, at_point(acceleration, contact.point))
        return subtract(contact.wanted, actual)

    def _on_edges(self, axes: Matrix, vector: Vector) -> Vector:
        return on_edges(apply(axes, vector), self._world.friction)

    def _from_edges(self, axes: Matrix, pushes: Vector) -> list[Scalar]:
        return apply(transpose(axes), from_edges(pushes, self._world.friction))


def contact_axes(normal: Vector) -> Matrix:
    """Two tangents and the normal. The tangents are MuJoCo's, so its pyramid is too."""
    guess = choose(abs(normal[1]) < 0.5, Y, Z)
    tangent = unit(subtract(guess, scale(normal, dot(guess, normal))))
    return [tangent, cross(normal, tangent), normal]


def on_edges(vector: Vector, mu: Scalar) -> Vector:
    """From along two tangents and the normal, to along the edges of the friction pyramid."""
    x, y, z = vector
    return [z + mu * x, z - mu * x, z + mu * y, z - mu * y]


def from_edges(pushes: Vector, mu: Scalar) -> Vector:
    """The force that pushes along those edges add up to."""
    a, b, c, d = pushes
    return [mu * (a - b), mu * (c - d), (a + b) + (c + d)]


def pyramid_softness(mu: Scalar) -> Scalar:
    """How many times softer an edge is than a contact without friction."""
    squared = mu * mu
    return 2 * squared * (1 + squared)


def _replace(values: Values, row: Scalar, new: Scalar) -> Scalar:
    """Store `new`, and say whether that is a change."""
    changed = negate(equal(values[row], new))
    values[row] = new
    return changed
