"""The tree's motion: where its bodies are, and how forces accelerate it.

A link is all that one joint moves rigidly. Link 0 is the base or the world, and link j + 1 is
that of joint j.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sdr_os_jit.compiler.graph import Scalar
from sdr_os_jit.physics.algebra import (
    AT_REST,
    IDENTITY,
    ORIGIN,
    Matrix,
    Vector,
    add,
    add_symmetric,
    apply,
    cross,
    cross_force,
    cross_motion,
    dot,
    less_outer,
    product,
    quat_about,
    quat_product,
    rotation,
    rotation_about,
    scale,
    solve,
    spatial_matrix,
    subtract,
    symmetric,
)
from sdr_os_jit.physics.model import Joint, Model
from sdr_os_jit.physics.state import Parameters, State

NO_INERTIA = (AT_REST,) * 6


@dataclass(frozen=True)
class Frame:
    link: int
    position: Vector
    rotation: Matrix
    quat: Vector
    velocity: Vector
    """Spatial."""
    bias: Vector
    """The spatial acceleration that it has while no joint accelerates, less gravity's."""

    def place(self, point: Vector) -> list[Scalar]:
        return add(self.position, apply(self.rotation, point))

    def moved(self, position: Vector, quat: Vector) -> "Frame":
        """The frame that has this pose within this one."""
        return replace(
            self,
            position=self.place(position),
            rotation=product(self.rotation, rotation(quat)),
            quat=quat_product(self.quat, quat),
        )


class Tree:
    def __init__(self, model: Model, state: State, parameters: Parameters) -> None:
        """Go outwards from the root, to find each body's frame and each link's inertia."""
        self.is_free = model.has_base
        self.origin: Vector = state.base_pos[:] if self.is_free else ORIGIN
        """The point in the world that all positions count from."""
        self.frames: list[Frame] = []
        self.parents: list[int] = []
        """The link that each joint is mounted on."""
        self.axes: list[Vector] = []
        """The spatial velocity that each joint adds at a speed of 1."""
        self.inertias: list[Matrix] = [NO_INERTIA] * (1 + len(model.joints))
        self.biases: list[Vector] = [AT_REST] * (1 + len(model.joints))
        """The spatial force that each link needs, to move as its frame's `bias` says."""

        lift = scale(parameters.gravity[:], -1.0)
        world = Frame(0, ORIGIN, IDENTITY, (1.0, *ORIGIN), AT_REST, (*ORIGIN, *lift))
        self.base = world
        if self.is_free:
            motion = (state.base_quat[:], state.base_vel[:], state.gyro[:])
            self.base = free_frame(*motion, parameters.gravity[:], link=0)
        for index, body in enumerate(model.bodies):
            parent = world if body.parent is None else self.frames[body.parent]
            frame = self.base if body.is_free else parent.moved(body.position, body.quat)
            for j in body.joints:
                frame = self._through(frame, model.joints[j], state.pos[j], state.vel[j])
            self.frames.append(frame)
            own = slice(3 * index, 3 * index + 3)
            centre = frame.moved(parameters.centre[own], body.inertia_quat)
            link, mass = frame.link, parameters.mass[index]
            inertia, bias = inertia_and_bias(centre, mass, parameters.inertia[own])
            self.inertias[link] = add_symmetric(self.inertias[link], inertia)
            self.biases[link] = add(self.biases[link], bias)

    def accelerate(
        self,
        inertias: Sequence[Matrix],
        biases: Sequence[Vector],
        armatures: Vector,
        torques: Vector,
    ) -> tuple[list[Vector], list[Scalar]]:
        """The articulated-body algorithm: what the torques add to each link's `bias`
        acceleration, and each joint's acceleration."""
        inertias, biases = list(inertias), list(biases)
        pivots: list[tuple[Scalar, Vector]] = []
        for j in reversed(range(len(self.axes))):
            link, parent, axis = j + 1, self.parents[j], self.axes[j]
            momentum = apply(inertias[link], axis)
            lightness = 1 / dot(momentum, axis, start=armatures[j])
            alone = (torques[j] - dot(axis, biases[link])) * lightness
            coupling = scale(momentum, lightness)
            pivots.append((alone, coupling))
            felt = less_outer(inertias[link], momentum, coupling)
            inertias[parent] = add_symmetric(inertias[parent], felt)
            biases[parent] = add(biases[parent], add(biases[link], scale(momentum, alone)))

        root = solve(inertias[0], scale(biases[0], -1.0)) if self.is_free else AT_REST
        links: list[Vector] = [root]
        joints = []
        for parent, axis, (alone, transfer) in zip(
            self.parents, self.axes, reversed(pivots), strict=True
        ):
            joints.append(alone - dot(transfer, links[parent]))
            links.append(add(links[parent], scale(axis, joints[-1])))
        return links, joints

    def _through(self, frame: Frame, joint: Joint, position: Scalar, speed: Scalar) -> Frame:
        """The frame on the far side of a joint."""
        direction, travel = apply(frame.rotation, joint.axis), position - joint.reference
        if joint.is_slide:
            axis = [*ORIGIN, *direction]
            moved = replace(frame, position=add(frame.position, scale(direction, travel)))
        else:
            anchor = frame.place(joint.anchor)
            axis = direction + cross(anchor, direction)
            turned = product(frame.rotation, rotation_about(joint.axis, travel))
            moved = replace(
                frame,
                position=subtract(anchor, apply(turned, joint.anchor)),
                rotation=turned,
                quat=quat_product(frame.quat, quat_about(joint.axis, travel)),
            )
        self.parents.append(frame.link)
        self.axes.append(axis)
        own = scale(axis, speed)
        return replace(
            moved,
            link=len(self.axes),
            velocity=add(frame.velocity, own),
            bias=add(frame.bias, cross_motion(frame.velocity, own)),
        )


def inertia_and_bias(centre: Frame, mass: Scalar, moments: Vector) -> tuple[Matrix, Vector]:
    """A body's share of its link's. `centre` is at its centre of mass, with the principal axes."""
    axes = centre.rotation
    point = spatial_matrix([scale(row, mass) for row in IDENTITY], centre.position)
    weighted = [[x * moment for x, moment in zip(row, moments, strict=True)] for row in axes]
    inertia = symmetric(
        6, lambda i, j: dot(weighted[i], axes[j], start=point[i][j]) if j < 3 else point[i][j]
    )
    momentum = apply(inertia, centre.velocity)
    return inertia, add(apply(inertia, centre.bias), cross_force(centre.velocity, momentum))


def free_frame(quat: Vector, drift: Vector, gyro: Vector, gravity: Vector, link: int) -> Frame:
    """That of a body with a free joint, if positions count from it."""
    axes = rotation(quat)
    spin = apply(axes, gyro)
    bias = (*ORIGIN, *subtract(scale(gravity, -1.0), cross(spin, drift)))
    return Frame(link, ORIGIN, axes, quat, [*spin, *drift], bias)
