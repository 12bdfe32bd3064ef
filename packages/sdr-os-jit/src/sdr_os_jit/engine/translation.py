"""From the model that the reference engine would step, to the physics' own plain numbers."""

from collections.abc import Iterator
from typing import Any, Literal

import mujoco
import numpy as np
from mujoco.batch import Batch
from numpy.typing import ArrayLike, NDArray

from sdr_os.api import Dynamics, Scene
from sdr_os.sim.dynamics import gains, in_full
from sdr_os.sim.mujoco_engine import vary
from sdr_os.sim.mujoco_scene import integrators, varied_fields
from sdr_os.sim.objects import MEETS_GROUND, MEETS_OBJECTS, object_names
from sdr_os_jit.engine.capsules import colliding_capsules, fill
from sdr_os_jit.physics.model import Block, Body, Box, Capsule, Joint, Model, Numbers, Shape

Geom, JointType = mujoco.mjtGeom, mujoco.mjtJoint

KINDS: dict[int, Any] = {
    Geom.mjGEOM_SPHERE.value: "sphere",
    Geom.mjGEOM_CAPSULE.value: "capsule",
    Geom.mjGEOM_CYLINDER.value: "cylinder",
    Geom.mjGEOM_ELLIPSOID.value: "ellipsoid",
    Geom.mjGEOM_BOX.value: "hull",
    Geom.mjGEOM_MESH.value: "hull",
}
MOST_CORNERS = 48
"""Of a mesh. Those that matter least to its outline are left out."""
AT_A_TIME = 4096
"""Environments whose models MuJoCo holds at once, to find their `invweight0`."""


def translate(source: mujoco.MjModel, scene: Scene, turns: int) -> Model:
    robot, joints = scene.robot, _joint_ids(source)

    def body(name: str) -> int:
        return int(source.body(name).id) - 1

    def joint(name: str) -> int:
        return joints.index(source.joint(name).id)

    feet, grounded = {body(foot.body) for foot in robot.feet}, colliding_geoms(source, scene)
    lower_legs = set(map(body, robot.lower_legs))
    bodies = (
        Body(
            parent=int(each.parentid[0]) - 1 if each.parentid[0] else None,
            position=_numbers(each.pos),
            quat=_numbers(each.quat),
            inertia_quat=_numbers(each.iquat),
            is_free=bool(each.dofnum[0] > each.jntnum[0]),
            joints=tuple(j for j, id_ in enumerate(joints) if source.jnt_bodyid[id_] == each.id),
            shapes=tuple(_shape(source, x) for x in grounded if source.geom_bodyid[x] == each.id),
            is_foot=each.id - 1 in feet,
            is_lower_leg=each.id - 1 in lower_legs,
        )
        for each in map(source.body, range(1, source.nbody - len(scene.objects)))
    )
    capsules, capsule_pairs = colliding_capsules(source, robot)
    return Model(
        bodies=tuple(bodies),
        joints=tuple(_joint(source, index) for index in joints),
        driven=tuple(map(joint, robot.joint_names)),
        passive=tuple(map(joint, robot.passive)),
        top_speeds=_numbers(robot.per_joint("velocity_limit")),
        feet=tuple((body(foot.body), _numbers(foot.position)) for foot in robot.feet),
        reported=tuple(map(body, scene.bodies)),
        capsules=capsules,
        capsule_pairs=capsule_pairs,
        implicit=_implicit(source.opt),
        on_terrain=scene.terrain is not None,
        vertical_faces="vertical_faces" in scene.needs,
        turns=turns,
        box=_box(source, scene) if scene.objects else None,
    )


def parameters(source: mujoco.MjModel, scene: Scene, dynamics: Dynamics) -> dict[str, NDArray[Any]]:
    """The fields of `Parameters`, each with a row for every environment."""
    robot, fields = scene.robot, varied_fields(source, scene, dynamics)
    dofs, motors = source.jnt_dofadr[_joint_ids(source)], len(robot.joints)
    body_lightness, dof_lightness = map(
        np.concatenate, zip(*_invweights(source, fields), strict=True)
    )
    lag = np.rint(dynamics.delay / scene.control_dt * scene.substeps)
    (kp, kd), objects = gains(robot, dynamics), _object_geoms(source, scene)
    is_implicit = integrators(source, scene, dynamics) != source.opt.integrator
    values = {
        "gravity": fields["opt.gravity"],
        "friction": dynamics.friction,
        "mass": fields["body_mass"][:, 1:],
        "centre": fields["body_ipos"][:, 1:],
        "inertia": fields["body_inertia"][:, 1:],
        "body_weight": 1 / body_lightness[:, 1:, 0].clip(min=mujoco.mjMINVAL),
        "joint_weight": 1 / dof_lightness[:, dofs],
        "armature": fields["dof_armature"][:, dofs],
        "dry_friction": fields["dof_frictionloss"][:, dofs],
        "damping": fields["dof_damping"][:, dofs],
        "implicit": is_implicit | (_implicit(source.opt) != "nothing"),
        "kp": kp,
        "kd": kd,
        "effort": in_full(dynamics, dynamics.strength, motors) * robot.per_joint("effort_limit"),
        "zero": in_full(dynamics, dynamics.joint_zero, motors),
        "motor_curve": dynamics.motor_curve,
        "delay": np.column_stack(np.divmod(lag, scene.substeps)),
        "object_friction": fields["geom_friction"][:, objects, 0],
        "object_impedances": fields["geom_solimp"][:, objects, :2] if objects else [],
    }
    return {name: np.reshape(array, (len(lag), -1)) for name, array in values.items()}


def _invweights(
    source: mujoco.MjModel, fields: dict[str, NDArray[Any]]
) -> Iterator[tuple[NDArray[Any], ...]]:
    """Of bodies and of joints. They follow from the masses, and MuJoCo knows how."""
    masses = {name: x for name, x in fields.items() if name.startswith(("body_", "dof_armature"))}
    for first in range(0, len(fields["body_mass"]), AT_A_TIME):
        some = {name: values[first : first + AT_A_TIME] for name, values in masses.items()}
        vary(batch := Batch(source, len(some["body_mass"]), 1), some)
        yield tuple(batch.expand(name).copy() for name in ("body_invweight0", "dof_invweight0"))


def _joint_ids(source: mujoco.MjModel) -> list[int]:
    return [j for j in range(source.njnt) if source.jnt_type[j] != JointType.mjJNT_FREE]


def _joint(source: mujoco.MjModel, index: int) -> Joint:
    joint = source.joint(index)
    return Joint(
        is_slide=bool(joint.type[0] == JointType.mjJNT_SLIDE),
        axis=_numbers(joint.axis),
        anchor=_numbers(joint.pos),
        reference=float(joint.qpos0[0]),
        limits=_numbers(joint.range) if joint.limited[0] else None,
        stiffness=float(source.jnt_stiffness[index]),
        spring_rest=float(joint.qpos_spring[0]),
        has_friction=bool(joint.frictionloss[0]),
    )


def _implicit(options: mujoco.MjOption) -> Literal["nothing", "friction", "friction and motors"]:
    if options.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST:
        return "friction and motors"
    is_explicit = options.disableflags & mujoco.mjtDisableBit.mjDSBL_EULERDAMP
    return "nothing" if is_explicit else "friction"


def colliding_geoms(source: mujoco.MjModel, scene: Scene, meets: int = MEETS_GROUND) -> list[int]:
    """The robot's that can touch the ground, or objects. What is fixed to the world never touches
    the ground."""
    moves = (source.body_weldid[source.geom_bodyid] > 0) | (meets != MEETS_GROUND)
    geoms = np.flatnonzero(moves & (source.geom_contype & meets != 0)).tolist()
    return [geom for geom in geoms if geom not in _object_geoms(source, scene)]


def _object_geoms(source: mujoco.MjModel, scene: Scene) -> list[int]:
    return [source.geom(name).id for name in object_names(scene.objects)]


def _box(source: mujoco.MjModel, scene: Scene) -> Box:
    geoms = colliding_geoms(source, scene, MEETS_OBJECTS)
    solids = tuple(solid for geom in geoms for solid in _solids(source, geom))
    return Box(_shape(source, _object_geoms(source, scene)[0]), solids)


def _solids(source: mujoco.MjModel, index: int) -> Iterator[Block | Capsule]:
    geom, turn = source.geom(index), np.zeros(9)
    if geom.type[0] != Geom.mjGEOM_BOX:
        yield from fill(source, index)
        return
    mujoco.mju_quat2Mat(turn, geom.quat)
    body = int(geom.bodyid[0]) - 1 if geom.bodyid[0] else None
    axes = tuple(map(_numbers, turn.reshape(3, 3).T))
    yield Block(body, _numbers(geom.pos), axes, _numbers(geom.size))


def _shape(source: mujoco.MjModel, index: int) -> Shape:
    geom, corners = source.geom(index), np.empty((0, 3))
    if geom.type[0] == Geom.mjGEOM_BOX:
        corners = (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1) * geom.size
    if geom.type[0] == Geom.mjGEOM_MESH:
        mesh = source.mesh(geom.dataid[0])
        corners = _outline(source.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]])
    position, quat, size = map(_numbers, (geom.pos, geom.quat, geom.size))
    return Shape(KINDS[geom.type[0]], position, quat, size, _by_diagonal(corners))


def _outline(vertices: NDArray[Any]) -> NDArray[Any]:
    """A few vertices that reach almost as far as all do, in every direction."""
    directions = np.random.default_rng(0).normal(size=(500, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    extremes = vertices[[np.argmax(vertices @ each) for each in directions.astype(np.float32)]]
    reach = extremes @ directions.T
    chosen, shortfall = list[int](), np.full(len(directions), np.inf)
    while len(chosen) < MOST_CORNERS and shortfall.max() > 1e-6:
        chosen.append(int(shortfall.argmax()))
        shortfall = np.minimum(shortfall, reach.diagonal() - reach[chosen[-1]])
    return np.asarray(extremes[chosen], dtype=np.float64)


def _by_diagonal(corners: NDArray[Any]) -> tuple[tuple[Numbers, ...], ...]:
    """Opposite octants share a group. A box then has the four corners of any face to stand on."""
    if not len(corners):
        return ()
    sides = corners > (corners.min(axis=0) + corners.max(axis=0)) / 2
    groups = 2 * (sides[:, 0] ^ sides[:, 2]) + (sides[:, 1] ^ sides[:, 2])
    return tuple(tuple(map(_numbers, corners[groups == group])) for group in np.unique(groups))


def _numbers(values: ArrayLike) -> Numbers:
    """Without the rounding errors that would keep a zero from folding away."""
    return tuple((np.asarray(values).round(12) + 0.0).tolist())
