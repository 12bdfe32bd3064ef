"""Task files that start from nothing, tests of one's own, and what a run stores of them."""

import json
import re
from pathlib import Path

import pytest

import sdr_os
from sdr_os.api import Check, Verdict
from sdr_os.evaluation.vetting import vetted
from sdr_os.files import read_toml
from sdr_os.runs.checkpoints import latest_checkpoint
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.receipt import Receipt

QUICK = ("--backend", "cpu", "--set", "training.envs=16", "--set", "training.horizon=8")
QUICK += ("--set", "threads=1", "--steps", 1)
HEAD = """
from dataclasses import replace
import numpy as np
from sdr_os.api import Check, Verdict
from sdr_os.tasks import *
open("executed", "w").close()
ROBOT = "cartpole"
"""
BUILD = """
def build(robot):
    return replace(balance(robot), name="mine")
"""
TEST = """
def test(exam):
    open("exams", "a").write(f"{exam.stage} {exam.seed}\\n")
    start, record = standing_pose(exam.robot, 2), {"<clock>": lambda state: state.time}
    trace = run_trials(exam, Trials(seconds=0.1, start=start, record=record))
    trace |= {"torque": np.ones(3), "footfalls": np.ones((5, 2, 4))}  # Not the report's.
    check = Check("time", "any", trace["<clock>"].max(), 1, "s")
    return Verdict([check], trace, {"<Time>": ["<clock>"]})
"""


def train(cli, *parts, out="run"):
    Path("mine.py").write_text("".join([HEAD, *parts]))
    outcome = cli("train", "mine.py", *QUICK, "--out", out)
    Path("executed").unlink()
    return outcome


def test_a_run_with_its_own_test_is_judged_by_it_and_repeats_it_only_if_asked(cli):
    assert train(cli, BUILD, TEST).status == 0
    report = Path("run/report.html").read_text()
    assert all(text in report for text in ("&lt;Time&gt;", "0.100 ≤ 1"))
    stored = cli("eval", "run", "--json")
    assert (stored.status, json.loads(stored.out)["stored"]) == (0, True)
    assert "sdr-os eval run --test run/task.py" in " ".join(stored.err.split())
    assert cli("eval", "run", "--engine", "jit").status == 2
    assert not Path("executed").exists()
    again = cli("eval", "run", "--test", "run/task.py", "--json")
    assert (again.status, json.loads(again.out)["stored"]) == (0, False)
    assert Path("executed").exists()
    assert cli("eval", "run", "--test", "balance").status == 1
    assert "cartpole cannot walk" in cli("eval", "run", "--test", "walk").err
    assert cli("train", "--resume", "run", "--steps", 200).status == 0


def test_a_stored_verdict_is_not_shown_for_another_policy(cli):
    train(cli, BUILD, TEST)
    cli("train", "mine.py", *QUICK, "--seed", 1, "--out", "other")
    Path("other/policy.onnx").replace("run/policy.onnx")
    assert cli("eval", "run").status == 2


def test_any_run_can_be_held_to_a_file_with_a_test_alone(cli, balance_run):
    Path("exam.py").write_text(HEAD + TEST)
    assert cli("eval", balance_run).status == 1
    assert cli("eval", balance_run, "--test", "exam.py").status == 0
    assert sdr_os.evaluate(balance_run, test=Path("exam.py")).trace["joint_pos"].shape == (5, 2, 1)


def test_a_built_in_task_s_sensor_is_fed_in_a_test_that_knows_nothing_of_it(cli, skill_runs):
    Path("exam.py").write_text(HEAD + TEST)
    assert cli("eval", skill_runs / "go2-stairs", "--test", "exam.py").status == 0


def test_a_confirmation_never_repeats_the_cases_of_a_screen(cli):
    train(cli, BUILD, TEST)
    exams = [line.split() for line in Path("exams").read_text().splitlines()]
    (fresh,) = [seed for stage, seed in exams if stage == "confirmation"]
    assert [seed for _, seed in exams].count(fresh) == 1
    assert len(exams) == 4


def test_a_built_in_test_feeds_a_task_s_own_sensor_but_eval_does_not_run_it_unasked(cli):
    derive = """
BASE = "balance"
def derive(task):
    return task.with_sensor("clock", Sensor(term=lambda s: s.time[:, None], rest=(0,)))
def test(the, helper): pass
"""
    outcome = train(cli, derive)
    assert (outcome.status, "`test` in mine.py is not used" in outcome.err) == (0, True)
    assert json.loads(cli("eval", "run", "--json").out)["stored"]
    assert "nothing provides it" in cli("eval", "run", "--test", "balance").err
    assert not Path("executed").exists()
    assert not json.loads(cli("eval", "run", "--test", "run/task.py", "--json").out)["stored"]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("", "has no test"),
        ("def test(exam): return Verdict(())", "needs one Check or more"),
        ("def test(exam): return True", "the test gave bool"),
        ("def test(exam): return exam.robt", "mine.py, line 11: AttributeError"),
        ("def test(exam): return Verdict([Check('a', '', np.ones(2), 1)])", "'a' has an array"),
        ("def test(exam): return Verdict([Check('a', '', 0, 1)], {}, {'A': ['x']})", "a trace 'x'"),
    ],
)
def test_a_faulty_test_is_exit_2_before_training(cli, test, message):
    outcome = train(cli, BUILD, test)
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("verdict", "message"),
    [
        (Verdict(None), "needs one Check or more"),
        (Verdict([Check("miss", 0.1, 0.03, "m")]), "'miss' needs text for its condition"),
        (Verdict([Check("miss", "", None, 1)]), "two numbers"),
        (Verdict([Check("miss", "", 0, 1)], None), "must be dicts"),
        (Verdict([Check("miss", "", 0, 1)], {"x": [[0]]}, {"X": "x"}), "a trace 'x'"),
    ],
)
def test_a_verdict_that_could_not_be_stored_or_shown_is_refused(verdict, message):
    with pytest.raises(sdr_os.InputError, match=message):
        vetted(verdict)


def test_a_task_cannot_borrow_a_test_that_is_not_for_its_robot(cli):
    outcome = train(cli, BUILD.replace("mine", "walk"))
    assert (outcome.status, "cartpole cannot walk" in outcome.err) == (2, True)


def test_an_empty_verdict_does_not_pass():
    assert not Verdict(()).passed


def test_checks_that_are_not_finite_keep_their_outcome_in_every_file(cli):
    test = """
def test(exam):
    inf, nan = np.inf, np.float32("nan")
    figures = [(inf, 1), (nan, 1), (nan, inf), (-inf, 0), (np.int64(3), inf), (inf, inf)]
    return Verdict([Check(f"c{i}", "", *pair, "m") for i, pair in enumerate(figures)])
"""
    assert "inf > 1" in train(cli, BUILD, test).out
    folder = RunFolder(Path("run"))
    for checks in (
        Receipt.read(folder.receipt).checks,
        latest_checkpoint(folder).header.standing.latest,
    ):
        assert [check.passed for check in checks] == [False, False, False, True, True, True]
    assert not re.search("NaN|Infinity", folder.metrics.read_text())


def test_a_receipt_in_which_a_release_stored_infinity_as_null_opens(balance_run):
    receipt = json.loads((path := balance_run / "receipt.json").read_text())
    receipt["checks"][0]["value"] = None
    path.write_text(json.dumps(receipt))
    assert Receipt.read(path).checks[0] == Check("falls", "leaning", 1e300, 0)


def test_randomisation_is_set_recorded_and_refused_by_name(cli):
    given = ("--set", "randomisation.kp=[0.8, 1.2]", "--set", "randomisation.noise.joint_pos=0.1")
    assert cli("train", "balance", *QUICK, *given, "--out", "run").status == 0
    recorded = read_toml(Path("run/config.toml"))["randomisation"]
    assert (recorded["kp"], recorded["noise"]) == ([0.8, 1.2], {"joint_pos": 0.1})
    assert (recorded["delay"], recorded["start_passive"]) == ([0, 0.02], 0.25)
    for setting, message in {
        "kp=[1.2, 0.8]": "The lowest comes first",
        "kp=1.2": "such as [0.8, 1.2]",
        "strength=[0, 1]": "greater than 0",
        "delay=[0, 20]": "from 0 to 0.1 s",
        "motor_curve=50": "less than or equal to 1",
        "noise.gyros=1": "Did you mean 'gyro'",
        "fricton=[0, 1]": "Did you mean 'randomisation.friction'",
    }.items():
        outcome = cli("train", "balance", *QUICK, "--set", f"randomisation.{setting}")
        assert (outcome.status, message in outcome.err) == (2, True), outcome.err


def test_a_run_goes_on_with_its_networks_and_optimiser_on_another_engine(cli, balance_run):
    before = latest_checkpoint(RunFolder(balance_run))
    outcome = cli("train", "--resume", balance_run, "--engine", "mujoco", "--steps", 512, "--json")
    assert json.loads(outcome.out)["engine"] == "mujoco"
    after = latest_checkpoint(RunFolder(balance_run))
    assert (before.header.engine, after.header.engine) == ("jit", "mujoco")
    assert after.latest.learner["steps"] == before.latest.learner["steps"] * 4 / 3
    assert cli("train", "--resume", balance_run, "--steps", 640).status == 0


def test_networks_are_not_given_inputs_in_another_order(cli, balance_run):
    swapped = """
BASE = "balance"
def derive(task):
    return replace(task, actor=task.actor[1::-1] + task.actor[2:])
"""
    Path("mine.py").write_text(HEAD + swapped)
    outcome = cli("train", "mine.py", *QUICK, "--init-from", balance_run)
    assert outcome.status == 2
    assert "inputs were joint_pos (1), joint_vel (1)" in outcome.err


def test_a_run_whose_joints_were_reordered_is_neither_resumed_nor_evaluated(cli, walk_run):
    head, first, second, *rest = (
        (path := walk_run / "robot/robot.toml").read_text().split("[[joints]]")
    )
    path.write_text("[[joints]]".join([head, second, first, *rest]))
    for command in (("train", "--resume", walk_run, "--steps", 999), ("eval", walk_run)):
        outcome = cli(*command)
        assert (outcome.status, "joints" in outcome.err) == (2, True), outcome.err
