"""Contacts between the robot's own parts.

One of these ties two links together, so it is not extra mass on either, and the articulated-body
algorithm cannot take it in. But all that it does is put torques on the joints between the two.
Conjugate gradients find those torques, with that algorithm as the preconditioner. However early
they stop, joint torques cannot change the robot's momentum.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sdr_os.sim.self_collision import FRICTION
from sdr_os_jit.compiler.flow import each, has_settled, only_if, variables, zeros
from sdr_os_jit.compiler.graph import Scalar
from sdr_os_jit.compiler.scalar import as_number, equal, maximum, negate, where
from sdr_os_jit.physics.algebra import (
    ORIGIN,
    Matrix,
    Vector,
    add,
    apply,
    at_point,
    dot,
    scale,
    subtract,
    transpose,
)
from sdr_os_jit.physics.capsules import Overlap, Overlaps
from sdr_os_jit.physics.constraints import (
    EDGES,
    Softness,
    contact_axes,
    from_edges,
    on_edges,
    pyramid_softness,
)
from sdr_os_jit.physics.model import Model
from sdr_os_jit.physics.state import Parameters, State
from sdr_os_jit.physics.tree import Tree

MOST_ROUNDS = 40
TOLERANCE = 1e-10
"""The share of the first squared residual at which conjugate gradients stop."""


class _Contact(NamedTuple):
    overlap: Overlap
    jacobian: Matrix
    """(3, joints) from the joints' motion to the second body's against the first, along two
    tangents and the normal."""
    hardness: Scalar
    wanted: Vector
    """The acceleration along each edge of the friction pyramid."""
    edges: Vector
    """Their places in `SelfContacts._released`."""


class SelfContacts:
    """All work is skipped while no environment of a call touches itself."""

    def __init__(
        self, model: Model, tree: Tree, state: State, parameters: Parameters, softness: Softness
    ) -> None:
        self._overlaps, self._joints = Overlaps(model, tree, parameters), len(model.joints)
        self.is_touching, places = self._overlaps.exist, self._overlaps.count
        self._width = 3 * self._joints + 1 + EDGES
        self._rows = zeros(places * self._width)
        """The Jacobian, the hardness and the wanted accelerations of each contact."""
        self._released = zeros(places * EDGES)
        with only_if(self.is_touching):
            for place, overlap in self._overlaps:
                jacobian = _jacobian(model, tree, overlap)
                hardness, spring = softness.at(overlap.depth)
                hardness = hardness / maximum(overlap.lightness * pyramid_softness(FRICTION), 1e-15)
                speeds = on_edges(apply(jacobian, state.vel[:]), FRICTION)
                wanted = [spring - softness.damping * speed for speed in speeds]
                values = [*(x for row in jacobian for x in row), hardness, *wanted]
                for column, value in enumerate(values):
                    self._rows[place * self._width + column] = value

    def torques(self, free: Vector, respond: Callable[[Vector], Vector]) -> Vector:
        """What they put on the joints, if the edges push that are assumed to.

        `free` is the joints' acceleration without them, and `respond` gives what torques add to it.
        """
        nothing = [0.0] * self._joints
        residual = variables(self._assumed_torques(free, with_wanted=True))
        # The search direction is kept twice: as accelerations, and as the torques that cause them.
        total, direction, effort = (variables(nothing) for _ in range(3))
        largest, previous = variables([0.0]), variables([1.0])
        for _ in each(MOST_ROUNDS):
            response = respond(residual[:])
            error = dot(residual[:], response)
            largest[0] = maximum(largest[0], error)
            goes_on = error > TOLERANCE * largest[0]
            if has_settled(goes_on):
                break
            kept = where(goes_on, error / maximum(previous[0], 1e-30), 0.0)
            direction[:] = add(response, scale(direction[:], kept))
            effort[:] = add(residual[:], scale(effort[:], kept))
            resisted = subtract(effort[:], self._assumed_torques(direction[:], with_wanted=False))
            stride = where(goes_on, error / maximum(dot(direction[:], resisted), 1e-30), 0.0)
            total[:] = add(total[:], scale(effort[:], stride))
            residual[:] = subtract(residual[:], scale(resisted, stride))
            previous[0] = error
        return list(total[:])

    def revise(self, accelerations: Vector) -> Scalar:
        """Whether the assumption was wrong, given the joints' accelerations."""
        changes = variables([0.0])
        for contact in self._contacts():
            for edge, missing in zip(contact.edges, _missing(contact, accelerations), strict=True):
                released = as_number((contact.hardness > 0) & (missing < 0))
                changes[0] = where(negate(equal(self._released[edge], released)), 1.0, changes[0])
                self._released[edge] = released
        return changes[0] > 0

    def force(self, body: int, accelerations: Vector) -> Vector:
        """Their sum on this body, given the joints' accelerations."""
        total = variables(ORIGIN)
        for contact in self._contacts():
            overlap = contact.overlap
            sign = as_number(equal(overlap.second, body)) - as_number(equal(overlap.first, body))
            pushes = [contact.hardness * maximum(x, 0.0) for x in _missing(contact, accelerations)]
            force = apply(transpose(contact_axes(overlap.normal)), from_edges(pushes, FRICTION))
            total[:] = add(total[:], scale(force, sign))
        return list(total[:])

    def _assumed_torques(self, accelerations: Vector, *, with_wanted: bool) -> Vector:
        """Without what the contacts want, this is linear in the accelerations."""
        total = variables([0.0] * self._joints)
        for contact in self._contacts():
            own = contact if with_wanted else contact._replace(wanted=[0.0] * EDGES)
            pushes = [
                contact.hardness * (1 - self._released[edge]) * missing
                for edge, missing in zip(contact.edges, _missing(own, accelerations), strict=True)
            ]
            total[:] = add(total[:], apply(transpose(own.jacobian), from_edges(pushes, FRICTION)))
        return list(total[:])

    def _contacts(self) -> Iterator[_Contact]:
        joints, width = self._joints, self._width
        with only_if(self.is_touching):
            for place, overlap in self._overlaps:
                values = [self._rows[place * width + column] for column in range(width)]
                jacobian = [values[row * joints : (row + 1) * joints] for row in range(3)]
                hardness, *wanted = values[3 * joints :]
                edges = [place * EDGES + edge for edge in range(EDGES)]
                yield _Contact(overlap, jacobian, hardness, wanted, edges)


def _missing(contact: _Contact, accelerations: Vector) -> Vector:
    return subtract(contact.wanted, on_edges(apply(contact.jacobian, accelerations), FRICTION))


def _jacobian(model: Model, tree: Tree, overlap: Overlap) -> Matrix:
    """A joint counts if it moves one of the two bodies and not the other."""
    axes, columns = contact_axes(overlap.normal), []
    for index, body in enumerate(model.bodies):
        last = model.last_descendant(index)
        first, second = (
            as_number((each >= index) & (each <= last)) for each in (overlap.first, overlap.second)
        )
        for j in body.joints:
            motion = apply(axes, at_point(tree.axes[j], overlap.point))
            columns.append(scale(motion, second - first))
    return transpose(columns)
