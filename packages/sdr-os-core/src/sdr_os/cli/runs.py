"""Commands for stored runs: `eval`, `video`, `export` and `runs`."""

from __future__ import annotations

import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text
from typer import Argument, Option

import sdr_os
from sdr_os.cli import output
from sdr_os.cli.output import JsonFlag, out
from sdr_os.errors import InputError

if TYPE_CHECKING:
    from sdr_os.runs.comparison import Variant

RunArgument = Annotated[Path, Argument(metavar="DIR", help="A run folder.")]
TestOption = Annotated[
    str | None, Option(metavar="FILE.py|TASK", help="Another test. A file is executed.")
]
STATUS_STYLES = {"passed": "green", "running": "cyan", "failed": "red", "damaged": "bold red"}

runs = typer.Typer(help="Stored runs.", no_args_is_help=True)


def evaluate(
    run: RunArgument,
    engine: Annotated[str | None, Option(metavar="NAME", help="Default: mujoco.")] = None,
    test: TestOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Put a run's exported policy through its task's test."""
    with output.stdout_reserved():
        verdict = sdr_os.evaluate(run, engine=engine, test=test)
    if as_json:
        checks = [asdict(check) | {"passed": check.passed} for check in verdict.checks]
        outcome = {"passed": verdict.passed, "stored": verdict.is_stored}
        output.print_json({"run": run, **outcome, "checks": checks})
    else:
        output.print_checks(verdict.checks)
        word, style = ("Passed", "bold green") if verdict.passed else ("Not passed", "bold red")
        out.print(f"\n{word}{', when it was trained' * verdict.is_stored}.", style=style)
    raise typer.Exit(0 if verdict.passed else 1)


def video(
    run: RunArgument,
    file: Annotated[Path, Option("--out", metavar="FILE", help="A .webp, .gif or .mp4 to write.")],
    test: TestOption = None,
    trial: Annotated[
        list[int] | None,
        Option(
            metavar="N",
            help="A trial to show, from 1; repeatable. Default: the worst if the "
            "test fails, then typical ones.",
        ),
    ] = None,
    seconds: Annotated[
        float | None,
        Option(metavar="S", help="Default: the whole trials that fit in 10 s, or one."),
    ] = None,
    size: Annotated[str, Option(metavar="WxH", help="In pixels.")] = "640x360",
    stored: Annotated[
        bool, Option("--stored", help="Run no test, and show the replay that training left.")
    ] = False,
) -> None:
    """Write a video of a run's exported policy taking its task's test."""
    if not (sides := re.fullmatch(r"([0-9]{1,9})[xX]([0-9]{1,9})", size)):
        raise InputError(f"'{size}' is not a size.", "Give the width and height, as in 640x360.")
    pixels = int(sides[1]), int(sides[2])
    with output.stdout_reserved():
        path = sdr_os.video(
            run, file, test=test, trials=trial or (), seconds=seconds, size=pixels, stored=stored
        )
    _print_written(path)


def export(
    run: RunArgument,
    file: Annotated[Path, Option("--out", metavar="FILE.onnx", help="The file to write.")],
) -> None:
    """Write a run's policy as one ONNX file for the robot."""
    _print_written(sdr_os.export(run, file))


def _print_written(path: Path) -> None:
    out.print(f"Wrote {path} ({path.stat().st_size / 1000:.0f} kB).")


@runs.command("list")
def list_runs(
    parent: Annotated[Path, Argument(metavar="DIR", help="Where the runs are.")] = Path("runs"),
    as_json: JsonFlag = False,
) -> None:
    """List runs, oldest first."""
    from sdr_os.runs import listing

    found = listing.list_runs(parent)
    if as_json:
        output.print_json([asdict(summary) for summary in found])
    elif not found:
        out.print(f"No runs in {parent}. Start one with: sdr-os train walk")
    else:
        output.print_table(
            ["run", "status", "task", "robot", "backend", "steps", "seconds"],
            [
                [
                    str(run.path),
                    Text(run.status, STATUS_STYLES.get(run.status, "")),
                    *(run.task, run.robot, run.backend, f"{run.steps:,}", f"{run.seconds:.0f}"),
                ]
                for run in found
            ],
        )
        for run in found:
            if run.problem:
                output.err.print(run.problem)


@runs.command()
def compare(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="DIR...", help="Runs, or folders of them. Default: runs."),
    ] = None,
    sheet: Annotated[
        Path | None, Option("--csv", metavar="FILE.csv", help="Write the table.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE.html", help="Write a page of plots.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the settings in which runs differ, how many pass, and how soon."""
    from sdr_os.runs import comparison
    from sdr_os.runs.comparison_files import write_csv, write_page
    from sdr_os.runs.folder import writing

    files = [(sheet, ".csv", write_csv), (plot, ".html", write_page)]
    for path, suffix, _ in files:
        if path and path.suffix.lower() != suffix:
            raise InputError(f"{path} does not end in {suffix}.", f"Try compare{suffix}.")
    variants = comparison.compare(comparison.runs_at(paths or [Path("runs")]))
    if not variants:
        raise InputError("none of those runs can be read.")
    for path, _, write in files:
        if path:
            with writing(path, "Mend that, or name another file."):
                path.parent.mkdir(parents=True, exist_ok=True)
                write(variants, path)
    if as_json:
        output.print_json([
            {"settings": each.settings, "paths": [run.folder.path for run in each.runs]}
            | each.figures()
            for each in variants
        ])  # fmt: skip
    else:
        print_comparison(variants)


def print_comparison(variants: list[Variant]) -> None:
    from sdr_os.runs.comparison_files import remarks, table

    output.print_table(*table(variants))
    for remark in remarks(variants):
        out.print(remark)
