from dataclasses import replace

import numpy as np
import onnx
import pytest

from sdr_os.config.settings import NetworkSettings
from sdr_os.learning.networks import initial_networks, mean_action, plain_dense
from sdr_os.learning.normaliser import deviation
from sdr_os.math.rotations import local_gravity
from sdr_os.policy.controller import OnnxController
from sdr_os.policy.export import to_onnx
from sdr_os.policy.policy import Policy
from sdr_os.robots.lookup import find_robot
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks import Actions, Command, History, balance, walk
from sdr_os.tasks.builtin.jump import jump
from sdr_os.tasks.machinery.environment import TaskEnvironment
from sdr_os.tasks.machinery.scenes import scene_for
from sdr_os.tasks.machinery.symmetry import find_mirror


def lively(task, activation="relu"):
    """Level ground, exact sensors, and networks that answer strongly to what they see."""
    exact = dict.fromkeys(("joint_zero", "gyro_bias", "imu_tilt", "slope"), (0, 0))
    task = replace(task, randomisation=replace(task.randomisation, noise={}, **exact))
    environment = TaskEnvironment(task, MujocoEngine(scene_for(task, 4, 1)), seed=0)
    mirror = find_mirror(task) if "height" not in task.commands and task.robot.feet else None
    networks = initial_networks(environment, NetworkSettings(activation=activation), mirror, 0)
    *hidden, (weight, bias) = networks.actor
    actor = (*hidden, (weight * 30, bias + np.float32(0.1)))
    return environment, replace(networks, actor=actor, variance=networks.variance * 2)


def with_extras(task):
    task = task.with_command("height", Command(ranges=((0.2, 0.4),), rest=(0.3,)), scale=5.0)
    return replace(task, actor=(History(name="joint_pos", steps=3, scale=2.0), *task.actor))


@pytest.mark.parametrize(
    ("build", "robot", "activation"),
    [
        (walk, "go2", "relu"),
        (lambda robot: with_extras(walk(robot)), "go2", "elu"),
        (balance, "cartpole", "relu"),
        (lambda robot: replace(jump(robot), actions=Actions(scale=2.0)), "go2", "relu"),
    ],
    ids=["walk", "history-and-extra-command", "balance", "trigger"],
)
def test_the_graph_gives_trainings_targets_over_whole_episodes(build, robot, activation):
    environment, networks = lively(build(find_robot(robot)), activation)
    controller = OnnxController(to_onnx(Policy.of(environment.task, networks)))
    readings, state, sent = environment.engine.readings, controller.start(4), []
    step = environment.engine.step
    environment.engine.step = lambda targets: (sent.append(targets.copy()), step(targets))
    for _ in range(500):
        saved = environment.state().items()
        commands = {name.removeprefix("command."): x for name, x in saved if "command." in name}
        sensed = {**vars(readings), **commands, "gravity": local_gravity(np, readings.base_quat)}
        targets, state = controller(sensed, state)
        seen = (environment.observation - networks.mean) / deviation(networks)
        dense = plain_dense(np, activation)
        environment.step(mean_action(np, dense, networks.actor, networks.mirror, seen))
        assert targets == pytest.approx(sent[-1], abs=1e-4)
        state = state * (1 - environment.done[:, None])
    assert np.std(sent, axis=0).min() > 0.01


@pytest.fixture(scope="module")
def exported():
    environment, networks = lively(walk(find_robot("go2")))
    return to_onnx(Policy.of(environment.task, networks))


def test_the_file_keeps_to_its_contract(exported):
    model = onnx.load_from_string(exported)
    onnx.checker.check_model(model, full_check=True)

    def widths(values):
        return {value.name: value.type.tensor_type.shape.dim[1].dim_value for value in values}

    assert (model.ir_version, [each.version for each in model.opset_import]) == (8, [13])
    assert widths(model.graph.input) == {
        "gyro": 3, "gravity": 3, "command": 3, "joint_pos": 12, "joint_vel": 12, "state": 32,
    }  # fmt: skip
    assert widths(model.graph.output) == {"joint_targets": 12, "next_state": 32}
    metadata = OnnxController(exported).metadata
    lists = "joints default_joint_pos kp kd effort_limit velocity_limit position_limits armature"
    assert {len(metadata[name]) for name in lists.split()} == {12}
    assert (metadata["format_version"], metadata["control_dt"]) == (1, 0.02)
    assert metadata["command_range"] == [[-1.2, 1.2], [-0.6, 0.6], [-1.2, 1.2]]


def test_the_example_in_the_metadata_is_what_the_graph_gives(exported):
    controller = OnnxController(exported)
    inputs, outputs = controller.metadata["example"].values()
    targets, state = controller(inputs, np.array(inputs["state"], dtype="f4"))
    assert targets == pytest.approx(np.array(outputs["joint_targets"]), abs=1e-5)
    assert state == pytest.approx(np.array(outputs["next_state"]), abs=1e-5)
