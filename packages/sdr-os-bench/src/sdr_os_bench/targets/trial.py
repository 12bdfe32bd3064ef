"""The gate on trial: it must stay quiet for unchanged code, and catch a planted slowdown."""

import logging
import math

from sdr_os.api import InputError
from sdr_os_bench.cases import Overrides, plan_for
from sdr_os_bench.comparison import compare_live, shared_settings
from sdr_os_bench.targets.report import Cell, Report, at_least, up_to
from sdr_os_bench.workers import Job

logger = logging.getLogger("sdr_os.bench")

SLOWDOWN = 0.10
CAUGHT_OF_TEN = 9


def try_gate(
    case: str, settings: Overrides, *, same: int, planted: int, seconds: float, rounds: int
) -> Report:
    """Each comparison is the gate's own, with new processes. "Inconclusive" counts for neither."""
    if not same + planted:
        raise InputError("there is nothing to compare.", "Raise --same or --planted.")
    settings = shared_settings(case, settings)
    plan, rows = plan_for(settings), list[dict[str, Cell]]()
    alarms = {0.0: 0, SLOWDOWN: 0}
    for number, slowdown in enumerate([0.0] * same + [SLOWDOWN] * planted, 1):
        jobs = Job(case, settings), Job(case, settings, slowdown=slowdown)
        found = compare_live(*jobs, seconds=seconds, rounds=rounds)
        # A wrong result is a false alarm too, and it is no catch.
        alarms[slowdown] += found.verdict == "regression" if slowdown else found.is_regression
        speedups = found.speedup, *reversed(found.confidence_interval)
        change, low, high = (100 * (1 / speedup - 1) for speedup in speedups)
        figures = {"planted %": 100 * slowdown, "found %": change, "from %": low, "to %": high}
        rows.append({**figures, "verdict": found.verdict})
        logger.info("%d of %d: %+.1f%%, %s", number, same + planted, change, found.verdict)
    wanted = math.ceil(planted * CAUGHT_OF_TEN / 10)
    checks = [
        up_to(0, f"false alarms in {same}", alarms[0.0]),
        at_least(wanted, f"slowdowns caught of {planted}", alarms[SLOWDOWN]),
    ]
    return Report.of(plan, checks, rows)
