"""`sdr-os bench`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text
from typer import Argument, Option

from sdr_os.cli.output import JsonFlag, out, print_json, print_table, stdout_reserved
from sdr_os.errors import InputError
from sdr_os_bench import THRESHOLD
from sdr_os_bench.cli import prove, targets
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
    from sdr_os_bench.records import Benchmark

SUMMARY = "Measure speed, and hold it to a baseline."

bench = typer.Typer(help=SUMMARY, no_args_is_help=True)
bench.add_typer(targets.target, name="target")
bench.command()(prove.prove)

BASELINES = Path("baselines")
BaselinesOption = Annotated[Path, Option(metavar="DIR", help="Where baselines are kept.")]


@bench.command()
@with_subject
def run(
    subject: Subject,
    case: CaseOption = "iteration",
    output: OutputOption = None,
    processes: Annotated[
        int, Option(min=1, metavar="N", help="How many sample, one after another.")
    ] = 3,
    seconds: SecondsOption = 1.5,
    as_json: JsonFlag = False,
) -> None:
    """Time one case, and check its result against a plain reference."""
    from sdr_os_bench.measure import measure
    from sdr_os_bench.outputs import prepare_outputs, write_record

    prepare_outputs(output, inputs=inputs_of(subject))
    with stdout_reserved():
        benchmark = measure(case, subject, processes=processes, seconds=seconds)
    if output:
        write_record(output, benchmark)
    if as_json:
        print_json(benchmark.model_dump())
    else:
        _print_benchmark(benchmark)
    raise typer.Exit(0 if benchmark.correctness.passed else 1)


@bench.command()
@with_subject
def compare(
    subject: Subject,
    current: Annotated[
        str, Argument(help="A benchmark's file; with --git a revision, or . for the working tree.")
    ],
    baseline: Annotated[
        str | None, Option(metavar="FILE|REV", help="Default: the accepted one; with --git, HEAD.")
    ] = None,
    output: OutputOption = None,
    summary: Annotated[
        Path | None, Option(metavar="FILE", parser=file_name, help="Write the Markdown too.")
    ] = None,
    threshold: Annotated[
        float,
        Option(min=0, max=1, callback=finite, help="The slowdown to tolerate, as a fraction."),
    ] = THRESHOLD,
    baselines: BaselinesOption = BASELINES,
    git: Annotated[bool, Option("--git", help="Interleave two revisions, here and now.")] = False,
    case: CaseOption = "iteration",
    seconds: SecondsOption = GATE_SECONDS,
    rounds: RoundsOption = GATE_ROUNDS,
    as_json: JsonFlag = False,
) -> None:
    """Say whether something became slower. The flags after --git hold only with it."""
    from sdr_os.files import write_whole
    from sdr_os_bench.baselines import find_baseline
    from sdr_os_bench.comparison import compare_files
    from sdr_os_bench.outputs import prepare_outputs, write_record
    from sdr_os_bench.revisions import compare_revisions

    if baseline == "":
        raise InputError("--baseline is empty.", "Name a baseline, or leave the flag out.")
    if git:
        prepare_outputs(output, summary, inputs=inputs_of(subject))
        effort = {"seconds": seconds, "threshold": threshold}
        with stdout_reserved():
            found = compare_revisions(
                current, baseline or "HEAD", case, subject, rounds=rounds, **effort
            )
    elif (subject, case, seconds, rounds) != (
        {"task": "walk"},
        "iteration",
        GATE_SECONDS,
        GATE_ROUNDS,
    ):
        raise InputError(
            "a file says itself what was timed, and for how long.",
            "Leave those flags out, or add --git.",
        )
    else:
        old = Path(baseline) if baseline else find_baseline(Path(current), baselines)
        prepare_outputs(output, summary, inputs=[Path(current), old])
        found = compare_files(Path(current), old, threshold)
    if output:
        write_record(output, found)
    if summary:
        write_whole(summary, found.summary)
    if as_json:
        print_json(found.model_dump())
    else:
        out.print(found.summary, end="")
    raise typer.Exit(1 if found.is_regression else 0)


@bench.command()
def accept(
    file: Annotated[Path, Argument(help="A benchmark's file.")],
    baselines: BaselinesOption = BASELINES,
) -> None:
    """Make a measurement the baseline for its hardware and configuration."""
    from sdr_os_bench.baselines import accept

    out.print(f"Accepted as {accept(file, baselines)}")


@bench.command("verify-receipt")
def verify_receipt(
    file: Annotated[Path, Argument(help="A benchmark's file, a run's receipt or its folder.")],
    require_gpu: Annotated[bool, Option("--require-gpu", help="Fail unless a GPU ran.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check that a receipt can be believed, and name each gate that it fails."""
    from sdr_os_bench.gates import verify_receipt

    gates = verify_receipt(file, require_gpu=require_gpu)
    failed = {gate: faults for gate, faults in gates.items() if faults}
    if as_json:
        print_json({"passed": not failed, "failed": list(failed), "gates": gates})
    else:
        for gate, faults in failed.items():
            out.print(Text.assemble((f"FAILED {gate}: ", "bold red"), "; ".join(faults)))
        out.print(f"{len(gates) - len(failed)} of {len(gates)} gates passed.")
    raise typer.Exit(1 if failed else 0)


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"


def _print_benchmark(benchmark: Benchmark) -> None:
    config, speed, roofline = benchmark.config, benchmark.performance, benchmark.roofline
    fake = ", FAKE DEVICE" if benchmark.compute_path == "mock" else ""
    samples = _count(len(speed.samples_ms), "sample", "samples")
    samples += ", " + _count(len(speed.samples_per_process), "process", "processes")
    parts = config.engine, config.learner, _count(config.threads, "thread", "threads")
    rows = {
        "on": f"{config.backend} ({benchmark.device.name}{fake}), {', '.join(filter(None, parts))}",
        "time": f"{speed.mean_time_ms:,.2f} ms, deviation {speed.std_dev_ms:,.2f} ms ({samples})",
        "speed": f"{speed.steps_per_second:,.0f} steps/s",
    }
    if roofline.ceilings:
        rows["networks"] = (
            f"{speed.throughput_gflops:.3g} GFLOPS, {speed.bandwidth_gb_s:.3g} GB/s: "
            f"{roofline.efficiency_pct:.1f}% of the {roofline.bottleneck} ceiling"
        )
        rows["advice"] = str(roofline.recommendation)
    rows["result"] = "; ".join(f"WRONG: {fault}" for fault in benchmark.correctness.faults()) or (
        f"right, to within {benchmark.correctness.max_abs_error:.2g}"
    )
    title = f"{config.task} on {config.robot}, {config.envs:,} x {config.horizon} steps"
    print_table([benchmark.kernel_name, title], rows.items())
