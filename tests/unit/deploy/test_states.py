"""Passive, stand, policy and damping, and the limits that every command keeps."""

from pathlib import Path

import numpy as np
import pytest

from sdr_os_deploy.errors import RefusedError
from sdr_os_deploy.policy import OnnxPolicy
from sdr_os_deploy.runtime import TICK

FIXTURES = Path(__file__).parents[2] / "fixtures"
WALK = FIXTURES / "policies" / "go2-walk.onnx"
ON_ITS_BACK = {"quat": np.array([0.0, 1, 0, 0])}
STANDING = np.array([0.0, 0.88, -1.5] * 4 + [0.5])


def by_policy(robot, values):
    names = [motor.name for motor in robot.driver.motors]
    return values[[names.index(name) for name in robot.about["joints"]]]


def test_it_sends_nothing_until_a_person_asks_and_runs_only_from_stand(bench):
    robot = bench()
    assert not robot.runtime.drive("test", {"command": (1, 0, 0)})
    with pytest.raises(RefusedError, match="not standing"):
        robot.runtime.start_policy()
    robot.wait(1)
    assert (robot.runtime.state, robot.driver.sent) == ("passive", [])


def test_stand_is_a_slow_ramp_from_where_the_joints_are(bench):
    robot = bench()
    lying = robot.driver.pos.copy()
    robot.runtime.stand()
    robot.wait(4)
    targets = np.array([lying, *(command.targets for command in robot.driver.sent)])
    assert np.abs(np.diff(targets, axis=0)).max() / TICK < 1.0
    assert by_policy(robot, targets[-1]) == pytest.approx(robot.about["default_joint_pos"])
    assert robot.runtime.state == "stand"


def test_it_stands_in_the_file_s_start_pose(bench, edited):
    start = [0.1, 1.2, -2.0] * 4
    robot = bench(edited(start_joint_pos=start)).start()
    last = [command for command in robot.driver.sent if command.state == "stand"][-1]
    assert by_policy(robot, last.targets) == pytest.approx(start, abs=1e-3)


@pytest.mark.parametrize(("held", "angle"), [({}, 0.5), ({"tail": -0.3}, -0.3)])
def test_a_joint_that_the_policy_does_not_drive_is_held(bench, edited, held, angle):
    last = bench(edited(held_joints=held)).start().driver.sent[-1]
    assert (last.state, last.targets[-1], last.kp[-1]) == ("policy", pytest.approx(angle), 10)


def test_no_policy_starts_with_a_blocked_joint(bench):
    robot = bench()
    robot.driver.changes = {"joint_pos": robot.driver.pos.copy()}
    robot.runtime.stand()
    robot.runtime.start_policy()
    robot.wait(3)
    assert (robot.runtime.state, robot.runtime.steps) == ("stand", 0)


def test_each_motor_gets_its_own_joint_s_target_and_gains(bench):
    robot, policy = bench(), OnnxPolicy(WALK)
    pose = STANDING + np.linspace(-0.1, 0.1, 13)
    robot.driver.changes = {"joint_pos": pose}
    first = next(each for each in robot.start().driver.sent if each.state == "policy")
    inputs = {**robot.about["inputs_at_rest"], "joint_pos": by_policy(robot, pose)}
    (wanted,), _ = policy({name: np.float32([x]) for name, x in inputs.items()}, policy.start(1))
    assert by_policy(robot, first.targets) == pytest.approx(wanted, abs=1e-5)
    assert by_policy(robot, first.kp) == pytest.approx(robot.about["kp"])


def test_the_policy_runs_at_its_own_rate(running):
    before = running.runtime.steps
    running.wait(2)
    assert running.runtime.steps - before == 100


def test_targets_and_torques_keep_their_limits_whatever_is_read(running):
    random, (low, high) = np.random.default_rng(0), np.transpose(running.about["position_limits"])
    torques = []
    for _ in range(300):
        pos, vel = random.uniform(-3, 3, 13), random.uniform(-12, 12, 13)
        running.driver.changes = {"joint_pos": pos, "joint_vel": vel}
        running.wait(TICK)
        last = running.driver.sent[-1]
        targets = by_policy(running, last.targets).astype(np.float32)
        assert ((low <= targets) & (targets <= high)).all()
        torques.append(np.abs(last.kp * (last.targets - pos) - last.kd * vel))
    assert running.runtime.state == "policy"
    assert np.max(torques, axis=0) == pytest.approx([23.7] * 12 + [5], abs=1e-3)


def test_a_quiet_source_means_a_zero_command(running):
    running.runtime.drive("test", {"command": (9, 0, 0)})
    running.wait(0.4)
    assert running.runtime.skills.commanded["command"] == pytest.approx([1.2, 0, 0])
    running.wait(0.15)
    assert (running.runtime.skills.commanded, running.runtime.state) == ({}, "policy")


def test_one_source_drives_and_any_can_stop(running):
    drive = running.runtime.drive
    assert drive("one", {"command": (0.5, 0, 0)})
    assert not drive("other", {"command": (-0.5, 0, 0)})
    running.wait(1.6)
    assert drive("other", {"command": (-0.5, 0, 0)})
    running.runtime.stop("one")
    running.wait(TICK)
    assert running.damps


def test_it_hands_over_between_files_with_each_one_s_gains(bench, edited):
    robot = bench(WALK, edited(task="run", kp=[31.0] * 12)).start()
    robot.driver.changes = {"joint_pos": STANDING, "gyro": np.array([0, 0, 1.0])}
    robot.wait(0.1)
    robot.runtime.choose("run")
    robot.wait(1)
    assert (robot.runtime.status.skills.skill, robot.driver.sent[-1].kp[0]) == ("walk", 25)
    del robot.driver.changes["gyro"]
    robot.wait(1)
    assert (robot.runtime.status.skills.skill, robot.driver.sent[-1].kp[0]) == ("run", 31)


def test_after_a_fall_it_gets_up_only_when_asked(bench, edited):
    robot = bench(WALK, edited(task="get-up", guards_off=["tilt"], input_ranges={})).start()
    robot.driver.changes = ON_ITS_BACK | {"joint_pos": STANDING}
    robot.wait(1)
    assert robot.damps
    with pytest.raises(RefusedError, match="Ask for `get-up`"):
        robot.runtime.stand()
    robot.runtime.choose("get-up")
    robot.wait(1)
    assert (robot.runtime.status.skills.skill, robot.driver.sent[-1].state) == ("get-up", "policy")
    del robot.driver.changes["quat"]
    robot.wait(1.5)
    assert robot.runtime.status.skills.skill == "walk"
    robot.driver.changes |= ON_ITS_BACK
    robot.wait(TICK)
    assert robot.damps


@pytest.mark.parametrize(
    "file",
    [*sorted(FIXTURES.glob("runs/*/*/policy.onnx")), *sorted(FIXTURES.glob("policies/*.onnx"))],
    ids=lambda path: str(path.relative_to(FIXTURES)),
)
def test_every_released_file_runs_in_simulation(file, bench):
    pytest.importorskip("sdr_os", reason="the driver sim needs core")
    from sdr_os_deploy import checks
    from sdr_os_deploy.drivers.sim import Simulated

    robot, policy = bench(file, driver=Simulated), OnnxPolicy(file)
    checks.check_file(policy, allow_failed=False)
    checks.check_robot(policy, robot.driver)
    checks.check_inputs([policy], robot.driver.read())
    robot.runtime.stand()
    robot.runtime.start_policy()
    robot.wait(3.5)
    assert robot.runtime.state == "policy"
    assert robot.runtime.steps > 10
