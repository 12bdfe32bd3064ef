"""This code against an earlier revision: whole runs in new processes, seed by seed in turns."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sdr_os.tasks.machinery.editions import FIRST_EDITIONS, KEY
from sdr_os_bench.cases import Overrides, plan_for, require_open_end
from sdr_os_bench.launches import Launch, launch
from sdr_os_bench.revisions import check_out
from sdr_os_bench.targets.report import MIB, Cell, Report, at_least, up_to
from sdr_os_bench.workers import search_path

logger = logging.getLogger("sdr_os.bench")

LOOP_FACTOR, WALK_FACTOR, COLD_FACTOR = 4, 2.5, 1.8
HARDER_FACTOR, TAIL_FACTOR = 1.25, 2
NOW, COLD, HARDER = "now", "now, with an empty cache", "now, to today's test"
EDITIONS = "sdr_os/tasks/machinery/editions.py"


def against_revision(settings: Overrides, revision: str, seeds: int) -> Report:
    """Each side has its own defaults. Both run on the libraries that are installed now.

    If the revision had an easier task of this name, this code runs both that one and today's.
    """
    plan = plan_for(settings)
    require_open_end(plan)
    with TemporaryDirectory(prefix="sdr-os-bench-") as scratch:
        label, sources = check_out(revision, Path(scratch, "old"))
        is_harder = plan.settings.task in FIRST_EDITIONS and not any(
            (each / EDITIONS).exists() for each in sources
        )
        alike = {**settings, KEY: 1} if is_harder else settings
        sides: dict[str, tuple[Overrides, dict[str, str]]] = {
            label: (settings, {"PYTHONPATH": search_path(sources)}),
            NOW: (alike, {}),
            **({HARDER: (settings, {})} if is_harder else {}),
        }
        # One start fills the caches of files, bytecode and kernels.
        for own, variables in sides.values():
            launch({**own, "training.steps": 1}, variables=variables)
        runs: dict[str, list[Launch]] = defaultdict(list)
        for seed in range(plan.settings.seed, plan.settings.seed + seeds):
            sides[COLD] = (alike, {"XDG_CACHE_HOME": str(Path(scratch, f"cache{seed}"))})
            for name, (own, variables) in sides.items():
                runs[name].append(launch({**own, "seed": seed}, variables=variables))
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
    if is_harder:
        seconds = [*map(_seconds, runs[HARDER])]
        checks += [
            at_least(seeds, "runs that pass today's test", sum(x.passed for x in runs[HARDER])),
            up_to(HARDER_FACTOR, "time to today's test", gain(_seconds, HARDER, label), "times"),
            up_to(
                TAIL_FACTOR, "its slowest over its median", max(seconds) / median(seconds), "times"
            ),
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
