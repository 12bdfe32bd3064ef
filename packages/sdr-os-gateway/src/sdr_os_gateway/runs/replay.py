"""The trial that a finished run has stored, as a browser needs it for a replay."""

from http import HTTPStatus

import numpy as np

from sdr_os.replay import captions
from sdr_os.replay.clips import Replay
from sdr_os.replay.figure import Figure, Motion
from sdr_os.robots.storage import read_robot
from sdr_os.runs.folder import RunFolder
from sdr_os_gateway.refusals import RefusedError
from sdr_os_gateway.runs.views import has_replay
from sdr_os_gateway.teleop.stage import Scenery, scenery

SHORTEST_FRAME = 0.02
"""s. A faster controller's steps are thinned out."""


class RunReplay(Scenery):
    """The test's worst trial if the run failed, and otherwise a typical one."""

    title: str
    frame_seconds: float
    poses: list[list[float]]
    """For each frame, each body's position and `wxyz` quaternion, end to end."""
    commanded: list[str]
    """For each frame, the policy's commands in words."""
    ghost: list[list[float]] | None
    """The `poses` of the clip that the robot was to follow, if there was one."""


def read_replay(folder: RunFolder) -> RunReplay:
    if not has_replay(folder):
        raise RefusedError(
            HTTPStatus.NOT_FOUND, "this run has no replay.", "Training leaves one when it ends."
        )
    robot = read_robot(folder.robot)
    replay = Replay.read(folder.replay, robot)
    clip, dt = replay.clips[0], replay.header.control_dt
    figure = Figure.of(robot, clip)
    stride, ghost = max(1, round(SHORTEST_FRAME / dt)), figure.ghost(clip)
    return RunReplay(
        **vars(scenery(robot, figure.model, replay.terrain)),
        title=captions.title(replay, clip),
        frame_seconds=stride * dt,
        poses=_frames(figure.motion(clip), stride),
        ghost=ghost and _frames(ghost, stride),
        commanded=[captions.commanded(clip, step) for step in range(0, clip.steps, stride)],
    )


def _frames(motion: Motion, stride: int) -> list[list[float]]:
    poses = np.dstack([motion.positions, motion.quats])[::stride].round(4)
    return list(poses.reshape(len(poses), -1).tolist())
