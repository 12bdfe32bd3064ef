"""The judge, on recordings of a flawless walk into which one flaw at a time is put."""

from dataclasses import replace
from threading import Barrier
from types import SimpleNamespace

import numpy as np
import pytest

from sdr_os.api import Check, Exam, Verdict
from sdr_os.evaluation.examiner import Examiner
from sdr_os.plugins.registry import installed
from sdr_os.robots.lookup import find_robot
from sdr_os.tasks.builtin.basic_test import judge, plan_stops, plan_trials

STEPS, STAND, FORWARD, LATE, LOADED = 400, 0, 1, 9, 18


def exam(stage="test", seed=0, **changes):
    robot = find_robot("go2").model_copy(update=changes)
    controller = SimpleNamespace(
        metadata={"control_dt": 0.02, "command_range": robot.command_range}
    )
    return Exam(
        robot=robot, controller=controller, build_engine=None, stage=stage, seed=seed, threads=1
    )


def flawless(commands):
    def constant(value):
        return np.broadcast_to(value, (STEPS, 27, *np.shape(value)[1:])).astype(float)

    feet = constant(np.full((1, 4, 3), 0.022))
    feet[::10, commands.any(axis=1), :, 2] += 0.05
    return {
        "base_pos": constant([[0, 0, 0.3]]),
        "base_quat": constant([[1, 0, 0, 0]]),
        "base_vel": constant(commands * [1, 1, 0]),
        "gyro": constant(commands * [0, 0, 1]),
        "foot_pos": feet,
        "foot_force": constant(np.ones((1, 4))),
        "torque": constant(np.zeros((1, 12))),
        "targets": constant(np.zeros((1, 12))),
        "grounded": constant([0]),
        "diverged": constant([0]),
    }


@pytest.mark.parametrize(
    ("field", "where", "amount", "failing"),
    [
        ("base_vel", np.s_[:, FORWARD, 1], 0.19, set()),
        ("base_vel", np.s_[:100], 5.0, set()),
        ("base_vel", np.s_[:, FORWARD, 1], 0.21, {("worst linear error", "nominal")}),
        ("base_vel", np.s_[:, LATE, 1], 0.29, set()),
        ("base_vel", np.s_[:, LATE, 1], 0.31, {("worst linear error", "late")}),
        ("base_vel", np.s_[:, :, 0], 0.11, {("mean linear error", "nominal")}),
        ("gyro", np.s_[:, FORWARD, 2], 0.26, {("worst turn error", "nominal")}),
        ("gyro", np.s_[:, LOADED:, 2], 0.16, {("mean turn error", "loaded")}),
        ("grounded", np.s_[3, LOADED], 1, {("falls", "loaded")}),
        ("diverged", np.s_[3, LATE], 1, {("falls", "late")}),
        ("base_quat", np.s_[3, STAND, 1], 0.7, {("falls", "nominal")}),
        ("foot_pos", np.s_[::10, LATE + 1, 3, 2], -0.031, {("foot lift", "late")}),
        ("foot_pos", np.s_[200, STAND, 0, 2], 0.011, {("foot lift standing", "nominal")}),
        ("targets", np.s_[::2, FORWARD], 0.049, set()),
        ("targets", np.s_[::2, FORWARD], 0.051, {("target jitter", "nominal")}),
    ],
)
def test_each_limit_stands_where_it_is_documented(field, where, amount, failing):
    commands = plan_trials(exam()).commands["command"]
    recording = flawless(commands)
    recording[field][where] += amount
    failures = judge(exam(), commands, recording).failures
    assert {(check.name, check.condition) for check in failures} == failing


def test_the_three_conditions():
    trials = plan_trials(exam())
    dynamics = trials.dynamics
    assert trials.seconds == 8
    assert dynamics.delay[::9].tolist() == [0, 0.02, 0.01]
    assert dynamics.friction[::9].tolist() == [0.8, 0.8, 0.4]
    assert dynamics.payload[::9] == pytest.approx([0, 0, 15.019 / 5])
    assert trials.push[::9, 1].tolist() == [0, 0, 0.7]
    assert trials.noise["joint_vel"][::9].tolist() == [0, 1.5, 1.5]


def test_a_confirmation_draws_new_commands_and_adds_joint_friction():
    test, first, second = (
        plan_trials(exam(*case)) for case in [("test", 1), ("confirmation", 1), ("confirmation", 2)]
    )
    commands = [trials.commands["command"] for trials in (test, first, second)]
    assert len({tuple(each[FORWARD]) for each in commands}) == 3
    assert not commands[1][STAND].any()
    assert test.dynamics.joint_drag.max() == 0 < first.dynamics.joint_drag.min()


def test_commands_follow_the_robots_size_and_range():
    def fastest(**changes):
        return plan_trials(exam(**changes)).commands["command"].max(axis=0)

    assert fastest(leg_length=0.426 / 4) == pytest.approx([0.5, 0.2, 0.8])
    assert fastest(leg_length=0.8) == pytest.approx([1.0, 0.4, 0.8])
    assert fastest(feet=find_robot("go2").feet[:2]) == pytest.approx([0.5, 0.2, 0.4])
    assert fastest(command_range=((-1, 0.6), (0, 0), (-1, 1))) == pytest.approx([0.6, 0, 0.8])


@pytest.mark.parametrize(("seed", "gait_hz"), [(0, 2.5), (1, 1.0), (2, 4.0)])
def test_each_stop_is_tried_all_round_the_gait_and_watched_until_a_topple_would_show(seed, gait_hz):
    trials = plan_stops(exam("confirmation", seed, gait_hz=gait_hz))
    times = np.arange(0, trials.seconds, 0.001)
    commands = np.array([trials.commands(time, {})["command"] for time in times])
    stopped = times[commands.any(axis=2).argmin(axis=0)]
    assert stopped.min() >= 1.5
    assert stopped.max() <= trials.seconds - 2.49
    ends = np.unique(commands[0], axis=0)
    assert len(ends) == 5
    for end in ends:
        phases = np.sort(stopped[(commands[0] == end).all(axis=1)] * gait_hz % 1)
        assert np.diff(phases, append=phases[0] + 1).max() < 0.21


@pytest.mark.parametrize("strain", [0.5, 2.0])
def test_a_hopeful_confirmation_gives_the_same_verdict(strain):
    met = Barrier(2, timeout=30)

    def examine(exam):
        if hopeful:
            met.wait()
        return Verdict((Check("error", exam.stage, strain + exam.seed / 100, 1.0),))

    task = replace(installed().tasks["walk-basic"], test=examine)
    examiner, verdicts = Examiner(task, None, installed().engines["mujoco"], threads=2), []
    for hopeful in (False, True):
        verdicts.append(examiner.confirm(None, 7, hopeful))
    assert verdicts[0] == verdicts[1]
    assert len(verdicts[0].checks) == (2 if strain < 1 else 1)
