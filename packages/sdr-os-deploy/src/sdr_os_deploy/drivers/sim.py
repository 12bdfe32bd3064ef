"""The driver `sim`: a rehearsal in real time, on the model that the policy was trained on."""

import numpy as np

from sdr_os_deploy import physics, rotations
from sdr_os_deploy.driver import Driver, Motor, MotorCommand, Options, Reading

SETTLING = 2.0
"""s with the motors off, before the first reading."""
LONGEST_CATCH_UP = 0.02
"""s. On a computer that falls further behind, the simulation slows down."""


class Simulated(Driver):
    """A biped hangs in a harness until its policy starts. Any other robot starts lying down."""

    real = False

    def __init__(self, options: Options) -> None:
        import mujoco

        super().__init__(options)
        robot, self.model = physics.load(options.model or options.metadata["robot"])
        self.description, self.data, self._step = robot, mujoco.MjData(self.model), mujoco.mj_step
        # The model has its held joints welded, so they only report where they are.
        self.motors = [
            *(
                Motor(j.name, j.limits, j.effort_limit, j.velocity_limit, j.kp, j.kd)
                for j in robot.joints
            ),
            *(Motor(name, (at - 1, at + 1), 1.0, 1.0, 1.0, 0.0) for name, at in robot.held.items()),
        ]
        self._held = np.array(list(robot.held.values()))
        self._pos, self._vel = physics.addresses(self.model, robot.joint_names)
        self._passive = physics.addresses(self.model, robot.passive)
        self._effort = robot.per_joint("effort_limit")
        self._imu_quat = options.metadata.get("imu_quat", rotations.IDENTITY)
        self._command: MotorCommand | None = None
        self._harness = bool(robot.base) and len(robot.feet) <= 2
        self._time = options.clock()

    def connect(self) -> None:
        robot = self.description
        self.data.qpos[self._pos] = robot.per_joint("default")
        if robot.base:
            self.data.qpos[2] = robot.height
        if robot.base and not self._harness:
            count = len(self._pos)
            self._command = MotorCommand(
                np.zeros(count), np.zeros(count), robot.per_joint("kd"), "passive"
            )
            self._advance(round(SETTLING / physics.STEP))
        self._time = self.options.clock()

    def read(self) -> Reading | None:
        now = self.options.clock()
        self._time = max(self._time, now - LONGEST_CATCH_UP)
        steps = int((now - self._time) / physics.STEP + 1e-6)
        self._time += steps * physics.STEP
        self._advance(steps)
        qpos, qvel = self.data.qpos, self.data.qvel
        quat = gyro = None
        if self.description.base:
            quat = rotations.multiply(qpos[3:7], self._imu_quat)
            gyro = rotations.rotate(rotations.inverse(self._imu_quat), qvel[3:6])
        sensors = {}
        if self.description.passive:
            sensors = {"passive_pos": qpos[self._passive[0]], "passive_vel": qvel[self._passive[1]]}
        if points := self.options.metadata.get("scan_points"):
            sensors["height_scan"] = np.full(len(points), qpos[2])  # the floor is flat
        return Reading(
            joint_pos=np.append(qpos[self._pos], self._held),
            joint_vel=np.append(qvel[self._vel], 0 * self._held),
            quat=quat,
            gyro=gyro,
            sensors=sensors,
        )

    def write(self, command: MotorCommand) -> None:
        self._command = command
        self._harness &= command.state != "policy"

    def _advance(self, steps: int) -> None:
        data, command, own = self.data, self._command, slice(len(self._pos))
        for _ in range(steps):
            if command:
                spring = command.kp[own] * (command.targets[own] - data.qpos[self._pos])
                torque = spring - command.kd[own] * data.qvel[self._vel]
                data.qfrc_applied[self._vel] = np.clip(torque, -self._effort, self._effort)
            self._step(self.model, data)
            if self._harness:
                data.qpos[:7], data.qvel[:6] = (0, 0, self.description.height, 1, 0, 0, 0), 0
