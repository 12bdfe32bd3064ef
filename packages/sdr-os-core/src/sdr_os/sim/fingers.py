"""The boxes as which objects meet a finger that is a mesh.

MuJoCo collides a mesh as its convex hull. That fills the hollow of a jaw, and makes it a wedge
which squeezes things out.
"""

from itertools import pairwise

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from sdr_os.api import Robot
from sdr_os.sim.dynamics import Floats
from sdr_os.sim.frames import frames
from sdr_os.sim.objects import MEETS_OBJECTS

SLICES, MOST_BOXES = 20, 6
LITTLE_GROWTH = 1.2
"""Two boxes become one if it has at most this many times their volume."""


def box_fingers(spec: mujoco.MjSpec, robot: Robot) -> None:
    """The meshes still meet the ground and the robot's own parts."""
    if robot.gripper is None or not spec.meshes:
        return
    model, known = spec.compile(), frames(robot)
    links = [model.body(known[name].body).weldid[0] for name in robot.gripper.fingers]
    for geom, own in [(geom, model.geom(geom.id)) for geom in spec.geoms]:
        is_mesh = geom.type == mujoco.mjtGeom.mjGEOM_MESH
        if is_mesh and model.body_weldid[own.bodyid[0]] in links:
            geom.contype &= ~MEETS_OBJECTS
            for low, high in stack(_triangles(model, own.id)):
                box = geom.parent.add_geom(contype=MEETS_OBJECTS, conaffinity=0)
                box.type, box.pos = mujoco.mjtGeom.mjGEOM_BOX, (low + high) / 2
                box.size = np.maximum((high - low) / 2, 1e-4)


def stack(triangles: Floats) -> list[Floats]:
    """The opposite corners (2, 3) of boxes around the slices of a mesh, along its longest side."""
    points = triangles.reshape(-1, 3)
    axis, ends = int(np.ptp(points, axis=0).argmax()), np.roll(triangles, 1, axis=1).reshape(-1, 3)
    start, way, boxes = points[:, axis], ends - points, []
    rate = np.where(way[:, axis] == 0, 1e-15, way[:, axis])
    for cuts in pairwise(np.linspace(start.min(), start.max(), SLICES + 1)):
        enters, leaves = np.sort([(cut - start) / rate for cut in cuts], axis=0)
        if (crosses := (enters <= 1) & (leaves >= 0)).any():
            shares = np.clip([enters, leaves], 0, 1)[..., None]
            boxes.append(_around((points + way * shares)[:, crosses]))
    while len(boxes) > 1:
        growth = [_volume(_around(pair)) / sum(map(_volume, pair)) for pair in pairwise(boxes)]
        if len(boxes) <= MOST_BOXES and min(growth) > LITTLE_GROWTH:
            break
        first = int(np.argmin(growth))
        boxes[first : first + 2] = [_around(boxes[first : first + 2])]
    return boxes


def _triangles(model: mujoco.MjModel, geom: int) -> Floats:
    """(T, 3, 3) in the body's frame, whose axes a maker's parts usually follow."""
    mesh, turn = model.mesh(model.geom_dataid[geom]), np.zeros(9)
    mujoco.mju_quat2Mat(turn, model.geom_quat[geom])
    faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
    corners = model.mesh_vert[mesh.vertadr[0] + faces]
    return np.asarray(corners @ turn.reshape(3, 3).T + model.geom_pos[geom])


def _around(points: ArrayLike) -> Floats:
    flat = np.reshape(points, (-1, 3))
    return np.array([flat.min(axis=0), flat.max(axis=0)])


def _volume(box: Floats) -> float:
    return float(np.prod(box[1] - box[0]) + 1e-15)
