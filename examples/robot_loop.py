"""Runs `policy.onnx` on a robot. It needs only NumPy and onnxruntime."""

import json
import time

import numpy as np
import onnxruntime


def check(inputs, about, late):
    if not all(np.isfinite(values).all() for values in inputs.values()):
        raise ValueError("a reading is not a number")
    if late > 0.1:
        raise RuntimeError("the reading came too late")
    upright = "gravity" in inputs and "tilt" not in about.get("guards_off", ())
    if upright and inputs["gravity"][0] @ about["inputs_at_rest"]["gravity"] < np.cos(1.0):
        raise RuntimeError("the robot has fallen")


def drive(path, robot, clock=time.monotonic, sleep=time.sleep):
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    about = json.loads(session.get_modelmeta().custom_metadata_map["sdr_os"])
    order = [robot.joint_names.index(name) for name in about["joints"]]
    widths = {each.name: each.shape[1] for each in session.get_inputs()}
    state, due = np.zeros(widths["state"]), None
    try:
        while reading := robot.read():
            due = clock() if due is None else due
            given = {**about["inputs_at_rest"], **reading, "state": state}
            for name, ranges in about["input_ranges"].items():
                given[name] = np.clip(given[name], *np.transpose(ranges))
            for name in ("joint_pos", "joint_vel"):
                given[name] = np.take(reading[name], order)
            inputs = {name: np.float32([given[name]]) for name in widths}
            check(inputs, about, late=clock() - due)
            (targets,), (state,) = session.run(["joint_targets", "next_state"], inputs)
            if not np.isfinite(targets).all():
                raise ValueError("a target is not a number")
            robot.move(order, targets, about["kp"], about["kd"], about["effort_limit"])
            due = max(due + about["control_dt"], clock())
            sleep(max(0, due - clock()))
    finally:
        robot.relax()
