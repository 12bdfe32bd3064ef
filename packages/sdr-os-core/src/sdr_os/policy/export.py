"""`policy.onnx`: raw readings in, joint targets out, and everything between inside."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper

from sdr_os.api import Array, Check, Verdict
from sdr_os.learning.networks import perceptron, plain_dense
from sdr_os.learning.normaliser import deviation
from sdr_os.math.rotations import to_world
from sdr_os.policy.policy import Policy
from sdr_os.policy.tracing import Graph, Value
from sdr_os.tasks.machinery.pipeline import Pipeline

FORMAT_VERSION = 1
# Robots' computers run old runtimes.
IR_VERSION, OPSET = 8, 13
IMU_INPUTS = ("gyro", "gravity")


def imu_axes(quat: Sequence[float]) -> NDArray[np.float64]:
    """The IMU's axes in the base's frame, as rows."""
    return np.asarray(to_world(np, np.tile(quat, (3, 1)), np.eye(3)).round(9) + 0.0)


def to_onnx(policy: Policy) -> bytes:
    graph, interface = Graph(), policy.header.wiring
    pipeline = Pipeline(interface, graph, graph.constant)
    widths = {name: len(rest) for name, rest in interface.inputs.items()}
    widths["state"] = pipeline.state_size

    def dense(x: Array, weight: Array, bias: Array, activate: bool) -> Array:
        y = graph.node("Gemm", x, weight, bias)
        return graph.node(policy.networks.activation.title(), y) if activate else y

    inputs = {name: Value(graph, name) for name in widths}
    outputs = _control_step(policy, pipeline, graph, dense, graph.constant, inputs)
    for name, value in outputs.items():
        graph.node("Identity", value, output=name)
    sizes = {"joint_targets": pipeline.joints, "next_state": pipeline.state_size}
    # Runtimes warn of each constant that nothing reads.
    read = {name for node in graph.nodes for name in node.input}
    constants = [each for each in graph.constants if each.name in read]
    model: ModelProto = helper.make_model(
        helper.make_graph(graph.nodes, "policy", _declare(widths), _declare(sizes), constants),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="sdr-os",
    )
    helper.set_model_props(model, {"sdr_os": json.dumps(_metadata(policy))})
    return bytes(model.SerializeToString())


def _control_step(
    policy: Policy,
    pipeline: Pipeline,
    xp: Any,
    dense: Any,
    constant: Any,
    inputs: dict[str, Any],
) -> dict[str, Any]:
    networks, seen = policy.networks, slice(pipeline.observation_size)
    axes = imu_axes(policy.header.imu.quat)
    if (axes != np.eye(3)).any():
        inputs = inputs | {x: inputs[x] @ constant(axes) for x in IMU_INPUTS if x in inputs}
    layers = [(constant(weight), constant(bias)) for weight, bias in networks.actor]
    observation, state = pipeline.observe(inputs, inputs["state"])
    x = (observation - networks.mean[seen]) / deviation(networks)[seen]
    action = perceptron(dense, layers, x)
    if mirror := networks.mirror:
        action = (action + perceptron(dense, layers, x @ mirror.observation) @ mirror.action) * 0.5
    targets, smoothed = pipeline.act(action, inputs, state)
    first, end = pipeline.actions, pipeline.state_size
    memories = [state[:, first:end]] if end > first else []
    return {"joint_targets": targets, "next_state": xp.concat([smoothed, *memories], axis=1)}


def _declare(widths: dict[str, int]) -> list[Any]:
    return [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])
        for name, width in widths.items()
    ]


def _metadata(policy: Policy) -> dict[str, Any]:
    header, joints = policy.header, policy.header.joints
    figures = ("kp", "kd", "effort_limit", "velocity_limit", "armature")
    own: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "task": header.task,
        "robot": header.robot,
        "joints": [joint.name for joint in joints],
        "default_joint_pos": [joint.default for joint in joints],
        **{figure: [getattr(joint, figure) for joint in joints] for figure in figures},
        "position_limits": [joint.limits for joint in joints],
        "held_joints": header.held,
        "control_dt": header.wiring.control_dt,
        "command_range": header.command_ranges.get("command", []),
        "input_ranges": header.command_ranges,
        "inputs_at_rest": _at_rest(policy),
        "front": header.imu.front,
        "imu_frame": header.imu.frame,
        "imu_quat": header.imu.quat,
        "sensors": header.wiring.sensors,
        "verdict": _verdict(header.checks) if header.checks else None,
        "example": _example(policy),
    }
    return own | {key: value for key, value in header.wiring.metadata.items() if key not in own}


def _verdict(checks: tuple[Check, ...]) -> dict[str, Any]:
    listed = [asdict(check) | {"passed": check.passed} for check in checks]
    return {"passed": Verdict(checks).passed, "checks": listed}


def _at_rest(policy: Policy) -> dict[str, tuple[float, ...]]:
    inputs, axes = policy.header.wiring.inputs, imu_axes(policy.header.imu.quat)
    return inputs | {x: tuple((axes @ inputs[x] + 0.0).tolist()) for x in IMU_INPUTS if x in inputs}


def _example(policy: Policy) -> dict[str, Any]:
    """One input and its output, computed without the graph, to check a runtime against."""
    networks, random = policy.networks, np.random.default_rng(0)
    pipeline = Pipeline(policy.header.wiring, np, np.asarray)
    at_rest = {**_at_rest(policy), "state": (0.1,) * pipeline.state_size}
    inputs = {
        name: np.round(rest + random.uniform(-0.1, 0.1, (1, len(rest))), 3)
        for name, rest in at_rest.items()
    }
    dense = plain_dense(np, networks.activation)
    outputs = _control_step(policy, pipeline, np, dense, np.asarray, inputs)
    return {
        "inputs": {name: array.tolist() for name, array in inputs.items()},
        "outputs": {name: array.tolist() for name, array in outputs.items()},
    }
