"""The flags that say what to time, which most `sdr-os bench` commands share."""

import inspect
import math
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from sdr_os.cli.output import stdout_reserved
from sdr_os.cli.train import (
    BackendOption,
    DeviceOption,
    EngineOption,
    LearnerOption,
    RobotOption,
    SetOption,
)
from sdr_os.config.sources import parse_assignments

CASES = "physics, task-step, inference, update, iteration, start-up or time-to-walk."
GATE_SECONDS, GATE_ROUNDS = 5.0, 4


def finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise BadParameter(f"{value} is not a finite number.")
    return value


def file_name(text: str) -> Path:
    """`Path` would drop a last slash, and so make a file of what was meant as a folder."""
    if os.path.basename(text) in ("", ".", ".."):  # noqa: PTH119
        raise BadParameter(f"'{text}' is not a file's name.")
    return Path(text)


Subject = dict[str, Any]
CaseOption = Annotated[str, Option(metavar="NAME", help=CASES)]
OutputOption = Annotated[
    Path | None, Option(metavar="FILE", parser=file_name, help="Write the result as JSON.")
]
SecondsOption = Annotated[
    float, Option(min=0, max=3600, callback=finite, metavar="S", help="How long to sample.")
]
RoundsOption = Annotated[
    int, Option(min=1, metavar="N", help="Most pairs of processes, for a slowdown in doubt.")
]


def inputs_of(subject: Subject) -> list[Path]:
    from sdr_os_bench.cases import plan_for
    from sdr_os_bench.subjects import own_files, quietly

    with stdout_reserved(), quietly():
        return list(own_files(plan_for(subject)).values())


def _subject(
    task: Annotated[str | None, Option(metavar="TASK|FILE.py", help="Default: walk.")] = None,
    robot: RobotOption = None,
    backend: BackendOption = None,
    device: DeviceOption = None,
    engine: EngineOption = None,
    learner: LearnerOption = None,
    envs: Annotated[int | None, Option(metavar="N", help="Sets training.envs.")] = None,
    horizon: Annotated[int | None, Option(metavar="N", help="Sets training.horizon.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The first seed. Default: 0.")] = None,
    assignments: SetOption = None,
) -> Subject:
    flags = {
        "task": task, "robot": robot, "backend": backend, "device": device, "engine": engine,
        "learner": learner, "seed": seed, "training.envs": envs, "training.horizon": horizon,
    }  # fmt: skip
    given = {name: value for name, value in flags.items() if value is not None}
    return {"task": "walk"} | parse_assignments(assignments or []) | given


def with_subject(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` those flags. It gets them as settings, in its first parameter."""
    shared = inspect.signature(_subject).parameters
    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]

    @wraps(command)
    def wrapper(**flags: Any) -> None:
        command(_subject(**{name: flags.pop(name) for name in shared}), **flags)

    # Typer reads the signature, and has no other way to share a group of options.
    wrapper.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    wrapper.__annotations__ = command.__annotations__ | _subject.__annotations__
    return wrapper
