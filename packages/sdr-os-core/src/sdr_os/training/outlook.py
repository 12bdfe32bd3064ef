"""Telling the person early that a run is not likely to pass."""

import logging

from sdr_os.api import Verdict
from sdr_os.evaluation.table import explain
from sdr_os.training.selection import score_of

logger = logging.getLogger(__name__)

LEAST_STEPS, LEAST_ITERATIONS = 3_000_000, 200
FAR_OFF = 2.0
"""The worst check's strain."""
PROGRESS = 0.9
"""A screen counts as progress if it brings the score below this share of the last that did."""


class Outlook:
    """Warns once, when the latter half of a run has brought no progress and a pass is far off."""

    def __init__(self) -> None:
        self._score, self._improved_at, self._has_warned = float("inf"), 0, False

    def note(self, screen: Verdict, steps: int, iteration: int) -> None:
        if score_of(screen) < PROGRESS * self._score:
            self._score, self._improved_at = score_of(screen), steps
        is_long = steps >= max(LEAST_STEPS, 2 * self._improved_at) and iteration >= LEAST_ITERATIONS
        if is_long and screen.strain > FAR_OFF and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "this run is not likely to pass: it has come no nearer since step %s.\n  %s",
                *(f"{self._improved_at:,}", "\n  ".join(explain(screen))),
            )
