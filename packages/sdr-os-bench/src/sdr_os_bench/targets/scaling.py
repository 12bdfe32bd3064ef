"""Ten times the environments, and ten times the steps."""

import logging
from statistics import fmean

from sdr_os_bench.cases import Overrides, plan_for
from sdr_os_bench.launches import launch
from sdr_os_bench.targets.report import MIB, Report, up_to
from sdr_os_bench.workers import Job, started, take_turns

logger = logging.getLogger("sdr_os.bench")

FACTORS = (1, 5, 10)
MOST_EXTRA_COST_PCT = 0
MOST_BEND = 1.25
"""Growth over a straight line's. It is 1 for linear memory, and 1.83 for quadratic."""
MOST_GROWTH_PCT = 5
ALLOCATOR_SLACK = 4 * MIB


def more_environments(settings: Overrides, seconds: float) -> Report:
    """Three live workers take turns. Memory needs the third, since any two points make a line."""
    plan = plan_for(settings)
    sizes = [factor * plan.settings.training.envs for factor in FACTORS]
    jobs = [Job("iteration", {**settings, "training.envs": envs}) for envs in sizes]
    with started(*jobs) as workers:
        times = [fmean(samples) for samples in take_turns(workers, seconds)]
        memory = [worker.ask("memory") for worker in workers]
    horizon = plan.settings.training.horizon
    costs = [1e6 * time / (envs * horizon) for time, envs in zip(times, sizes, strict=True)]
    rows = [
        {"environments": envs, "microseconds a step": cost, "peak MiB": peak / MIB}
        for envs, cost, peak in zip(sizes, costs, memory, strict=True)
    ]
    checks = [
        up_to(MOST_EXTRA_COST_PCT, "rise in the cost of a step", _rise(costs[0], costs[-1]), "%"),
        up_to(MOST_BEND, "growth of memory over a straight line's", bend(*memory), "times"),
    ]
    return Report.of(plan, checks, rows)


def bend(small: float, middle: float, large: float) -> float:
    """How memory grew up to the last of `FACTORS`, over what the first two foretell."""
    first, second, last = FACTORS
    slope = max(middle - small, ALLOCATOR_SLACK) / (second - first)
    return (large - small) / (slope * (last - first))


def more_steps(settings: Overrides, steps: int) -> Report:
    """Two whole runs in new processes, with their tests, logs and checkpoints."""
    plan, rows, peaks = plan_for(settings), [], []
    for length in (steps, FACTORS[-1] * steps):
        logger.info("training for %s steps", f"{length:,}")
        run = launch({**settings, "training.steps": length})
        peaks.append(run.peak_memory + run.device_memory)
        rows.append({"steps": run.steps, "peak MiB": peaks[-1] / MIB})
    return Report.of(plan, [up_to(MOST_GROWTH_PCT, "growth of memory", _rise(*peaks), "%")], rows)


def _rise(before: float, after: float) -> float:
    return 100 * (after / before - 1)
