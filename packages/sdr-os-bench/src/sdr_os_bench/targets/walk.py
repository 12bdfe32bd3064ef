"""Time to walk over several seeds, and the race against the stock baseline."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from sdr_os.api import Check
from sdr_os.files import write_whole
from sdr_os_bench.cases import Overrides, StartUp, plan_for, require_open_end
from sdr_os_bench.launches import Launch, launch
from sdr_os_bench.targets.plot import error_plot
from sdr_os_bench.targets.report import MIB, Cell, Report, at_least, up_to
from sdr_os_bench.targets.stock import as_stock

logger = logging.getLogger("sdr_os.bench")

MOST_STEPS = 1_000_000
MOST_OVERHEAD_PCT = 25
STOCK_FACTOR = 20


def time_to_walk(
    settings: Overrides,
    seeds: int,
    *,
    stock: bool = False,
    within: float | None = None,
    plot: Path | None = None,
) -> Report:
    """One new process for each seed. With `stock`, that then runs until it passes or has lost."""
    plan = plan_for(settings)
    require_open_end(plan)
    if stock:
        plan_for(as_stock(settings))
    StartUp(settings).warm_up()
    runs = {}
    for seed in range(plan.settings.seed, plan.settings.seed + seeds):
        runs[f"seed {seed}"] = run = launch({**settings, "seed": seed})
        logger.info("seed %d: %s after %.1f s", seed, _ending(run), run.seconds)
    ours = list(runs.values())
    seconds, checks = median(run.seconds for run in ours), _judge(ours)
    if within is not None:
        checks.append(up_to(within, "median time to walk", seconds, "s"))
    rows = [_row(name, run) for name, run in runs.items()]
    rows.append(_medians(rows))
    if stock:
        runs["stock"] = rival = _race_stock(settings, STOCK_FACTOR * seconds)
        name = "sooner than the stock baseline" + ("" if rival.passed else ", at least")
        checks.append(at_least(STOCK_FACTOR, name, rival.seconds / seconds, "times"))
        rows.append(_row("stock", rival))
    if plot:
        write_whole(plot, error_plot(runs, list(plan.task.metrics)))
    return Report.of(plan, checks, rows)


def _race_stock(settings: Overrides, deadline: float) -> Launch:
    logger.info("the stock baseline runs for up to %.0f s", deadline)
    # Its iterations are long, so it is screened after as few as can be, and it never gives up.
    fair = {"training.screen_every": 1, "training.budget": 10**12}
    return launch(as_stock(settings) | fair, lambda _, seconds: seconds > deadline)


def _judge(runs: Sequence[Launch]) -> list[Check]:
    overhead = median(_overhead_pct(run) or 0.0 for run in runs)
    return [
        at_least(len(runs), "seeds that pass", sum(run.passed for run in runs)),
        up_to(MOST_STEPS, "median steps to pass", median(run.steps for run in runs)),
        up_to(MOST_OVERHEAD_PCT, "median share of start-up, tests and export", overhead, "%"),
    ]


def _overhead_pct(run: Launch) -> float | None:
    """Everything but learning."""
    return 100 * (1 - run.receipt.learning_seconds / run.seconds) if run.receipt else None


def _ending(run: Launch) -> str:
    return "passed" if run.passed else "failed" if run.receipt else "stopped"


def _row(name: str, run: Launch) -> dict[str, Cell]:
    receipt = run.receipt
    testing = receipt.testing_seconds if receipt else 0.0
    return {
        "run": name,
        "ending": _ending(run),
        "seconds": run.seconds,
        "steps": run.steps,
        "steps/s": median(row["steps_per_second"] for row in run.rows) if run.rows else None,
        "start-up s": run.seconds - receipt.learning_seconds - testing if receipt else None,
        "tests and export s": testing if receipt else None,
        "% not learning": _overhead_pct(run),
        "peak MiB": run.peak_memory / MIB,
        "device MiB": run.device_memory / MIB or None,
    }


def _medians(rows: Sequence[Mapping[str, Cell]]) -> dict[str, Cell]:
    numbers = {
        name: [cell for row in rows if isinstance(cell := row[name], int | float)]
        for name in rows[0]
    }
    medians: dict[str, Cell] = {name: median(v) if v else None for name, v in numbers.items()}
    return medians | {"run": "median"}
