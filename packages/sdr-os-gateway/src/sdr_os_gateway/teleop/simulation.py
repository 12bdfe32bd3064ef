"""One robot in the exact physics of the walk test, under an exported policy."""

from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np

from sdr_os.api import InputError, Robot, Scene, Terrain, lazy
from sdr_os.api.engine import EXACT_STEP
from sdr_os.api.robot import Sensor
from sdr_os.math.rotations import local_gravity, to_local
from sdr_os.plugins.registry import installed
from sdr_os.policy.controller import OnnxController
from sdr_os.robots.proportions import Proportions
from sdr_os.sim import standing_pose
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os_gateway.teleop.messages import Motion

PUSH_SPEED = 0.7
"""m/s for a Go2, as in the walk test; rad/s for a robot that is fixed to the world."""
ABYSS = 2.0
"""This far below the lowest ground, m, a robot has walked off the terrain's edge."""


class Simulation:
    def __init__(self, robot: Robot, controller: OnnxController) -> None:
        self.robot, self.controller = robot, controller
        self.dt: float = controller.metadata["control_dt"]
        self.require_fit(controller)
        self.terrain = _terrain(robot, controller.metadata["task"])
        substeps = round(self.dt / EXACT_STEP)
        self._engine = MujocoEngine(
            Scene(
                robot=robot,
                envs=1,
                control_dt=self.dt,
                substeps=substeps,
                exact=True,
                terrain=self.terrain,
            )
        )
        self._positions = self._engine.batch.bind("xpos")
        self._rotations = self._engine.batch.bind("xquat")
        self._floor = (self.terrain.heights.min() if self.terrain else 0.0) - ABYSS
        self._side = 1.0
        self.reset()

    def require_fit(self, controller: OnnxController) -> None:
        metadata, joints = controller.metadata, self.robot.joint_names
        if metadata["joints"] != joints and sorted(metadata["joints"]) == sorted(joints):
            raise InputError(
                "this run's robot.toml lists its joints in another order than its policy.",
                f"Put them back in this order: {', '.join(metadata['joints'])}.",
            )
        if (metadata["joints"], metadata["control_dt"]) != (joints, self.dt):
            raise InputError(f"that policy was not trained for this {self.robot.name}.")
        if metadata["input_ranges"] != self.controller.metadata["input_ranges"]:
            raise InputError("that policy was trained for other commands than this one.")

    def reset(self) -> None:
        self._engine.reset(np.ones(1, bool), standing_pose(self.robot, 1, self._engine.arrays))
        self._engine.batch.forward()
        self._state, self._steps = self.controller.start(1), 0

    def switch(self, controller: OnnxController) -> None:
        """Checkpoints of one run share their interface, so the gait goes on in mid-stride."""
        if controller.start(1).shape != self._state.shape:
            self._state = controller.start(1)
        self.controller = controller

    def push(self) -> None:
        """From the left and the right in turn."""
        self._side = -self._side
        engine, speed = self._engine, self._side * PUSH_SPEED
        if self.robot.base:
            w, _, _, z = engine.readings.base_quat[0]
            heading, speed = 2 * np.arctan2(z, w), speed * Proportions.of(self.robot).speed
            engine.push(speed * np.array([[-np.sin(heading), np.cos(heading), 0.0]]))
        else:
            for name in self.robot.passive:
                engine.batch.bind("qvel")[0, engine.model.joint(name).dofadr[0]] += speed

    def step(self, inputs: Mapping[str, Sequence[float]]) -> bool:
        """Advance by one control step. False if the robot is lost, and needs a reset."""
        readings = self._engine.readings
        measured = {**vars(readings), "gravity": local_gravity(np, readings.base_quat)}
        # Any other input is at rest, even if one of the engine's readings happens to have its name.
        sensed = {name: measured[name] for name in get_args(Sensor)}
        sensed |= {name: np.array([values]) for name, values in inputs.items()}
        targets, self._state = self.controller(sensed, self._state)
        self._engine.step(targets)
        self._steps += 1
        return not readings.diverged[0] and readings.base_pos[0, 2] > self._floor

    def motion(self) -> Motion:
        readings = self._engine.readings
        forward, left, _ = to_local(np, readings.base_quat, readings.base_vel)[0]
        poses = np.concatenate([self._positions[0], self._rotations[0]], axis=1)
        return Motion(
            time=round(self._steps * self.dt, 3),
            poses=poses.round(4).ravel().tolist(),
            velocity=[round(float(speed), 3) for speed in (forward, left, readings.gyro[0, 2])],
            contacts=(readings.foot_force[0] > self.robot.contact_force).tolist(),
            torques=readings.torque[0].astype(float).round(2).tolist(),
            fallen=bool(self.robot.base and readings.grounded[0]),
        )


def _terrain(robot: Robot, task_name: str) -> Terrain | None:
    """A task whose plugin is not installed here is driven on level ground."""
    task = installed().tasks.get(task_name)
    return lazy("sdr_os.tasks.terrain:playground")(robot) if task and task.needs_terrain else None
