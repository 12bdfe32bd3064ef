"""A run as clients see it: what its folder says, and what the queue adds."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field, FiniteFloat

from sdr_os.api import InputError
from sdr_os.config.sources import flatten
from sdr_os.evaluation.table import check_table
from sdr_os.files import read_toml
from sdr_os.plugins.registry import installed
from sdr_os.runs.checkpoints import checkpoint_paths
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.receipt import Receipt
from sdr_os_gateway.runs.jobs import Job
from sdr_os_gateway.runs.orders import Start
from sdr_os_gateway.runs.shelf import Shelf, own_file
from sdr_os_gateway.wire import Outgoing, Text

Status = Literal[
    "queued", "starting", "running", "stopping", "stopped", "passed", "failed", "crashed", "damaged"
]
ACTIVE: tuple[Status, ...] = ("queued", "starting", "running", "stopping")

Download = Literal[
    "policy.onnx",
    "policy.safetensors",
    "report.html",
    "receipt.json",
    "config.toml",
    "metrics.jsonl",
]

DAMAGE = (InputError, OSError, ValueError, TypeError, OverflowError, RecursionError)
"""What reading a folder can raise when its files hold the wrong things."""


class Run(Outgoing):
    id: str
    name: Text
    """Its folder, relative to the folder of runs."""
    status: Status
    """`failed` is the test's verdict; `crashed` is a training that ended with an error."""
    task: Text = ""
    robot: Text = ""
    backend: Text = ""
    steps: int = 0
    seconds: FiniteFloat = 0.0
    started: datetime | None = None
    problem: Text = ""
    """What is wrong with a crashed or damaged run."""
    has_job: bool = False
    """Whether this gateway trains it, and so can stop it."""
    has_policy: bool = False


class Cell(Outgoing):
    text: str
    passed: bool


class Result(Outgoing):
    """The task's test of a finished run's policy."""

    passed: bool
    conditions: list[str]
    checks: dict[str, list[Cell]]
    """For each condition, the figure against its limit."""
    confirmation: str
    device: str
    mock: bool
    steps_per_second: float


class RunDetail(Run):
    settings: dict[str, str] = Field(default_factory=dict)
    """Its `config.toml`, by dotted name."""
    result: Result | None = None
    checkpoints: list[int] = Field(default_factory=list)
    """Their step counts, oldest first."""
    files: dict[str, int] = Field(default_factory=dict)
    """What can be downloaded, with sizes in bytes."""
    has_replay: bool = False


def overview(shelf: Shelf, folder: RunFolder, job: Job | None) -> Run:
    known = Run(id=shelf.id_of(folder), name=shelf.name_of(folder), status="damaged")
    try:
        if job and not folder.config.exists():
            run = _from_ticket(known, job)
        else:
            run = _from_folder(known, shelf, folder)
    except DAMAGE as error:
        run = _with(known, problem=error)
    return _with_job(run, job) if job else run


def detail(run: Run, folder: RunFolder) -> RunDetail:
    if not folder.config.exists():
        return RunDetail(**vars(run))
    files = {name: folder.path / name for name in get_args(Download)}
    sizes = {name: path.stat().st_size for name, path in files.items() if own_file(folder, path)}
    try:
        return RunDetail(
            **vars(run),
            settings={key: str(value) for key, value in flatten(read_toml(folder.config))},
            result=_result(Receipt.read(folder.receipt)) if folder.receipt.exists() else None,
            checkpoints=list(checkpoints(folder)),
            files=sizes,
            has_replay=has_replay(folder),
        )
    except DAMAGE as error:
        damaged = _with(run, status="damaged", problem=run.problem or error)
        return RunDetail(**vars(damaged), files=sizes)


def has_replay(folder: RunFolder) -> bool:
    """Without a receipt, the policy may have changed since it was recorded."""
    return folder.receipt.exists() and own_file(folder, folder.replay)


def checkpoints(folder: RunFolder) -> dict[int, Path]:
    """By step count, oldest first."""
    return {int(path.stem): path for path in checkpoint_paths(folder) if path.stem.isdecimal()}


def _from_folder(run: Run, shelf: Shelf, folder: RunFolder) -> Run:
    # The robot is stored once, while a resume writes the settings again.
    started = _modified(folder.robot) or _modified(folder.config)
    summary = shelf.summarise(folder)
    if summary.task == folder.task_source.name:
        summary = replace(summary, task=_own_name(folder) or summary.task)
    return _with(
        run,
        **vars(summary),
        started=datetime.fromtimestamp(started, UTC),
        has_policy=folder.onnx.exists() or bool(checkpoints(folder)),
    )


def _own_name(folder: RunFolder) -> str | None:
    """Of a task file, once a receipt tells it. One that only alters an installed task has none."""
    name = Receipt.read(folder.receipt).task if folder.receipt.exists() else None
    return None if name in installed().tasks else name


def _from_ticket(run: Run, job: Job) -> Run:
    order = job.ticket.order
    run = _with(run, started=datetime.fromtimestamp(job.ticket.changed_at, UTC))
    if not isinstance(order, Start):
        return run
    robot = order.robot or installed().tasks[order.task].robot
    return _with(run, task=order.task, robot=robot, backend=order.backend or "")


def _with_job(run: Run, job: Job) -> Run:
    if job.state == "crashed":
        # It may have been resumed from the command line since.
        outdated = run.status == "running" or _written_since_failure(job)
        return run if outdated else _with(run, status="crashed", problem=job.ticket.failure)
    loading = job.state == "running" and run.status != "running" and not _has_ended(job)
    return _with(run, status="starting" if loading else job.state, has_job=True)


def _written_since_failure(job: Job) -> bool:
    return _modified(job.folder.metrics) > job.ticket.changed_at


def _has_ended(job: Job) -> bool:
    return _modified(job.folder.receipt) > job.ticket.changed_at


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0


def _result(receipt: Receipt) -> Result:
    table = check_table(receipt.checks)
    return Result(
        passed=receipt.passed,
        conditions=table.conditions,
        checks={
            label: [Cell(text=text, passed=passed) for text, passed in cells]
            for label, cells in table.rows.items()
        },
        confirmation=table.confirmation,
        device=receipt.device.name,
        mock=receipt.compute_path == "mock",
        steps_per_second=receipt.steps_per_second,
    )


def _with(run: Run, **changes: object) -> Run:
    """Unlike `model_copy`, this validates: the values come from files."""
    return Run.model_validate(vars(run) | changes)
