"""`bench compare`: of two files, or of two live workers."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from sdr_os.api import InputError, Section
from sdr_os_bench import THRESHOLD
from sdr_os_bench.cases import Overrides, find_case, plan_for
from sdr_os_bench.intervals import CONFIDENCE, Estimate, Outcome, between_files, between_pairs
from sdr_os_bench.measure import now, this_host
from sdr_os_bench.records import Benchmark, Correctness, Host
from sdr_os_bench.subjects import describe, quietly
from sdr_os_bench.workers import Job, Worker, started, take_turns

logger = logging.getLogger("sdr_os.bench")


class Setup(Section):
    """What both sides have in common."""

    kernel_name: str
    config: dict[str, Any]
    host: Host
    device: str
    compute_path: Literal["real", "mock"]


class Comparison(Setup):
    format_version: int = 1
    kind: Literal["comparison"] = "comparison"
    timestamp: str
    baseline: str
    current: str
    method: Literal["files", "interleaved"]
    verdict: Outcome | Literal["wrong result"]
    is_regression: bool
    """True for a wrong result too."""
    speedup: float
    """Baseline time over current time."""
    improvement_pct: float
    """The share of the baseline's time that is saved."""
    confidence: float = CONFIDENCE
    confidence_interval: tuple[float, float]
    """Of `speedup`."""
    baseline_time_ms: float
    current_time_ms: float
    threshold: float
    """The slowdown that is tolerated, as a fraction."""
    summary: str
    """In Markdown."""


def compare_files(current: Path, baseline: Path, threshold: float = THRESHOLD) -> Comparison:
    new, old = Benchmark.read(current), Benchmark.read(baseline)
    _require_alike("hardware", old.hardware(), new.hardware())
    _require_alike("configurations", old.configuration(), new.configuration())
    _require_right(str(baseline), old.correctness)
    setup = Setup(
        kernel_name=new.kernel_name,
        config=new.config.model_dump(mode="json"),
        host=new.host,
        device=new.device.name,
        compute_path=new.compute_path,
    )
    return _conclude(
        setup,
        "files",
        [
            (str(baseline), old.performance.mean_time_ms),
            (str(current), new.performance.mean_time_ms),
        ],
        between_files(old.performance, new.performance),
        threshold,
        new.correctness,
        edited=[path for path, file in {baseline: old, current: new}.items() if file.is_edited],
    )


def shared_settings(case: str, settings: Overrides) -> Overrides:
    """What both live workers get, so that they do the same amount whatever their defaults.

    Short samples cancel drift far better, so unless told otherwise each is one minibatch's slice
    of an iteration. Its arrays have the usual shapes, and its parts the usual proportions.
    """
    kind, plan = find_case(case), plan_for(settings)
    shared, training = {**settings, "backend": plan.backend.name}, plan.settings.training
    if kind.own_processes:
        return shared
    horizon, minibatches = training.horizon, plan.settings.ppo.minibatches
    if horizon % minibatches == 0 and not {"training.horizon", "ppo.minibatches"} & set(settings):
        horizon, minibatches = horizon // minibatches, 1
    logger.info("each sample is %d steps of %d environments", horizon, training.envs)
    sizes = {"training.envs": training.envs, "training.horizon": horizon}
    return shared | sizes | {"ppo.minibatches": minibatches}


def compare_live(
    baseline: Job, current: Job, *, seconds: float, rounds: int, threshold: float = THRESHOLD
) -> Comparison:
    """Two workers take turns for `seconds`. A slowdown in doubt gets new ones, up to `rounds`."""
    taken: list[list[list[float]]] = []
    while True:
        # In case the process that starts first has an edge, the two take turns at that too.
        order = -1 if len(taken) % 2 else 1
        with started(*[baseline, current][::order]) as both:
            workers = both[::order]
            taken.append(take_turns(workers, seconds))
            if len(taken) == 1:
                old, new = _check(workers)
                _require_right(baseline.label, old)
        estimate = between_pairs(taken)
        if not (estimate.is_suspect(threshold) and new.passed and len(taken) < rounds):
            break
        logger.info("%+.1f%% in time, but not surely; measuring again", 100 * (estimate.ratio - 1))
    # Both times are given at the machine's mean speed, so that their ratio is the paired one.
    before = 1e3 * fmean(sample for samples, _ in taken for sample in samples)
    sides = [(baseline.label, before), (current.label, before * estimate.ratio)]
    return _conclude(_setup_of(current), "interleaved", sides, estimate, threshold, new)


@quietly()
def _setup_of(job: Job) -> Setup:
    plan = plan_for(job.settings)
    return Setup(
        kernel_name=job.case,
        config=describe(find_case(job.case), plan),
        host=this_host(),
        device=str(plan.probe.device),
        compute_path="mock" if plan.probe.mock else "real",
    )


def _check(workers: Sequence[Worker]) -> list[Correctness]:
    return [Correctness.model_validate(worker.ask("check")) for worker in workers]


def _require_alike(what: str, baseline: Mapping[str, Any], current: Mapping[str, Any]) -> None:
    details = "; ".join(
        f"{name} was {baseline.get(name, 'not set')}, is {current.get(name, 'not set')}"
        for name in {**baseline, **current}
        if baseline.get(name) != current.get(name)
    )
    if details:
        raise InputError(
            f"unlike {what} cannot be compared: {details}.",
            "Measure both alike on one machine, or interleave two revisions with --git.",
        )


def _require_right(baseline: str, correctness: Correctness) -> None:
    if not correctness.is_right:
        raise InputError(f"the baseline {baseline} gave a wrong result, so its time means nothing.")


def _conclude(
    setup: Setup,
    method: Literal["files", "interleaved"],
    sides: Sequence[tuple[str, float]],
    estimate: Estimate,
    threshold: float,
    correctness: Correctness,
    edited: Sequence[Path] = (),
) -> Comparison:
    """`sides` are the baseline's and the current name, each with its time in ms."""
    (baseline, before), (current, after) = sides
    verdict: Outcome | Literal["wrong result"] = (
        estimate.outcome(threshold) if correctness.is_right else "wrong result"
    )
    lines = [
        f"### {setup.kernel_name}: {verdict}",
        "",
        "| | measured | time |",
        "| --- | --- | ---: |",
        f"| baseline | {_code(baseline)} | {before:,.2f} ms |",
        f"| current | {_code(current)} | {after:,.2f} ms |",
        "",
        f"Time changed by {estimate.ratio - 1:+.1%} ({CONFIDENCE:.0%} interval: "
        f"{estimate.low - 1:+.1%} to {estimate.high - 1:+.1%}). "
        f"The threshold is {100 * threshold:+g}%.",
        *(f"- {_code(fault)}" for fault in correctness.faults()),
    ]
    if verdict == "inconclusive":
        remedy = "interleave revisions with `--git`" if method == "files" else "raise `--seconds`"
        lines.append(f"The interval spans the threshold. For a narrower one, {remedy}.")
    if setup.compute_path == "mock":
        lines += ["", "Warning: both ran on a fake device (mock), and say nothing of a real one."]
    for name in map(_code, map(str, edited)):
        advice = "`sdr-os bench verify-receipt` tells more."
        lines += ["", f"Warning: {name} was changed after it was measured. {advice}"]
    return Comparison(
        **dict(setup),
        timestamp=now(),
        baseline=baseline,
        current=current,
        method=method,
        verdict=verdict,
        is_regression=verdict in ("regression", "wrong result"),
        speedup=1 / estimate.ratio,
        improvement_pct=100 * (1 - estimate.ratio),
        confidence_interval=(1 / estimate.high, 1 / estimate.low),
        baseline_time_ms=before,
        current_time_ms=after,
        threshold=threshold,
        summary="\n".join(lines) + "\n",
    )


def _code(text: str) -> str:
    """Someone's text in a Markdown table, where it must stay text."""
    return "`" + " ".join(text.replace("`", "'").replace("|", "\\|").split()) + "`"
