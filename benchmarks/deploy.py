"""Latency, jitter and memory of `sdr-os-deploy`, with its log and ROS 2 on.

This process stands in for a Go2 that sends 500 readings a second over DDS, and the runtime has its
own. Both are in a network namespace that leads nowhere. The exit status is 1 if a target is missed.

    python benchmarks/deploy.py
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from sdr_os_deploy import dds
from sdr_os_deploy.driver import MotorCommand
from sdr_os_deploy.drivers.unitree import Go2
from sdr_os_deploy.drivers.unitree.messages import Packet, packet_type
from sdr_os_deploy.sources.ros2 import TYPES

ROOT = Path(__file__).resolve().parents[1]
MOST_LATENCY, MOST_MEMORY, MOST_GROWTH = 0.002, 150, 2
"""s, MiB, and the MiB that count as flat."""
DOMAIN, PERIOD = 1, 0.002


class Timed(Go2):
    """Notes when the robot sent each reading, and when its command had gone out."""

    def connect(self) -> None:
        self._notes = Path("times").open("wb", buffering=2**16)  # noqa: SIM115
        self._last = None
        super().connect()

    def _next_state(self) -> Packet | None:
        state: Any = super()._next_state()
        if state:
            self._measured = state.sample_info.source_timestamp
        return state

    def write(self, command: MotorCommand) -> None:
        super().write(command)
        if command.state == "policy":
            now, stepped = time.time_ns(), not np.array_equal(command.targets, self._last)
            self._notes.write(np.array([self._measured, now, stepped], np.int64).tobytes())
            self._last = command.targets

    def close(self) -> None:
        self._notes.close()


def memory(pid: int) -> float:
    """Resident MiB of the runtime and of the log's writer together."""
    tasks = Path(f"/proc/{pid}/task/{pid}")
    pages = int((tasks / "statm").read_text().split()[1])
    children = map(int, (tasks / "children").read_text().split())
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20 + sum(map(memory, children))


def play_robot(runtime: subprocess.Popen[bytes], seconds: float) -> list[float]:
    """Its joints drift to their targets. Gives the memory in each second of walking."""
    link, state = dds.Link("lo", DOMAIN), packet_type("unitree_go", "LowState")()
    states = link.writer("rt/lowstate", type(state))
    commands = link.reader("rt/lowcmd", packet_type("unitree_go", "LowCmd"))
    velocities = link.writer("rt/cmd_vel", TYPES["Twist"])
    forward = TYPES["Twist"](TYPES["Vector3"](0.5, 0, 0), TYPES["Vector3"](0, 0, 0))
    state.put("imu_state.quaternion", (1, 0, 0, 0))
    pos = targets = np.array([0.0, 0.88, -1.5] * 4)
    tick, due, walking, sizes = 0, time.monotonic(), False, []
    while len(sizes) <= seconds:
        if runtime.poll() is not None:
            sys.exit("error: the runtime ended early.")
        for command in dds.take(commands):
            targets = command["motor_cmd.q"][:12]
            walking |= 0 < command["motor_cmd.kp"][0] < Go2.motors[0].kp
        tick, pos = tick + 1, pos + 0.1 * (targets - pos)
        state.put("tick", tick)
        state.put("motor_state.q", pos, slice(12))
        states.write(state)
        if tick % 50 == 0:
            velocities.write(forward)
        if walking and tick % 500 == 0:
            sizes.append(memory(runtime.pid))
        due = max(due + PERIOD, time.monotonic())
        time.sleep(max(0.0, due - time.monotonic()))
    return sizes


def measure(policy: Path, seconds: float, folder: Path) -> tuple[Any, list[float]]:
    command = [Path(sys.executable).with_name("sdr-os-deploy"), policy.resolve(), "--ros2"]
    command += ["--robot", f"{Path(__file__).resolve()}:Timed", "--log", "log.mcap"]
    command += ["--interface", "lo", "--domain", str(DOMAIN)]
    variables = os.environ | {"ROS_DOMAIN_ID": str(DOMAIN)}
    with subprocess.Popen(command, cwd=folder, env=variables, stdin=subprocess.PIPE) as runtime:
        os.write(runtime.stdin.fileno(), b"stand\nrun\n")
        sizes = play_robot(runtime, seconds)
        runtime.terminate()
    return np.fromfile(folder / "times", np.int64).reshape(-1, 3), sizes


def show(name: str, seconds: Any) -> None:
    median, high, worst = 1000 * np.percentile(seconds, (50, 99, 100))
    print(f"{name}: median {median:.2f} ms, 99th percentile {high:.2f} ms, worst {worst:.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    walk = ROOT / "tests/fixtures/policies/go2-walk.onnx"
    parser.add_argument("policy", nargs="?", type=Path, default=walk, help="a Go2's walk")
    parser.add_argument("--seconds", type=float, default=600)
    options = parser.parse_args()
    if {name for _, name in socket.if_nameindex()} != {"lo", "console0", "console1"}:
        own_network = ROOT / "tests/integration/gateway/own-network.sh"
        os.execvp("sh", ["sh", own_network, sys.executable, *sys.argv])
    with tempfile.TemporaryDirectory() as folder:
        rows, sizes = measure(options.policy, options.seconds, Path(folder))
    latency, sent, stepped = (rows[:, 1] - rows[:, 0]) / 1e9, rows[:, 1], rows[:, 2] > 0
    periods = np.diff(sent[stepped]) / 1e9
    print(f"{len(rows)} commands and {stepped.sum()} steps of the policy")
    show("reading to command", latency)
    show("the same, where the policy ran", latency[stepped])
    show("time between commands", np.diff(sent) / 1e9)
    show(f"jitter of the {1000 * periods.mean():.2f} ms step", np.abs(periods - periods.mean()))
    settled = sizes[len(sizes) // 10]
    print(f"memory: {settled:.1f} MiB after a tenth of the run, and at most {max(sizes):.1f} MiB")
    slowest = max(np.percentile(each, 99) for each in (latency, latency[stepped]))
    met = {
        "latency": slowest <= MOST_LATENCY,
        "memory": max(sizes) < MOST_MEMORY,
        "flat memory": max(sizes) - settled < MOST_GROWTH,
    }
    if missed := [name for name, passed in met.items() if not passed]:
        sys.exit(f"missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
