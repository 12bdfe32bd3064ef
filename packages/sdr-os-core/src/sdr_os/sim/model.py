"""The robot's model as a scene needs it, in any engine."""

import mujoco
import numpy as np

from sdr_os.api import Scene
from sdr_os.robots.model import load_links, merge_fixed_links
from sdr_os.sim.self_collision import name_shapes


def meets_ground(scene: Scene, shape: str) -> bool:
    """Whether the collision shape with this name can touch the ground."""
    return scene.all_shapes_collide or any(shape in foot.geoms for foot in scene.robot.feet)


def scene_model(scene: Scene) -> mujoco.MjSpec:
    """The robot alone, with all of `Scene.bodies`.

    A fixed link that is there only to be reported on keeps its frame and its shapes. Its mass
    stays merged into its parent, so that asking for a body never changes what `Dynamics` means.
    """
    robot = scene.robot
    spec = load_links(robot, looks=False)
    if scene.self_collision:
        name_shapes(spec)
    merge_fixed_links(robot, spec, scene.bodies)
    named = {*scene.bodies} - {*robot.lower_legs, robot.base, "world"}
    frames = {name for name in named if not spec.body(name).joints}
    if not frames:
        return spec
    merged = merge_fixed_links(robot, load_links(robot, looks=False), ()).compile()
    for body in spec.bodies[1:]:
        body.explicitinertial, body.fullinertia[0] = True, np.nan
        body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        if body.name in frames:
            body.mass, body.inertia, body.ipos, body.iquat = 0.0, (0, 0, 0), (0, 0, 0), (1, 0, 0, 0)
            continue
        # A body that moves need not have a name, but its joint does.
        whole = merged.body(body.name or int(merged.joint(body.joints[0].name).bodyid[0]))
        body.mass, body.inertia = whole.mass[0], whole.inertia
        body.ipos, body.iquat = whole.ipos, whole.iquat
    return spec
