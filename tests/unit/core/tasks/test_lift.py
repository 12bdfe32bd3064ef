"""The task `lift`, its test, and objects in a task of one's own."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sdr_os.api import Exam, InputError
from sdr_os.evaluation.replays import with_replay
from sdr_os.plugins.registry import installed
from sdr_os.policy.controller import OnnxController
from sdr_os.replay.clips import Replay
from sdr_os.replay.frames import Frames
from sdr_os.robots.lookup import find_robot
from sdr_os.robots.storage import write_robot
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks import (
    Actions,
    Box,
    Grasp,
    Randomisation,
    Sensor,
    Trials,
    run_trials,
    standing_pose,
)
from sdr_os.tasks.builtin import lift, lift_table, lift_test

SO101 = find_robot("so101")
TRAINED = Path(__file__).parents[3] / "fixtures/arms/lift.onnx"


@pytest.fixture(scope="module")
def task():
    return lift.lift(SO101)


class Altered:
    """The trained policy, with other inputs or targets."""

    def __init__(self, shifts=None, targets=lambda targets, _step: targets):
        self._policy = OnnxController.read(TRAINED)
        self.metadata, self.start = self._policy.metadata, self._policy.start
        self._shifts, self._targets, self._step = shifts or {}, targets, 0

    def __call__(self, readings, state):
        shifted = {name: readings[name] + shift for name, shift in self._shifts.items()}
        targets, state = self._policy({**readings, **shifted}, state)
        self._step += 1
        return self._targets(targets, self._step).astype("f4"), state


def exam(task, controller, stage="test", engine=MujocoEngine):
    return Exam(
        robot=SO101,
        controller=controller,
        build_engine=engine,
        stage=stage,
        seed=0,
        threads=1,
        task=task,
    )


@pytest.mark.slow
def test_the_trained_policy_passes_and_its_replay_shows_the_cube(task):
    given = exam(task, Altered())
    verdict = with_replay(lift_test.lift_test(given), SO101, given._recorded)
    assert verdict.passed, verdict.failures
    heights = verdict.recording["object_pos"][..., 0, 2]
    assert heights[0].max() < 0.016
    assert np.mean(heights[-1] > 0.05) >= 0.9
    Replay.of(verdict, "lift", 0.02).write(path := Path("replay.safetensors"))
    replay = Replay.read(path, SO101)
    assert replay.clips[0].objects[0].size == pytest.approx((0.03,) * 3)
    red, green, _ = np.array(next(iter(Frames(replay, SO101, (320, 180)))), float).T
    assert np.sum(red > 2 * green) > 20


def gripper_at(position, after):
    return lambda targets, step: np.where((np.arange(6) == 5) & (step > after), position, targets)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "check"),
    [
        ({"shifts": {"goal": [0, 0, 0.04]}}, "distance"),
        ({"shifts": {"object_pos": [0, 0, -0.03]}}, "time in collision"),
        ({"targets": gripper_at(0.8, after=0)}, "distance from the fingers"),
        ({"targets": gripper_at(0.8, after=150)}, "time aloft and not held"),
        ({"targets": gripper_at(-0.17, after=100)}, "force on the cube"),
        ({"targets": lambda targets, step: targets + 0.03 * (-1) ** step}, "jitter"),
    ],
)
def test_a_flawed_policy_fails(task, change, check):
    jit = installed().engines["jit"]
    screen = exam(task, Altered(**change), "screen", lambda scene: jit.create(scene, None))
    assert check in {each.name for each in lift_test.lift_test(screen).failures}


def test_cubes_and_goals_cover_what_the_file_promises():
    space, random = lift_table.workspace(SO101), np.random.default_rng(0)
    cubes, goals = (space.points(300, random, lifted=x) for x in (False, True))
    assert (cubes[:, 2] == 0.015).all()
    assert goals[:, 2].min() >= 0.08
    low, high = np.transpose(space.ranges((0.08, 0.25)))[:, :2]
    for points in (cubes, goals):
        assert (points[:, :2].min(axis=0) < low).all()
        assert (points[:, :2].max(axis=0) > high).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (None, "cannot hold anything: its description has no `gripper`"),
        ({"open": 0.2}, "cannot take something 3 cm wide"),
    ],
)
def test_an_arm_that_cannot_grip_the_cube_is_refused(cli, change, message):
    gripper = change and SO101.gripper.model_copy(update=change)
    write_robot(SO101.model_copy(update={"gripper": gripper}), Path("arm"))
    outcome = cli("train", "lift", "--robot", "arm/robot.toml", "--backend", "cpu")
    assert outcome.status == 2
    assert message in " ".join(outcome.err.split())


def test_the_gripper_s_zero_moves_no_other_joint_and_hardness_spans_its_orders():
    varied = Randomisation(gripper_zero=(-0.2, -0.1), object_hardness=(0.01, 1.0))
    dynamics = varied.dynamics(SO101, 1000, seed=0)
    assert varied.needs == {"joint_zero", "objects"}
    assert (dynamics.joint_zero < 0).all(axis=0).tolist() == [False] * 5 + [True]
    assert not dynamics.joint_zero[:, :5].any()
    assert np.median(dynamics.object_hardness) == pytest.approx(0.1, rel=0.3)


def test_a_sensor_s_bias_lasts_an_episode(state_of):
    state = state_of(envs=50)
    term = Sensor(term=lambda state: state.gyro, rest=(0, 0, 0), bias=0.1).biased("eye")
    state.restart(np.zeros((50, 1)))
    first = term(state)
    assert 0.09 < np.abs(first).max() <= 0.1
    state.refresh()
    state.restart(np.c_[np.arange(50) % 2])
    assert (term(state) == first).all(axis=1).tolist() == [False, True] * 25


def test_the_objects_of_trials_lie_in_their_places_unless_the_start_has_them():
    box, policy = Box(size=(0.1, 0.1, 0.04), mass=1.0, place=(0.0, 0.4)), Altered()
    policy.metadata = {**policy.metadata, "sensors": {}}
    policy._policy = lambda readings, state: (readings["joint_pos"], state)
    trials = Trials(seconds=0.04, start=standing_pose(SO101, 2), objects=(box,))
    found = run_trials(exam(None, policy), trials)["object_pos"][-1]
    np.testing.assert_allclose(found, [[box.at_rest]] * 2, atol=1e-3)
    start = standing_pose(SO101, 2, objects=(box,))
    with pytest.raises(InputError, match="has objects, and they have none"):
        run_trials(exam(None, policy), Trials(seconds=0.04, start=start))
    start.object_pos[1, 0, 0] = 0.3
    found = run_trials(exam(None, policy), replace(trials, start=start))["object_pos"][-1]
    np.testing.assert_allclose(found, start.object_pos, atol=1e-3)


def test_a_stiff_gripper_gets_smaller_actions_than_the_other_joints():
    stiff = SO101.joints[5].model_copy(update={"kp": 160.0})
    robot = SO101.model_copy(update={"joints": (*SO101.joints[:5], stiff)})
    actions = Actions(scale=lift.action_scales(Grasp.of(robot, 0.03)))
    assert actions.scales(robot) == pytest.approx([0.1] * 5 + [0.0105], rel=0.02)
    assert Actions(scale={"gripper": 0.2}).scales(robot) == (0.5,) * 5 + (0.2,)
    with pytest.raises(InputError, match="no driven joint 'griper'"):
        Actions(scale={"griper": 0.2}).check(robot)
