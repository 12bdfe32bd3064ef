"""This code against an earlier revision: whole runs in new processes, seed by seed in turns."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sdr_os_bench.cases import Overrides, plan_for, require_open_end
from sdr_os_bench.launches import Launch, launch
from sdr_os_bench.revisions import check_out
from sdr_os_bench.targets.report import MIB, Cell, Report, at_least, up_to
from sdr_os_bench.workers import search_path

logger = logging.getLogger("sdr_os.bench")

LOOP_FACTOR, WALK_FACTOR, COLD_FACTOR = 4, 2.5, 1.8
NOW, COLD = "now", "now, with an empty cache"


def against_revision(settings: Overrides, revision: str, seeds: int) -> Report:
    """Each side has its own defaults. Both run on the libraries that are installed now."""
    plan = plan_for(settings)
    require_open_end(plan)
    with TemporaryDirectory(prefix="sdr-os-bench-") as scratch:
        label, sources = check_out(revision, Path(scratch, "old"))
        earlier = {"PYTHONPATH": search_path(sources)}
        # One start fills the caches of files, bytecode and kernels.
        for variables in (earlier, {}):
            launch({**settings, "training.steps": 1}, variables=variables)
        runs: dict[str, list[Launch]] = {label: [], NOW: [], COLD: []}
        for seed in range(plan.settings.seed, plan.settings.seed + seeds):
            empty = {"XDG_CACHE_HOME": str(Path(scratch, f"cache{seed}"))}
            for name, variables in zip(runs, (earlier, {}, empty), strict=True):
                runs[name].append(launch({**settings, "seed": seed}, variables=variables))
                logger.info("seed %d, %s: %.1f s", seed, name, runs[name][-1].seconds)

    def gain(figure: Callable[[Launch], float], over: str, under: str) -> float:
        return median(map(figure, runs[over])) / median(map(figure, runs[under]))

    ours, most_memory = runs[NOW] + runs[COLD], max(run.peak_memory for run in runs[label]) / MIB
    checks = [
        at_least(len(ours), "runs that pass", sum(run.passed for run in ours)),
        at_least(LOOP_FACTOR, "steps/s of the whole loop", gain(_speed, NOW, label), "times"),
        at_least(WALK_FACTOR, "sooner to pass", gain(_seconds, label, NOW), "times"),
        at_least(COLD_FACTOR, "with an empty cache", gain(_seconds, label, COLD), "times"),
        up_to(most_memory, "peak memory", max(run.peak_memory for run in ours) / MIB, "MiB"),
    ]
    return Report.of(plan, checks, [_row(name, each) for name, each in runs.items()])


def _seconds(run: Launch) -> float:
    return run.seconds


def _speed(run: Launch) -> float:
    """With logs and checkpoints, and without tests."""
    assert run.receipt is not None
    return run.receipt.steps_per_second


def _row(name: str, runs: Sequence[Launch]) -> dict[str, Cell]:
    return {
        "code": name,
        "passed": sum(run.passed for run in runs),
        "median s": median(map(_seconds, runs)),
        "least s": min(map(_seconds, runs)),
        "most s": max(map(_seconds, runs)),
        "median steps": median(run.steps for run in runs),
        "steps/s": median(map(_speed, runs)),
        "peak MiB": max(run.peak_memory for run in runs) / MIB,
    }
