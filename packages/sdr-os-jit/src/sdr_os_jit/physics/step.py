"""One physics step: forces, the accelerations that satisfy the constraints, and integration."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from sdr_os_jit.compiler.flow import each, has_settled, only_if, variables
from sdr_os_jit.compiler.graph import Scalar
from sdr_os_jit.compiler.scalar import maximum
from sdr_os_jit.physics.algebra import (
    AT_REST,
    Matrix,
    Vector,
    add,
    add_symmetric,
    apply,
    length,
    quat_about,
    quat_product,
    scale,
    subtract,
    transpose,
    unit,
)
from sdr_os_jit.physics.constraints import EDGES, Contacts, JointConstraints, Softness, World
from sdr_os_jit.physics.ground import Ground
from sdr_os_jit.physics.model import Model
from sdr_os_jit.physics.self_contacts import SelfContacts
from sdr_os_jit.physics.shapes import most_touches
from sdr_os_jit.physics.state import Parameters, State, Values
from sdr_os_jit.physics.tree import Tree

LEAST_FRICTION = 0.05
"""MuJoCo's contacts harden as friction falls. Below this, float32 cannot hold them."""


@dataclass(frozen=True)
class Outcome:
    """How things stood at the start of a step."""

    tree: Tree
    contacts: Sequence[Contacts]
    """By body."""
    accelerations: Sequence[Vector]
    """By link."""
    self_contacts: SelfContacts | None
    joint_accelerations: Vector

    def ground_force(self, body: int) -> Vector:
        contacts = self.contacts[body]
        return contacts.force(self.accelerations[contacts.link])

    def contact_force(self, body: int) -> Vector:
        """From the ground and from the robot's own parts."""
        if self.self_contacts is None:
            return self.ground_force(body)
        own = self.self_contacts.force(body, self.joint_accelerations)
        return add(self.ground_force(body), own)


def constraint_count(model: Model) -> int:
    """The length of `State.released`."""
    shapes = (shape for body in model.bodies for shape in body.shapes)
    return len(model.joints) + EDGES * sum(most_touches(each, model.on_terrain) for each in shapes)


def step(
    model: Model,
    state: State,
    parameters: Parameters,
    ground: Ground,
    dt: Scalar,
    torques: Vector,
    motor_damping: Vector,
) -> Outcome:
    """Advance `state` by `dt`. The last two give each joint's motor torque, and by how much that
    falls for each unit of speed."""
    tree, softness = Tree(model, state, parameters), Softness(dt)
    friction = maximum(parameters.friction[0], LEAST_FRICTION)
    world = World(ground, tree.origin, friction, softness, state.released)
    contacts, first = [], len(model.joints)
    for index, (body, frame) in enumerate(zip(model.bodies, tree.frames, strict=True)):
        contacts.append(Contacts(body, frame, parameters.body_weight[index], world, first))
        first += EDGES * contacts[-1].count
    joints = [
        JointConstraints(j, joint, state, parameters, softness)
        for j, joint in enumerate(model.joints)
    ]
    smooth = [
        torques[j]
        - parameters.damping[j] * state.vel[j]
        - joint.stiffness * (state.pos[j] - joint.spring_rest)
        for j, joint in enumerate(model.joints)
    ]
    armatures = parameters.armature[:]
    own = SelfContacts(model, tree, state, parameters, softness) if model.capsule_pairs else None
    links, accelerations = _solve(tree, contacts, own, joints, armatures, smooth, model.turns)
    outcome = Outcome(tree, contacts, links, own, accelerations)
    root = links[0]
    if model.implicit != "nothing":
        damping = parameters.damping[:]
        if model.implicit == "friction and motors":
            damping = add(damping, motor_damping)
        damping = scale(damping, dt * parameters.implicit[0])
        root, accelerations = _damp(tree, armatures, damping, root, accelerations)
    _integrate(state, tree, root, accelerations, dt)
    return outcome


def _solve(
    tree: Tree,
    contacts: Sequence[Contacts],
    self_contacts: SelfContacts | None,
    joints: Sequence[JointConstraints],
    armatures: Vector,
    torques: Vector,
    turns: int,
) -> tuple[list[Vector], Vector]:
    """Newton's method. Once the right constraints are assumed to push, one turn is exact."""
    links = [variables(AT_REST) for _ in tree.inertias]
    accelerations = variables([0.0] * len(joints))
    for _ in each(turns):
        inertias, biases = list(tree.inertias), list(tree.biases)
        for body in contacts:
            inertia, force = body.assume()
            inertias[body.link] = add_symmetric(inertias[body.link], inertia)
            biases[body.link] = subtract(biases[body.link], force)
        extra_inertias, extra_torques = zip(*(joint.assume() for joint in joints), strict=True)
        rotors = add(armatures, extra_inertias)
        of_links, accelerations[:] = tree.accelerate(
            inertias, biases, rotors, add(torques, extra_torques)
        )
        for link, acceleration in zip(links, of_links, strict=True):
            link[:] = acceleration
        if self_contacts:
            _push_apart(tree, self_contacts, inertias, rotors, links, accelerations)
            of_links = [link[:] for link in links]
        wrong = [joint.revise(accelerations[j]) for j, joint in enumerate(joints)]
        wrong += [body.revise(of_links[body.link]) for body in contacts]
        wrong += [self_contacts.revise(accelerations[:])] if self_contacts else []
        if has_settled(reduce(or_, wrong)):
            break
    return [link[:] for link in links], accelerations[:]


def _push_apart(
    tree: Tree,
    contacts: SelfContacts,
    inertias: Sequence[Matrix],
    armatures: Vector,
    links: Sequence[Values],
    joints: Values,
) -> None:
    """Add what the robot's own contacts do to the accelerations of `links` and `joints`."""

    def respond(torques: Vector) -> tuple[list[Vector], Vector]:
        # Traced, this reuses the articulated inertias of the turn, so it costs little.
        return tree.accelerate(inertias, [AT_REST] * len(links), armatures, torques)

    with only_if(contacts.is_touching):
        of_links, of_joints = respond(contacts.torques(joints[:], lambda each: respond(each)[1]))
        for values, change in zip((*links, joints), (*of_links, of_joints), strict=True):
            values[:] = add(values[:], change)


def _damp(
    tree: Tree, armatures: Vector, damping: Vector, root: Vector, joints: Vector
) -> tuple[Vector, Vector]:
    """The accelerations if damping acts on the speeds at the step's end, not at its start."""
    torques = [-factor * each for factor, each in zip(damping, joints, strict=True)]
    at_rest = [AT_REST] * len(tree.inertias)
    links, change = tree.accelerate(tree.inertias, at_rest, add(armatures, damping), torques)
    return add(root, links[0]), add(joints, change)


def _integrate(state: State, tree: Tree, root: Vector, joints: Vector, dt: Scalar) -> None:
    """Speeds first, and then positions with the new speeds."""
    state.vel[:] = speeds = add(state.vel[:], scale(joints, dt))
    state.pos[:] = add(state.pos[:], scale(speeds, dt))
    if tree.is_free:
        turning = apply(transpose(tree.base.rotation), root[:3])
        state.gyro[:] = gyro = add(state.gyro[:], scale(turning, dt))
        state.base_vel[:] = velocity = add(state.base_vel[:], scale(root[3:], dt))
        state.base_pos[:] = add(state.base_pos[:], scale(velocity, dt))
        turn = quat_about(unit(gyro), length(gyro) * dt)
        state.base_quat[:] = unit(quat_product(state.base_quat[:], turn))
