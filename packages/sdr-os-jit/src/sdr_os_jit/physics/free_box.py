"""A free box, and its contacts with the ground and the robot.

It is one more link, after the robot's, whose spatial vectors count from its own centre. A contact
with the ground is extra mass on it. One with the robot ties it to another link. The robot's
accelerations are then linear in the box's six, so six more passes of the articulated-body
algorithm show how heavy the box feels while it is held, and that settles its acceleration.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import groupby
from operator import or_

from sdr_os_jit.compiler.flow import only_if, variables
from sdr_os_jit.compiler.graph import Scalar
from sdr_os_jit.compiler.scalar import maximum
from sdr_os_jit.physics.algebra import (
    AT_REST,
    ORIGIN,
    Matrix,
    Vector,
    add,
    add_symmetric,
    apply,
    at_point,
    cross,
    length,
    solve,
    subtract,
    symmetric,
    transpose,
)
from sdr_os_jit.physics.boxes import PATCH, Cuboid, meet_box, meet_capsule
from sdr_os_jit.physics.capsules import Placed
from sdr_os_jit.physics.constraints import (
    EDGES,
    LEAST_FRICTION,
    Contacts,
    Softness,
    World,
    contact_axes,
    ground_touches,
)
from sdr_os_jit.physics.model import Block, Capsule, Model
from sdr_os_jit.physics.state import Parameters, State
from sdr_os_jit.physics.tree import NO_INERTIA, Frame, Tree, free_frame, inertia_and_bias

UNITS = [[float(i == j) for j in range(6)] for i in range(6)]


def most_points(solid: Block | Capsule) -> int:
    return PATCH if isinstance(solid, Block) else 1


class FreeBox:
    def __init__(
        self,
        model: Model,
        tree: Tree,
        state: State,
        parameters: Parameters,
        world: World,
        first: int,
    ) -> None:
        """`first` is the place of its first edge in `State.released`."""
        assert model.box
        own, self._tree, self._halves = len(model.bodies), tree, model.box.shape.size
        self._centre = subtract(state.object_pos[:], tree.origin)
        motion = (state.object_quat[:], state.object_vel[:], state.object_gyro[:])
        self.frame = frame = free_frame(*motion, parameters.gravity[:], link=len(tree.inertias))
        moments, weight = parameters.inertia[3 * own :], parameters.body_weight[own]
        self._inertia, self._bias = inertia_and_bias(frame, parameters.mass[own], moments)
        friction = maximum(parameters.object_friction[0], LEAST_FRICTION)
        softness = Softness(world.softness.dt, parameters.object_impedances[:])
        world = replace(world, origin=state.object_pos[:], friction=friction, softness=softness)
        touches = ground_touches([model.box.shape], frame, world)
        self._ground = Contacts(touches, frame, weight, world, first, is_usual=True)
        first += EDGES * self._ground.count
        self._held: dict[int | None, Contacts] = {}
        """By the robot's body. They push that body, and count its motion from the box's."""
        for body, solids in groupby(model.box.solids, lambda each: each.body):
            other = tree.base if body is None else tree.frames[body]
            touches = [touch for solid in solids for touch in self._touches(solid, other)]
            relative = subtract(self._to_box(other.velocity), frame.velocity)
            lightness = 1 / weight + (0.0 if body is None else 1 / parameters.body_weight[body])
            other = replace(other, velocity=relative)
            self._held[body] = Contacts(touches, other, 1 / lightness, world, first)
            first += EDGES * len(touches)
        self._ties: dict[int, Matrix] = {}
        """By link, the spatial inertia of the contacts that are assumed to push."""

    def assume(self, inertias: list[Matrix], biases: list[Vector]) -> None:
        """Append the box to the robot's links, and add what its contacts do to each."""
        inertia, force = self._ground.assume()
        inertias.append(add_symmetric(self._inertia, inertia))
        biases.append(subtract(self._bias, force))
        self._ties = {}
        for contacts in self._held.values():
            link, (tie, force) = contacts.link, contacts.assume()
            self._ties[link] = add_symmetric(self._ties.get(link, NO_INERTIA), tie)
            biases[link] = subtract(biases[link], self._to_tree(force))
            biases[-1] = add(biases[-1], force)
        for link, tie in self._ties.items():
            moved = [self._to_tree(apply(tie, self._to_box(each))) for each in UNITS]
            inertias[link] = add_symmetric(inertias[link], moved)
            inertias[-1] = add_symmetric(inertias[-1], tie)

    def accelerate(
        self,
        inertias: Sequence[Matrix],
        biases: Sequence[Vector],
        armatures: Vector,
        torques: Vector,
    ) -> tuple[list[Vector], list[Scalar]]:
        """As `Tree.accelerate`, with the box as the last link."""

        def follow(
            box: Vector, biases: Sequence[Vector], torques: Vector
        ) -> tuple[list[Vector], list[Scalar]]:
            """What the robot does if the box has this acceleration."""
            dragged = list(biases[:-1])
            for link, tie in self._ties.items():
                dragged[link] = subtract(dragged[link], self._to_tree(apply(tie, box)))
            return self._tree.accelerate(inertias[:-1], dragged, armatures, torques)

        def pull(links: Sequence[Vector]) -> Vector:
            """The force with which links that accelerate take the box along."""
            forces = (apply(tie, self._to_box(links[link])) for link, tie in self._ties.items())
            return reduce(add, forces, AT_REST)

        no_bias, no_torque = [AT_REST] * len(biases), [0.0] * len(torques)
        given_way = [pull(follow(each, no_bias, no_torque)[0]) for each in UNITS]
        felt = symmetric(6, lambda i, j: inertias[-1][i][j] - given_way[i][j])
        box = solve(felt, subtract(pull(follow(AT_REST, biases, torques)[0]), biases[-1]))
        links, joints = follow(box, biases, torques)
        return [*links, box], joints

    def revise(self, links: Sequence[Vector]) -> Scalar:
        """Whether the assumption was wrong, given each link's spatial acceleration."""
        wrong = (each.revise(self._relative(each.link, links)) for each in self._held.values())
        return reduce(or_, wrong, self._ground.revise(links[-1]))

    def force(self, body: int, links: Sequence[Vector]) -> Vector:
        """With which it pushes one of the robot's bodies."""
        contacts = self._held.get(body)
        return contacts.force(self._relative(contacts.link, links)) if contacts else ORIGIN

    def _touches(self, solid: Block | Capsule, body: Frame) -> list[Vector]:
        """As `Contacts` takes them. The search is skipped while the two are far apart."""
        axes, count = self.frame.rotation, most_points(solid)
        centre = apply(transpose(axes), subtract(body.place(solid.centre), self._centre))

        def turned(direction: Vector) -> Vector:
            return apply(transpose(axes), apply(body.rotation, direction))

        if isinstance(solid, Block):
            other = Cuboid(centre, [turned(axis) for axis in solid.axes], solid.halves)
            beyond = subtract([abs(x) for x in apply(other.axes, centre)], solid.halves)
            gap, meet = reduce(maximum, beyond), partial(meet_box, self._halves, other)
        else:
            placed = Placed(centre, turned(solid.axis), solid.half_length, solid.radius)
            gap = length(centre) - (solid.half_length + solid.radius)
            meet = partial(meet_capsule, self._halves, placed)
        frame, points = variables([0.0] * 6), variables([0.0] * 4 * count)
        with only_if(gap < length(self._halves)):
            meeting = meet()
            tangent, _, normal = contact_axes(apply(axes, meeting.normal))
            frame[:] = [*tangent, *normal]
            points[:] = [x for depth, *at in meeting.points for x in (depth, *apply(axes, at))]
        common = frame[:]
        return [[*points[start : start + 4], *common] for start in range(0, 4 * count, 4)]

    def _relative(self, link: int, links: Sequence[Vector]) -> Vector:
        return subtract(self._to_box(links[link]), links[-1])

    def _to_box(self, motion: Vector) -> Vector:
        """A spatial motion that counts from the tree's origin, counted from the box's centre."""
        return [*motion[:3], *at_point(motion, self._centre)]

    def _to_tree(self, force: Vector) -> Vector:
        """The other way, for a spatial force."""
        return [*add(force[:3], cross(self._centre, force[3:])), *force[3:]]
