"""What lies between a joint target and a torque, in any engine: delay, gains and limits."""

import math

import numpy as np

from sdr_os.api import Array, Arrays, Dynamics, Scene
from sdr_os.api.robot import LONGEST_DELAY as LONGEST_DELAY
from sdr_os.sim.dynamics import gains


class Motors:
    def __init__(self, scene: Scene, arrays: Arrays) -> None:
        self._scene = scene
        self._arrays = arrays
        self._top_speed = arrays.asarray(scene.robot.per_joint("velocity_limit"))
        self.set_dynamics(Dynamics.nominal(scene.envs))
        depth = 1 + math.ceil(LONGEST_DELAY / scene.control_dt)
        self.history = arrays.asarray(np.zeros((depth, scene.envs, len(scene.robot.joints))))
        """The latest targets, newest first: this class's whole state."""

    def set_dynamics(self, dynamics: Dynamics) -> None:
        scene = self._scene
        lag = np.rint(dynamics.delay / scene.control_dt * scene.substeps)
        age = np.ceil((lag[:, None] - np.arange(scene.substeps)) / scene.substeps).astype(np.int64)
        rows = age * scene.envs + np.arange(scene.envs)[:, None]
        self._rows = self._arrays.asarray(rows.ravel())
        self._oldest = int(age.max())
        self._curved = self._arrays.asarray(dynamics.motor_curve[:, None] * 1.0)
        effort = scene.robot.per_joint("effort_limit") * dynamics.strength
        self._effort = self._arrays.asarray(effort)
        self._zero = self._arrays.asarray(np.atleast_2d(dynamics.joint_zero)[:, None] * 1.0)
        self.kp, self.kd = map(self._arrays.asarray, gains(scene.robot, dynamics))
        """(N, J) each, with the motor's strength."""

    def reset(self, mask: Array, targets: Array) -> None:
        in_use = self.history[: self._oldest + 1]
        in_use[...] = self._arrays.xp.where(mask[:, None], targets, in_use)

    def delayed(self, targets: Array) -> Array:
        """Take new targets (N, J); give those in force in each physics step (N, substeps, J).

        The former count from the encoders' zeros, and the latter from the true ones.
        """
        xp, history = self._arrays.xp, self.history
        for age in range(self._oldest, 0, -1):
            history[age] = history[age - 1]
        history[0] = targets
        chosen = xp.take(xp.reshape(history, (-1, history.shape[2])), self._rows, axis=0)
        return xp.reshape(chosen, (self._scene.envs, self._scene.substeps, -1)) + self._zero

    def torque_range(self, joint_vel: Array) -> tuple[Array, Array]:
        """Lowest and highest torque (N, J). A motor that brakes always has its full torque."""
        xp = self._arrays.xp
        speed = 2 * self._curved * joint_vel / self._top_speed
        return (
            -self._effort * xp.clip(2 + speed, 0.0, 1.0),
            self._effort * xp.clip(2 - speed, 0.0, 1.0),
        )
