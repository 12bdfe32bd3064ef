"""How sure a comparison is. Everything is on the log of the ratio of current to baseline time.

Samples that follow each other in one process share its luck and its moment, so they are never
counted as independent: the units are whole processes, or stretches of paired samples.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import stats

from sdr_os_bench.records import Performance

Outcome = Literal["regression", "improvement", "no regression", "inconclusive"]

CONFIDENCE = 0.95
# Standard deviations that the samples cannot show, so that they are allowed for instead.
MOMENT = (0.01, 0.05)
"""Of a machine's speed between one measurement and another, minutes or days later.

It is taken to be that of single samples, within these bounds: what disturbs one disturbs both.
"""
LONE_PROCESS = 2
"""Between processes, for a file that holds only one, as a multiple of the above."""
PAIRING = 0.01
"""Of the ratio between two live processes of the same code, as from their memory layout."""
FEWEST_SAMPLES = 4
"""With fewer, a file cannot show that its machine was steady."""
STRETCHES = 20
TRIMMED = 0.1
"""The share of stretches that is set aside at each end, since a shared machine stalls."""


@dataclass(frozen=True)
class Variance:
    value: float
    freedom: float = math.inf


@dataclass(frozen=True)
class Estimate:
    """Current time over baseline time, with its confidence interval."""

    ratio: float
    low: float
    high: float

    def outcome(self, threshold: float) -> Outcome:
        """Only an interval that lies wholly on one side of the threshold decides anything."""
        if self.low > 1 + threshold:
            return "regression"
        if self.high < 1 / (1 + threshold):
            return "improvement"
        return "no regression" if self.high <= 1 + threshold else "inconclusive"

    def is_suspect(self, threshold: float) -> bool:
        """Undecided, and either probably too slow or possibly far too slow."""
        worrying = self.ratio > 1 + threshold or self.high > 1 + 3 * threshold
        return worrying and self.outcome(threshold) == "inconclusive"


def between_files(baseline: Performance, current: Performance) -> Estimate:
    moment = float(np.clip(max(_scatter(baseline), _scatter(current)), *MOMENT))
    doubts, lone = [Variance(2 * moment**2)], Variance((LONE_PROCESS * moment) ** 2)
    for performance in (baseline, current):
        means = [math.log(np.mean(samples)) for samples in performance.by_process()]
        doubts.append(_of_the_mean(means) if len(means) > 1 else lone)
    return _estimate(math.log(current.mean_time_ms) - math.log(baseline.mean_time_ms), doubts)


def between_pairs(rounds: Sequence[Sequence[Sequence[float]]]) -> Estimate:
    """Each round is the baseline's and the current samples, taken in turn by new processes.

    A stretch's ratio is of total times, so a cost that comes every few samples counts too.
    """
    ratios = [_stretch_ratios(np.array(samples)) for samples in rounds]
    pooled = np.concatenate(ratios)
    kept = stats.trimboth(pooled, TRIMMED)
    error = float(stats.mstats.trimmed_stde(pooled, (TRIMMED, TRIMMED)))
    # With few stretches none is cut, and scipy would widen the error as if some were.
    noise = Variance(error**2, len(kept) - 1) if len(kept) < len(pooled) else _of_the_mean(kept)
    return _estimate(float(kept.mean()), [noise, Variance(PAIRING**2 / len(rounds))])


def _scatter(performance: Performance) -> float:
    samples = np.log(performance.samples_ms)
    return float(samples.std(ddof=1)) if len(samples) >= FEWEST_SAMPLES else math.inf


def _stretch_ratios(samples: np.ndarray) -> np.ndarray:
    stretches = np.array_split(samples, min(STRETCHES, samples.shape[1]), axis=1)
    baseline, current = np.log([stretch.sum(axis=1) for stretch in stretches]).T
    return np.asarray(current - baseline)


def _of_the_mean(values: Sequence[float] | np.ndarray) -> Variance:
    return Variance(float(np.var(values, ddof=1)) / len(values), len(values) - 1)


def _estimate(centre: float, doubts: Sequence[Variance]) -> Estimate:
    """Student's interval, with Welch and Satterthwaite's degrees of freedom."""
    total = sum(doubt.value for doubt in doubts)
    unsure = sum(doubt.value**2 / doubt.freedom for doubt in doubts)
    freedom = total**2 / unsure if unsure else math.inf
    low, high = stats.t.interval(CONFIDENCE, freedom, centre, math.sqrt(total))
    return Estimate(*np.exp(np.clip([centre, low, high], -700, 700)).tolist())
