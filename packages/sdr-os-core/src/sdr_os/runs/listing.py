"""The runs under a folder, at a glance."""

from contextlib import suppress
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path
from typing import Literal

from sdr_os.config.sources import FORMAT_VERSION
from sdr_os.errors import InputError
from sdr_os.files import check_version, read_toml
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.metrics import last_row
from sdr_os.runs.receipt import Receipt


@dataclass(frozen=True)
class RunSummary:
    path: Path
    status: Literal["running", "passed", "failed", "stopped", "damaged"]
    """A run that finished either passed or failed its test; a stopped one can be resumed."""
    task: str = ""
    robot: str = ""
    backend: str = ""
    steps: int = 0
    seconds: float = 0.0
    problem: str = ""
    """What is wrong with a damaged run."""


def find_runs(parent: Path) -> list[RunFolder]:
    """Runs in `parent` or one level further down, oldest first."""
    modified = {}
    for pattern in ("*/config.toml", "*/*/config.toml"):
        # A folder may be moved meanwhile, which `Path.glob` does not survive.
        for name in glob(pattern, root_dir=parent, include_hidden=True):  # noqa: PTH207
            with suppress(OSError):
                modified[(parent / name).parent] = (parent / name).lstat().st_mtime
    return [RunFolder(path) for path in sorted(modified, key=modified.__getitem__)]


def list_runs(parent: Path) -> list[RunSummary]:
    return [summarise(folder) for folder in find_runs(parent)]


def summarise(folder: RunFolder) -> RunSummary:
    try:
        return _read(folder)
    except InputError as error:
        return RunSummary(folder.path, "damaged", problem=error.cause)


def _read(folder: RunFolder) -> RunSummary:
    # Asked first, so that a run which ends meanwhile is not taken for a stopped one.
    live, config = folder.is_live(), read_toml(folder.config)
    check_version(folder.config, config, FORMAT_VERSION)
    summary = RunSummary(
        folder.path,
        "running" if live else "stopped",
        task=str(config.get("task", "")),
        robot=str(read_toml(folder.robot).get("name", "")),
        backend=str(config.get("backend", "")),
    )
    if not folder.receipt.exists():
        last = {"steps": 0.0, "seconds": 0.0} | last_row(folder.metrics)
        return replace(summary, steps=int(last["steps"]), seconds=last["seconds"])
    receipt = Receipt.read(folder.receipt)
    summary = replace(summary, steps=receipt.steps, seconds=receipt.seconds)
    # A run that passed keeps its receipt while it trains more, and when that is stopped.
    with suppress(InputError):
        last = {"steps": 0.0, "seconds": 0.0} | last_row(folder.metrics)
        if last["steps"] > receipt.steps:
            summary = replace(summary, steps=int(last["steps"]), seconds=last["seconds"])
    return summary if live else replace(summary, status="passed" if receipt.passed else "failed")
