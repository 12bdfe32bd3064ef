"""What a robot's model says must happen: its kinematics, and its motion in flight.

It takes one robot at a time, finds every part by name and shares no code with `sdr_os.sim`, so it
can judge the reference engine too.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Pose, Robot
from sdr_os.api.engine import EXACT_STEP
from sdr_os.robots.model import load_model
from sdr_os.tasks.machinery.trials import Recording

Values = NDArray[np.float64]

STATE = ("base_pos", "base_quat", "joint_pos", "base_vel", "gyro", "joint_vel")


class Mechanics:
    """For a robot with a free base and no passive joints."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._model = robot, load_model(robot).compile()
        model = self._model
        model.opt.timestep = EXACT_STEP
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        model.dof_frictionloss[:] = model.dof_damping[:] = 0.0
        self._data = mujoco.MjData(model)
        joints = [model.joint(name).id for name in robot.joint_names]
        self._angles, self._speeds = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self._links = model.jnt_bodyid[joints]

    def feet(self, readings: Recording) -> Values:
        """Where the feet (N, F, 3) must be, given the base and the joints."""
        places = []
        for data in self._posed(readings):
            bodies = [(data.body(foot.body), foot.position) for foot in self._robot.feet]
            places.append([body.xpos + body.xmat.reshape(3, 3) @ offset for body, offset in bodies])
        return np.array(places)

    def bodies(self, names: Sequence[str], readings: Recording) -> Recording:
        """What the readings of these bodies' motion must be, given the base and the joints."""
        rows, twist, frame = [], np.zeros(6), mujoco.mjtObj.mjOBJ_XBODY
        for data in self._posed(readings):
            for body in map(data.body, names):
                mujoco.mj_objectVelocity(self._model, data, frame, body.id, twist, 0)
                rows.append(np.concatenate([body.xpos, body.xquat, twist]))
        columns = np.split(np.reshape(rows, (-1, len(names), 13)), [3, 7, 10], axis=2)
        fields = ("body_pos", "body_quat", "body_ang_vel", "body_vel")
        return dict(zip(fields, columns, strict=True))

    def flight(self, pose: Pose, targets: NDArray[Any], dt: float, **varied: Values) -> Recording:
        """The `STATE` after each row of `targets` (steps, N, J), which is held for `dt` seconds.

        `varied` has fields of `Dynamics` in their full shapes.
        """
        paths = []
        for env in range(targets.shape[1]):
            self._place(vars(pose), env)
            own = {name: values[env] for name, values in varied.items()}
            paths.append(self._fly(targets[:, env], round(dt / EXACT_STEP), **own))
        widths = np.cumsum([3, 4, len(self._angles), 3, 3])
        return dict(zip(STATE, np.split(np.stack(paths, axis=1), widths, axis=2), strict=True))

    def _fly(
        self,
        targets: NDArray[Any],
        substeps: int,
        *,
        kp: Values | float = 1.0,
        kd: Values | float = 1.0,
        strength: Values | float = 1.0,
        armature: Values | float = 1.0,
        link_mass: Values | float = 1.0,
        centre_of_mass: Values | float = 0.0,
    ) -> Values:
        model, data, figure = copy(self._model), self._data, self._robot.per_joint
        angles, speeds, qpos, qvel = self._angles, self._speeds, data.qpos, data.qvel
        model.dof_armature[speeds] *= armature
        model.body_mass[self._links] *= link_mass
        model.body_inertia[self._links] *= np.reshape(link_mass, (-1, 1))
        model.body(self._robot.base).ipos += centre_of_mass
        mujoco.mj_setConst(model, mujoco.MjData(model))
        stiffness, damping, limit = kp * figure("kp"), kd * figure("kd"), figure("effort_limit")
        path = []
        for target in targets:
            for _ in range(substeps):
                torque = stiffness * (target - qpos[angles]) - damping * qvel[speeds]
                data.qfrc_applied[speeds] = strength * torque.clip(-limit, limit)
                mujoco.mj_step(model, data)
            path.append(np.concatenate([qpos[:7], qpos[angles], qvel[:6], qvel[speeds]]))
        return np.array(path)

    def _posed(self, readings: Recording) -> Iterator[mujoco.MjData]:
        for env in range(len(readings["base_pos"])):
            self._place(readings, env)
            for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
                stage(self._model, self._data)
            yield self._data

    def _place(self, state: Mapping[str, Any], env: int) -> None:
        qpos, qvel = self._data.qpos, self._data.qvel
        qpos[:3], qpos[3:7], qpos[self._angles] = (state[name][env] for name in STATE[:3])
        qvel[:3], qvel[3:6], qvel[self._speeds] = (state[name][env] for name in STATE[3:])
