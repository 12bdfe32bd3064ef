"""The random draws of training: dynamics, commands, pushes, starts and sensor noise."""

import numpy as np

from sdr_os.api import Array, Arrays, Dynamics, Pose
from sdr_os.sim import standing_pose
from sdr_os.tasks.task import Task


def draw_dynamics(task: Task, envs: int, seed: int) -> Dynamics:
    random, spread = np.random.default_rng(seed), task.randomisation
    # Delays are rounded to a physics step. Half a step more at each end gives all an equal share.
    half_step = task.control_dt / task.substeps / 2.001
    shortest, longest = spread.delay
    return Dynamics(
        friction=random.uniform(*spread.friction, envs),
        payload=random.uniform(*spread.payload, envs) * task.robot.mass,
        delay=random.uniform(shortest - half_step, longest + half_step, envs).clip(*spread.delay),
        joint_drag=random.uniform(*spread.joint_drag, envs).clip(min=0),
        motor_curve=random.random(envs) < spread.motor_curve,
    )


class Chance:
    """Draws for every environment in every step, and lets masks choose, so no step branches."""

    def __init__(self, task: Task, envs: int, arrays: Arrays) -> None:
        self._task, self._envs, self._arrays = task, envs, arrays
        self._standing = arrays.asarray(task.robot.per_joint("default"))
        self._limits = arrays.asarray(task.robot.per_joint("limits").T)
        self._commands = {
            name: arrays.asarray(np.array([*zip(*command.ranges, strict=True), command.rest]) * 1.0)
            for name, command in task.commands.items()
        }
        self.commands = {
            name: arrays.zeros(envs, len(command.rest)) for name, command in task.commands.items()
        }
        self.push = arrays.zeros(envs, 3)
        self.pose: Pose = standing_pose(task.robot, envs, arrays)

    def draw_commands(self, restarted: Array) -> None:
        xp, uniform = self._arrays.xp, self._arrays.uniform
        for name, command in self._task.commands.items():
            current, (low, high, rest) = self.commands[name], self._commands[name]
            rests = uniform(*current.shape) < command.part_at_rest
            rests = rests | (uniform(self._envs, 1) < command.all_at_rest)
            fresh = xp.where(rests, rest, low + (high - low) * uniform(*current.shape))
            due = self._happens(command.seconds) | restarted[:, None]
            current[...] = xp.where(due, fresh, current)

    def draw_push(self) -> None:
        spread = self._task.randomisation
        if spread.push_speed:
            push = self._around_zero(spread.push_speed, 2)
            self.push[:, :2] = push * self._happens(spread.push_seconds)

    def draw_start(self) -> None:
        spread, pose, xp = self._task.randomisation, self.pose, self._arrays.xp
        offsets = self._around_zero(spread.start_joints, pose.joint_pos.shape[1])
        lowest, highest = self._limits
        pose.joint_pos[...] = xp.minimum(xp.maximum(self._standing + offsets, lowest), highest)
        if spread.start_passive:
            columns = pose.passive_pos.shape[1]
            pose.passive_pos[...] = self._around_zero(spread.start_passive, columns)

    def noisy(self, sensor: str, value: Array) -> Array:
        width = self._task.randomisation.noise.get(sensor)
        return value + self._around_zero(width, value.shape[1]) if width else value

    def _around_zero(self, width: float, columns: int) -> Array:
        return self._arrays.uniform(self._envs, columns) * (2 * width) - width

    def _happens(self, every_seconds: float) -> Array:
        return self._arrays.uniform(self._envs, 1) < self._task.control_dt / every_seconds
