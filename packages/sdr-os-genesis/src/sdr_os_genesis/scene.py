"""Building a scene in Genesis: the robot and the ground."""

from contextlib import nullcontext
from typing import Any
from unittest.mock import patch

import genesis as gs
import mujoco
import numpy as np

from sdr_os.api import Scene, Terrain
from sdr_os.sim.model import meets_ground, scene_model
from sdr_os.sim.self_collision import colliding_pairs
from sdr_os_genesis.contacts import number_shapes, only_pairs

CONTACT_TIME = 0.02
"""MuJoCo's time constant for contacts and limits, s. That of Genesis is half of it."""


class _NoVisualizer:
    """The real one opens the display and an OpenGL context, on any GPU, even with no viewer."""

    is_built = False

    def __init__(self, **_options: Any) -> None: ...

    def build(self) -> None: ...

    def destroy(self) -> None: ...


def build_scene(scene: Scene) -> tuple[Any, Any]:
    """The built Genesis scene, and the robot in it."""
    pairs = colliding_pairs(scene)
    spec = _model(scene, pairs)
    chosen = only_pairs(scene, pairs, number_shapes(spec)) if pairs else nullcontext()
    with patch("genesis.engine.scene.Visualizer", _NoVisualizer):
        built = gs.Scene(
            sim_options=gs.options.SimOptions(dt=scene.control_dt / scene.substeps),
            rigid_options=_rigid_options(scene.exact, self_collision=bool(pairs)),
        )
    # With a friction of 1 everywhere, each environment's ratio is its friction. No contact uses
    # a distance field, so those are as coarse as they may be.
    material = {"friction": 1.0, "sdf_max_res": 32}
    built.add_entity(_ground(scene.terrain), gs.materials.Rigid(**material))
    robot = built.add_entity(_robot(spec), gs.materials.Rigid(**material))
    with chosen:
        built.build(n_envs=scene.envs)
    return built, robot


def _rigid_options(exact: bool, *, self_collision: bool) -> Any:
    """Exact scenes differ only in options that are not compiled in, so all share their kernels."""
    return gs.options.RigidOptions(
        batch_links_info=True,
        batch_dofs_info=True,
        enable_self_collision=self_collision,
        # Which parts may meet has been decided already.
        enable_adjacent_collision=True,
        enable_neutral_collision=True,
        # The sweep keeps its last order, which would be state that a checkpoint lacks.
        broadphase_traversal=gs.broadphase_traversal.ALL_VS_ALL,
        constraint_timeconst=CONTACT_TIME,
        iterations=100 if exact else 5,
        ls_iterations=50 if exact else 10,
        max_dynamic_constraints=0,
    )


def _model(scene: Scene, pairs: list[tuple[str, str]]) -> mujoco.MjSpec:
    spec = scene_model(scene)
    for exclusion in list(spec.excludes):
        spec.delete(exclusion)
    paired = {name for pair in pairs for name in pair}
    for geom in spec.geoms:
        is_wanted = meets_ground(scene, geom.name) or geom.name in paired
        geom.contype = geom.conaffinity = int(is_wanted and bool(geom.contype or geom.conaffinity))
    return spec


def _robot(spec: mujoco.MjSpec) -> Any:
    return gs.morphs.MJCF(
        file=spec.to_xml(), default_armature=None, align=False, visualization=False
    )


def _ground(terrain: Terrain | None) -> Any:
    if terrain is None:
        return gs.morphs.Plane(visualization=False)
    half_x, half_y = (np.array(terrain.heights.shape) - 1) * terrain.cell / 2
    return gs.morphs.Terrain(
        height_field=terrain.heights,
        horizontal_scale=terrain.cell,
        vertical_scale=1.0,
        pos=(-half_x, -half_y, 0.0),
        visualization=False,
    )
