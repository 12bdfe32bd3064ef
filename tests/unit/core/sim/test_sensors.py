from dataclasses import replace

import numpy as np
import pytest

from sdr_os.api import Dynamics, Exam
from sdr_os.math.arrays import NumpyArrays
from sdr_os.robots.lookup import find_robot
from sdr_os.sim import Sensors, gravity, standing_pose
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks.machinery.trials import Trials, run_trials

HALF = 0.5**0.5
TRUTH = {
    # One is level, and one has rolled a quarter turn onto its right side.
    "base_quat": np.array([[1, 0, 0, 0], [HALF, HALF, 0, 0]], dtype=np.float32),
    "gyro": np.array([[1, 2, 3], [4, 5, 6]], dtype=np.float32),
    "joint_pos": np.array([[0.5, -0.5], [0.0, 1.0]], dtype=np.float32),
}


def dynamics(**fields):
    return replace(Dynamics.nominal(2), **{name: np.array(x) for name, x in fields.items()})


def near(values):
    return pytest.approx(np.array(values), abs=1e-6)


def measure(**fields):
    return Sensors(dynamics(**fields), NumpyArrays()).measure(TRUTH)


def test_gravity_keeps_its_size_and_pulls_downhill():
    assert gravity(dynamics()) == near([[0, 0, -9.81]] * 2)
    sloping = dynamics(slope=[[0.75, 0], [0, -1]])
    assert gravity(sloping, 10.0) == near([[-6, 0, -8], [0, 10 * HALF, -10 * HALF]])
    assert gravity(dynamics(slope=[0, 0.75]), 10.0) == near([[0, -6, -8]] * 2)


def test_perfect_sensors_measure_the_truth():
    sensed = measure()
    assert sensed["gyro"] == near(TRUTH["gyro"])
    assert sensed["joint_pos"] == near(TRUTH["joint_pos"])
    assert sensed["gravity"] == near([[0, 0, -1], [0, -1, 0]])


def test_an_encoder_counts_from_its_own_zero():
    assert measure(joint_zero=[[0.1, 0.2], [0, -1]])["joint_pos"] == near([[0.4, -0.7], [0, 2]])
    assert measure(joint_zero=[0.5, 1.0])["joint_pos"] == near([[0, -1.5], [-0.5, 0]])


def test_a_tilted_sensor_sees_turned_vectors_and_adds_its_bias_in_its_own_axes():
    sensed = measure(imu_tilt=[[0, np.pi / 2, 0], [0, 0, 0]], gyro_bias=[0.1, 0, 0])
    assert sensed["gyro"] == near([[-2.9, 2, 1], [4.1, 5, 6]])
    assert sensed["gravity"] == near([[1, 0, 0], [0, -1, 0]])


def test_a_robot_that_is_square_to_a_slope_feels_that_it_leans():
    assert measure(slope=[0.75, 0])["gravity"] == near([[-0.6, 0, -0.8], [-0.6, -0.8, 0]])


def test_trials_show_the_policy_what_is_measured_and_record_the_truth():
    robot, seen = find_robot("go2"), []
    start = standing_pose(robot, 2, NumpyArrays())

    class Watcher:
        def __init__(self):
            self.metadata = {"control_dt": 0.02}

        def start(self, batch):
            return np.zeros((batch, 0), dtype=np.float32)

        def __call__(self, readings, state):
            seen.append(readings)
            return start.joint_pos, state

    exam = Exam(
        robot=robot,
        controller=Watcher(),
        build_engine=MujocoEngine,
        stage="screen",
        seed=0,
        threads=1,
    )
    bias, zero = np.array([[0.1, 0.2, 0.3], [0, 0, -0.4]]), np.array([[0.05], [-0.02]])
    flaws = dynamics(gyro_bias=bias, joint_zero=zero, imu_tilt=[[0, 0, 0], [0, np.pi / 2, 0]])
    truth = run_trials(exam, Trials(seconds=0.06, start=start, dynamics=flaws))
    assert seen[0]["gravity"] == near([[0, 0, -1], [1, 0, 0]])
    assert seen[0]["gyro"] == near(bias)
    assert seen[2]["gyro"][0] == near(truth["gyro"][1, 0] + bias[0])
    assert seen[2]["joint_pos"] == near(truth["joint_pos"][1] - zero)
