"""The left-right mirror of a task's observations and actions, where there is one."""

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Mirror, Robot
from sdr_os.tasks.machinery.interface import (
    Block,
    Clock,
    History,
    LastAction,
    Odometry,
    Reading,
    Reference,
    Trigger,
)
from sdr_os.tasks.machinery.task import Task

SENSOR_SIGNS = {"gyro": (-1, 1, -1), "gravity": (1, -1, 1)}


class AsymmetricError(Exception):
    """Names the part of the robot or task that has no mirror image."""


def find_mirror(task: Task) -> Mirror:
    joints = task.robot.joint_mirror()
    if joints is None:
        raise AsymmetricError(f"{task.robot.name} has joints without a twin")
    terms = {name: reward.term for name, reward in task.rewards.items()} | {**task.terminations}
    for name, term in terms.items():
        if not getattr(term, "symmetric", False):
            raise AsymmetricError(f"the term '{name}' is not marked @symmetric")
    acted = list(task.actions.indices(task.robot))
    actions = joints[np.ix_(acted, acted)]
    if not actions.any(axis=1).all():
        raise AsymmetricError("the actions move a joint without its twin")
    if isinstance(task.actions.origin, Reference):
        raise AsymmetricError("the reference motion has no mirror image")
    blocks = [
        actions if isinstance(block, LastAction) else _mirror_block(task, block, joints)
        for block in task.interface().blocks
    ]
    edges = np.cumsum([0, *map(len, blocks)])
    observation = np.zeros((edges[-1], edges[-1]), dtype=np.float32)
    for block, start, end in zip(blocks, edges, edges[1:], strict=False):
        observation[start:end, start:end] = block
    return Mirror(observation, actions.astype(np.float32))


def _mirror_block(task: Task, block: Block, joints: NDArray[np.float64]) -> NDArray[np.float64]:
    if isinstance(block, Clock):
        return _gait_sign(task.robot) * np.eye(2)
    if isinstance(block, Odometry):
        return np.diag(np.tile([1.0, -1.0, -1.0], len(block.seconds)))
    if isinstance(block, Trigger):
        return np.diag([_mirror_input(task, block.name, joints).item(), *[1.0] * block.marks])
    assert isinstance(block, Reading | History)
    steps = block.steps if isinstance(block, History) else 1
    return np.kron(np.eye(steps), _mirror_input(task, block.name, joints)).astype(np.float64)


def _mirror_input(task: Task, name: str, joints: NDArray[np.float64]) -> NDArray[np.float64]:
    command, sensor = task.commands.get(name), task.sensors.get(name)
    if sensor and (sensor.mirror_signs is not None or sensor.mirror_order is not None):
        matrix = np.eye(len(sensor.rest))
        matrix = matrix if sensor.mirror_order is None else matrix[list(sensor.mirror_order)]
        return matrix * (1 if sensor.mirror_signs is None else np.array(sensor.mirror_signs))
    if (signs := command.mirror_signs if command else SENSOR_SIGNS.get(name)) is not None:
        return np.diag(signs).astype(np.float64)
    if name not in ("joint_pos", "joint_vel"):
        raise AsymmetricError(f"the input '{name}' has no mirror image")
    return joints


def _gait_sign(robot: Robot) -> float:
    """-1 when the mirrored gait is half a cycle on, as a trot is; 1 when it is the same."""
    phases = {foot.name: foot.phase for foot in robot.feet}
    shifts = {
        round(foot.phase - phases.get(foot.mirror or "", np.nan), 6) % 1 for foot in robot.feet
    }
    if shifts not in ({0.0}, {0.5}):
        raise AsymmetricError("the gait's phases differ between left and right")
    return -1.0 if shifts == {0.5} else 1.0
