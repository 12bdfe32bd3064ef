"""Telling the person early that a run is not likely to pass."""

import logging
from math import inf

from sdr_os.api import Check, Verdict
from sdr_os.evaluation.table import explain

logger = logging.getLogger(__name__)

LEAST_STEPS, LEAST_ITERATIONS = 3_000_000, 200
FAR_OFF = 2.0
"""The worst check's strain."""
PROGRESS = 0.9
"""A screen counts as progress if a check that fails has come below this share of its best."""


class Outlook:
    """Warns once, when the latter half of a run has brought no progress and a pass is far off."""

    def __init__(self) -> None:
        self._best: dict[tuple[str, str], float] = {}
        self._improved_at, self._has_warned = 0, False

    def note(self, screen: Verdict, steps: int, iteration: int) -> None:
        for check in screen.checks:
            key, miss = (check.condition, check.name), _miss(check)
            if miss < PROGRESS * self._best.get(key, inf) and not check.passed:
                self._best[key], self._improved_at = miss, steps
        is_long = steps >= max(LEAST_STEPS, 2 * self._improved_at) and iteration >= LEAST_ITERATIONS
        if is_long and screen.strain > FAR_OFF and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "this run is not likely to pass: it has come no nearer since step %s.\n  %s",
                *(f"{self._improved_at:,}", "\n  ".join(explain(screen))),
            )


def _miss(check: Check) -> float:
    """Lower is nearer. A strain will not do, since that stops at ten times the limit."""
    return 1 / max(check.value, 1e-9) if check.at_least else check.value
