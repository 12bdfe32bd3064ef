"""One robot in the exact physics of the walk test, under one exported policy or several."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Box, Dynamics, InputError, Robot, Scene, Terrain
from sdr_os.api.engine import EXACT_STEP
from sdr_os.api.robot import Sensor
from sdr_os.math.arrays import NumpyArrays
from sdr_os.math.rotations import local_gravity, to_local, to_world
from sdr_os.plugins.registry import installed
from sdr_os.policy.controller import OnnxController
from sdr_os.replay.clips import Clip
from sdr_os.replay.figure import Figure
from sdr_os.replay.ghost import Ghost
from sdr_os.robots.proportions import Proportions
from sdr_os.sim import standing_pose
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.sim.objects import object_names
from sdr_os.tasks.machinery.ground import Ground
from sdr_os.tasks.terrain import playground, stair_playground
from sdr_os_deploy.kinds import Metadata, has_goal
from sdr_os_deploy.skills import Policy, Skills
from sdr_os_gateway.teleop.messages import Motion

PUSH_SPEED = 0.7
"""m/s for a Go2, as in the walk test; rad/s for a robot that is fixed to the world."""
TOPPLE_SPEED, TOPPLE_SPIN = 2.0, 10.0
"""m/s upwards and rad/s of roll, which throw a Go2 on its back."""
LEVEL = (0.0, 0.0, -1.0)
"""The controllers take gravity in the base's frame, wherever the IMU is."""
ABYSS = 2.0
"""This far below the lowest ground, m, a robot has walked off the terrain's edge."""


class WithHeightScan:
    """A policy with a scanner of its own, since no two need look at the same points."""

    def __init__(self, policy: Policy, scan: Callable[[], NDArray[Any]]) -> None:
        self.metadata, self.start = policy.metadata, policy.start
        self._policy, self._scan = policy, scan

    def __call__(
        self, readings: Mapping[str, NDArray[Any]], state: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self._policy({**readings, "height_scan": self._scan()}, state)


class Simulation:
    def __init__(self, robot: Robot, controller: OnnxController, *others: OnnxController) -> None:
        """It starts under `controller`. The `others` are further skills of the same robot."""
        self.robot, self.controller = robot, controller
        self.dt: float = controller.metadata["control_dt"]
        self.require_fit(controller)
        self.skills = Skills([self._equipped(each) for each in (controller, *others)], LEVEL)
        about = [policy.metadata for policy in self.skills.policies.values()]
        self._ghosts = {x["task"]: Ghost.of(x, len(robot.joints), self.dt) for x in about}
        self.terrain, self.objects = _terrain(robot, about), _objects(controller.metadata)
        if self.terrain:
            self._ground = Ground(self.terrain, NumpyArrays())
        # As in their tests: these fold their legs up, and use all the speed that the motors have.
        self._athletic = not set(self.skills.kinds.values()) <= {"gait", "other"}
        self._athletic |= robot.tool is not None
        self._geared_for: Metadata | None = controller.metadata
        substeps = round(self.dt / EXACT_STEP)
        self._engine = MujocoEngine(
            Scene(
                robot=robot,
                envs=1,
                control_dt=self.dt,
                substeps=substeps,
                exact=True,
                self_collision=self._athletic,
                objects=self.objects,
                terrain=self.terrain,
            )
        )
        self._positions = self._engine.batch.bind("xpos")
        self._rotations = self._engine.batch.bind("xquat")
        self._floor = (self.terrain.heights.min() if self.terrain else 0.0) - ABYSS
        self._side, self._random = 1.0, np.random.default_rng(0)
        if self._athletic:
            self._set_gains(controller.metadata)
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
        if any(metadata[key] != self.controller.metadata[key] for key in ("task", "input_ranges")):
            raise InputError("that policy was trained for other commands than this one.")

    def reset(self) -> None:
        self._engine.reset(np.ones(1, bool), standing_pose(self.robot, 1, objects=self.objects))
        self._engine.batch.forward()
        self.skills.reset()
        self._targets: NDArray[Any] = self._engine.readings.joint_pos.copy()
        self._halted = False
        self._steps = 0

    def halt(self) -> None:
        """For a stop: an arm's motors keep their targets, until it is given a goal again."""
        self._halted = has_goal(self.skills.metadata)

    def switch(self, controller: OnnxController) -> None:
        self.skills.replace(self._equipped(controller))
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
            for name in self.robot.joint_names if self.robot.tool else self.robot.passive:
                engine.batch.bind("qvel")[0, engine.model.joint(name).dofadr[0]] += speed

    def topple(self) -> None:
        """Throw it up and roll it over, to the left and the right in turn."""
        if self.robot.base:
            self._side, size = -self._side, Proportions.of(self.robot).leg
            velocity = self._engine.batch.bind("qvel")[0]
            velocity[2] += TOPPLE_SPEED * size**0.5
            velocity[3] += self._side * TOPPLE_SPIN / size**0.5

    def place(self) -> None:
        """Put each object back on the ground, the first anywhere in the file's `object_ranges`."""
        engine, ranges = self._engine, self.controller.metadata.get("object_ranges")
        for index, name in enumerate(object_names(self.objects)):
            joint, position, half = engine.model.joint(name), self.objects[index].at_rest, 0.0
            if ranges and not index:
                position, half = self._random.uniform(*np.transpose(ranges)), self._random.random()
            quat = (np.cos(half), 0.0, 0.0, np.sin(half))
            engine.batch.bind("qpos")[0, joint.qposadr[0] :][:7] = *position, *quat
            engine.batch.bind("qvel")[0, joint.dofadr[0] :][:6] = 0.0
        engine.batch.forward()

    @property
    def sensed_objects(self) -> dict[str, NDArray[Any]]:
        """The input `object_pos`, where it has a place for each object."""
        positions = self._engine.readings.object_pos[0].ravel()
        rest = self.controller.metadata["inputs_at_rest"].get("object_pos")
        return {"object_pos": positions} if rest and len(rest) == len(positions) else {}

    def step(self, inputs: Mapping[str, Sequence[float]]) -> bool:
        """Advance by one control step. False if the robot is lost, and needs a reset."""
        readings = self._engine.readings
        measured = {**vars(readings), "gravity": local_gravity(np, readings.base_quat)}
        # Any other input is at rest, even if one of the engine's readings happens to have its name.
        sensed = {name: measured[name][0] for name in get_args(Sensor)} | self.sensed_objects
        self._halted &= "goal" not in inputs
        targets = self._targets[0] if self._halted else self.skills.step(sensed, inputs)
        driver = None if targets is None else self.skills.metadata
        if len(self.skills.policies) > 1 and driver is not self._geared_for:
            self._set_gains(driver)
        self._targets = readings.joint_pos if targets is None else targets[None]
        self._engine.step(self._targets)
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
            fallen=self._has_fallen(),
            ghost=self._ghost(),
        )

    @cached_property
    def _figure(self) -> Figure:
        return Figure(self.robot)

    def _ghost(self) -> list[float] | None:
        status, readings = self.skills.status, self._engine.readings
        if status.played is None or not (ghost := self._ghosts[str(status.skill)]):
            return None
        step = round(status.played / self.dt)
        pose = ghost.pose(step, readings.base_pos[0], readings.base_quat[0])
        poses = {name: values[None] for name, values in pose.items()}
        placed = self._figure.motion(Clip(0, poses | {"passive_pos": readings.passive_pos}, {}))
        return list(np.dstack([placed.positions, placed.quats]).round(4).ravel().tolist())

    def _has_fallen(self) -> bool:
        """A robot with skills may be on the ground because it was asked to be."""
        if len(self.skills.policies) > 1:
            return self.skills.status.fallen
        return bool(self.robot.base and self._engine.readings.grounded[0])

    def _set_gains(self, metadata: Metadata | None) -> None:
        """Each skill has its own. With none, the motors only damp."""
        self._geared_for, factors = metadata, {"kp": np.zeros((1, 1))}
        if metadata:
            for gain in ("kp", "kd"):
                own = self.robot.per_joint(gain)[None]
                factors[gain] = np.divide(metadata[gain], own, np.ones(own.shape), where=own > 0)
        curve = np.full(1, self._athletic)
        self._engine.set_dynamics(replace(Dynamics.nominal(1), motor_curve=curve, **factors))

    def _equipped(self, controller: OnnxController) -> Policy:
        points = scan_points(controller.metadata)
        if points is None:
            return controller
        return WithHeightScan(controller, partial(self._height_scan, points))

    def _height_scan(self, points: NDArray[np.float64]) -> NDArray[Any]:
        """(1, K): the base's height above the ground at the points, which turn with its yaw."""
        readings = self._engine.readings
        ahead_x, ahead_y, _ = to_world(np, readings.base_quat, np.array([[1.0, 0.0, 0.0]]))[0]
        way = np.exp(1j * np.arctan2(ahead_y, ahead_x)) * (points @ [1, 1j])
        places = readings.base_pos[0, :2] + np.c_[way.real, way.imag]
        return np.asarray(readings.base_pos[:, 2:] - self._ground.under(places))


def scan_points(metadata: Metadata) -> NDArray[np.float64] | None:
    """(K, 2), if the policy takes a height scan and its file says where that looks."""
    rest = metadata["inputs_at_rest"].get("height_scan")
    try:
        return np.array(metadata["scan_points"], float).reshape(len(rest), 2)
    except (KeyError, TypeError, ValueError):
        return None


def _objects(metadata: Metadata) -> tuple[Box, ...]:
    """A task is free to use that key of the metadata for something else."""
    try:
        return tuple(Box(**each) for each in metadata.get("objects", ()))
    except (TypeError, InputError):
        return ()


def _terrain(robot: Robot, policies: Sequence[Metadata]) -> Terrain | None:
    """A task whose plugin is not installed here is driven on level ground."""
    if any(scan_points(each) is not None for each in policies):
        return stair_playground(robot)
    tasks = (installed().tasks.get(each["task"]) for each in policies)
    return playground(robot) if any(task and task.needs_terrain for task in tasks) else None
