"""The drivers `unitree-go2` and `unitree-g1`."""

import struct
import time
from abc import abstractmethod
from functools import lru_cache
from typing import Any

import numpy as np

from sdr_os_deploy import checks, dds
from sdr_os_deploy.driver import Driver, MotorCommand, Options, Reading, Remote
from sdr_os_deploy.drivers.unitree import motors
from sdr_os_deploy.drivers.unitree.messages import Packet, packet_type
from sdr_os_deploy.drivers.unitree.switcher import let_go
from sdr_os_deploy.errors import DeployError, RefusedError

BUTTONS = (
    "R1",
    "L1",
    "start",
    "select",
    "R2",
    "L2",
    "F1",
    "F2",
    "A",
    "B",
    "X",
    "Y",
    "up",
    "right",
    "down",
    "left",
)
LONGEST_WAIT = 6_000_000
"""ns, for the next reading: a little more than the period of the maker's simulator."""
LISTENING = 0.3
"""s, for another program's commands."""
RIVAL = "another program is sending commands to the motors."


@lru_cache(maxsize=1)
def parse_remote(data: bytes) -> Remote:
    keys, left_x, right_x, left_y = struct.unpack_from("<2xH2f8xf", data)
    buttons = frozenset(name for bit, name in enumerate(BUTTONS) if keys >> bit & 1)
    return Remote((left_y, -left_x, -right_x), buttons)


class Unitree(Driver):
    family: str
    preparation: str
    """What a person must do before the maker's controller lets go."""
    lies_down = False

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._rows = np.arange(len(self.motors))
        self._message = packet_type(self.family, "LowCmd")()
        self._tick, self._in_control = 0, False

    def connect(self) -> None:
        from cyclonedds.core import ReadCondition, SampleState, WaitSet

        if not self.options.interface:
            raise RefusedError(
                "it must be told which network interface leads to the robot.",
                "Add --interface NAME. `ip -brief address` lists them.",
            )
        self._link = link = dds.Link(self.options.interface, self.options.domain)
        self._states = link.reader("rt/lowstate", packet_type(self.family, "LowState"))
        self._rivals = link.reader("rt/lowcmd", type(self._message))
        self._arrival = WaitSet(link.participant)
        self._arrival.attach(ReadCondition(self._states, SampleState.NotRead))
        deadline = time.monotonic() + checks.PATIENCE
        while not (state := self._next_state()):
            if time.monotonic() > deadline:
                raise RefusedError(
                    f"no {self.robot} was heard on {self.options.interface}, domain "
                    f"{self.options.domain}, in {checks.PATIENCE:g} s.",
                    "Check its power and cable, and that this computer has an address in "
                    "192.168.123.0/24 there. A robot is on domain 0, and Unitree's simulator on 1.",
                )
        self._prepare(state)
        self._message.put("motor_cmd.mode", 1, self._rows)

    def take_control(self) -> None:
        self._commands = self._link.writer("rt/lowcmd", type(self._message))
        let_go(self._link, self.options.release, self.preparation, self.lies_down)
        dds.take(self._rivals)
        time.sleep(LISTENING)
        if dds.take(self._rivals):
            raise RefusedError(RIVAL, "End it, and try again.")
        self._in_control = True

    def read(self) -> Reading | None:
        if self._in_control and dds.take(self._rivals):
            raise DeployError(RIVAL)
        state = self._next_state()
        if not state:
            return None
        # A robot that repeats itself has stopped measuring. The maker's Python bridge never ticks.
        tick, before = int(state["tick"][0]), self._tick
        self._tick = tick
        if tick and tick == before:
            return None
        return Reading(
            joint_pos=state["motor_state.q"][self._rows].astype(float),
            joint_vel=state["motor_state.dq"][self._rows].astype(float),
            quat=state["imu_state.quaternion"].astype(float),
            gyro=state["imu_state.gyroscope"].astype(float),
            remote=parse_remote(state["wireless_remote"].tobytes()),
            **self._health(state),
        )

    def write(self, command: MotorCommand) -> None:
        for name, values in (("q", command.targets), ("kp", command.kp), ("kd", command.kd)):
            self._message.put(f"motor_cmd.{name}", values, self._rows)
        self._message.seal()
        self._commands.write(self._message)

    def _next_state(self) -> Packet | None:
        """One that is already there may be a period old, so this waits briefly for a fresh one."""
        waiting = dds.take(self._states)
        self._arrival.wait(LONGEST_WAIT)
        states: list[Packet] = dds.take(self._states) or waiting
        return states[-1] if states else None

    @abstractmethod
    def _prepare(self, state: Packet) -> None:
        """Fill in the parts of a command that never change."""

    @abstractmethod
    def _health(self, state: Packet) -> dict[str, Any]:
        """The temperatures and the battery. A simulator leaves them at zero."""


class Go2(Unitree):
    robot, family, motors, lies_down = "go2", "unitree_go", motors.GO2, True
    preparation = "Lay the robot down on level ground."
    NO_POSITION, NO_VELOCITY = 2.146e9, 16000.0

    def _prepare(self, state: Packet) -> None:  # noqa: ARG002
        absent = slice(len(self.motors), None)
        self._message.put("head", (0xFE, 0xEF))
        self._message.put("level_flag", 0xFF)
        self._message.put("motor_cmd.mode", 1)
        self._message.put("motor_cmd.q", self.NO_POSITION, absent)
        self._message.put("motor_cmd.dq", self.NO_VELOCITY, absent)

    def _health(self, state: Packet) -> dict[str, Any]:
        heat, charge = state["motor_state.temperature"][self._rows], state["bms_state.soc"][0]
        return {
            "temperatures": heat.astype(float) if heat.any() else None,
            "battery": float(charge) / 100 if charge or state["power_v"][0] else None,
        }


class G1(Unitree):
    robot, family, motors = "g1", "unitree_hg", motors.G1
    preparation = "Hang the robot in its harness."

    def _prepare(self, state: Packet) -> None:
        variant = int(state["mode_machine"][0])
        self._message.put("mode_machine", variant)
        self._rows = np.setdiff1d(self._rows, motors.G1_LACKS.get(variant, ()))
        self.motors = tuple(motors.G1[row] for row in self._rows)

    def _health(self, state: Packet) -> dict[str, Any]:
        heat = state["motor_state.temperature"].reshape(-1, 2)[self._rows].astype(float)
        return (
            {"temperatures": heat[:, 0], "winding_temperatures": heat[:, 1]} if heat.any() else {}
        )
