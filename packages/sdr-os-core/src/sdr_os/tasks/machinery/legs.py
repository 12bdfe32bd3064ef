"""What a robot's legs can do about the standing pose."""

from itertools import combinations

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sdr_os.api import Foot, Robot
from sdr_os.robots.model import load_model


def footholds(robot: Robot) -> NDArray[np.float64]:
    """(F, 3): where the feet are when standing, as seen from the base."""
    return np.array([*map(Legs(robot).place, robot.feet)])


def foot_gap(robot: Robot) -> float:
    """The distance between the closest two feet when standing, m."""
    return min(float(np.linalg.norm(a - b)) for a, b in combinations(footholds(robot), 2))


class Legs:
    """Kinematics about the standing pose, with the base held still at the origin."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._model = model = load_model(robot).compile()
        self._data = mujoco.MjData(model)
        self._data.qpos[:7] = [0, 0, 0, 1, 0, 0, 0]
        joints = [model.joint(name).id for name in robot.joint_names]
        self._positions, self._speeds = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self._standing = robot.per_joint("default")

    def place(self, foot: Foot, offsets: ArrayLike = 0.0) -> NDArray[np.float64]:
        """Where the foot is, with the joints this far from standing."""
        self._data.qpos[self._positions] = self._standing + np.asarray(offsets)
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        body = self._data.body(foot.body)
        return np.asarray(body.xpos + body.xmat.reshape(3, 3) @ foot.position)

    def move(self, foot: Foot, shift: ArrayLike) -> NDArray[np.float64]:
        """Joint offsets that shift the foot. A leg with joints to spare keeps its sole level."""
        offsets, steps = np.zeros(len(self._speeds)), 20
        for _ in range(steps):
            jacobian = self.jacobian(foot, offsets)
            rows = 6 if np.count_nonzero(jacobian.any(axis=0)) > 4 else 3
            wanted = np.concatenate([np.asarray(shift) / steps, np.zeros(3)])[:rows]
            damping = (0.01 * self._robot.leg_length) ** 2 * np.eye(rows)
            jacobian = jacobian[:rows]
            offsets += jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + damping, wanted)
        return offsets

    def stride(self, foot: Foot, direction: ArrayLike) -> NDArray[np.float64]:
        """Joint offsets per unit of the foot's travel along `direction`."""
        shift = 0.01 * np.asarray(direction)
        return (self.move(foot, shift) - self.move(foot, -shift)) / 0.02

    def sag(self, foot: Foot, load: float) -> NDArray[np.float64]:
        """How far the joints give when the foot carries `load` N."""
        return np.asarray(self.jacobian(foot)[2] * load / self._robot.per_joint("kp"))

    def jacobian(self, foot: Foot, offsets: ArrayLike = 0.0) -> NDArray[np.float64]:
        """(6, J): the foot's linear and angular velocity for each joint's speed."""
        full, point = np.zeros((6, self._model.nv)), self.place(foot, offsets)
        body = self._model.body(foot.body).id
        mujoco.mj_jac(self._model, self._data, full[:3], full[3:], point, body)
        return full[:, self._speeds]

    def rolling(self, foot: Foot) -> NDArray[np.float64]:
        """(2, J): the velocity along x and y of the point on which a round foot stands."""
        linear, angular = np.split(self.jacobian(foot), 2)
        return np.asarray(linear + np.cross(angular.T, [0, 0, -foot.radius]).T)[:2]

    def inertia(self) -> NDArray[np.float64]:
        """(J, J) the joints' mass matrix, with their rotors."""
        model, data = self._model, self._data
        data.qpos[self._positions] = self._standing
        mujoco.mj_fwdPosition(model, data)
        columns = np.zeros((model.nv, model.nv))
        for column, unit in zip(columns, np.eye(model.nv), strict=True):
            mujoco.mj_mulM(model, data, column, unit)
        return np.asarray(columns[np.ix_(self._speeds, self._speeds)])
