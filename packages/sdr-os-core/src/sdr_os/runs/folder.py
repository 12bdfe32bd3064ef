"""A run's folder: its layout, its lock and its beginning."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from sdr_os.errors import InputError, RunError

RUNS = Path("runs")
PARTIAL = ".*.partial"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.robot = path / "robot" / "robot.toml"
        self.task_source = path / "task.py"
        self.motions = path / "motion"
        """Holds the clip, if the task follows one, under the name that it had."""
        self.initial_policy = path / "initial.safetensors"
        self.metrics = path / "metrics.jsonl"
        self.checkpoints = path / "checkpoints"
        self.policy = path / "policy.safetensors"
        self.onnx = path / "policy.onnx"
        self.receipt = path / "receipt.json"
        self.report = path / "report.html"
        self.replay = path / "replay.safetensors"
        self._lock = path / ".lock"

    @property
    def quoted(self) -> str:
        """Its path, fit for a command."""
        return shlex.quote(str(self.path))

    @classmethod
    def open(cls, path: Path) -> Self:
        folder = cls(path)
        if folder._is_false_start():
            raise InputError(
                f"{path} was stopped before its settings were written.",
                f"Nothing was lost. Give the first command again, with --out {folder.quoted}",
            )
        if not folder.config.is_file():
            missing = "has no config.toml" if path.is_dir() else "is not a folder"
            raise InputError(f"{path} is not a run: it {missing}.", "See: sdr-os runs list")
        return folder

    @classmethod
    def reserve(cls, label: str, parent: Path = RUNS) -> Self:
        """A new empty folder, named by `label` and the time."""
        stem = f"{as_name(label)}-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
        parent.mkdir(parents=True, exist_ok=True)
        for attempt in count(1):
            path = parent / (stem if attempt == 1 else f"{stem}-{attempt}")
            try:
                path.mkdir()
            except FileExistsError:
                continue
            break
        return cls(path)

    def require_vacant(self) -> None:
        path = self.path
        is_empty = not path.exists() or (path.is_dir() and not any(path.iterdir()))
        if not (is_empty or self._is_false_start()):
            resume = f", or go on with: sdr-os train --resume {self.quoted}" * self.config.exists()
            raise InputError(f"{path} is already in use.", f"Choose another --out{resume}")

    def remove_partial_files(self) -> None:
        """Those that a killed process was writing. Only the lock's holder may do this."""
        for place in (self.path, self.robot.parent, self.motions, self.checkpoints):
            for partial in place.glob(PARTIAL):
                partial.unlink()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the folder's only writer. The system frees the lock if this process dies."""
        lock = FileLock(self._lock)
        try:
            # A listing takes the lock for an instant, to see whether the run is live.
            lock.acquire(timeout=0.5)
        except Timeout:
            raise InputError(
                f"another process is training in {self.path}.", "Stop that one first."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def is_live(self) -> bool:
        try:
            if self._lock.exists():
                with FileLock(self._lock, timeout=0.02):
                    pass
        except Timeout:
            return True
        except OSError:
            pass  # Nothing trains in a folder that cannot be written.
        return False

    def _is_false_start(self) -> bool:
        """Whether a run took the lock here, and never got as far as `config.toml`."""
        if not self._lock.exists():
            return False
        early = {self._lock, self.robot.parent, self.task_source, self.motions, self.initial_policy}
        return all(each in early or each.match(PARTIAL) for each in self.path.iterdir())


def as_name(label: str) -> str:
    """`label`, fit for a folder's name on any system and in any shell."""
    return re.sub(r"[^\w.-]+", "_", label)[:80]


@contextmanager
def writing(path: Path, fix: str) -> Iterator[None]:
    """Name a disk that is full, or a folder that is read-only."""
    try:
        yield
    except OSError as error:
        cause = f"cannot write {error.filename or path}: {error.strerror or error}."
        raise RunError(cause, fix) from error
