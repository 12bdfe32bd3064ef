"""A compiled model in some pose, seen from its root: where joints and collision shapes are."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import mujoco
import numpy as np

from sdr_os.robots.importing.source import Floats


@dataclass(frozen=True)
class Shape:
    """A collision shape: the hull of `points`, grown by `radius`."""

    geom: int
    points: Floats
    radius: float

    @property
    def bottom(self) -> float:
        return float(self.points[:, 2].min() - self.radius)


class Skeleton:
    def __init__(self, model: mujoco.MjModel, root: int) -> None:
        self.model, self.root = model, root
        self.data = mujoco.MjData(model)
        self.bodies: list[int] = np.flatnonzero(model.body_rootid == root).tolist()
        self.carrier = {root: root}
        """For each body, the nearest one at or above it that moves."""
        for body in self.bodies[1:]:
            moves = model.body_jntnum[body]
            self.carrier[body] = body if moves else self.carrier[model.body_parentid[body]]
        self.neutral: Floats = model.qpos0.copy()
        """The pose that all turns are counted from: at first, the file's own."""
        self.pose({})

    def pose(self, positions: Mapping[int, float]) -> None:
        """Move these joints, and return the others to the neutral pose."""
        self.data.qpos = self.neutral
        for joint, position in positions.items():
            self.data.qpos[self.model.jnt_qposadr[joint]] = position
        mujoco.mj_kinematics(self.model, self.data)

    def joints_of(self, body: int) -> list[int]:
        return list(np.flatnonzero(self.model.jnt_bodyid == body).tolist())

    def welded_to(self, body: int) -> list[int]:
        return [each for each in self.bodies if self.carrier[each] == body]

    def rest(self, joint: int) -> float:
        return float(self.neutral[self.model.jnt_qposadr[joint]])

    def limits(self, joint: int) -> tuple[float, float]:
        low, high = self.model.jnt_range[joint]
        return (float(low), float(high)) if self.model.jnt_limited[joint] else (-np.inf, np.inf)

    def anchor(self, joint: int) -> Floats:
        return self.seen(self.data.xanchor[joint])

    def axis(self, joint: int) -> Floats:
        return np.asarray(self.data.xaxis[joint] @ self.data.xmat[self.root].reshape(3, 3))

    def origin(self, body: int) -> Floats:
        return self.seen(self.data.xpos[body])

    def orientation(self, body: int) -> Floats:
        root, own = self.data.xmat[[self.root, body]].reshape(2, 3, 3)
        return np.asarray(root.T @ own)

    def within(self, body: int, point: Floats) -> Floats:
        """`point` in the frame of `body`."""
        return (point - self.origin(body)) @ self.orientation(body)

    def centre_of_mass(self, bodies: list[int]) -> Floats:
        weights = self.model.body_mass[bodies] + 1e-15
        return self.seen(np.average(self.data.xipos[bodies], axis=0, weights=weights))

    def shapes(self, body: int) -> list[Shape]:
        """Those that move with `body`."""
        model, shapes = self.model, []
        solid = (model.geom_contype | model.geom_conaffinity) != 0
        for geom in np.flatnonzero(
            solid & np.isin(model.geom_bodyid, self.welded_to(body))
        ).tolist():
            points, radius = _outline(model, geom)
            placed = points @ self.data.geom_xmat[geom].reshape(3, 3).T + self.data.geom_xpos[geom]
            shapes.append(Shape(geom, self.seen(placed), radius))
        return shapes

    def seen(self, points: Floats) -> Floats:
        """Points of the world, in the root's frame."""
        root = self.data.body(self.root)
        return np.asarray((points - root.xpos) @ root.xmat.reshape(3, 3))


def _outline(model: mujoco.MjModel, geom: int) -> tuple[Floats, float]:
    kinds, size = mujoco.mjtGeom, model.geom_size[geom]
    around = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    match kinds(model.geom_type[geom]):
        case kinds.mjGEOM_SPHERE:
            return np.zeros((1, 3)), float(size[0])
        case kinds.mjGEOM_CAPSULE:
            return np.array([[0, 0, -size[1]], [0, 0, size[1]]]), float(size[0])
        case kinds.mjGEOM_CYLINDER:
            rims = [(np.cos(angle), np.sin(angle), end) for angle in around for end in (-1, 1)]
            return np.array(rims) * size[[0, 0, 1]], 0.0
        case kinds.mjGEOM_ELLIPSOID:
            a, b = (grid.ravel() for grid in np.meshgrid(around, around[:33]))
            return np.c_[np.cos(a) * np.sin(b), np.sin(a) * np.sin(b), np.cos(b)] * size, 0.0
        case kinds.mjGEOM_MESH:
            mesh = model.geom_dataid[geom]
            points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            return points.astype(float), 0.0
    return np.array(list(product((-1, 1), repeat=3))) * size, 0.0
