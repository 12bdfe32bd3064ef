"""Training's progress: a live panel in a terminal, plain lines elsewhere."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from sdr_os.api import Verdict
from sdr_os.cli.output import err
from sdr_os.evaluation.table import describe

if TYPE_CHECKING:
    from sdr_os import Progress

SECONDS_PER_FRAME, SECONDS_PER_LINE = 0.25, 5.0
FAILURES_SHOWN = 3
ERRORS = {"linear_error": "m/s", "turn_error": "rad/s", "lean": "rad"}


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    if not err.is_terminal:
        yield _at_most_every(SECONDS_PER_LINE, lambda progress: err.print(_line(progress)))
        return
    with Live(Text("starting…", "dim"), console=err, auto_refresh=False, transient=True) as live:
        yield _at_most_every(SECONDS_PER_FRAME, lambda now: live.update(_panel(now), refresh=True))


def _at_most_every(seconds: float, show: Callable[[Progress], None]) -> Callable[[Progress], None]:
    due = 0.0

    def throttled(progress: Progress) -> None:
        nonlocal due
        if monotonic() >= due:
            due = monotonic() + seconds
            show(progress)

    return throttled


def _line(progress: Progress) -> str:
    parts = [_pace(progress), " ".join(_tracking(progress)), f"test: {_failures(progress, 1)[0]}"]
    return " | ".join(parts)


def _panel(progress: Progress) -> Table:
    checks, panel = progress.checks, Table.grid(padding=(0, 2))
    panel.add_column(style="bold")
    done, total = sum(check.passed for check in checks), len(checks) or 1
    if progress.total_steps:
        done, total = int(progress.metrics["steps"]), progress.total_steps
    panel.add_row("steps" if progress.total_steps else "checks", ProgressBar(total, done, width=44))
    panel.add_row("pace", Text(_pace(progress)))
    label, figures = _tracking(progress)
    panel.add_row(label, Text(f"{figures} while exploring"))
    panel.add_row("test", Text("\n".join(_failures(progress, FAILURES_SHOWN)), "yellow"))
    return panel


def _pace(progress: Progress) -> str:
    row = progress.metrics
    return (
        f"{row['seconds']:.0f} s, {row['steps']:,.0f} steps, {row['steps_per_second']:,.0f} steps/s"
    )


def _tracking(progress: Progress) -> tuple[str, str]:
    """The errors that built-in tasks log, or else the reward."""
    row = progress.metrics
    errors = ", ".join(f"{row[name]:.2f} {unit}" for name, unit in ERRORS.items() if name in row)
    return ("error", errors) if errors else ("reward", f"{row['reward']:.2f}")


def _failures(progress: Progress, most: int) -> list[str]:
    if not progress.checks:
        return ["not tried yet"]
    failures = Verdict(progress.checks).failures
    lines = [describe(check) for check in failures[:most]] or ["within every limit"]
    if len(failures) > most:
        lines[-1] += f" and {len(failures) - most} more"
    return lines
