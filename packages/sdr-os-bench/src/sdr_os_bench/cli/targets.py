"""`sdr-os bench target`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text
from typer import Option

from sdr_os.cli.output import out, print_table, stdout_reserved
from sdr_os_bench.cli.options import (
    GATE_ROUNDS,
    GATE_SECONDS,
    CaseOption,
    OutputOption,
    RoundsOption,
    SecondsOption,
    Subject,
    file_name,
    finite,
    inputs_of,
    with_subject,
)

if TYPE_CHECKING:
    from sdr_os_bench.targets.report import Cell, Report

target = typer.Typer(help="Measure a speed target. Exit 1 if it is missed.", no_args_is_help=True)


@target.command()
@with_subject
def loop(
    subject: Subject,
    iterations: Annotated[int, Option(min=1, metavar="N", help="After the warm-up.")] = 50,
    output: OutputOption = None,
) -> None:
    """The whole training loop runs at half the speed of MuJoCo's bare physics or more."""
    from sdr_os_bench.targets.loop import loop_against_physics

    _report(subject, lambda: loop_against_physics(subject, iterations), output)


@target.command()
@with_subject
def walk(
    subject: Subject,
    seeds: Annotated[int, Option(min=1, metavar="N", help="How many, one after another.")] = 5,
    stock: Annotated[
        bool, Option("--stock", help="Race the stock baseline, for up to 20 times as long.")
    ] = False,
    within: Annotated[
        float | None, Option(min=0, callback=finite, metavar="S", help="A limit on the median.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.svg", parser=file_name, help="Error against time.")
    ] = None,
    output: OutputOption = None,
) -> None:
    """Time to walk from process start: steps to pass, overhead and memory."""
    from sdr_os_bench.targets.walk import time_to_walk

    _report(
        subject,
        lambda: time_to_walk(subject, seeds, stock=stock, within=within, plot=plot),
        output,
        plot,
    )


@target.command()
@with_subject
def release(
    subject: Subject,
    baseline: Annotated[str, Option(metavar="REV", help="A git revision.")] = "d867e6f",
    seeds: Annotated[int, Option(min=1, metavar="N", help="How many, one after another.")] = 20,
    output: OutputOption = None,
) -> None:
    """Against the last release before the compiled loop: 4 times the steps/s, and a pass sooner."""
    from sdr_os_bench.targets.release import against_revision

    _report(subject, lambda: against_revision(subject, baseline, seeds), output)


@target.command()
@with_subject
def physics(subject: Subject, seconds: SecondsOption = 5, output: OutputOption = None) -> None:
    """The engine is 15 times as fast as mujoco.batch, and 6 times with all shapes colliding."""
    from sdr_os_bench.targets.physics import physics_against_mujoco

    _report(subject, lambda: physics_against_mujoco(subject, seconds), output)


@target.command()
@with_subject
def contention(subject: Subject, seconds: SecondsOption = 20, output: OutputOption = None) -> None:
    """While another program takes a core, all threads keep 0.9 of the speed of one."""
    from sdr_os_bench.targets.contention import beside_a_busy_core

    _report(subject, lambda: beside_a_busy_core(subject, seconds), output)


@target.command()
@with_subject
def speed(subject: Subject, seconds: SecondsOption = 10, output: OutputOption = None) -> None:
    """On a GPU, three times the stock baseline's steps/s at its own sizes."""
    from sdr_os_bench.targets.stock import speed_against_stock

    _report(subject, lambda: speed_against_stock(subject, seconds), output)


@target.command()
@with_subject
def envs(subject: Subject, seconds: SecondsOption = 15, output: OutputOption = None) -> None:
    """With ten times the environments, a step costs no more and memory is linear."""
    from sdr_os_bench.targets.scaling import more_environments

    _report(subject, lambda: more_environments(subject, seconds), output)


@target.command()
@with_subject
def steps(
    subject: Subject,
    steps: Annotated[int, Option(min=1, metavar="N", help="Of the shorter run.")] = 400_000,
    output: OutputOption = None,
) -> None:
    """With ten times the steps, memory is flat."""
    from sdr_os_bench.targets.scaling import more_steps

    _report(subject, lambda: more_steps(subject, steps), output)


@target.command()
@with_subject
def gate(
    subject: Subject,
    same: Annotated[int, Option(min=0, metavar="N", help="Comparisons with itself.")] = 20,
    planted: Annotated[int, Option(min=0, metavar="N", help="With a 10% slowdown.")] = 10,
    case: CaseOption = "iteration",
    seconds: SecondsOption = GATE_SECONDS,
    rounds: RoundsOption = GATE_ROUNDS,
    output: OutputOption = None,
) -> None:
    """The gate raises no false alarm, and catches 9 of 10 planted slowdowns."""
    from sdr_os_bench.targets.trial import try_gate

    counts = {"same": same, "planted": planted, "rounds": rounds}
    _report(subject, lambda: try_gate(case, subject, seconds=seconds, **counts), output)


def _report(
    subject: Subject, measure: Callable[[], Report], output: Path | None, *others: Path | None
) -> None:
    from sdr_os_bench.outputs import prepare_outputs, write_record

    prepare_outputs(output, *others, inputs=inputs_of(subject))
    with stdout_reserved():
        report = measure()
    if output:
        write_record(output, report)
    fake = " (FAKE DEVICE)" if report.compute_path == "mock" else ""
    names = "{task} on {robot}: backend {backend}, engine {engine}".format_map(report.settings)
    out.print(f"{names}; {report.device}{fake}, {report.threads} threads\n")
    columns = [name for name in report.rows[0] if any(r[name] is not None for r in report.rows)]
    print_table(columns, [[_text(row[name]) for name in columns] for row in report.rows])
    out.print()
    for check in report.checks:
        mark = ("met     ", "green") if check.passed else ("MISSED  ", "bold red")
        bound = f"{'at least' if check.at_least else 'at most'} {_text(check.limit)}"
        figure = f"{_text(check.value)} {check.unit}".strip().replace(" %", "%")
        out.print(Text.assemble(mark, f"{check.name}: {figure} (target: {bound})"))
    raise typer.Exit(0 if report.met else 1)


def _text(cell: Cell) -> str:
    if isinstance(cell, int | float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return cell or ""
