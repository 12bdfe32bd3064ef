"""One physics step: forces, the accelerations that satisfy the constraints, and integration."""

from collections.abc import Callable, Sequence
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
from sdr_os_jit.physics.constraints import (
    EDGES,
    LEAST_FRICTION,
    Contacts,
    JointConstraints,
    Softness,
    World,
    ground_touches,
)
from sdr_os_jit.physics.free_box import FreeBox, most_points
from sdr_os_jit.physics.ground import Ground
from sdr_os_jit.physics.model import Model
from sdr_os_jit.physics.self_contacts import SelfContacts
from sdr_os_jit.physics.shapes import most_touches
from sdr_os_jit.physics.state import Parameters, State, Values
from sdr_os_jit.physics.tree import Frame, Tree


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
    box: FreeBox | None

    def ground_force(self, body: int) -> Vector:
        contacts = self.contacts[body]
        return contacts.force(self.accelerations[contacts.link])

    def contact_force(self, body: int) -> Vector:
        """From the ground, the robot's own parts and the box."""
        force = self.ground_force(body)
        if self.self_contacts:
            force = add(force, self.self_contacts.force(body, self.joint_accelerations))
        return add(force, self.box.force(body, self.accelerations)) if self.box else force


def constraint_count(model: Model) -> int:
    """The length of `State.released`."""
    shapes = [shape for body in model.bodies for shape in body.shapes]
    points = sum(most_touches(each, model.on_terrain) for each in shapes)
    if box := model.box:
        points += most_touches(box.shape, model.on_terrain) + sum(map(most_points, box.solids))
    return len(model.joints) + EDGES * points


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
        touches, weight = ground_touches(body.shapes, frame, world), parameters.body_weight[index]
        contacts.append(Contacts(touches, frame, weight, world, first, is_usual=body.is_foot))
        first += EDGES * contacts[-1].count
    box = FreeBox(model, tree, state, parameters, world, first) if model.box else None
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
    links, accelerations = _solve(tree, contacts, own, box, joints, armatures, smooth, model.turns)
    outcome = Outcome(tree, contacts, links, own, accelerations, box)
    root = links[0]
    if model.implicit != "nothing":
        damping = parameters.damping[:]
        if model.implicit == "friction and motors":
            damping = add(damping, motor_damping)
        damping = scale(damping, dt * parameters.implicit[0])
        root, accelerations = _damp(tree, armatures, damping, root, accelerations)
    _integrate(state, tree, root, accelerations, dt)
    if box:
        motion = (state.object_pos, state.object_quat, state.object_vel, state.object_gyro)
        _integrate_free(motion, box.frame, links[-1], dt)
    return outcome


def _solve(
    tree: Tree,
    contacts: Sequence[Contacts],
    self_contacts: SelfContacts | None,
    box: FreeBox | None,
    joints: Sequence[JointConstraints],
    armatures: Vector,
    torques: Vector,
    turns: int,
) -> tuple[list[Vector], Vector]:
    """Newton's method. Once the right constraints are assumed to push, one turn is exact."""
    links = [variables(AT_REST) for _ in range(len(tree.inertias) + bool(box))]
    accelerate = (box or tree).accelerate
    accelerations = variables([0.0] * len(joints))
    for _ in each(turns):
        inertias, biases = list(tree.inertias), list(tree.biases)
        for body in contacts:
            inertia, force = body.assume()
            inertias[body.link] = add_symmetric(inertias[body.link], inertia)
            biases[body.link] = subtract(biases[body.link], force)
        if box:
            box.assume(inertias, biases)
        extra_inertias, extra_torques = zip(*(joint.assume() for joint in joints), strict=True)
        rotors = add(armatures, extra_inertias)
        of_links, accelerations[:] = accelerate(
            inertias, biases, rotors, add(torques, extra_torques)
        )
        for link, acceleration in zip(links, of_links, strict=True):
            link[:] = acceleration
        if self_contacts:
            _push_apart(accelerate, self_contacts, inertias, rotors, links, accelerations)
            of_links = [link[:] for link in links]
        wrong = [joint.revise(accelerations[j]) for j, joint in enumerate(joints)]
        wrong += [body.revise(of_links[body.link]) for body in contacts]
        wrong += [self_contacts.revise(accelerations[:])] if self_contacts else []
        wrong += [box.revise(of_links)] if box else []
        if has_settled(reduce(or_, wrong)):
            break
    return [link[:] for link in links], accelerations[:]


def _push_apart(
    accelerate: Callable[..., tuple[list[Vector], list[Scalar]]],
    contacts: SelfContacts,
    inertias: Sequence[Matrix],
    armatures: Vector,
    links: Sequence[Values],
    joints: Values,
) -> None:
    """Add what the robot's own contacts do to the accelerations of `links` and `joints`."""

    def respond(torques: Vector) -> tuple[list[Vector], Vector]:
        # Traced, this reuses the articulated inertias of the turn, so it costs little.
        return accelerate(inertias, [AT_REST] * len(links), armatures, torques)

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
        motion = (state.base_pos, state.base_quat, state.base_vel, state.gyro)
        _integrate_free(motion, tree.base, root, dt)


def _integrate_free(motion: Sequence[Values], frame: Frame, change: Vector, dt: Scalar) -> None:
    """The same for a body with a free joint. `change` is its spatial acceleration."""
    position, quat, velocity, gyro = motion
    gyro[:] = spin = add(gyro[:], scale(apply(transpose(frame.rotation), change[:3]), dt))
    velocity[:] = drift = add(velocity[:], scale(change[3:], dt))
    position[:] = add(position[:], scale(drift, dt))
    quat[:] = unit(quat_product(quat[:], quat_about(unit(spin), length(spin) * dt)))
