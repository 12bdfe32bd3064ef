"""Compiling a scene for MuJoCo: the robot, the ground, objects, motors and contact sensors."""

from functools import partial
from itertools import combinations, product

import mujoco
import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Dynamics, Robot, Scene
from sdr_os.sim.dynamics import Floats, gains, gravity, in_full
from sdr_os.sim.fingers import box_fingers
from sdr_os.sim.ground import GROUND, add_ground, ground_shapes
from sdr_os.sim.model import meets_ground, scene_model
from sdr_os.sim.objects import MEETS_GROUND, MEETS_OBJECTS, add_objects, hardened, object_names
from sdr_os.sim.self_collision import FRICTION, colliding_pairs

OWN_PAIR = "sdr_os/pair_"
"""How the name of each pair starts that `Scene.self_collision` adds."""
# A contact sensor's parameters: what it reports, how it reduces several contacts, how many.
COUNT_CONTACTS = (1, 0, 1)
NET_FORCE = (2, 3, 1)
VARIED = (
    *("geom_friction", "dof_frictionloss", "dof_damping", "dof_armature"),
    *("body_mass", "body_inertia", "body_ipos", "actuator_gainprm", "actuator_biasprm"),
)
BODY_SENSORS = {
    "body_pos": mujoco.mjtSensor.mjSENS_FRAMEPOS,
    "body_quat": mujoco.mjtSensor.mjSENS_FRAMEQUAT,
    "body_vel": mujoco.mjtSensor.mjSENS_FRAMELINVEL,
    "body_ang_vel": mujoco.mjtSensor.mjSENS_FRAMEANGVEL,
}


def compile_scene(scene: Scene) -> mujoco.MjModel:
    """The model that the reference engine steps.

    Its sensors are, in order: the feet's positions, `BODY_SENSORS`, the forces on the feet and on
    the scene's bodies, those between objects and these bodies, the contacts of each body above the
    lower legs with the ground, and `contact_tally`.
    """
    robot = scene.robot
    spec = scene_model(scene)
    _set_options(spec, scene)
    _fix_inertias(spec)
    _choose_collisions(spec, scene)
    if scene.objects:
        box_fingers(spec, robot)
    _add_motion_sensors(spec, scene)
    _add_contact_sensors(spec, scene)
    add_ground(spec, scene.terrain)
    add_objects(spec, scene.objects)
    if rolling := scene.options.get("rolling_friction"):
        _resist_rolling(spec, *rolling)
    for joint in robot.joints:
        motor = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        motor.set_to_position(kp=joint.kp, kv=joint.kd)
        motor.forcerange = (-joint.effort_limit, joint.effort_limit)
    return spec.compile()


def varied_fields(model: mujoco.MjModel, scene: Scene, dynamics: Dynamics) -> dict[str, Floats]:
    """The fields of such a model that `dynamics` sets, each with a row for every environment."""

    def rows(values: Floats) -> Floats:
        return np.repeat(values[None], len(dynamics.delay), axis=0)

    robot, fields = scene.robot, {name: rows(getattr(model, name)) for name in VARIED}
    fields["opt.gravity"] = rows(model.opt.gravity)
    if np.any(dynamics.slope):
        fields["opt.gravity"] = gravity(dynamics, float(np.linalg.norm(model.opt.gravity)))
    fields["geom_friction"][:, ground_shapes(model), 0] = dynamics.friction[:, None]
    joints = [model.joint(name).id for name in robot.joint_names]
    dofs, links = model.jnt_dofadr[joints], model.jnt_bodyid[joints]
    for name, figure in (("dof_frictionloss", "friction"), ("dof_damping", "damping")):
        fields[name][:, dofs] = np.outer(dynamics.joint_drag, robot.per_joint(figure))
    fields["dof_armature"][:, dofs] *= dynamics.armature
    for link, factor in zip(
        links, in_full(dynamics, dynamics.link_mass, len(links)).T, strict=True
    ):
        fields["body_mass"][:, link] *= factor
        fields["body_inertia"][:, link] *= factor[:, None]
    if robot.base:
        fields["body_mass"][:, model.body(robot.base).id] += dynamics.payload
        fields["body_ipos"][:, model.body(robot.base).id] += dynamics.centre_of_mass
    if objects := object_names(scene.objects):
        bodies, shapes = ([find(x).id for x in objects] for find in (model.body, model.geom))
        factors = in_full(dynamics, dynamics.object_mass, len(bodies))
        fields["body_mass"][:, bodies] *= factors
        fields["body_inertia"][:, bodies] *= factors[..., None]
        fields["geom_friction"][:, shapes, 0] *= dynamics.object_friction
        factors = in_full(dynamics, dynamics.object_hardness, len(bodies))[..., None]
        fields["geom_solimp"] = impedances = rows(model.geom_solimp)
        impedances[:, shapes, :2] = hardened(impedances[:, shapes, :2], factors)
    kp, kd = gains(robot, dynamics)
    fields["actuator_gainprm"][:, :, 0] = kp
    fields["actuator_biasprm"][:, :, 1], fields["actuator_biasprm"][:, :, 2] = -kp, -kd
    return fields


def integrators(model: mujoco.MjModel, scene: Scene, dynamics: Dynamics) -> NDArray[np.int64]:
    """(N,) the model's own, except where `dynamics` leaves training's plain steps unstable."""
    kept = scene.exact | _is_stable_explicitly(model, scene.robot, dynamics)
    return np.where(kept, model.opt.integrator, int(mujoco.mjtIntegrator.mjINT_IMPLICITFAST))


def contact_tally(scene: Scene) -> dict[tuple[str, ...], int]:
    """Signs with which counts add up to the robot's contacts with itself, by who takes part.

    They are all contacts, less those of the ground and of each object. A contact between two of
    those has then been taken off twice.
    """
    if not scene.self_collision:
        return {}
    others = [*object_names(scene.objects), GROUND]
    return {(): 1} | {(x,): -1 for x in others} | dict.fromkeys(combinations(others, 2), 1)


def _set_options(spec: mujoco.MjSpec, scene: Scene) -> None:
    spec.option.timestep = scene.control_dt / scene.substeps
    spec.visual.global_.bvactive = False
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
    if not scene.exact:
        spec.option.iterations, spec.option.tolerance = 20, 1e-4
        if _is_stable_explicitly(spec.compile(), scene.robot, Dynamics.nominal(1)).all():
            spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_EULERDAMP
        else:
            spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST


def _is_stable_explicitly(
    model: mujoco.MjModel, robot: Robot, dynamics: Dynamics
) -> NDArray[np.bool_]:
    """(N,) whether plain Euler steps hold the PD law. They save a factorisation in each step."""
    dt, (kp, kd) = model.opt.timestep, gains(robot, dynamics)
    lightness = model.dof_invweight0[[model.joint(name).dofadr[0] for name in robot.joint_names]]
    load = ((kd + 2 * robot.per_joint("damping")) * dt + kp * dt**2 / 2) * lightness
    # No inertia shrinks by more than the least of the factors on its parts.
    least = in_full(dynamics, np.minimum(dynamics.armature, dynamics.link_mass), len(lightness))
    # A single joint is stable up to 2. Coupled joints are lighter together, so leave a margin.
    return np.asarray(load.max(axis=1) < least.min(axis=1))


def _fix_inertias(spec: mujoco.MjSpec) -> None:
    """Write down the inertias that follow from shapes, so that shapes can be removed."""
    model = spec.compile()
    for body in spec.bodies[1:]:
        if not body.explicitinertial:
            compiled = model.body(body.id)
            body.mass, body.inertia = compiled.mass[0], compiled.inertia
            body.ipos, body.iquat, body.explicitinertial = compiled.ipos, compiled.iquat, True


def _choose_collisions(spec: mujoco.MjSpec, scene: Scene) -> None:
    """A shape meets the ground and objects by its `contype`, and the robot by explicit pairs."""
    pairs = colliding_pairs(scene)
    paired = {name for pair in pairs for name in pair}
    for geom in list(spec.geoms):
        meets = MEETS_GROUND * meets_ground(scene, geom.name) | MEETS_OBJECTS * bool(scene.objects)
        meets *= bool(geom.contype or geom.conaffinity)
        if meets or geom.name in paired:
            geom.contype, geom.conaffinity = meets, 0
        else:
            spec.delete(geom)
    for index, (first, second) in enumerate(pairs):
        pair = spec.add_pair(name=f"{OWN_PAIR}{index}", geomname1=first, geomname2=second)
        pair.friction[:2] = FRICTION


def _resist_rolling(spec: mujoco.MjSpec, torsional: float, rolling: float) -> None:
    """With the friction cone that makers' models of rubber feet use."""
    for ground in (geom for geom in spec.geoms if geom.name.startswith(GROUND)):
        ground.condim, ground.friction[1:] = 6, (torsional, rolling)
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 100


def _add_motion_sensors(spec: mujoco.MjSpec, scene: Scene) -> None:
    for foot in scene.robot.feet:
        site = spec.body(foot.body).add_site(name=f"sdr_os/{foot.name}", pos=foot.position)
        kind, owner = mujoco.mjtSensor.mjSENS_FRAMEPOS, mujoco.mjtObj.mjOBJ_SITE
        spec.add_sensor(type=kind, objtype=owner, objname=site.name)
    for kind in BODY_SENSORS.values():
        for name in scene.bodies:
            spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_XBODY, objname=name)


def _add_contact_sensors(spec: mujoco.MjSpec, scene: Scene) -> None:
    robot, add_contact = scene.robot, partial(_add_contact_sensor, spec, scene)
    ground_only = [GROUND] if scene.self_collision or scene.objects else []
    for foot in robot.feet:
        add_contact(NET_FORCE, foot.body, *ground_only)
    for name in scene.bodies:
        add_contact(NET_FORCE, name)
    for pair in product(object_names(scene.objects), scene.bodies):
        add_contact(NET_FORCE, *pair)
    for body in spec.bodies[1:]:
        if body.geoms and body.name not in robot.lower_legs:
            add_contact(COUNT_CONTACTS, body.name, *ground_only)
    for parties in contact_tally(scene):
        add_contact(COUNT_CONTACTS, *parties)


def _add_contact_sensor(
    spec: mujoco.MjSpec, scene: Scene, parameters: tuple[int, ...], *parties: str
) -> None:
    """Of the contacts in which these bodies take part. `GROUND` may come last."""
    sensor = spec.add_sensor(type=mujoco.mjtSensor.mjSENS_CONTACT, intprm=parameters)
    ground = (mujoco.mjtObj.mjOBJ_GEOM, GROUND)
    if scene.terrain and scene.terrain.vertical_faces:
        ground = (mujoco.mjtObj.mjOBJ_BODY, spec.worldbody.name)
    for name in filter(None, parties):
        if name == GROUND:
            sensor.reftype, sensor.refname = ground
        elif sensor.objname:
            sensor.reftype, sensor.refname = mujoco.mjtObj.mjOBJ_BODY, name
        else:
            sensor.objtype, sensor.objname = mujoco.mjtObj.mjOBJ_BODY, name
