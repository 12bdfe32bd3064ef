"""That each target measures what it says. Whether it is met depends on the machine."""

import json
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

import sdr_os
from sdr_os.learning.networks import weights_sha256
from sdr_os_bench.cases import WARM_UP_CALLS
from sdr_os_bench.launches import Launch, launch
from sdr_os_bench.targets import loop, release, scaling, trial, walk

MIB = 1 << 20
FLAGS = ["--backend", "cpu", "--envs", 16, "--horizon", 8, "--set", "threads=1"]


def report_of(cli, tmp_path, *arguments):
    ran = cli("bench", "target", *arguments, "--output", "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert ran.status == (0 if report["met"] else 1)
    assert ("MISSED" in ran.out) != report["met"]
    return report


def test_replaying_the_physics_does_not_change_what_is_learnt(cli, tmp_path, tiny, monkeypatch):
    replays, original = [], loop._Replay
    monkeypatch.setattr(loop, "_Replay", lambda t: replays.append(t) or original(t))
    report = report_of(cli, tmp_path, "loop", "--task", "balance", "--iterations", 2, *FLAGS)
    bare, _, whole = report["rows"]
    assert report["checks"][0]["value"] == pytest.approx(100 * whole["steps/s"] / bare["steps/s"])
    plain = sdr_os.train("balance", backend="cpu", steps=128 * (2 + WARM_UP_CALLS), settings=tiny)
    assert weights_sha256(replays[0].leader.learner.networks()) == plain.weights_sha256


def launched(seconds, steps, passed=True):
    """A run that learnt for four fifths of its time; `passed` is None for one that was stopped."""
    receipt = SimpleNamespace(
        passed=passed,
        learning_seconds=0.8 * seconds,
        testing_seconds=0.05 * seconds,
        device=SimpleNamespace(peak_memory=None),
    )
    figures = {"steps_per_second": 1e4, "linear_error": 0.3, "test/strain": 2.0}
    rows = [{"seconds": seconds * at, "steps": steps * at, **figures} for at in (0.5, 1)]
    receipt = None if passed is None else receipt
    return Launch(seconds=seconds, receipt=receipt, rows=rows, peak_memory=300 * MIB)


@pytest.fixture
def staged(monkeypatch):
    """Gives `target walk` these runs in place of real ones, and notes what it asked for."""

    def stage(*runs):
        asked, left = [], iter(runs)
        monkeypatch.setattr(walk.StartUp, "warm_up", lambda _: None)
        monkeypatch.setattr(walk, "launch", lambda *call: asked.append(call) or next(left))
        return asked

    return stage


def test_time_to_walk_is_the_median_and_stock_is_stopped_once_it_has_lost(cli, tmp_path, staged):
    asked = staged(
        launched(10, 4e5), launched(30, 2e6), launched(12, 5e5), launched(241, 1e6, passed=None)
    )
    flags = ["--seeds", 3, "--seed", 7, "--robot", "g1", "--stock", "--plot", "errors.svg", *FLAGS]
    report = report_of(cli, tmp_path, "walk", *flags)
    assert report["met"]
    assert [check["value"] for check in report["checks"]] == pytest.approx([3, 5e5, 20, 241 / 12])
    assert [call[0]["seed"] for call in asked[:3]] == [7, 8, 9]
    stock, stop = asked[3]
    assert (stock["learner"], stock["training.envs"], stock["robot"]) == ("rsl_rl", 4096, "g1")
    assert [stop(None, seconds) for seconds in (239, 241)] == [False, True]
    plot = ElementTree.parse(tmp_path / "errors.svg")
    assert len(plot.findall(".//{*}path")) == 2 * 4
    assert {"10", "100"} <= {text.text for text in plot.findall(".//{*}text")}


@pytest.mark.parametrize(
    ("runs", "flags"),
    [
        ([launched(10, 4e5, passed=False)], []),
        ([launched(10, 1.1e6)], []),
        ([launched(10, 4e5)], ["--within", 9]),
        ([launched(10, 4e5), launched(150, 3e6)], ["--stock"]),
    ],
)
def test_a_miss_is_reported(cli, tmp_path, staged, runs, flags):
    staged(*runs)
    assert not report_of(cli, tmp_path, "walk", "--seeds", 1, *flags, *FLAGS)["met"]


@pytest.mark.parametrize(
    ("seconds", "speed", "missed"),
    [
        ((20, 7, 10), 5, []),
        ((20, 9, 10), 5, ["sooner to pass"]),
        ((20, 7, 12), 3, ["steps/s of the whole loop", "with an empty cache"]),
    ],
)
def test_a_revision_is_raced_seed_by_seed(cli, tmp_path, monkeypatch, seconds, speed, missed):
    asked = []

    def run(settings, variables):
        asked.append((settings.get("seed"), settings.get("task_edition"), *variables))
        side = 0 if "PYTHONPATH" in variables else 2 if variables else 1
        made = launched(seconds[side], 1e5)
        made.receipt.steps_per_second = 1000 * (speed if side else 1)
        return made

    monkeypatch.setattr(release, "launch", run)
    monkeypatch.setattr(release, "check_out", lambda revision, _: (revision, []))
    report = report_of(cli, tmp_path, "release", "--seeds", 2, *FLAGS)
    assert [
        c["name"] for c in report["checks"] if c["at_least"] and c["value"] < c["limit"]
    ] == missed
    assert asked[3:7] == [(0, None, "PYTHONPATH"), (0, 1), (0, None), (0, 1, "XDG_CACHE_HOME")]
    assert [call[0] for call in asked[7:]] == [1, 1, 1, 1]
    harder = next(c for c in report["checks"] if c["name"] == "time to today's test")
    assert (harder["value"], harder["limit"]) == (seconds[1] / seconds[0], 1.25)


def test_memory_that_grows_with_the_square_is_told_from_linear():
    linear, square = ([(300 + 9 * n**p) * MIB for n in scaling.FACTORS] for p in (1, 2))
    assert scaling.bend(*linear) == pytest.approx(1)
    assert scaling.bend(*square) > scaling.MOST_BEND


@pytest.mark.parametrize(
    ("same", "planted", "met"),
    [
        (["inconclusive"], ["regression"] * 9 + ["inconclusive"], True),
        (["no regression"], ["regression"] * 8 + ["inconclusive"] * 2, False),
        (["regression"], ["regression"], False),
        (["no regression"], ["wrong result"], False),
    ],
)
def test_inconclusive_is_neither_an_alarm_nor_a_catch(small, monkeypatch, same, planted, met):
    verdicts = {0: iter(same), 0.1: iter(planted)}

    def compare(baseline, current, **_):
        verdict = next(verdicts[current.slowdown - baseline.slowdown])
        alarm = verdict in ("regression", "wrong result")
        return SimpleNamespace(
            verdict=verdict, is_regression=alarm, speedup=1, confidence_interval=(0.9, 1.1)
        )

    monkeypatch.setattr(trial, "compare_live", compare)
    counts = {"same": len(same), "planted": len(planted)}
    assert trial.try_gate("iteration", small, seconds=0, rounds=1, **counts).met == met


@pytest.mark.slow
def test_a_timed_run_that_breaks_says_why():
    with pytest.raises(sdr_os.RunError, match="Did you mean 'walk'"):
        launch({"task": "wakl"})


@pytest.mark.slow
def test_a_real_run_is_followed_until_it_passes():
    run = launch({"task": "balance", "backend": "cpu", "threads": 1})
    assert run.passed
    assert run.steps == run.receipt.steps_to_pass
    assert run.peak_memory > 50 * MIB


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "column", "cells"),
    [
        (["envs", "--seconds", 0], "environments", [16, 80, 160]),
        (["steps", "--steps", 128], "steps", [128, 1280]),
        (["speed", "--seconds", 0], "learner", ["jit", "rsl_rl"]),
        (
            ["physics", "--seconds", 0],
            "collisions",
            ["feet only", "all shapes", "all shapes, tumbling"],
        ),
        (["contention", "--seconds", 0, "--set", "cpu.threads=2"], "threads", [1, 2]),
        (["gate", "--same", 0, "--planted", 1, "--seconds", 0, "--rounds", 1], "planted %", [10]),
    ],
)
def test_targets_with_live_processes(cli, tmp_path, arguments, column, cells):
    report = report_of(cli, tmp_path, *arguments, "--task", "balance", *FLAGS)
    assert [row[column] for row in report["rows"]] == cells
