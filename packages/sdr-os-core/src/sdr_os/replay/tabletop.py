"""What is drawn around an arm: its table, and a marker at its goal."""

import mujoco
import numpy as np

from sdr_os.api import Robot, Terrain

GOAL = "sdr_os/goal"
GOAL_COLOUR, WOOD = (0.1, 0.8, 0.3, 1.0), (0.62, 0.5, 0.39)


class Table(Terrain):
    """Ground whose one raised cell is drawn as wood."""


def ground_for(robot: Robot, model: mujoco.MjModel, terrain: Terrain | None) -> Terrain | None:
    """An arm's level ground is drawn as a table, about as wide as the arm reaches."""
    if terrain or not robot.tool or robot.base:
        return terrain
    heights = np.full((3, 3), -0.12 * _length(robot, model), dtype=np.float32)
    heights[1, 1] = 0.0
    return Table(heights, 1.8 * _length(robot, model), vertical_faces=True)


def add_goal(spec: mujoco.MjSpec, robot: Robot) -> None:
    """A ball on three rods, which still show when the tool or an object hides the ball."""
    size, marker = _length(robot, spec.compile()), spec.worldbody.add_body(name=GOAL, mocap=True)
    look = {"rgba": GOAL_COLOUR, "contype": 0, "conaffinity": 0}
    marker.add_geom(type=mujoco.mjtGeom.mjGEOM_SPHERE, size=(0.02 * size, 0, 0), **look)
    for axis in 0.07 * size * np.eye(3):
        kind = mujoco.mjtGeom.mjGEOM_CAPSULE
        marker.add_geom(type=kind, size=(0.006 * size, 0, 0), fromto=(*-axis, *axis), **look)


def _length(robot: Robot, model: mujoco.MjModel) -> float:
    """Along the links, from the table to the tool."""
    assert robot.tool is not None
    bodies = [int(model.joint(name).bodyid[0]) for name in robot.joint_names]
    links = np.linalg.norm([*model.body_pos[bodies], robot.tool.offset], axis=1)
    return max(float(links.sum()), 0.05)
