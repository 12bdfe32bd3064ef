"""What a robot looks like: its shapes as triangles, and where its bodies are in a trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import mujoco
import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Box, Robot
from sdr_os.replay.clips import Clip, Floats
from sdr_os.replay.tabletop import GOAL, add_goal
from sdr_os.robots.model import load_model
from sdr_os.sim.objects import add_objects, object_names

MOST_TRIANGLES = 40_000
"""Of all meshes together. More would be smaller than a pixel."""
CREASE = np.radians(35)
"""Faces of a mesh that are turned further than this from their neighbours keep a sharp edge."""
BEVEL = 0.3
"""Of a box or a cylinder, as a share of its least half size."""
QUARTER = 4
"""Segments in a quarter of a circle."""

Kind = mujoco.mjtGeom


@dataclass(frozen=True)
class Surface:
    """Triangles, in the frame of the body that carries them."""

    body: int
    corners: Floats
    """(T, 3, 3)"""
    normals: Floats
    """(T, 3, 3)"""
    colours: Floats
    """(T, 3)"""


@dataclass(frozen=True)
class Motion:
    """Each body in the world, at each step."""

    positions: Floats
    """(steps, bodies, 3)"""
    quats: Floats
    """(steps, bodies, 4)"""
    rotations: Floats
    """(steps, bodies, 3, 3)"""

    def place(self, body: int, points: Floats) -> Floats:
        """(steps, N, 3) for points (N, 3) of a body."""
        turned = points @ self.rotations[:, body].transpose(0, 2, 1)
        return np.asarray(turned + self.positions[:, body, None])


class Figure:
    def __init__(self, robot: Robot, objects: Sequence[Box] = (), goal: bool = False) -> None:
        """The objects are further bodies, after the robot's. So is the marker of a goal."""
        add_objects(spec := load_model(robot), objects)
        if goal:
            add_goal(spec, robot)
        self.robot, self.model, self._objects = robot, spec.compile(), object_names(objects)
        self.shapes = [x for x in drawn_shapes(self.model) if rgba(self.model, x)[3] > 0]
        if not self.shapes:
            self.shapes = drawn_shapes(self.model)

    @classmethod
    def of(cls, robot: Robot, clip: Clip) -> Self:
        has_goal = np.shape(clip.commands.get("goal", ()))[1:] == (3,)
        return cls(robot, clip.objects, has_goal and robot.tool is not None)

    def motion(self, clip: Clip) -> Motion:
        model, robot, poses = self.model, self.robot, clip.poses
        qpos, data = np.tile(model.qpos0, (clip.steps, 1)), mujoco.MjData(model)
        if robot.base:
            qpos[:, :3], qpos[:, 3:7] = poses["base_pos"], poses["base_quat"]
        for names, reading in ((robot.joint_names, "joint_pos"), (robot.passive, "passive_pos")):
            qpos[:, [model.joint(name).qposadr[0] for name in names]] = poses[reading]
        for index, name in enumerate(self._objects):
            own = [poses[reading][:, index] for reading in ("object_pos", "object_quat")]
            qpos[:, model.joint(name).qposadr[0] + np.arange(7)] = np.hstack(own)
        found = np.empty((clip.steps, model.nbody, 16))
        for step, row in enumerate(qpos):
            data.qpos = row
            mujoco.mj_kinematics(model, data)
            found[step, :, :3], found[step, :, 3:7] = data.xpos, data.xquat
            found[step, :, 7:] = data.xmat
        if marker := max(0, mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, GOAL)):
            found[:, marker, :3] = clip.commands["goal"]
        return Motion(found[..., :3], found[..., 3:7], found[..., 7:].reshape(clip.steps, -1, 3, 3))

    def ghost(self, clip: Clip) -> Motion | None:
        shown = clip.as_ghost()
        return self.motion(shown) if shown else None

    def bounds(self, motion: Motion) -> Floats:
        """(steps, N, 3): the corners of a box around each shape."""
        model, signs = self.model, np.array(list(product((-1, 1), repeat=3)))
        boxes = {x: model.geom_aabb[x, :3] + signs * model.geom_aabb[x, 3:] for x in self.shapes}
        placed = [motion.place(model.geom_bodyid[x], self.on_body(x, boxes[x])) for x in boxes]
        return np.concatenate(placed or [motion.positions], axis=1)

    def on_body(self, shape: int, points: Floats) -> Floats:
        """Points in a shape's frame, in that of its body."""
        return np.asarray(points @ self._axes(shape).T + self.model.geom_pos[shape])

    def surfaces(self) -> list[Surface]:
        model = self.model
        meshes = [model.geom_dataid[x] for x in self.shapes if is_mesh(model, x)]
        simpler = _simplified(model, meshes)
        parts: dict[int, list[tuple[Floats, Floats, Floats]]] = {}
        for shape in self.shapes:
            if is_mesh(model, shape):
                corners, normals = simpler[model.geom_dataid[shape]]
            else:
                corners, normals = _triangles(*primitive(model, shape))
            colours = np.tile(rgba(model, shape)[:3], (len(corners), 1))
            part = (self.on_body(shape, corners), normals @ self._axes(shape).T, colours)
            parts.setdefault(int(model.geom_bodyid[shape]), []).append(part)
        return [
            Surface(body, *(np.concatenate(x, dtype=np.float32) for x in zip(*each, strict=True)))
            for body, each in parts.items()
        ]

    def _axes(self, shape: int) -> Floats:
        matrix = np.zeros(9)
        mujoco.mju_quat2Mat(matrix, self.model.geom_quat[shape])
        return matrix.reshape(3, 3)


def drawn_shapes(model: mujoco.MjModel) -> list[int]:
    """A link with a visual mesh hides its collision shapes; any other is drawn with them."""
    visual = (model.geom_contype == 0) & (model.geom_conaffinity == 0)
    link = model.body_weldid[model.geom_bodyid]
    dressed = link[visual & (model.geom_type == Kind.mjGEOM_MESH.value)]
    return [int(geom) for geom in np.flatnonzero(visual | ~np.isin(link, dressed))]


def rgba(model: mujoco.MjModel, shape: int) -> Floats:
    material = model.geom_matid[shape]
    return np.asarray(model.mat_rgba[material] if material >= 0 else model.geom_rgba[shape])


def is_mesh(model: mujoco.MjModel, shape: int) -> bool:
    return bool(model.geom_type[shape] == Kind.mjGEOM_MESH.value)


def mesh_of(model: mujoco.MjModel, mesh: int) -> tuple[Floats, NDArray[np.int32]]:
    """Its vertices and faces."""
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    return vertices, model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]


def primitive(model: mujoco.MjModel, shape: int) -> tuple[Floats, Floats]:
    """Points and normals (rings, N, 3), from the bottom up.

    Every primitive is a ball whose eighths are moved apart, so the rings have each seam twice.
    """
    kind, size = Kind(model.geom_type[shape]), model.geom_size[shape]
    quarter = np.linspace(0, np.pi / 2, QUARTER + 1)
    around = (np.arange(4)[:, None] * np.pi / 2 + quarter).ravel()
    up = np.r_[-np.pi / 2, quarter - np.pi / 2, quarter, np.pi / 2][:, None, None]
    outward = np.c_[np.cos(around), np.sin(around), 0 * around]
    normals = np.cos(up) * outward + np.sin(up) * [0, 0, 1]
    quadrant = np.repeat([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]], QUARTER + 1, axis=0)
    half = np.repeat([-1, 1], QUARTER + 2)[:, None, None] * [0, 0, 1]
    # The first and last rings close the flat ends.
    off_axis = np.r_[0, np.ones(2 * QUARTER + 2), 0][:, None, None]
    if kind == Kind.mjGEOM_BOX:
        bevel = BEVEL * size.min()
        return bevel * normals + (size - bevel) * (off_axis * quadrant + half), normals
    if kind == Kind.mjGEOM_CYLINDER:
        bevel = BEVEL * size[:2].min()
        core = (size[0] - bevel) * off_axis * outward + (size[1] - bevel) * half
        return bevel * normals + core, normals
    if kind == Kind.mjGEOM_ELLIPSOID:
        return size * normals, _unit(normals / size)
    return size[0] * normals + size[1] * half * (kind == Kind.mjGEOM_CAPSULE), normals


def _triangles(points: Floats, normals: Floats) -> tuple[Floats, Floats]:
    index = np.arange(points[..., 0].size).reshape(points.shape[:2])
    after = np.roll(index, -1, axis=1)
    halves = [(index[:-1], after[:-1], after[1:]), (index[:-1], after[1:], index[1:])]
    faces = np.concatenate([np.stack(half, axis=2).reshape(-1, 3) for half in halves])
    corners = points.reshape(-1, 3)[faces]
    has_area = np.linalg.norm(face_normals(corners), axis=1) > 1e-14
    return corners[has_area], normals.reshape(-1, 3)[faces[has_area]]


def _simplified(model: mujoco.MjModel, meshes: list[int]) -> dict[int, tuple[Floats, Floats]]:
    """Each one's corners and normals. Vertices merge on ever coarser grids until all will do.

    Quadric decimation takes seconds on makers' CAD meshes, and stalls well above the budget.
    """
    whole = {mesh: mesh_of(model, mesh) for mesh in set(meshes)}
    faces = {mesh: _both_sides_if_needed(*each) for mesh, each in whole.items()}
    vertices = {mesh: each[0] for mesh, each in whole.items()}
    normals = {mesh: _corner_normals(vertices[mesh], faces[mesh]) for mesh in whole}
    cell = max((float(np.ptp(each, axis=0).max()) for each in vertices.values()), default=0) / 400
    while sum(len(faces[mesh]) for mesh in meshes) > MOST_TRIANGLES:
        for mesh in whole:
            vertices[mesh], merged = _merged(vertices[mesh], cell)
            corners = merged[faces[mesh]]
            kept = (corners != np.roll(corners, 1, axis=1)).all(axis=1)
            faces[mesh], normals[mesh] = corners[kept], normals[mesh][kept]
        cell *= 1.3
    return {mesh: (vertices[mesh][faces[mesh]], normals[mesh]) for mesh in whole}


def _merged(vertices: Floats, cell: float) -> tuple[Floats, NDArray[np.int32]]:
    """The mean of those in each cell of a grid, and which of these each vertex has become."""
    cells = ((vertices - vertices.min(axis=0)) // cell).astype(np.int64)
    _, merged = np.unique(cells @ [1, 1 << 20, 1 << 40], return_inverse=True)
    sums = np.stack([np.bincount(merged, each) for each in vertices.T], axis=1)
    return sums / np.bincount(merged)[:, None], merged.astype(np.int32)


def _both_sides_if_needed(vertices: Floats, faces: NDArray[np.int32]) -> NDArray[np.int32]:
    """Only a triangle's outside is drawn, and a mesh may be open or have some inside out."""
    starts, ends = faces.astype(np.int64), np.roll(faces, 1, axis=1).astype(np.int64)
    paired = np.isin(starts << 32 | ends, ends << 32 | starts, kind="sort").mean()
    volume = (face_normals(vertices[faces]) * vertices[faces[:, 0]]).sum()
    return faces if paired > 0.98 and volume > 0 else np.r_[faces, faces[:, ::-1]]


def _corner_normals(vertices: Floats, faces: NDArray[np.int32]) -> Floats:
    flat = face_normals(vertices[faces])
    sums = [np.bincount(faces.ravel(), each.repeat(3)) for each in flat.T]
    flat, smooth = _unit(flat)[:, None], _unit(np.stack(sums, axis=1))[faces]
    is_smooth = (flat * smooth).sum(axis=2, keepdims=True) > np.cos(CREASE)
    return np.where(is_smooth, smooth, flat)


def face_normals(corners: Floats) -> Floats:
    """As long as twice each triangle's area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-20))
