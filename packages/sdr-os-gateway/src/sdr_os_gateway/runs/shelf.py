"""The folder of runs. Requests know a run by its id, so they have no way to spell a path."""

import hashlib
import os
from http import HTTPStatus
from pathlib import Path
from threading import Lock

from sdr_os.api import InputError
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.listing import RunSummary, find_runs, summarise
from sdr_os_gateway.refusals import RefusedError
from sdr_os_gateway.uploads.motions import MotionStore
from sdr_os_gateway.uploads.store import RobotStore


class Shelf:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.robots, self.motions = RobotStore(self.root), MotionStore(self.root)
        self._looking = Lock()

    def folders(self) -> dict[str, RunFolder]:
        return {self.id_of(folder): folder for folder in find_runs(self.root)}

    def folder(self, run_id: str) -> RunFolder:
        if folder := self.folders().get(run_id):
            return folder
        raise RefusedError(HTTPStatus.NOT_FOUND, "there is no such run.", "Was its folder moved?")

    def folder_named(self, name: str) -> RunFolder:
        if Path(name).anchor or ".." in Path(name).parts:
            raise InputError(f"'{name}' is not inside {self.root}.")
        return RunFolder(self.root / name)

    def name_of(self, folder: RunFolder) -> str:
        return folder.path.relative_to(self.root).as_posix()

    def id_of(self, folder: RunFolder) -> str:
        return hashlib.sha256(os.fsencode(self.name_of(folder))).hexdigest()[:12]

    def summarise(self, folder: RunFolder) -> RunSummary:
        # Looking takes the run's lock for an instant, which a second look would take for training.
        with self._looking:
            return summarise(folder)

    def is_live(self, folder: RunFolder) -> bool:
        with self._looking:
            return folder.is_live()


def own_file(folder: RunFolder, path: Path) -> bool:
    """Whether `path` is a file of the run's. One that came from elsewhere may hold links."""
    return path.is_file() and path.resolve().is_relative_to(folder.path.resolve())
