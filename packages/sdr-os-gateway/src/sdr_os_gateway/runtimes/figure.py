"""A drawing of a robot in its measured pose."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import mujoco
import numpy as np

from sdr_os.api import Robot
from sdr_os.plugins.registry import installed
from sdr_os.robots.model import load_model
from sdr_os_gateway.runs.archive import Archive
from sdr_os_gateway.runs.views import DAMAGE
from sdr_os_gateway.teleop.policies import load_robot
from sdr_os_gateway.teleop.stage import scenery


class Figure:
    def __init__(self, robot: Robot) -> None:
        self._robot, self._model = robot, load_model(robot).compile()
        self._data = mujoco.MjData(self._model)
        self.scenery = scenery(robot, self._model)

    def poses(self, joint_pos: Mapping[str, float], quat: Sequence[float] | None) -> list[float]:
        """A robot does not measure where it is, so it is drawn on the ground at the origin."""
        model, data = self._model, self._data
        for name in joint_pos.keys() & self._robot.joint_names:
            data.joint(name).qpos = joint_pos[name]
        for each in self._robot.coupled:
            data.joint(each.name).qpos = each.position(data.joint(each.leader).qpos)
        if self._robot.base:
            data.qpos[:7] = (0, 0, 0, *(quat or (1, 0, 0, 0)))
        mujoco.mj_kinematics(model, data)
        poses = np.concatenate([data.xpos, data.xquat], axis=1)
        if self._robot.base:
            poses[1:, 2] -= self._lowest()
        return list(poses.round(4).ravel().tolist())

    def _lowest(self) -> float:
        """Each shape lies within its bounding box and its bounding sphere."""
        model, up = self._model, self._data.geom_xmat[:, 6:]
        box = (np.abs(up) * model.geom_aabb[:, 3:] - up * model.geom_aabb[:, :3]).sum(axis=1)
        return float((self._data.geom_xpos[:, 2] - np.minimum(box, model.geom_rbound)).min())


def find_figure(archive: Archive, name: str, joints: Sequence[str]) -> Figure | None:
    """From a run of that robot, or from an installed robot. None if the gateway has neither."""
    for robot in _known_robots(archive, name):
        if robot.name == name and sorted(robot.joint_names) == sorted(joints):
            with suppress(*DAMAGE):
                return Figure(robot)
    return None


def _known_robots(archive: Archive, name: str) -> Iterator[Robot]:
    for folder in archive.shelf.folders().values():
        with suppress(*DAMAGE):
            yield load_robot(folder)
    if descriptor := installed().robots.get(name):
        with suppress(*DAMAGE):
            yield descriptor.load()
