"""Whole trainings. `nox -s walk` runs them."""

import json
import runpy
import xml.etree.ElementTree as ET
from pathlib import Path

import mujoco
import numpy as np
import onnxruntime
import pytest

import sdr_os
from sdr_os.api import Exam
from sdr_os.policy.controller import OnnxController
from sdr_os.robots.lookup import find_robot
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks.builtin.basic_test import stop_test

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
MAKERS_FILES = [
    "go2/go2.urdf",
    "a1/urdf/a1.urdf",
    "anymal_c/urdf/anymal_c.urdf",
    "example-robot-data/robots/solo_description/robots/solo12.urdf",
    "t1/T1_locomotion.urdf",
    "phantomx_description/urdf/phantomx.urdf",
    "m20/M20.urdf",
]
Quadruped = runpy.run_path(ROOT / "tests/unit/core/robots/quadrupeds.py")["Quadruped"]


def train(task="walk", **arguments):
    result = sdr_os.train(task, backend="cpu", **arguments)
    assert result.passed, [check for check in result.checks if not check.passed]
    return result.run


def plain_model(urdf):
    """The maker's file in MuJoCo, through none of this project's code."""
    tree = ET.parse(urdf)
    for link in tree.iter("link"):
        for visual in link.findall("visual"):
            link.remove(visual)
    spec = mujoco.MjSpec.from_string(ET.tostring(tree.getroot(), encoding="unicode"))
    spec.worldbody.first_body().add_freejoint()
    for geom in spec.geoms:
        geom.conaffinity = 0
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], contype=0)
    return spec.compile()


def drive(model, policy, command, friction=0.0, **inputs):
    """Mean (forward, left, turn) velocity and height over the last 6 of 8 seconds."""
    session = onnxruntime.InferenceSession(policy)
    info = json.loads(session.get_modelmeta().custom_metadata_map["sdr_os"])
    kp, kd, limit = (np.array(info[name]) for name in ("kp", "kd", "effort_limit"))
    q = [model.joint(name).qposadr[0] for name in info["joints"]]
    dq = [model.joint(name).dofadr[0] for name in info["joints"]]
    model.dof_armature[dq] = info["armature"]
    model.dof_frictionloss[dq], model.dof_damping[dq] = friction, friction / 2
    data, seen = mujoco.MjData(model), []
    data.qpos[2], data.qpos[q] = 0.34, info["default_joint_pos"]
    mujoco.mj_forward(model, data)
    state = np.zeros_like(info["example"]["inputs"]["state"], dtype="f4")
    for _ in range(400):
        frame = data.xmat[1].reshape(3, 3)
        seen.append([*(data.qvel[:3] @ frame)[:2], data.qvel[5], data.qpos[2]])
        inputs |= {"gyro": data.qvel[3:6], "gravity": -frame[2], "command": command}
        inputs |= {"joint_pos": data.qpos[q], "joint_vel": data.qvel[dq]}
        feed = {name: np.array([value], dtype="f4") for name, value in inputs.items()}
        targets, state = session.run(None, {**feed, "state": state})
        for _ in range(10):
            torque = kp * (targets[0] - data.qpos[q]) - kd * data.qvel[dq]
            data.qfrc_applied[dq] = torque.clip(-limit, limit)
            mujoco.mj_step(model, data)
    return np.mean(seen[100:], axis=0)


@pytest.mark.parametrize("seed", range(5))
def test_a_go2_passes_walks_on_the_makers_own_file_and_stops_safely(seed, makers_robots):
    policy, model = train(seed=seed) / "policy.onnx", plain_model(makers_robots / MAKERS_FILES[0])
    for command in ([0, 0, 0], [1.0, 0, 0], [-0.5, 0, 0], [0, 0.4, 0], [0, 0, -0.8]):
        for friction in (0.0, 0.2):
            *velocity, height = drive(model, policy, command, friction)
            assert velocity == pytest.approx(command, abs=0.2)
            assert height > 0.2
    controller = OnnxController.read(policy)
    for draw in range(8):
        exam = Exam(
            robot=find_robot("go2"),
            controller=controller,
            build_engine=MujocoEngine,
            stage="confirmation",
            seed=draw,
            threads=2,
        )
        assert stop_test(exam).passed


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("file", MAKERS_FILES)
def test_makers_robots_pass_from_their_files(file, seed, makers_robots):
    train(robot=makers_robots / file, seed=seed)


@pytest.mark.parametrize(("seed", "mass"), list(enumerate([2, 5, 12, 30, 60])))
def test_generated_quadrupeds_pass(seed, mass):
    Quadruped.drawn(seed, mass=mass).write(Path("robot.urdf"))
    train(robot="robot.urdf")


@pytest.mark.parametrize("seed", range(5))
def test_a_small_quadruped_with_slow_servos_passes(seed):
    Quadruped(mass=0.6, leg_length=0.12, motor_speed=6).write(Path("robot.urdf"))
    train(robot="robot.urdf", seed=seed)


@pytest.mark.parametrize("seed", range(5))
def test_a_g1_passes(seed):
    train(robot="g1", seed=seed)


def test_a_go2_crosses_rough_ground():
    train("walk-rough")


def test_the_crouch_example_keeps_the_commanded_height(makers_robots):
    policy = train(ROOT / "examples/tasks/crouch.py", steps=8_000_000) / "policy.onnx"
    model = plain_model(makers_robots / MAKERS_FILES[0])
    for wanted in (0.24, 0.32):
        assert drive(model, policy, [0.5, 0, 0], height=[wanted])[3] == pytest.approx(
            wanted, abs=0.02
        )


def test_the_paw_example_passes_its_own_test():
    example = ROOT / "examples/tasks/paw.py"
    verdict = sdr_os.evaluate(train(example), test=example)
    assert (verdict.passed, verdict.is_stored) == (True, False)
