"""What the walk test adds, on recordings whose right figures are known."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from sdr_os.api import Check, Exam, Verdict
from sdr_os.evaluation.table import explain
from sdr_os.robots.lookup import find_robot
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.sim.self_collision import leg_pairs
from sdr_os.tasks import Trials, run_trials, standing_pose
from sdr_os.tasks.builtin import field_trial, walk_test
from sdr_os.tasks.builtin.findings import joined
from sdr_os.tasks.builtin.walk_advice import advice

GO2 = find_robot("go2")
STANDING = GO2.per_joint("default")


class Statue:
    """A controller that holds one pose."""

    def __init__(self, pose=STANDING):
        self.metadata, self._pose = {"control_dt": 0.02, "command_range": GO2.command_range}, pose

    def start(self, batch):
        return np.zeros((batch, 1), "f4")

    def __call__(self, _readings, state):
        return np.tile(self._pose, (len(state), 1)).astype("f4"), state


def exam(stage="test", controller=None):
    return Exam(
        robot=GO2,
        controller=controller or Statue(),
        build_engine=MujocoEngine,
        stage=stage,
        seed=0,
        threads=1,
    )


def figures(checks):
    return {check.name: (check.value, check.limit) for check in checks}


@pytest.fixture
def obeying(monkeypatch):
    """Replaces the physics by robots that do `response(command)`. Gives the trials asked for."""

    def install(response, fallen=()):
        asked = []

        def run(_exam, trials):
            asked.append(trials)
            times = np.arange(round(trials.seconds / 0.02)) * 0.02
            given = trials.commands if callable(trials.commands) else lambda *_: trials.commands
            done = response(np.array([given(time, {})["command"] for time in times]))
            grounded = np.zeros(done.shape[:2])
            grounded[-1, list(fallen)] = 1
            return {
                "base_pos": done * 0 + [0, 0, 0.3],
                "base_quat": np.tile([1.0, 0, 0, 0], (*done.shape[:2], 1)),
                "base_vel": done * [1, 1, 0],
                "gyro": done * [0, 0, 1],
                "grounded": grounded,
                "diverged": grounded * 0,
                "self_contact": grounded * (trials.self_collision == "legs"),
            }

        monkeypatch.setattr(walk_test, "run_trials", run)
        monkeypatch.setattr(field_trial, "run_trials", run)
        return asked

    return install


def test_an_offset_fails_gentle_commands_and_a_ceiling_fails_the_ends(obeying):
    obeying(lambda command: command + np.array([0.04, 0, 0]))
    assert figures(walk_test.range_test(exam()).checks) == {
        "legs collide": (0, 0),
        "gentle commands' error": pytest.approx((40, 30)),
        "error at the range's ends": pytest.approx((100 * 0.04 / 1.2, 15)),
    }
    obeying(lambda command: command.clip(-0.96, None))
    assert [check.value for check in walk_test.range_test(exam()).checks] == pytest.approx(
        [0, 0, 20]
    )
    obeying(lambda command: command, fallen=[7])
    assert [check.passed for check in walk_test.range_test(exam()).checks] == [False, True, False]


def test_the_replay_is_of_the_robot_that_fell_in_the_part_that_failed(obeying):
    obeying(lambda command: command)
    passed = walk_test.range_test(exam())
    obeying(lambda command: command, fallen=[5])
    failed = walk_test.range_test(exam())
    whole = joined([passed, failed, passed])
    assert (passed.passed, whole.worst_trial) == (True, 5)
    assert whole.recording is failed.recording


def test_failing_fast_skips_the_later_hurdles_and_changes_no_figure(monkeypatch):
    monkeypatch.setattr(field_trial, "ROBOTS", 2)
    whole, hasty = (
        walk_test.walk_test(replace(exam("screen"), fail_fast=fail_fast)).checks
        for fail_fast in (False, True)
    )
    assert hasty == whole[: len(hasty)]
    assert {check.condition for check in whole[len(hasty) :]} == {"range", "field"}


def test_rubber_feet_turn_both_ways_with_real_motors(obeying):
    asked = obeying(lambda command: command * 0.625)
    checks = [walk_test.rubber_test(exam(stage)).checks[0] for stage in ("test", "confirmation")]
    assert [(check.value, check.limit) for check in checks] == [(pytest.approx(37.5), 20)] * 2
    assert [each.commands["command"].tolist() for each in asked] == [[[0, 0, 0.8]], [[0, 0, -0.8]]]
    assert all(each.dynamics.motor_curve.all() and each.rolling_friction for each in asked)


def test_the_field_trial_has_imperfect_robots_and_shoves_from_every_side(obeying):
    asked = obeying(lambda command: command + np.array([0.03, 0.04, -0.02]), fallen=[1, 5, 9])
    assert figures(field_trial.field_trial(exam()).checks) == {
        "robots that fall": pytest.approx((300 / 256, 1)),
        "mean linear error": pytest.approx((0.05, 0.1)),
        "mean turn error": pytest.approx((0.02, 0.1)),
    }
    (trials,) = asked
    dynamics = trials.dynamics
    assert (trials.seconds, len(dynamics.delay), dynamics.motor_curve.all()) == (18, 256, True)
    assert (dynamics.kp.min(), dynamics.kp.max()) == pytest.approx((0.8, 1.2), abs=0.01)
    assert dynamics.delay.max() == pytest.approx(0.03, abs=0.001)
    assert np.linalg.norm(trials.push, axis=2) == pytest.approx(0.8)
    assert len(np.unique(np.sign(trials.push).reshape(-1, 3), axis=0)) == 4


def test_a_landing_counts_with_the_speed_just_before_it():
    cycle = np.tile([0.0, 0.0, 0.04, 0.05, 0.03], 40)[:, None, None]
    feet = np.stack([cycle * 0, cycle * 0, cycle], axis=-1)
    recording = {"foot_pos": feet, "foot_force": np.where(cycle > 0, 0.0, 50.0)}
    assert walk_test.landing_speed(GO2, recording, 0.02) == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("hips", "beyond", "collisions"), [(0.0, 0, 0), (-0.9, 0, 1), (1.2, 1.2 - 1.0472, 0)]
)
def test_crossed_legs_and_wild_targets_are_caught(hips, beyond, collisions):
    pose = STANDING + np.outer([1, -1, 1, -1], [hips, 0, 0]).ravel()
    sitting = exam(controller=Statue(pose))
    trials = Trials(seconds=2.2, start=standing_pose(GO2, 1), self_collision="legs")
    found = figures(walk_test.care(sitting, run_trials(sitting, trials)).checks)
    assert found["targets beyond limits"] == pytest.approx((beyond, 0), abs=1e-3)
    assert found["legs collide"] == (collisions, 0)


def test_only_different_legs_count_as_colliding():
    sides = {frozenset(name[:2] for name in pair) for pair in leg_pairs(GO2)}
    assert sides == {frozenset(pair) for pair in combinations(("FL", "FR", "RL", "RR"), 2)}


def test_each_trial_is_pushed_at_its_own_times():
    trials = Trials(
        seconds=0.2,
        start=standing_pose(GO2, 2),
        push=np.tile([0.0, 0.0, 2.0], (1, 2, 1)),
        push_times=[[0.04, 0.12]],
        keep=("base_vel",),
    )
    recording = run_trials(exam(), trials)
    assert [*recording] == ["base_vel"]
    assert (recording["base_vel"][..., 2] > 1).argmax(axis=0).tolist() == [2, 6]


def test_rolling_friction_slows_a_twist():
    def yaw_after_a_twist(friction):
        start = standing_pose(GO2, 1)
        twisted = STANDING + np.outer([1, -1, 1, -1], [0, 0.3, 0]).ravel()
        trials = Trials(seconds=0.6, start=start, rolling_friction=friction)
        return abs(run_trials(exam(controller=Statue(twisted)), trials)["base_quat"][-1, 0, 3])

    assert yaw_after_a_twist((0.2, 0.2)) < 0.8 * yaw_after_a_twist((1e-5, 1e-5))


def test_the_cost_of_transport_is_work_over_weight_and_distance():
    ones = np.ones((10, 9, 12))
    recording = {"torque": -2 * ones, "joint_vel": 3 * ones, "base_vel": ones[..., :3] * [2, 0, 9]}
    assert walk_test.costs(GO2, np.eye(9, 3), recording) == {
        "cost of transport": pytest.approx(72 / (9.81 * GO2.mass * 2)),
        "N m of peak torque": 2,
    }


def test_a_motor_at_its_limit_is_named_as_the_cause_once():
    idle = {"torque": np.zeros((10, 1, 12)), "joint_vel": np.zeros((10, 1, 12))}
    checks = (Check("falls", "late", 2, 0), Check("foot lift", "late", 0.01, 0.02, "m", True))
    verdict = Verdict(checks, advice=advice(GO2, idle))
    assert [line.split(". ")[0] for line in explain(verdict)] == [
        "falls 2 > 0 (late)",
        "foot lift 0.010 < 0.02 (late)",
    ]
    idle["torque"][:3, 0, 4] = -GO2.joints[4].effort_limit
    (line,) = explain(replace(verdict, advice=advice(GO2, idle)))
    assert f"'{GO2.joints[4].name}' is near its `effort_limit` for 30%" in line
