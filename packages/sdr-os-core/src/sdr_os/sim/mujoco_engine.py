"""The reference engine: many MuJoCo simulations on MuJoCo's own thread pool."""

import logging
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError
from numpy.typing import NDArray

from sdr_os.api import Array, Arrays, Device, Dynamics, Pose, Readings, Scene, Tensors
from sdr_os.api.engine import WILDEST_STATE
from sdr_os.math.arrays import NumpyArrays
from sdr_os.math.rotations import to_local, to_world
from sdr_os.sim.motors import Motors
from sdr_os.sim.mujoco_scene import (
    BODY_SENSORS,
    compile_scene,
    contact_tally,
    integrators,
    varied_fields,
)
from sdr_os.sim.objects import object_names

logger = logging.getLogger(__name__)

POSITIONS = (mujoco.mj_kinematics, mujoco.mj_sensorPos)
VELOCITIES = (mujoco.mj_comPos, mujoco.mj_comVel, mujoco.mj_sensorVel)
OBJECT_MOTION = ("object_pos", "object_quat", "object_vel", "object_ang_vel")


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
        self._objects = list(zip(*_addresses(model, object_names(scene.objects)), strict=True))
        self._tally = np.array(list(contact_tally(scene).values()))
        self._motors, self._spare = Motors(scene, self.arrays), mujoco.MjData(model)
        self._records = {
            "sensordata": np.zeros((scene.envs, scene.substeps, model.nsensordata)),
            "actuator_force": np.zeros((scene.envs, scene.substeps, model.nu)),
        }
        self.set_dynamics(Dynamics.nominal(scene.envs))

    def set_dynamics(self, dynamics: Dynamics) -> None:
        fields = varied_fields(self.model, self._scene, dynamics)
        vary(
            self.batch, {**fields, "opt.integrator": integrators(self.model, self._scene, dynamics)}
        )
        self._motors.set_dynamics(dynamics)
        self._has_curves = bool(dynamics.motor_curve.any())
        self._limit_torque()

    def reset(self, mask: Array, pose: Pose) -> None:
        envs = np.flatnonzero(mask)
        if not envs.size:
            return
        # MuJoCo's own reset would wake its threads for a handful of environments.
        self.batch.state[envs] = self._blank
        qpos, qvel = self._qpos[envs], self._qvel[envs]

        def chosen(values: Array) -> Array:
            return values[envs] if np.ndim(values) else values

        if self._scene.robot.base:
            qpos[:, :3], qpos[:, 3:7] = chosen(pose.base_pos), chosen(pose.base_quat)
            qvel[:, :3], qvel[:, 3:6] = chosen(pose.base_vel), chosen(pose.gyro)
        qpos[:, self._joint_pos] = chosen(pose.joint_pos)
        qvel[:, self._joint_vel] = chosen(pose.joint_vel)
        qpos[:, self._passive_pos] = chosen(pose.passive_pos)
        qvel[:, self._passive_vel] = chosen(pose.passive_vel)
        for index, (at, speed) in enumerate(self._objects):
            position, quat, velocity, spin = (
                (getattr(pose, name) + np.zeros_like(getattr(self.readings, name)))[envs, index]
                for name in OBJECT_MOTION
            )
            qpos[:, at : at + 7] = np.hstack([position, quat])
            qvel[:, speed : speed + 6] = np.hstack([velocity, to_local(np, quat, spin)])
        self._qpos[envs], self._qvel[envs] = qpos, qvel
        self._motors.reset(mask, pose.joint_pos)
        self._read_state(envs)
        self._record_start(envs)
        self._read_records(envs)

    def step(self, targets: Array) -> None:
        control, records = self._motors.delayed(targets), self._records
        try:
            if self._has_curves:
                self._follow_curves(control)
            else:
                self.batch.rollout(self._scene.substeps, control, record=list(records), out=records)
        except SimulationError as error:
            logger.debug("%s", error)
        self._flag_diverged()
        self._read_state(slice(None))
        self._read_records(slice(None))

    def push(self, velocity: Array) -> None:
        if self._scene.robot.base:
            self._qvel[:, :3] += velocity

    def state(self) -> Tensors:
        return {"physics": self.batch.state.copy(), "targets": self._motors.history.copy()}

    def load_state(self, state: Tensors) -> None:
        self.batch.state[...] = state["physics"]
        self._motors.history[...] = state["targets"]
        self._read_state(slice(None))

    def _follow_curves(self, control: Array) -> None:
        """Step by step, since a light leg gains several times its top speed in a control step."""
        for substep in range(self._scene.substeps):
            self._limit_torque()
            found = self.batch.rollout(1, control[:, substep, None], record=list(self._records))
            for name, record in self._records.items():
                record[:, substep] = found[name][:, 0]

    def _limit_torque(self) -> None:
        limits, speeds = self.batch.expand("actuator_forcerange"), self._qvel[:, self._joint_vel]
        limits[..., 0], limits[..., 1] = self._motors.torque_range(speeds)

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

    def _record_start(self, envs: NDArray[np.intp]) -> None:
        """Kinematics alone, which leaves the sensors of forces and contacts at zero."""
        for record in self._records.values():
            record[envs] = 0.0
        if not (self._scene.robot.feet or self._scene.bodies):
            return
        data, stages = self._spare, POSITIONS + VELOCITIES * bool(self._scene.bodies)
        for env in envs:
            data.qpos, data.qvel = self._qpos[env], self._qvel[env]
            for stage in stages:
                stage(self.model, data)
            self._records["sensordata"][env, -1] = data.sensordata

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
        for index, (at, speed) in enumerate(self._objects):
            position, quat = np.hsplit(qpos[:, at : at + 7], [3])
            velocity, spin = np.hsplit(qvel[:, speed : speed + 6], [3])
            motion = (position, quat, velocity, to_world(np, quat, spin))
            for name, values in zip(OBJECT_MOTION, motion, strict=True):
                getattr(readings, name)[envs, index] = values

    def _read_records(self, envs: NDArray[np.intp] | slice) -> None:
        readings, sensors = self.readings, self._records["sensordata"][envs]
        readings.torque[envs] = self._records["actuator_force"][envs, -1]
        start = 0
        for name in ("foot_pos", *BODY_SENSORS, "foot_force", "body_force", "object_force"):
            buffer, is_force = getattr(readings, name), name.endswith("force")
            if buffer.size:
                end = start + buffer[0].size * (3 if is_force else 1)
                values = sensors[:, -1, start:end].reshape(len(sensors), *buffer.shape[1:], -1)
                start = end
                buffer[envs] = (
                    np.sqrt(np.einsum("...k,...k", values, values)) if is_force else values[..., 0]
                )
        counts = sensors[:, :, start:]
        if self._scene.self_collision:
            counts, tallied = np.split(counts, [-len(self._tally)], axis=2)
            readings.self_contact[envs] = (tallied @ self._tally > 0).any(axis=1)
        if self._scene.all_shapes_collide:
            readings.grounded[envs] = counts.any(axis=(1, 2))


def vary(batch: Batch, fields: Mapping[str, NDArray[Any]]) -> None:
    """Give each simulation its own values. Fields stay shared while they can, which is faster."""
    for name, values in fields.items():
        if batch.expanded(name) is not None or (values != attrgetter(name)(batch.model)).any():
            batch.expand(name)[...] = values
    batch.set_const()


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
