"""A run's policies, and noticing when its files change under a simulation."""

from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from sdr_os.api import InputError, Robot
from sdr_os.files import reading
from sdr_os.policy.controller import OnnxController
from sdr_os.policy.export import to_onnx
from sdr_os.robots.storage import read_robot
from sdr_os.runs.checkpoints import Checkpoint
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.receipt import file_sha256
from sdr_os_gateway.refusals import RefusedError
from sdr_os_gateway.runs.shelf import own_file
from sdr_os_gateway.runs.views import checkpoints

Stamp = tuple[int, int, int] | None


@dataclass(frozen=True)
class LoadedPolicy:
    controller: OnnxController
    checkpoint: int | None = None
    """Its step count; None for the run's best policy."""
    sha256: str | None = None
    """Of the best policy's file."""


def load_policy(folder: RunFolder, checkpoint: int | None) -> LoadedPolicy:
    """A checkpoint's policy, exported as it would be for a robot; or the run's best."""
    if checkpoint is None:
        with reading(folder.onnx):
            sha256 = file_sha256(folder.onnx)
        return LoadedPolicy(OnnxController.read(folder.onnx), sha256=sha256)
    if path := checkpoints(folder).get(checkpoint):
        return LoadedPolicy(OnnxController(to_onnx(Checkpoint.read(path).policy)), checkpoint)
    raise RefusedError(
        HTTPStatus.NOT_FOUND,
        f"this run has no checkpoint at {checkpoint:,} steps.",
        "Training keeps only its newest checkpoints.",
    )


def load_robot(folder: RunFolder) -> Robot:
    with reading(folder.robot):
        robot = read_robot(folder.robot)
    if not own_file(folder, robot.model):
        raise InputError(f"{robot.model} is not among this run's files.")
    return robot


class RunWatch:
    """Made before the run is read, so that no change can fall between the two."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self._robot, self._best = stamp(folder.robot), stamp(folder.onnx)

    def is_replaced(self) -> bool:
        """Or deleted. A run writes its robot only once."""
        return stamp(self.folder.robot) != self._robot

    def has_new_best(self) -> bool:
        """Since the last time that this was asked."""
        before, self._best = self._best, stamp(self.folder.onnx)
        return self._best not in (before, None)


def stamp(path: Path) -> Stamp:
    """A copy may keep the time of writing, and a new file may get an old one's inode."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
