"""The stock baseline, which is what users run today, and our speed at its sizes."""

from statistics import fmean
from typing import Any

from sdr_os_bench.cases import Overrides, plan_for
from sdr_os_bench.targets.report import Cell, Report, at_least
from sdr_os_bench.workers import Job, started, take_turns

LEARNER = "rsl_rl"
SIZES = {
    "network.actor": [512, 256, 128],
    "network.critic": [512, 256, 128],
    "network.activation": "elu",
    "network.symmetry": False,
    "training.envs": 4096,
    "training.horizon": 24,
    "ppo.epochs": 5,
    "ppo.minibatches": 4,
    "ppo.beta2": 0.999,
}
LEAST_GAIN = 3


def as_stock(settings: Overrides) -> dict[str, Any]:
    """The same task, robot, backend and engine, with the stock learner and sizes."""
    return {**settings, **SIZES, "learner": LEARNER}


def speed_against_stock(settings: Overrides, seconds: float) -> Report:
    """Both learners take turns at whole iterations. Sizes that are given hold for both."""
    ours = {**SIZES, **settings}
    plan, jobs = plan_for(ours), [ours, ours | {"learner": LEARNER}]
    with started(*(Job("iteration", each) for each in jobs)) as workers:
        speeds = [plan.steps_per_iteration / fmean(each) for each in take_turns(workers, seconds)]
    rows: list[dict[str, Cell]] = [
        {"learner": name, "steps/s": speed}
        for name, speed in zip((plan.learner.name, LEARNER), speeds, strict=True)
    ]
    gain = at_least(LEAST_GAIN, "steps/s over the stock baseline's", speeds[0] / speeds[1], "times")
    return Report.of(plan, [gain], rows)
