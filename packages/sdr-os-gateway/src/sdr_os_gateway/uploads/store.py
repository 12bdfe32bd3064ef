"""The uploaded robots, which are kept in `.robots/` beside the runs."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import Field

from sdr_os.api import InputError
from sdr_os.plugins.registry import installed
from sdr_os_gateway.refusals import RefusedError
from sdr_os_gateway.uploads.limits import MOST_ROBOTS
from sdr_os_gateway.wire import Incoming

UNFINISHED = ".upload-"
FileName = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]


class UploadOrder(Incoming):
    filename: FileName
    """What the file is called. Its ending tells its kind."""
    model: FileName | None = None
    """The model's file, for an archive that holds several."""
    skip_missing_meshes: bool = False
    """Go on without collision meshes that are not in the upload."""
    all_joints: bool = False
    """Drive a legged robot's waist and arms too, as a clip needs."""


class Workspace:
    """Where one upload is received and opened."""

    def __init__(self, path: Path) -> None:
        self.path, self.upload = path, path / "upload"
        self.robot, self.problem = path / "robot", path / "problem.json"


class RobotStore:
    def __init__(self, runs: Path) -> None:
        self._path = runs.absolute() / ".robots"

    def folders(self) -> dict[str, Path]:
        """By name. Requests look a robot up here, so they have no way to spell a path."""
        return {file.parent.name: file.parent for file in sorted(self._path.glob("*/robot.toml"))}

    def folder(self, name: str) -> Path:
        if folder := self.folders().get(name):
            return folder
        raise RefusedError(HTTPStatus.NOT_FOUND, "there is no such robot.", "Was it deleted?")

    def argument(self, name: str) -> str:
        """What `--robot` takes for an uploaded or an installed robot."""
        folder = self.folders().get(name)
        return str(folder / "robot.toml") if folder else installed().robots[name].name

    @contextmanager
    def workspace(self) -> Iterator[Workspace]:
        """On the disk of the runs, so that a robot that is kept appears whole."""
        if len(self.folders()) >= MOST_ROBOTS:
            cause = f"{MOST_ROBOTS} robots are stored, which is the limit."
            raise RefusedError(HTTPStatus.CONFLICT, cause, "Delete one.")
        # Uploads take turns, so these were left by a gateway that was killed.
        for left in self._path.glob(f"{UNFINISHED}*"):
            shutil.rmtree(left, ignore_errors=True)
        try:
            self._path.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=UNFINISHED, dir=self._path) as path:
                yield Workspace(Path(path).resolve())
        except OSError as error:
            raise InputError(f"cannot write to {self._path}: {error.strerror}.") from error

    def keep(self, workspace: Workspace, filename: str) -> str:
        """The name ends in a digest, so an edited robot never replaces the one before."""
        stem = re.sub(r"[^A-Za-z0-9_]+", "_", Path(filename).stem)[:40]
        files = (workspace.robot / name for name in ("robot.xml", "robot.toml"))
        name = f"{stem}-{hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()[:6]}"
        if name not in self.folders():
            workspace.robot.rename(self._path / name)
        return name

    def remove(self, name: str) -> None:
        folder = self.folder(name)
        try:
            shutil.rmtree(folder)
        except OSError as error:
            raise InputError(f"cannot delete {folder}: {error.strerror}.") from error
