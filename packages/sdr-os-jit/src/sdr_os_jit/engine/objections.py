"""What a model may have that the compiled physics lacks. None of it is ever dropped in silence."""

from collections.abc import Iterator

import mujoco
import numpy as np

from sdr_os.api import Scene
from sdr_os.sim.ground import GROUND
from sdr_os.sim.mujoco_scene import OWN_PAIR
from sdr_os.sim.objects import MEETS_GROUND, MEETS_OBJECTS
from sdr_os_jit.engine.capsules import colliding_capsules
from sdr_os_jit.engine.translation import KINDS, Geom, colliding_geoms
from sdr_os_jit.physics.constraints import SOLIMP, SOLREF

MOST_STATEMENTS = 110_000
"""Compiling this many takes under a minute on one slow core. It grows faster than their number."""
SOLID_STATEMENTS = 2500
"""For each of the robot's shapes that can meet an object."""
MOST_HEIGHTS = 2**24
"""Indices are float32."""

Disable = mujoco.mjtDisableBit
HARMLESS_FLAGS = (
    *(Disable.mjDSBL_ISLAND, Disable.mjDSBL_EULERDAMP, Disable.mjDSBL_WARMSTART),
    *(Disable.mjDSBL_FILTERPARENT, Disable.mjDSBL_MIDPHASE, Disable.mjDSBL_NATIVECCD),
)
MOTOR_EXTRAS = ("ctrllimited", "dyntype", "delay", "damping", "dampingpoly", "armature")
INTEGRATORS = (mujoco.mjtIntegrator.mjINT_EULER, mujoco.mjtIntegrator.mjINT_IMPLICITFAST)


def objections(model: mujoco.MjModel, scene: Scene) -> Iterator[str]:
    geoms, held = (colliding_geoms(model, scene, x) for x in (MEETS_GROUND, MEETS_OBJECTS))
    if len(scene.objects) > 1:
        yield "the scene has more than one object"
    for what, has in (_elements(model, scene) | _options(model, geoms + held)).items():
        if has:
            yield f"the model has {what}"
    length = statements(model, geoms, scene.terrain is not None) + SOLID_STATEMENTS * len(held)
    if length + self_collision_statements(model, scene) > MOST_STATEMENTS:
        shapes = {*geoms, *held, *model.pair_geom1, *model.pair_geom2}
        size = f"{model.njnt} joints and {len(shapes)} shapes that collide"
        yield f"the model has {size}, which would take over a minute to compile"
    if scene.terrain is not None and scene.terrain.heights.size > MOST_HEIGHTS:
        yield f"the terrain has over {MOST_HEIGHTS:,} heights"


def statements(model: mujoco.MjModel, geoms: list[int], on_terrain: bool) -> int:
    """About how long the graph of a step would be, without tracing it."""
    kinds = model.geom_type[geoms]
    spheres = np.sum(kinds == Geom.mjGEOM_SPHERE) + 2 * np.sum(kinds == Geom.mjGEOM_CAPSULE)
    ground = 300 * len(kinds) + 700 * spheres if on_terrain else 0
    return int(
        1200 * max(model.nbody, model.njnt)
        + 200 * len(kinds)
        + 400 * np.sum(kinds == Geom.mjGEOM_MESH)
        + ground
    )


def self_collision_statements(model: mujoco.MjModel, scene: Scene) -> int:
    """About how many the robot's own contacts add. Those of a capsule are slow to compile."""
    if not scene.self_collision:
        return 0
    capsules = len(colliding_capsules(model, scene.robot)[0])
    return 300 * capsules + (500 + 10 * len(scene.bodies)) * int(model.njnt)


def _elements(model: mujoco.MjModel, scene: Scene) -> dict[str, bool]:
    is_free = model.jnt_type == mujoco.mjtJoint.mjJNT_FREE
    base_dofs = is_free[model.dof_jntid]
    on_base = (model.dof_armature, model.dof_damping, model.dof_frictionloss)
    has_base = scene.robot.base is not None
    return {
        "an equality constraint": model.neq > 0,
        "a tendon": model.ntendon > 0,
        "a deformable body": model.nflex > 0,
        "a plugin": model.nplugin > 0,
        "a contact pair": any(
            not model.pair(i).name.startswith(OWN_PAIR) for i in range(model.npair)
        ),
        "actuators of its own": model.nu != len(scene.robot.joints),
        "defaults that change its motors": (model.actuator_gear[:, 0] != 1).any()
        or any(getattr(model, f"actuator_{name}").any() for name in MOTOR_EXTRAS),
        "a joint that yields": model.jnt_springyield.any(),
        "a shape that sticks, or whose surface moves": model.geom_adhesion.any()
        or model.geom_surfacevel.any(),
        "a ball joint": (model.jnt_type == mujoco.mjtJoint.mjJNT_BALL).any(),
        "a moving part that is not on its base": is_free.sum() != has_base + len(scene.objects)
        or (has_base and len(set(model.body_rootid[1:])) > 1 + len(scene.objects)),
        "armature, friction or a spring on its base": any(x[base_dofs].any() for x in on_base)
        or model.jnt_stiffness[is_free].any(),
        "a spring or a damper that is not linear": model.jnt_stiffnesspoly.any()
        or model.dof_dampingpoly.any(),
        "gravity compensation": model.body_gravcomp.any(),
        "a limit on the motors' force at a joint": model.jnt_actfrclimited.any(),
    }


def _options(model: mujoco.MjModel, geoms: list[int]) -> dict[str, bool]:
    options, ground = model.opt, model.geom(GROUND)
    solrefs = np.vstack([ground.solref, model.jnt_solref, model.dof_solref, model.pair_solref])
    solimps = np.vstack([ground.solimp, model.jnt_solimp, model.dof_solimp, model.pair_solimp])
    margins = (
        model.geom_margin,
        model.geom_gap,
        model.jnt_margin,
        model.pair_margin,
        model.pair_gap,
    )
    shapes = [*geoms, *model.pair_geom1, *model.pair_geom2]
    harmless = sum(flag.value for flag in HARMLESS_FLAGS)
    return {
        "a kind of shape that only MuJoCo knows": bool({*model.geom_type[shapes]} - {*KINDS}),
        "defaults that change its contact pairs": (model.pair_dim != 3).any(),
        "a solref or a solimp of its own": not (
            np.allclose(solrefs, SOLREF) and np.allclose(solimps, SOLIMP)
        ),
        "a contact margin": any(each.any() for each in margins),
        "contact settings that override the ground's": ground.condim[0] != 3
        or (model.geom_priority[geoms] >= ground.priority[0]).any(),
        "a friction cone other than the plain pyramid": options.cone
        != mujoco.mjtCone.mjCONE_PYRAMIDAL
        or options.impratio != 1
        or options.noslip_iterations > 0,
        "an integrator other than Euler or implicitfast": options.integrator not in INTEGRATORS,
        "a fluid around it": bool(options.density or options.viscosity),
        "flags that change MuJoCo's physics": bool(
            options.disableflags & ~harmless or options.enableflags or options.disableactuator
        ),
    }
