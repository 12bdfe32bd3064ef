"""A robot's model, put into one frame of a motion after another.

A frame is a row of the base's position, its `wxyz` quaternion, and the joints' positions.
"""

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from sdr_os.api import Foot, Robot, Scene
from sdr_os.sim.ground import GROUND
from sdr_os.sim.mujoco_scene import compile_scene

Floats = NDArray[np.float64]
POSITION, QUAT, JOINTS = slice(0, 3), slice(3, 7), slice(7, None)


def orientations(frames: Floats) -> Rotation:
    return Rotation.from_quat(frames[..., QUAT], scalar_first=True)


def yaw_of(turns: Rotation) -> Floats:
    """The twist about the vertical. Unlike a heading, it stays smooth when the base bows deeply."""
    quat = turns.as_quat(scalar_first=True)
    return np.asarray(2 * np.arctan2(quat[..., 3], quat[..., 0]))


def yawed(angles: Floats) -> Rotation:
    return Rotation.from_rotvec(np.multiply.outer(angles, [0.0, 0.0, 1.0]))


def velocities(frames: Floats, dt: float) -> Floats:
    """(T, 6 + J): the base's in the world, its turning in its own frame, and the joints'."""
    turns = orientations(frames)
    between = (turns[:-1].inv() * turns[1:]).as_rotvec() / dt
    around = np.pad(between, ((1, 1), (0, 0)), mode="edge")
    rates = np.gradient(frames, dt, axis=0)
    return np.hstack([rates[:, POSITION], (around[:-1] + around[1:]) / 2, rates[:, JOINTS]])


class Puppet:
    def __init__(self, robot: Robot) -> None:
        scene = Scene(
            robot=robot, envs=1, control_dt=0.02, substeps=1, exact=True, self_collision=True
        )
        self.robot, self.model = robot, compile_scene(scene)
        self.data = mujoco.MjData(self.model)
        model, joints = self.model, [self.model.joint(name).id for name in robot.joint_names]
        self._places = np.r_[:7, model.jnt_qposadr[joints]]
        self.dofs = np.r_[:6, model.jnt_dofadr[joints]]
        """Where the columns of `velocities` are in the model's own."""
        self.links = list(dict.fromkeys(model.jnt_bodyid[joints].tolist()))
        """The bodies that the joints move."""
        self.sites = [model.site(f"sdr_os/{foot.name}").id for foot in robot.feet]
        self.ground = model.geom(GROUND).id
        self.standing = np.r_[0, 0, robot.height, 1, 0, 0, 0, robot.per_joint("default")]
        self.take(self.standing)
        self.footholds = self.data.site_xpos[self.sites]
        """(F, 3) the feet's centres when standing."""
        self._level = self.data.site_xmat[self.sites].reshape(-1, 3, 3)
        self.soles = np.array([self._sole(foot) for foot in robot.feet])
        """(F, 4, 3) each sole's corners, from the foot's centre. A round foot's are that centre."""
        self.in_legs = self.foot_jacobians()[..., 6:].any(axis=(0, 1))
        """(J,) whether each joint moves a foot."""

    def take(self, frame: Floats) -> None:
        self.data.qpos[self._places] = frame
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)

    def through(self, frames: Floats) -> Iterator[mujoco.MjData]:
        for frame in frames:
            self.take(frame)
            yield self.data

    def link_positions(self, frames: Floats) -> Floats:
        """(T, links, 3) in the world."""
        return np.array([data.xpos[self.links] for data in self.through(frames)])

    def centre_of_mass(self, frames: Floats) -> Floats:
        return np.array([data.subtree_com[1].copy() for data in self.through(frames)])

    def angular_momentum(self, frames: Floats, dt: float) -> Floats:
        """(T, 3) about the centre of mass."""
        momenta = np.zeros((len(frames), 3))
        rows = zip(self.through(frames), velocities(frames, dt), momenta, strict=True)
        for data, speeds, momentum in rows:
            data.qvel[self.dofs] = speeds
            mujoco.mj_comVel(self.model, data)
            mujoco.mj_subtreeVel(self.model, data)
            momentum[:] = data.subtree_angmom[1]
        return momenta

    def foot_poses(self) -> tuple[Floats, Floats]:
        """(F, 3) centres, and (F, 3, 3) how each foot is turned from its standing pose."""
        axes = self.data.site_xmat[self.sites].reshape(-1, 3, 3)
        return self.data.site_xpos[self.sites], axes @ self._level.transpose(0, 2, 1)

    def clearances(self, frames: Floats) -> tuple[Floats, Floats]:
        """(T,) how far the feet are above the ground, and how far all above the lower legs is."""
        model, robot = self.model, self.robot
        feet = [model.geom(name).id for foot in robot.feet for name in foot.geoms]
        solid = np.flatnonzero(model.geom_contype * model.geom_bodyid)
        rest = [x for x in solid if model.body(model.geom_bodyid[x]).name not in robot.lower_legs]

        def lowest(shapes: list[Any]) -> float:
            gaps = (
                mujoco.mj_geomDistance(model, self.data, x, self.ground, 9, None) for x in shapes
            )
            return float(min(gaps, default=np.inf))

        of_feet, of_rest = np.array([(lowest(feet), lowest(rest)) for _ in self.through(frames)]).T
        return of_feet, of_rest

    def jacobian(self, point: Floats, body: int) -> Floats:
        """(6, 6 + J): the linear and angular velocity of a world point that `body` carries."""
        full = np.zeros((6, self.model.nv))
        mujoco.mj_jac(self.model, self.data, full[:3], full[3:], point, body)
        return full[:, self.dofs]

    def foot_jacobians(self) -> Floats:
        """(F, 6, 6 + J)"""
        feet = zip(self.data.site_xpos[self.sites], self.model.site_bodyid[self.sites], strict=True)
        return np.array([self.jacobian(*foot) for foot in feet])

    def _sole(self, foot: Foot) -> Floats:
        if foot.radius and len(foot.geoms) == 1:
            return np.zeros((4, 3))
        signs, points = np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1, []
        for shape in map(self.data.geom, foot.geoms):
            middle, half = np.split(self.model.geom_aabb[shape.id], 2)
            points.append(shape.xpos + (middle + signs * half) @ shape.xmat.reshape(3, 3).T)
        around = np.vstack(points) - self.footholds[self.robot.feet.index(foot)]
        ends = around.min(axis=0), around.max(axis=0)
        return np.array([[a[0], b[1], 0.0] for a in ends for b in ends])
