"""`sdr-os sweep`."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sdr_os.cli import output
from sdr_os.cli.runs import print_comparison
from sdr_os.cli.train import (
    BackendOption,
    ConfigOption,
    EngineOption,
    FpsOption,
    LearnerOption,
    MotionOption,
    RobotOption,
)
from sdr_os.config import sources
from sdr_os.errors import InputError, RunError

DEVICES = re.compile(r"(\d{1,3})(?:-(\d{1,3}))?")


def sweep(
    task: Annotated[str | None, Argument(metavar="TASK|FILE.py", help="What to learn.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=A,B", help="The values to try.")
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", min=1, help="Runs of each combination. Default: 1.")
    ] = None,
    devices: Annotated[
        str | None, Option(metavar="0-3,6", help="The devices to share out.")
    ] = None,
    jobs: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Trials at a time. Default: one per device, or core."),
    ] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the trials on this Ray cluster.")
    ] = None,
    folder: Annotated[
        Path | None, Option("--out", metavar="DIR", help="Holds the runs. Default: under runs/.")
    ] = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="Run each this many steps, pass or not.")
    ] = None,
    robot: RobotOption = None,
    motion: MotionOption = None,
    fps: FpsOption = None,
    backend: BackendOption = None,
    engine: EngineOption = None,
    learner: LearnerOption = None,
    config: ConfigOption = None,
    as_json: output.JsonFlag = False,
) -> None:
    """Train every combination of some settings. Run it again to finish what is missing."""
    from sdr_os.sweeps import cluster, entry, grid, local
    from sdr_os.training.plan import from_config

    if ray and devices:
        raise InputError("--devices cannot go with --ray, which shares out the GPUs itself.")
    flags = {"task": task, "robot": robot, "backend": backend, "engine": engine}
    clip = {"motion": motion and str(motion), "fps": fps}
    layers = [
        from_config(config),
        sources.from_environment(),
        sources.from_mapping(clip, "argument"),
        sources.from_mapping(flags | {"learner": learner, "training.steps": steps}, "argument"),
    ]
    with output.stdout_reserved():
        plan = grid.lay_out(layers, grid.parse_axes(assignments or []), seeds, folder)
        runner: entry.Runner = (
            cluster.RayRunner(ray, jobs)
            if ray
            else local.LocalRunner(plan.trials, parse_devices(devices) if devices else [], jobs)
        )
        reports, variants = entry.finish(plan, runner)
    if as_json:
        output.print_json({"sweep": plan.folder, "trials": list(map(asdict, reports))})
    elif variants:
        print_comparison(variants)
        output.out.print(f"\nTable:   {plan.sheet}\nPlots:   {plan.page}")
    if broken := [report for report in reports if report.problem]:
        raise RunError(
            f"{len(broken)} of {len(reports)} trials did not finish. "
            f"{broken[0].run.name}: {broken[0].problem}",
            "Run the sweep again to take them up.",
        )
    satisfied = (report.passed or "training.steps" in report.settings for report in reports)
    raise typer.Exit(0 if all(satisfied) else 1)


def parse_devices(text: str) -> list[int]:
    numbers: list[int] = []
    for part in text.split(","):
        found = DEVICES.fullmatch(part.strip())
        if not found or not (span := range(int(found[1]), int(found[2] or found[1]) + 1)):
            raise InputError(f"--devices {text} cannot be read.", "Write it as 0-3, or as 0,2,5.")
        numbers += span
    return list(dict.fromkeys(numbers))
