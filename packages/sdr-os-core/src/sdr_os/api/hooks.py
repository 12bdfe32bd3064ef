"""The hooks. A plugin is a module in the entry-point group `sdr_os` that implements some.

It also sets `SDR_OS_API` to the `API_VERSION` that it was written for.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pluggy

from sdr_os.api.descriptors import (
    BackendDescriptor,
    CommandDescriptor,
    EngineDescriptor,
    LearnerDescriptor,
    LibraryDescriptor,
    RobotDescriptor,
    TaskDescriptor,
)

API_VERSION = 1

hookspec = pluggy.HookspecMarker("sdr_os")
hookimpl = pluggy.HookimplMarker("sdr_os")


@hookspec
def register_robots() -> Iterable[RobotDescriptor]:
    """Robots that `--robot` can name."""


@hookspec
def register_tasks() -> Iterable[TaskDescriptor]:
    """Tasks that `train` can name, each with its test of success."""


@hookspec
def register_engines() -> Iterable[EngineDescriptor]:
    """Batched physics engines that `--engine` can name."""


@hookspec
def register_learners() -> Iterable[LearnerDescriptor]:
    """Learners that `--learner` can name."""


@hookspec
def register_libraries() -> Iterable[LibraryDescriptor]:
    """Array libraries that the backend `cpu` starts for the learners that need them."""


@hookspec
def register_backends() -> Iterable[BackendDescriptor]:
    """Devices that `--backend` can name."""


@hookspec
def register_commands() -> Iterable[CommandDescriptor]:
    """Further `sdr-os` commands."""


@hookspec
def receive_metrics(run: Path, metrics: Mapping[str, float]) -> None:
    """Called after each iteration with the run's folder and its new row of `metrics.jsonl`."""
