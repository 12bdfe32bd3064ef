"""A rough gait from the legs' geometry, for the actor to correct.

With it a robot steps from its first episode, and does not have to discover stepping by chance.
The pattern does not balance the robot or make it keep to a speed: all of that is learnt.
"""

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sdr_os.api import Foot, Robot
from sdr_os.robots.model import load_model
from sdr_os.tasks.machinery.interface import Stepping

LEAD_SECONDS = 0.05
"""Smoothing, delay and the motors make a foot lag behind its targets by about this much."""
RETRACTION = 0.1
"""A foot turns back this share of a cycle before it lands, so that it does not stub."""
OVERREACH = 1.2
"""Soft legs give, so their targets go this much further than the feet should."""
BRACE = 0.5
"""Fewer feet carry the weight while stepping, so all push down by this share of their sag."""
UNLOAD = 1.25
"""A foot that lifts first has to take back that push and its own sag."""
WIDEN = 0.2
"""A standing robot does not step to catch a push, so its feet stand this share further apart."""


def stepping(robot: Robot, lift: float) -> Stepping:
    """Feet that rise by `lift` m in turn, and stride as far as the command takes."""
    legs = Legs(robot)
    rows, sags, stance = [], [], np.zeros(len(robot.joints))
    for foot in robot.feet:
        x, y, _ = legs.place(foot)
        sag = legs.sag(foot, 9.81 * robot.mass / len(robot.feet))
        ways = ([1, 0, 0], [0, 1, 0], [-y, x, 0])
        travel = np.array([legs.stride(foot, way) for way in ways]) / robot.gait_hz
        # A foot is down for half a cycle: from a quarter of the travel ahead to as far behind.
        rows.append(
            [legs.move(foot, [0, 0, lift * OVERREACH]) + UNLOAD * sag, *(travel / 4 * OVERREACH)]
        )
        sags.append(sag)
        stance += legs.move(foot, [0, WIDEN * y, 0])
    offsets = np.vstack([*np.transpose(rows, (1, 0, 2)), -BRACE * np.sum(sags, axis=0), stance])
    phases = [foot.phase + LEAD_SECONDS * robot.gait_hz for foot in robot.feet]
    return Stepping(
        lift_phases=tuple(phases),
        stride_phases=tuple(phase + RETRACTION for phase in phases),
        actions=(offsets / robot.per_joint("action_scale")).round(4).tolist(),
    )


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
            jacobian = self._jacobian(foot, offsets)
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
        return np.asarray(self._jacobian(foot, 0.0)[2] * load / self._robot.per_joint("kp"))

    def _jacobian(self, foot: Foot, offsets: ArrayLike) -> NDArray[np.float64]:
        """(6, J): the foot's linear and angular velocity for each joint's speed."""
        full, point = np.zeros((6, self._model.nv)), self.place(foot, offsets)
        body = self._model.body(foot.body).id
        mujoco.mj_jac(self._model, self._data, full[:3], full[3:], point, body)
        return full[:, self._speeds]
