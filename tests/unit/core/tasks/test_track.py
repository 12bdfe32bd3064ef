"""The task `track`, the blocks that follow a reference, and the track test."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sdr_os.api import Exam, InputError
from sdr_os.config.settings import Settings
from sdr_os.learning.networks import initial_networks, mean_action, plain_dense
from sdr_os.learning.normaliser import deviation
from sdr_os.policy.controller import OnnxController
from sdr_os.policy.export import to_onnx
from sdr_os.policy.policy import Policy
from sdr_os.robots.lookup import find_robot
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks import Actions, Cue, Deviation, Randomisation, read_motion, track
from sdr_os.tasks.builtin import track_test
from sdr_os.tasks.machinery.environment import TaskEnvironment
from sdr_os.tasks.machinery.scenes import scene_for

FIXTURES = Path(__file__).parents[3] / "fixtures"
G1 = find_robot("g1-29")
WAVE = read_motion(FIXTURES / "motions/wave.csv", G1)
ESTIMATE = slice(27, 43)


@pytest.fixture(scope="module")
def task():
    return replace(track(G1, WAVE), randomisation=Randomisation())


def start(task, envs=4):
    return TaskEnvironment(task, MujocoEngine(scene_for(task, envs, 1)), 0)


def test_the_exported_file_acts_as_training_does_and_keeps_the_contract(task):
    environment = start(replace(task, terminations={}, episode_seconds=1e4))
    networks = initial_networks(environment, Settings().network, None, 0)
    *hidden, (weight, bias) = networks.actor
    networks = replace(networks, actor=(*hidden, (weight * 30, bias)))
    controller, state = OnnxController(to_onnx(Policy.of(task, networks))), environment._state
    memory = controller.start(4)
    for _ in range(40):
        readings = {x: getattr(state, x) for x in ("gyro", "gravity", "joint_pos", "joint_vel")}
        targets, memory = controller(readings, memory)
        seen = (environment.observation - networks.mean) / deviation(networks)
        environment.step(mean_action(np, plain_dense(np, "relu"), networks.actor, None, seen))
        assert targets == pytest.approx(environment._targets, abs=1e-3)
    about = controller.metadata
    assert about["inputs_at_rest"].keys() == readings.keys()
    assert about["start_joint_pos"] == pytest.approx(G1.per_joint("default"))
    assert about["motion_seconds"] == pytest.approx((len(about["motion"]["joint_pos"]) - 1) * 0.02)


def test_the_estimate_of_the_base_s_error_is_near_the_truth(task):
    """The hips and the waist's twist sway the robot, whose feet stay down."""
    environment, rows = start(replace(task, starts={}, episode_seconds=1e4), envs=1), []
    for step in range(90):
        actions = np.zeros((1, 12))
        actions[:, [1, 7]], actions[:, [5, 11]] = (sway := 0.2 * np.sin(step / 10)), -sway
        actions[:, [0, 6]], actions[:, [2, 8]] = 0.2 * np.sin(step / 8), 0.4 * np.sin(step / 12)
        environment.step(actions)
        rows.append(environment.observation[0].copy())
    seen, truth = np.array(rows)[:, ESTIMATE], np.array(rows)[:, environment.actor_inputs :]
    pairs = {
        "lean": (seen[:, [1, 0]] * [1, -1], truth[:, :2]),
        "heading": (seen[:, 3], truth[:, 3]),
        "feet": (seen[:, [4, 7, 5, 8]], truth[:, 10:14] * G1.height),
        "velocity": (seen[2:, 10:12], truth[:-2, 4:6] * G1.height**0.5),
    }
    for name, (estimate, true) in pairs.items():
        assert np.linalg.norm(estimate - true) < 0.3 * np.linalg.norm(true), name


def test_episodes_take_up_the_motion_anywhere_and_in_its_state(task):
    environment = start(replace(task, episode_seconds=0.02), envs=64)
    environment.step(np.zeros((64, 12)))
    state, poses = environment._state, np.array(task.actions.origin.poses)
    assert np.ptp(state.reference_step) > len(poses) / 2
    assert state.reference == pytest.approx(poses[state.reference_step.astype(int)])
    assert state.joint_pos == pytest.approx(state.reference, abs=0.021)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"actor": (Cue(rows=[[0.0]]),)}, "rows of a Cue do not have the shape"),
        ({"actor": (Deviation(name="gyro", parts=(3,), rows=[[0.0]]),)}, "only the parts 0 to 2"),
        ({"actions": Actions()}, "reference_start, and its actions have no Reference"),
        ({"actions": Actions(), "reference_start": None}, "sees a Deviation, and the actions have"),
    ],
)
def test_a_block_that_does_not_fit_the_reference_is_named(task, change, words):
    with pytest.raises(InputError, match=words):
        replace(task, **change).interface()


def test_a_clip_that_only_stands_is_refused():
    standing = replace(WAVE, joint_pos=np.zeros_like(WAVE.joint_pos) + G1.per_joint("default"))
    with pytest.raises(InputError, match="from standing still"):
        track(G1, standing)


class Altered:
    def __init__(self, change):
        self._own, self._change = (
            OnnxController.read(FIXTURES / "policies/g1-29-track.onnx"),
            change,
        )
        self.metadata, self.start = self._own.metadata, self._own.start

    def __call__(self, readings, state):
        targets, state = self._own(readings, state)
        return self._change(targets), state


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        (lambda targets: targets, None),
        (lambda x: np.where(np.arange(29) < 15, x, G1.per_joint("default")), "body error"),
        (lambda targets: targets + 0.5 * (np.arange(29) == 4), "falls"),
    ],
)
def test_the_test_passes_a_trained_policy_and_no_other(change, failure, monkeypatch):
    monkeypatch.setattr(track_test, "TRIALS", 4)
    monkeypatch.setattr(track_test, "FAILURES", 0)
    options = {"build_engine": MujocoEngine, "stage": "test", "seed": 0, "threads": 1}
    verdict = track_test.track_test(Exam(robot=G1, controller=Altered(change), **options))
    assert verdict.passed == (failure is None)
    assert failure is None or failure in {check.name for check in verdict.failures}
