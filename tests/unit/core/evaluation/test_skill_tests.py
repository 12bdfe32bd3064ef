"""The skills' tests pass trained policies, and fail others for the right reason."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from sdr_os.api import Exam
from sdr_os.plugins.registry import installed
from sdr_os.policy.controller import OnnxController
from sdr_os.robots.lookup import find_robot
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks import can_reach, fallen_poses, highest_jump, local_gravity
from sdr_os.tasks.builtin import skill_test
from sdr_os.tasks.builtin.skill_test import Measure

TESTS = Path(__file__).parents[3]
SKILLS = ("get-up", "pose", "jump", "run", "stairs")
GO2 = find_robot("go2")
STANDING = GO2.per_joint("default")
Quadruped = runpy.run_path(TESTS / "unit/core/robots/quadrupeds.py")["Quadruped"]


class Altered:
    """A trained policy, with other inputs or targets."""

    def __init__(self, skill, inputs=None, targets=lambda targets, _step: targets):
        self._policy = OnnxController.read(TESTS / f"fixtures/skills/{skill}.onnx")
        self.metadata, self.start = self._policy.metadata, self._policy.start
        self._inputs, self._targets, self._step = inputs or {}, targets, 0

    def __call__(self, readings, state):
        changed = {name: change(readings[name]) for name, change in self._inputs.items()}
        targets, state = self._policy({**readings, **changed}, state)
        self._step += 1
        return self._targets(targets, self._step).astype("f4"), state


def statue(targets, _step):
    return 0 * targets + STANDING


def shaking(targets, step):
    return targets + 0.08 * (-1) ** step


def exam(controller, stage="test", engine=MujocoEngine, task=None):
    return Exam(
        robot=GO2,
        controller=controller,
        build_engine=engine,
        stage=stage,
        seed=0,
        threads=1,
        task=task,
    )


def failures(skill, controller, **options):
    task = installed().tasks[skill]
    verdict = task.test(exam(controller, task=task.build(GO2), **options))
    return {check.name for check in verdict.checks if not check.passed}


@pytest.mark.slow
@pytest.mark.parametrize("skill", SKILLS)
def test_a_trained_policy_passes(skill):
    assert failures(skill, Altered(skill)) == set()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("skill", "change", "check"),
    [
        ("get-up", {"targets": statue}, "time to stand"),
        ("pose", {"inputs": {"pose": lambda pose: pose * [1, 1, 1, 0]}}, "angle error"),
        ("pose", {"inputs": {"pose": lambda pose: pose - [0.03, 0, 0, 0]}}, "height error"),
        ("jump", {"targets": statue}, "take-offs too few or too many"),
        ("jump", {"inputs": {"jump": lambda height: height.clip(0, 0.15)}}, "apex error"),
        ("jump", {"inputs": {"jump": lambda height: height.clip(0.1)}}, "take-offs"),
        ("jump", {"targets": shaking}, "jitter"),
        ("run", {"inputs": {"command": lambda command: command.clip(-2, 2)}}, "speed error"),
        ("run", {"inputs": {"command": lambda speed: speed.clip([0.1, -9, -9])}}, "time to stop"),
        ("stairs", {"inputs": {"height_scan": lambda scan: scan * 0 + 0.33}}, "failed trials"),
    ],
)
def test_a_flawed_policy_fails(skill, change, check):
    jit = installed().engines["jit"]
    screen = {"stage": "screen", "engine": lambda scene: jit.create(scene, None)}
    assert check in failures(skill, Altered(skill, **change), **screen)


def test_a_trial_fails_once_however_many_limits_it_breaks():
    measures = {
        "one": Measure(np.array([2.0, 2.0, 0.0, 0.1]), 1.0),
        "other": Measure(np.array([3.0, 0.0, 9.0, 0.2]), 1.0),
    }
    checks = skill_test.all_but(2, "any", measures)
    assert [(check.value, check.passed) for check in checks] == [
        (3, False),
        (0.1, True),
        (0.2, True),
    ]
    assert skill_test.worst_trial(measures) == 2


def test_care_measures_impact_time_at_the_limit_and_only_fast_motion():
    times = np.arange(200)[:, None, None] * 0.02
    recording = {
        "base_vel": (times >= 1) * np.array([[0, 0, 3 * 9.81 * 0.02], [0, 0, 0]]),
        "joint_vel": np.zeros((200, 2, 12)),
        "torque": (times < 0.99) * np.c_[[-1.0, 0.9]] * GO2.per_joint("effort_limit"),
        "targets": np.cos(2 * np.pi * (times + 0.01) * np.c_[[20, 2]]) * np.full(12, 0.1),
    }
    measures = skill_test.care(exam(Altered("jump")), recording)
    assert measures["impact"].values == pytest.approx([3, 0])
    assert measures["time at the torque limit"].values == pytest.approx([25, 0])
    assert measures["jitter"].values == pytest.approx([0.1 / 2**0.5, 0], abs=1e-3)
    recording["targets"][..., 1:], recording["joint_vel"][...] = 0, 0.9 * 30
    measures = skill_test.care(exam(Altered("jump")), recording)
    assert measures["worst joint's jitter"].values == pytest.approx([0.1 / 2**0.5, 0], abs=1e-3)
    assert measures["time at the torque limit"].values == pytest.approx([25, 25])


def test_fallen_robots_lie_still_on_every_side():
    lying = fallen_poses(GO2, 24, seed=0)
    down = local_gravity(np, lying.base_quat)[:, 2]
    assert np.histogram(down, [-1.01, -0.8, 0.8, 1.01])[0].min() > 0
    assert np.median(np.linalg.norm(lying.base_vel, axis=1)) < 0.02
    assert np.median(lying.base_pos[:, 2]) < 0.2


def test_a_pose_is_out_of_reach_if_the_legs_are_too_short_or_the_body_touches():
    poses = np.array([[0.33, 0, 0, 0], [0.25, 0.2, 0.2, 0.2], [0.46, 0, 0, 0], [0.12, 0, 0.4, 0]])
    assert can_reach(GO2, poses).tolist() == [True, True, False, False]


def test_weaker_or_slower_motors_jump_less_high():
    def having(**figures):
        joints = tuple(joint.model_copy(update=figures) for joint in GO2.joints)
        return highest_jump(GO2.model_copy(update={"joints": joints}))

    assert having(effort_limit=5.0) < 0.25 < having()
    assert having(velocity_limit=5.0) < 0.25


@pytest.mark.parametrize(
    ("skill", "body", "reason"),
    [
        *((skill, None, "four legs or more, and it has 2") for skill in SKILLS),
        ("jump", Quadruped(strength=0.09), "its motors could lift it"),
        ("run", Quadruped(motor_speed=6), "takes joints that turn at"),
    ],
)
def test_a_skill_that_does_not_suit_the_robot_is_refused_before_training(cli, skill, body, reason):
    if body:
        body.write(Path("robot.urdf"))
    robot = "robot.urdf" if body else "g1"
    outcome = cli("train", skill, "--robot", robot, "--out", "run", "--steps", 1)
    assert (outcome.status, Path("run").exists()) == (2, False)
    assert reason in " ".join(outcome.err.split())
