"""The statistics, on a simulated machine whose speed drifts by a fifth over seconds."""

from collections import Counter

import numpy as np
import pytest
from scipy.signal import lfilter

from sdr_os_bench.intervals import Estimate, between_files, between_pairs
from sdr_os_bench.records import Performance, Work

TRIALS = 200


def drifting(random, samples):
    """Times of about 0.1 s: slow drift, each sample's own noise and a rare stall."""
    drift = lfilter([0.1 * (1 - 0.97**2) ** 0.5], [1, -0.97], random.normal(size=samples + 200))
    noise = random.normal(0, 0.03, samples) + 0.2 * (random.random(samples) < 0.01)
    return 0.1 * np.exp(drift[200:] + noise)


def live_round(random, slowdown):
    luck = np.exp(random.normal(0, 0.007, (2, 1)))
    return drifting(random, 40).reshape(20, 2).T * luck * [[1], [1 + slowdown]]


def file(random, slowdown, processes):
    moment = np.exp(random.normal(0, 0.05)) * (1 + slowdown)
    samples = [(moment * drifting(random, 12)).tolist() for _ in range(processes)]
    return Performance.of(samples, Work(steps=1))


def outcomes(estimates):
    return Counter(each.outcome(0.03) for each in estimates)


@pytest.mark.parametrize("rounds", [1, 3])
def test_paired_intervals_hold_the_truth_and_see_ten_percent(rounds):
    random = np.random.default_rng(0)
    same, slower = (
        [between_pairs([live_round(random, by) for _ in range(rounds)]) for _ in range(TRIALS)]
        for by in (0, 0.1)
    )
    assert np.mean([each.low < 1 < each.high for each in same]) >= 0.93
    assert outcomes(same)["regression"] == 0
    assert outcomes(slower)["regression"] >= 0.9 * TRIALS


@pytest.mark.parametrize("processes", [1, 3])
def test_files_hold_the_truth_and_see_only_large_changes(processes):
    random = np.random.default_rng(0)
    same, doubled = (
        [between_files(*(file(random, s, processes) for s in (0, by))) for _ in range(TRIALS)]
        for by in (0, 1)
    )
    assert np.mean([each.low < 1 < each.high for each in same]) >= 0.93
    assert outcomes(same)["inconclusive"] >= 0.85 * TRIALS
    assert outcomes(doubled)["regression"] >= 0.9 * TRIALS


@pytest.mark.parametrize(("scatter", "outcome"), [(0.01, "regression"), (0.1, "inconclusive")])
def test_files_see_ten_percent_only_on_a_steady_machine(scatter, outcome):
    old, new = (
        Performance.of([[mean * (1 - scatter), mean * (1 + scatter)] * 5] * 3, Work(steps=1))
        for mean in (100, 110)
    )
    assert between_files(old, new).outcome(0.03) == outcome


def test_one_sample_shows_no_steadiness():
    old, new = (Performance.of([[mean]], Work(steps=1)) for mean in (100, 120))
    assert between_files(old, new).outcome(0.03) == "inconclusive"


def test_more_samples_in_one_process_buy_no_certainty():
    few, many = (Performance.of([[1.0] * n], Work(steps=1)) for n in (4, 1000))
    assert between_files(few, few) == between_files(many, many)


def test_a_cost_that_comes_now_and_then_is_counted():
    current = np.tile([1, 1, 1, 2], 20)
    assert between_pairs([[np.ones(80), current]]).ratio == pytest.approx(1.25)


def test_one_stall_does_not_hide_a_slowdown():
    baseline = np.array([30.0] + [1.0] * 59)
    assert between_pairs([[baseline, np.full(60, 1.1)]]).outcome(0.03) == "regression"


@pytest.mark.parametrize(
    ("low", "high", "outcome"),
    [
        (1.04, 1.2, "regression"),
        (1.02, 1.2, "inconclusive"),
        (0.8, 1.04, "inconclusive"),
        (1.01, 1.02, "no regression"),
        (0.8, 0.99, "no regression"),
        (0.8, 0.96, "improvement"),
    ],
)
def test_only_a_whole_interval_decides(low, high, outcome):
    assert Estimate((low + high) / 2, low, high).outcome(0.03) == outcome
