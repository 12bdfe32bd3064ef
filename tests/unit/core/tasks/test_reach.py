"""An arm's kinematics, the plan that `reach` builds on, and its test."""

import runpy
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pytest

from sdr_os.api import Exam, InputError
from sdr_os.policy.controller import OnnxController
from sdr_os.robots.lookup import find_robot
from sdr_os.robots.model import load_model
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks import Actions, Arm, FromTool
from sdr_os.tasks.builtin import reach_test
from sdr_os.tasks.builtin.reach import reach
from sdr_os.tasks.machinery.pipeline import Pipeline

TESTS = Path(__file__).parents[3]
SO101 = find_robot("so101")
write_arm = runpy.run_path(TESTS / "unit/core/robots/arms.py")["write"]


@pytest.fixture(scope="module")
def task():
    return reach(SO101)


@pytest.mark.parametrize("name", ["so101", "six", "scara"])
def test_the_tool_and_its_jacobian_are_mujoco_s(name):
    robot = SO101 if name == "so101" else find_robot(str(write_arm(name)))
    arm, model = Arm(robot), load_model(robot).compile()
    data, jacobian = mujoco.MjData(model), np.zeros((3, model.nv))
    for posture in arm.postures(5, seed=0):
        data.qpos = posture
        mujoco.mj_forward(model, data)
        hand = data.body(robot.tool.link)
        point = hand.xpos + hand.xmat.reshape(3, 3) @ robot.tool.offset
        mujoco.mj_jac(model, data, jacobian, None, point, hand.id)
        frames = arm.kinematics.frames(posture[None, arm.chain.joints])
        assert arm.tool(posture)[0] == pytest.approx(point, abs=2e-4)
        found = np.vstack(arm.kinematics.jacobian(frames))
        assert found == pytest.approx(jacobian[:, arm.chain.joints], abs=2e-4)


def test_clearance_sees_the_table_and_the_arm_itself():
    into_table, into_base = [0, 1.2, 0.5, 0, 0, 0], [0, -0.4, 1.69, 1.65, 0, 0]
    assert Arm(SO101).tool(into_base)[0, 2] > 0.02
    assert np.sign(Arm(SO101).clearance([[0] * 6, into_table, into_base])).tolist() == [1, -1, -1]


def test_the_plan_goes_to_any_goal_at_the_servos_pace_and_touches_nothing(task):
    arm, pipeline = Arm(SO101), Pipeline(task.interface(), np, np.asarray)
    postures, reachable = arm.postures(200, seed=1), arm.tool(arm.postures(100, seed=2))
    # These are also under the table, inside the arm, and far out of reach.
    goals = np.vstack([reachable, np.random.default_rng(0).normal(0, 0.2, (100, 3))])
    state, path = np.zeros((200, pipeline.state_size)), [postures]
    for _ in range(100):
        inputs = {"joint_pos": path[-1], "joint_vel": 0 * postures, "goal": goals}
        state = pipeline.observe(inputs, state)[1]
        path.append(pipeline.act(np.zeros((200, 5)), inputs, state)[0])
    assert np.abs(np.diff(path, axis=0)).max() / task.control_dt < SO101.joints[0].velocity_limit
    assert arm.clearance(np.vstack(path[::3])).min() > 0
    assert np.quantile(np.linalg.norm(arm.tool(path[-1][:100]) - reachable, axis=1), 0.95) < 0.003


def test_a_block_that_cannot_work_is_refused(task):
    with pytest.raises(InputError, match="'joint_vel' needs three parts"):
        replace(task, actor=(FromTool(name="joint_vel", chain=Arm(SO101).chain),)).interface()
    with pytest.raises(InputError, match="what the actions are offsets from"):
        replace(task, actions=Actions(origin="present")).interface()


class Altered:
    """The trained policy, with other targets."""

    def __init__(self, change):
        self._policy, self._change = OnnxController.read(TESTS / "fixtures/arms/reach.onnx"), change
        self.metadata, self.start, self._step = self._policy.metadata, self._policy.start, 0

    def __call__(self, readings, state):
        targets, state = self._policy(readings, state)
        self._step += 1
        return self._change(targets, self._step).astype("f4"), state


@pytest.mark.parametrize(
    ("change", "failures"),
    [
        (lambda targets, _: targets, set()),
        (lambda targets, _: targets * [1, 1, 1, 0.5, 1, 1], {"distance"}),
        (lambda targets, step: targets + np.eye(6)[5] * 0.02 * (-1) ** step, {"jitter"}),
        (lambda targets, step: targets + np.eye(6)[1] * 2 * (step < 30), {"a collision"}),
    ],
    ids=["as trained", "astray", "shaking", "into the table"],
)
def test_the_test_passes_the_trained_policy_and_no_other(monkeypatch, change, failures):
    monkeypatch.setattr(reach_test, "TRIALS", 8)
    monkeypatch.setattr(reach_test, "FAILURES", 1)
    options = {"build_engine": MujocoEngine, "stage": "test", "seed": 0, "threads": 1}
    verdict = reach_test.reach_test(Exam(robot=SO101, controller=Altered(change), **options))
    assert verdict.passed == (not failures)
    assert failures <= {check.name.removeprefix("trials with ") for check in verdict.failures}


def test_the_exported_file_keeps_the_contract():
    about = OnnxController.read(TESTS / "fixtures/arms/reach.onnx").metadata
    assert set(about["inputs_at_rest"]) == {"joint_pos", "joint_vel", "goal"}
    assert about["tool"] == {"link": "gripper_link", "offset": [-0.0079, -0.000218, -0.098127]}
    assert about["inputs_at_rest"]["goal"] == pytest.approx(Arm(SO101).tool([0] * 6)[0], abs=1e-4)


def test_only_slow_joints_get_more_than_two_seconds():
    slow = [each.model_copy(update={"velocity_limit": 1.92}) for each in SO101.joints]
    assert reach_test.arrival_seconds(Arm(SO101)) == 2
    assert reach_test.arrival_seconds(Arm(SO101.model_copy(update={"joints": tuple(slow)}))) == 4


@pytest.mark.parametrize(
    ("name", "robot", "words"),
    [
        ("reach", "go2", "go2 is no arm"),
        ("reach", "cartpole", "cartpole is no arm"),
        ("walk", "so101", "so101 cannot walk"),
        ("jump", "so101", "so101 cannot jump"),
    ],
)
def test_a_task_refuses_a_robot_of_the_other_kind(cli, name, robot, words):
    outcome = cli("train", name, "--robot", robot, "--backend", "cpu")
    assert outcome.status == 2
    assert words in outcome.err
