"""The reference engine: many MuJoCo simulations on MuJoCo's own thread pool."""

import logging
from collections.abc import Sequence

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError
from numpy.typing import NDArray

from sdr_os.api import Array, Arrays, Device, Dynamics, Pose, Readings, Scene, Tensors
from sdr_os.api.engine import WILDEST_STATE
from sdr_os.math.arrays import NumpyArrays
from sdr_os.sim.motors import Motors
from sdr_os.sim.mujoco_scene import GROUND, compile_scene

logger = logging.getLogger(__name__)


class MujocoEngine:
    def __init__(self, scene: Scene, device: Device | None = None) -> None:  # noqa: ARG002
        _silence_warnings()
        robot = scene.robot
        self.arrays: Arrays = NumpyArrays()
        self.readings = Readings.allocate(scene, self.arrays)
        self.model = model = compile_scene(scene)
        self.batch = Batch(model, scene.envs, scene.threads)
        self._scene, self._blank = scene, self.batch.state[0].copy()
        self._qpos, self._qvel = self.batch.bind("qpos"), self.batch.bind("qvel")
        self._joint_pos, self._joint_vel = _addresses(model, robot.joint_names)
        self._passive_pos, self._passive_vel = _addresses(model, robot.passive)
        self._motors = Motors(scene, self.arrays)
        self._records = {
            "sensordata": np.zeros((scene.envs, scene.substeps, model.nsensordata)),
            "actuator_force": np.zeros((scene.envs, scene.substeps, model.nu)),
        }
        self.set_dynamics(Dynamics.nominal(scene.envs))

    def set_dynamics(self, dynamics: Dynamics) -> None:
        batch, model, robot = self.batch, self.model, self._scene.robot
        batch.expand("geom_friction")[:, model.geom(GROUND).id, 0] = dynamics.friction
        for field, figure in (("dof_frictionloss", "friction"), ("dof_damping", "damping")):
            drag = np.outer(dynamics.joint_drag, robot.per_joint(figure))
            batch.expand(field)[:, self._joint_vel] = drag
        if robot.base:
            base = model.body(robot.base).id
            batch.expand("body_mass")[:, base] = model.body_mass[base] + dynamics.payload
            batch.set_const()
        self._motors.set_dynamics(dynamics)
        self._has_curves = bool(dynamics.motor_curve.any())
        self._limit_torque()

    def reset(self, mask: Array, pose: Pose) -> None:
        envs = np.flatnonzero(mask)
        if not envs.size:
            return
        # MuJoCo's own reset would wake its threads for a handful of environments.
        self.batch.state[envs] = self._blank
        start = self._qpos[envs]
        if self._scene.robot.base:
            start[:, :3], start[:, 3:7] = pose.base_pos[envs], pose.base_quat[envs]
        start[:, self._joint_pos] = pose.joint_pos[envs]
        start[:, self._passive_pos] = pose.passive_pos[envs]
        self._qpos[envs] = start
        self._motors.reset(mask, pose.joint_pos)
        self._read_state(envs)

    def step(self, targets: Array) -> None:
        if self._has_curves:
            self._limit_torque()
        control, records = self._motors.delayed(targets), self._records
        try:
            self.batch.rollout(self._scene.substeps, control, record=list(records), out=records)
        except SimulationError as error:
            logger.debug("%s", error)
        self._flag_diverged()
        self._read_state(slice(None))
        self._read_records()

    def push(self, velocity: Array) -> None:
        if self._scene.robot.base:
            self._qvel[:, :3] += velocity

    def state(self) -> Tensors:
        return {"physics": self.batch.state.copy(), "targets": self._motors.history.copy()}

    def load_state(self, state: Tensors) -> None:
        self.batch.state[...] = state["physics"]
        self._motors.history[...] = state["targets"]
        self._read_state(slice(None))

    def _limit_torque(self) -> None:
        limits = self.batch.expand("actuator_forcerange")
        limits[..., 0], limits[..., 1] = self._motors.torque_range(self.readings.joint_vel)

    def _flag_diverged(self) -> None:
        """MuJoCo raises nothing for a NaN: it counts a warning and jumps to its default pose."""
        batch, speeds = self.batch, np.abs(self._qvel)
        self.readings.diverged[...] = 0.0
        if batch.status.any() or batch.warning.any() or not speeds.max() < WILDEST_STATE:
            warned = batch.warning.reshape(batch.nsim, -1).any(axis=1)
            envs = np.flatnonzero(warned | (batch.status != 0) | ~(speeds < WILDEST_STATE).all(1))
            self.readings.diverged[envs] = 1.0
            batch.reset(envs, stage=mujoco.mjtStage.mjSTAGE_NONE.value)
            for record in self._records.values():
                record[envs] = 0.0

    def _read_state(self, envs: NDArray[np.intp] | slice) -> None:
        readings, qpos, qvel = self.readings, self._qpos[envs], self._qvel[envs]
        if self._scene.robot.base:
            readings.base_pos[envs], readings.base_quat[envs] = qpos[:, :3], qpos[:, 3:7]
            readings.base_vel[envs], readings.gyro[envs] = qvel[:, :3], qvel[:, 3:6]
        readings.joint_pos[envs] = qpos[:, self._joint_pos]
        readings.joint_vel[envs] = qvel[:, self._joint_vel]
        if self._scene.robot.passive:
            readings.passive_pos[envs] = qpos[:, self._passive_pos]
            readings.passive_vel[envs] = qvel[:, self._passive_vel]

    def _read_records(self) -> None:
        readings, sensors = self.readings, self._records["sensordata"]
        shape = readings.foot_pos.shape
        width = 3 * shape[1]
        forces = sensors[:, -1, width : 2 * width].reshape(shape)
        readings.torque[...] = self._records["actuator_force"][:, -1]
        readings.foot_pos[...] = sensors[:, -1, :width].reshape(shape)
        readings.foot_force[...] = np.sqrt(np.einsum("nfk,nfk->nf", forces, forces))
        if self._scene.exact:
            readings.grounded[...] = sensors[:, :, 2 * width :].any(axis=(1, 2))


def _addresses(
    model: mujoco.MjModel, joints: Sequence[str]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The columns of `qpos` and of `qvel` that belong to the named joints."""
    ids = np.array([model.joint(name).id for name in joints], dtype=np.intp)
    return model.jnt_qposadr[ids].astype(np.intp), model.jnt_dofadr[ids].astype(np.intp)


def _silence_warnings() -> None:
    """By default MuJoCo prints each warning and appends it to a file in the working folder."""
    config = mujoco.MjLogConfig.get()
    config.logto_console = config.logto_file = False
    config.set()
