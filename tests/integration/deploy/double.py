"""A Go2 or G1 on DDS, for where the maker's simulator is absent.

It reads and writes with Cyclone's own codec, and has its own motor order and checksum, so that it
shares none of the drivers' shortcuts. It also has what the maker's simulator lacks: the remote,
temperatures, a battery and the motion switcher.
"""

import dataclasses
import json
import math
import struct
import threading
import time

import mujoco
import numpy as np

from sdr_os_deploy import dds, physics
from sdr_os_deploy.drivers.unitree.messages import STRUCTS, plain_types

LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
LEGS = {
    "go2": [f"{a}_{b}_joint" for a in ("FR", "FL", "RR", "RL") for b in ("hip", "thigh", "calf")],
    "g1": [f"{side}_{name}_joint" for side in ("left", "right") for name in LEG],
}
ARM = ("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow")
ARM += ("wrist_roll", "wrist_pitch", "wrist_yaw")
UPPER_BODY = [f"waist_{axis}_joint" for axis in ("yaw", "roll", "pitch")]
UPPER_BODY += [f"{side}_{name}_joint" for side in ("left", "right") for name in ARM]
MEMORY = {
    "go2": struct.Struct("<4B4IH2x" + "B3x5f3I" * 20 + "4B55Bx2I"),
    "g1": struct.Struct("<2B2x" + "B3x5fI" * 35 + "5I"),
}


def shifted(value):
    for _ in range(8):
        value = (value << 1 ^ (0x04C11DB7 if value >> 31 else 0)) & 0xFFFFFFFF
    return value


TABLE = [shifted(byte << 24) for byte in range(256)]


def numbers(value):
    if isinstance(value, int | float):
        return [value]
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    return [number for part in value for number in numbers(part)]


def crc(robot, command):
    value = 0xFFFFFFFF
    for byte in (
        np.frombuffer(MEMORY[robot].pack(*numbers(command))[:-4], "<u4").byteswap().tobytes()
    ):
        value = (value << 8 & 0xFFFFFFFF) ^ TABLE[value >> 24 ^ byte]
    return value


def blank(family, name):
    def zero(kind):
        return blank(family, kind) if kind in STRUCTS[family] else 0

    fields = dds.fields(STRUCTS[family][name])
    values = [
        [zero(kind) for _ in range(count)] if count else zero(kind) for _, kind, count in fields
    ]
    return plain_types(family)[name](*values)


class Double:
    """Times are seconds since it was made. `report` is shaped like that of the maker's judge.

    The robot is "go2", "g1" with a rigid upper body, or "g1-29" with all its joints.
    """

    def __init__(self, robot, domain, *, silence_at=math.inf, shove_at=math.inf, interface="lo"):
        self._model_name, robot = robot, robot.removesuffix("-29")
        self.robot, self.silence_at, self.shove_at = robot, silence_at, shove_at
        family = {"go2": "unitree_go", "g1": "unitree_hg"}[robot]
        self.state, self.types = blank(family, "LowState"), plain_types(family)
        self.state.mode_machine, self.blank_command = 5, blank(family, "LowCmd")
        self.own_controller, self.calls, self.commands = "", [], []
        self.tamper = lambda state: None
        self.report = {"bad_crc": 0, "bad_header": 0, "not_finite": 0, "beyond_limit": 0.0}
        self.report |= {"commands": 0, "series": []}
        self._build()
        self.link = link = dds.Link(interface, domain)
        self._states = link.writer("rt/lowstate", self.types["LowState"])
        self._commands = link.reader("rt/lowcmd", self.types["LowCmd"], depth=16)
        self.api = plain_types("unitree_api")
        self._services = [
            (
                link.reader(f"rt/api/{name}/request", self.api["Request"]),
                link.writer(f"rt/api/{name}/response", self.api["Response"]),
            )
            for name in ("motion_switcher", "sport")
        ]
        self._start, self._running = time.time(), True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def now(self):
        return time.time() - self._start

    def hasten(self, event):
        """Gives the time at which it now comes."""
        setattr(self, event, self.now() + 0.5)
        return getattr(self, event)

    def open_harness(self):
        self._harness = False

    def finish(self):
        if self._running:
            self._running = False
            self._thread.join()
            # Or the next test would find this robot's services.
            self.link.participant.__del__()
        return self.report

    def press(self, *bits, sticks=(0.0, 0.0, 0.0)):
        """The sticks are lx, rx and ly."""
        keys = sum(1 << bit for bit in bits)
        self.state.wireless_remote = struct.pack("<2xHff8xf16x", keys, *sticks)

    def _build(self):
        description, self.model = physics.load(self._model_name)
        names = LEGS[self.robot] + UPPER_BODY * (self._model_name == "g1-29")
        self.data = mujoco.MjData(self.model)
        self._pos, self._vel = physics.addresses(self.model, names)
        self._limits = [self.model.joint(name).range for name in names]
        by_name = {joint.name: joint for joint in description.joints}
        self._effort = np.array([by_name[name].effort_limit for name in names])
        # Where the upper body is rigid, its motors are only lags that start away from zero.
        self.upper = np.full(17 if self._model_name == "g1" else 0, 0.3)
        self._law = np.zeros((5, len(names) + len(self.upper)))
        self._harness, self._height = self.robot == "g1", description.height
        if self.robot == "go2":
            self.data.qpos[2], self.data.qpos[self._pos] = 0.12, [0.0, 1.36, -2.65] * 4
        for _ in range(500):
            self._advance()

    def _advance(self):
        data, count = self.data, len(self._pos)
        q, dq, tau, kp, kd = self._law[:, :count]
        torque = tau + kp * (q - data.qpos[self._pos]) + kd * (dq - data.qvel[self._vel])
        data.qfrc_applied[self._vel] = np.clip(torque, -self._effort, self._effort)
        self.upper += (self._law[3, count:] > 0) * 0.05 * (self._law[0, count:] - self.upper)
        if self._harness:
            data.qpos[:7], data.qvel[:6] = (0, 0, self._height + 0.01, 1, 0, 0, 0), 0
        mujoco.mj_step(self.model, data)

    def _run(self):
        step = 0
        while self._running:
            step += 1
            seconds = step * physics.STEP
            time.sleep(max(0.0, seconds - self.now()))
            for command in dds.take(self._commands, 16):
                self._obey(command)
            if seconds >= self.shove_at:
                self.shove_at, self._harness = math.inf, False
                self.data.qvel[1:4] += (1.0, 1.5, -8.0)
            self._advance()
            if step % 3 == 0 and seconds < self.silence_at:
                self._publish(seconds)
            if step % 50 == 0:
                self._sample(seconds)
                self._answer()

    def _publish(self, seconds):
        state, data = self.state, self.data
        positions = [*data.qpos[self._pos], *self.upper]
        speeds = [*data.qvel[self._vel], *0 * self.upper]
        for motor, q, dq in zip(state.motor_state, positions, speeds, strict=False):
            motor.q, motor.dq, motor.temperature = q, dq, 30 if self.robot == "go2" else [30, 40]
        state.imu_state.quaternion = data.qpos[3:7].tolist()
        state.imu_state.gyroscope = data.qvel[3:6].tolist()
        state.tick = round(seconds * 1000)
        self.tamper(state)
        self._states.write(state)

    def _obey(self, command):
        report, motors = self.report, command.motor_cmd[: self._law.shape[1]]
        law = np.array([(m.q, m.dq, m.tau, m.kp, m.kd) for m in motors]).T
        if self.robot == "go2":
            header = (*command.head, command.level_flag, command.gpio) == (0xFE, 0xEF, 0xFF, 0)
        else:
            header = (command.mode_pr, command.mode_machine) == (0, self.state.mode_machine)
        report["commands"] += 1
        report["bad_crc"] += crc(self.robot, command) != command.crc
        report["not_finite"] += not np.isfinite(law).all()
        report["bad_header"] += not header or any(m.mode != 1 and (m.kp or m.kd) for m in motors)
        for motor, (low, high) in zip(motors, self._limits, strict=False):
            if motor.kp:
                report["beyond_limit"] = max(report["beyond_limit"], low - motor.q, motor.q - high)
        self._law = law
        self.commands.append((command.sample_info.source_timestamp / 1e9 - self._start, law))

    def _sample(self, seconds):
        data, turn = self.data, self.data.xmat[1].reshape(3, 3)
        kp, kd = ([row.min(), row.max()] if self.commands else None for row in self._law[3:])
        sample = {"t": seconds, "position": data.qpos[:3].tolist(), "kp": kp, "kd": kd}
        sample |= {
            "velocity": (data.qvel[:3] @ turn).tolist(),
            "tilt": math.acos(min(1, turn[2, 2])),
        }
        self.report["series"].append(sample | {"angular_velocity": data.qvel[3:6].tolist()})

    def _answer(self):
        for requests, replies in self._services:
            for request in dds.take(requests):
                identity = request.header.identity
                self.calls.append(identity.api_id)
                if identity.api_id == 1003:
                    self.own_controller = ""
                header = self.api["ResponseHeader"](identity, self.api["ResponseStatus"](0))
                data = json.dumps({"form": "0", "name": self.own_controller})
                replies.write(self.api["Response"](header, data, []))
