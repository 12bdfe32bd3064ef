"""`sdr-os train`."""

from __future__ import annotations

import logging
import math
import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import sdr_os
from sdr_os.cli.output import (
    JsonFlag,
    logs_are_json,
    out,
    print_checks,
    print_json,
    stdout_reserved,
)
from sdr_os.cli.progress import progress_display
from sdr_os.config.sources import parse_assignments
from sdr_os.errors import InputError
from sdr_os.files import read_toml
from sdr_os.plugins.registry import installed
from sdr_os.training.place import Place

if TYPE_CHECKING:
    from sdr_os import Progress, Result

logger = logging.getLogger(__name__)

RobotOption = Annotated[str | None, Option(metavar="NAME|FILE", help="Default: the task's own.")]
MotionOption = Annotated[Path | None, Option(metavar="FILE.csv", help="The clip to follow.")]
FpsOption = Annotated[
    float | None, Option(metavar="N", help="The clip's frames a second. Default: 30.")
]
BackendOption = Annotated[str | None, Option(metavar="NAME", help="Default: the best available.")]
DeviceOption = Annotated[int | None, Option(metavar="N", help="Which of the backend's devices.")]
EngineOption = Annotated[str | None, Option(metavar="NAME", help="The physics engine.")]
LearnerOption = Annotated[str | None, Option(metavar="NAME", help="The learner.")]
ConfigOption = Annotated[Path | None, Option(metavar="FILE.toml", help="Settings from a file.")]
SetOption = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting, by dotted name.")
]
XacroFlag = Annotated[bool, Option("--xacro", help="Expand a xacro file, which runs its code.")]
SkipMeshesFlag = Annotated[
    bool, Option("--skip-missing-meshes", help="Go on without missing collision meshes.")
]


def train(
    task: Annotated[str | None, Argument(metavar="TASK|FILE.py", help="What to learn.")] = None,
    robot: RobotOption = None,
    motion: MotionOption = None,
    fps: FpsOption = None,
    backend: BackendOption = None,
    device: DeviceOption = None,
    engine: EngineOption = None,
    learner: LearnerOption = None,
    seed: Annotated[int | None, Option(metavar="N", help="Default: 0.")] = None,
    folder: Annotated[
        Path | None, Option("--out", metavar="DIR", help="The run folder. Default: under runs/.")
    ] = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="Run this many steps in all, pass or not.")
    ] = None,
    init_from: Annotated[
        Path | None, Option(metavar="DIR", help="Start from another run's networks.")
    ] = None,
    resume: Annotated[Path | None, Option(metavar="DIR", help="Go on with this run.")] = None,
    config: ConfigOption = None,
    assignments: SetOption = None,
    xacro: XacroFlag = False,
    skip_missing_meshes: SkipMeshesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Train a policy until it passes the task's test."""
    settings = parse_assignments(assignments or [])
    settings |= _given(
        {
            "robot_file.xacro": xacro or None,
            "robot_file.skip_missing_meshes": skip_missing_meshes or None,
        }
    )
    flags: dict[str, Any] = {
        "task": task, "robot": robot, "backend": backend, "device": device, "engine": engine,
        "learner": learner, "seed": seed, "init_from": init_from,
        "motion": motion and str(motion), "fps": fps,
    }  # fmt: skip
    if resume and (folder or config):
        raise InputError("--resume takes neither --out nor --config: the run has its own.")
    leads = Place.from_environment().leads
    if not leads:
        logging.getLogger("sdr_os").setLevel(logging.WARNING)
    with stdout_reserved(), _display() if leads else nullcontext() as show:
        if resume:
            result = sdr_os.resume(
                resume, steps=steps, settings=settings | _given(flags), progress=show
            )
        else:
            result = sdr_os.train(
                **flags, out=folder, steps=steps, config=config, settings=settings, progress=show
            )
    if not leads:
        return
    if as_json:
        print_json({name: value for name, value in vars(result).items() if name != "checks"})
    else:
        _print_result(result)
    fixed_length = "steps" in read_toml(result.run / "config.toml").get("training", {})
    raise typer.Exit(0 if result.passed or fixed_length or steps else 1)


def _display() -> AbstractContextManager[Callable[[Progress], None]]:
    return nullcontext(_log_row) if logs_are_json() else progress_display()


def _log_row(progress: Progress) -> None:
    finite = {name: value for name, value in progress.metrics.items() if math.isfinite(value)}
    logger.info("iteration", extra={"fields": {"metrics": finite}})


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _print_result(result: Result) -> None:
    run = shlex.quote(str(result.run))
    out.print()
    print_checks(result.checks)
    out.print(
        f"\n{'Passed' if result.passed else 'Not passed'} after {result.steps:,} steps and "
        f"{result.seconds:.1f} s ({result.steps_per_second:,.0f} steps/s).",
        style="bold green" if result.passed else "bold red",
    )
    out.print(f"Policy:  {result.run / 'policy.onnx'}\nReport:  {result.run / 'report.html'}")
    if not result.passed:
        out.print(f"Next:    sdr-os train --resume {run} --steps {2 * result.steps}")
    elif "serve" in installed().commands:
        out.print(f"Next:    sdr-os serve --runs {shlex.quote(str(result.run.parent))}")
    else:
        out.print(f"Next:    sdr-os export {run} --out policy.onnx")
