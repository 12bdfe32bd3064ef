"""All threads against one, while another program takes one of the cores."""

import subprocess
import sys
from statistics import fmean

from sdr_os.api import InputError
from sdr_os_bench.cases import Overrides, plan_for
from sdr_os_bench.targets.report import Cell, Report, at_least
from sdr_os_bench.workers import Job, started, take_turns

LEAST_RATIO = 0.9
# It ends with this process, however that ends.
SPINNING = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10_000))"


def beside_a_busy_core(settings: Overrides, seconds: float) -> Report:
    plan = plan_for(settings)
    if plan.threads < 2:
        raise InputError("this compares one thread with more.", "Add --set threads=2.")
    counts = (1, plan.threads)
    with started(*(Job("iteration", {**settings, "threads": n}) for n in counts)) as workers:
        quiet = take_turns(workers, seconds / 2)
        with subprocess.Popen([sys.executable, "-c", SPINNING]) as other:
            try:
                busy = take_turns(workers, seconds)
            finally:
                other.kill()
    steps = plan.steps_per_iteration
    rows: list[dict[str, Cell]] = [
        {"threads": n, "steps/s alone": steps / fmean(alone), "beside it": steps / fmean(beside)}
        for n, alone, beside in zip(counts, quiet, busy, strict=True)
    ]
    name = f"speed of {plan.threads} threads over that of one"
    return Report.of(
        plan, [at_least(LEAST_RATIO, name, fmean(busy[0]) / fmean(busy[1]), "times")], rows
    )
