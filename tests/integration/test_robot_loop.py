"""The manual's control loop, on a robot that numbers its joints in its own way."""

import runpy
import subprocess
import sys
from pathlib import Path

import mujoco
import numpy as np
import pytest

import sdr_os
from sdr_os.policy.controller import OnnxController

pytest.importorskip("sdr_os_torch")

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "robot_loop.py"


class SimulatedRobot:
    """The run's own model in plain MuJoCo, behind the interface that the manual describes."""

    def __init__(self, run, command, steps):
        spec = mujoco.MjSpec.from_file(str(run / "robot" / "robot.xml"))
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
        spec.option.timestep = 0.002
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ACTUATION.value
        self.model, self.about = spec.compile(), OnnxController.read(run / "policy.onnx").metadata
        self.data = mujoco.MjData(self.model)
        self.joint_names = np.random.default_rng(0).permutation(self.about["joints"]).tolist()
        self.dofs = np.array([self.model.joint(name).dofadr[0] for name in self.joint_names])
        self.model.dof_armature[6:] = self.about["armature"][0]
        for name, angle in zip(self.about["joints"], self.about["default_joint_pos"], strict=True):
            self.data.joint(name).qpos = angle
        self.data.qpos[2] = 0.35
        self.command, self.steps = command, steps
        self.readings, self.targets, self.relaxed = [], [], False

    def read(self):
        if len(self.readings) == self.steps:
            return None
        mujoco.mj_kinematics(self.model, self.data)
        self.readings.append(
            {
                "gyro": self.data.qvel[3:6].copy(),
                "gravity": -self.data.xmat[1].reshape(3, 3)[2],
                "command": self.command,
                "joint_pos": self.data.qpos[self.dofs + 1],
                "joint_vel": self.data.qvel[self.dofs],
            }
        )
        return self.readings[-1]

    def move(self, joints, targets, kp, kd, effort_limit):
        self.targets.append({self.joint_names[j]: x for j, x in zip(joints, targets, strict=True)})
        dofs, data = self.dofs[joints], self.data
        for _ in range(round(self.about["control_dt"] / 0.002)):
            torque = kp * (targets - data.qpos[dofs + 1]) - kd * data.qvel[dofs]
            data.qfrc_applied[dofs] = np.clip(torque, np.negative(effort_limit), effort_limit)
            mujoco.mj_step(self.model, data)

    def relax(self):
        self.relaxed = True


def drive(run, robot):
    """On a clock that only sleeping moves. Gives the time that has passed."""
    naps = []
    runpy.run_path(str(EXAMPLE))["drive"](
        run / "policy.onnx", robot, lambda: sum(naps), naps.append
    )
    return sum(naps)


def test_each_joint_gets_its_own_target_at_the_policy_s_rate(walk_run):
    robot = SimulatedRobot(walk_run, command=(99, 0, 0), steps=40)
    assert drive(walk_run, robot) == pytest.approx(40 * robot.about["control_dt"])
    controller = OnnxController.read(walk_run / "policy.onnx")
    names, state = robot.about["joints"], controller.start(1)
    for reading, sent in zip(robot.readings, robot.targets, strict=True):
        given = reading | {"command": (robot.about["command_range"][0][1], 0, 0)}
        for key in ("joint_pos", "joint_vel"):
            by_name = dict(zip(robot.joint_names, reading[key], strict=True))
            given[key] = [by_name[name] for name in names]
        (wanted,), state = controller({key: [value] for key, value in given.items()}, state)
        assert sent == pytest.approx(dict(zip(names, wanted, strict=True)))


def test_a_reading_that_is_no_number_moves_nothing(walk_run):
    robot = SimulatedRobot(walk_run, command=(np.nan, 0, 0), steps=5)
    with pytest.raises(ValueError, match="not a number"):
        drive(walk_run, robot)
    assert (robot.targets, robot.relaxed) == ([], True)


def test_a_robot_that_is_upside_down_is_not_driven(walk_run):
    robot = SimulatedRobot(walk_run, command=(0, 0, 0), steps=5)
    robot.data.qpos[3:7] = (0, 1, 0, 0)
    with pytest.raises(RuntimeError, match="fallen"):
        drive(walk_run, robot)
    assert (robot.targets, robot.relaxed) == ([], True)


def test_a_reading_that_comes_late_ends_the_loop(walk_run):
    robot, loop = SimulatedRobot(walk_run, (0, 0, 0), steps=5), runpy.run_path(str(EXAMPLE))
    with pytest.raises(RuntimeError, match="too late"):
        loop["drive"](walk_run / "policy.onnx", robot, lambda: 0.2 * len(robot.readings))
    assert (len(robot.targets), robot.relaxed) == (1, True)


def test_the_manual_gives_the_whole_contract(walk_run):
    about = OnnxController.read(walk_run / "policy.onnx").metadata
    names = [*about, *about["example"]["inputs"], *about["example"]["outputs"]]
    page = (ROOT / "docs" / "on-a-robot.md").read_text(encoding="utf-8")
    assert [name for name in names if f"`{name}`" not in page] == []


def test_it_imports_nothing_of_ours():
    script = f"import runpy, sys; runpy.run_path({str(EXAMPLE)!r}); print('sdr_os' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.slow
def test_it_walks_a_trained_robot():
    run = sdr_os.train("walk", backend="cpu", out="run", settings={"threads": 1}).run
    robot = SimulatedRobot(run, command=(0.5, 0, 0), steps=400)
    seconds = drive(run, robot)
    # How near the policy comes to its command is the walk test's business, and not the loop's.
    verdict = sdr_os.evaluate(run)
    trial = verdict.trace["commands"].tolist().index([0.5, 0, 0])
    tested = verdict.trace["achieved"][:, trial, 0].mean()
    assert verdict.passed
    assert np.hypot(*robot.data.qpos[:2]) / seconds == pytest.approx(tested, abs=0.05)
    assert robot.readings[-1]["gravity"][2] < -0.95
