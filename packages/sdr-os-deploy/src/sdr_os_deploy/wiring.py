"""`sdr-os-deploy wiring`: a person moves the limp robot, and its readings must agree.

No command is ever sent to the motors.
"""

import os
import select
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sdr_os_deploy import checks, guards, rotations
from sdr_os_deploy.driver import Driver, Floats, Motor, Reading
from sdr_os_deploy.errors import DeployError
from sdr_os_deploy.findings import Findings
from sdr_os_deploy.kinds import Metadata
from sdr_os_deploy.policy import OnnxPolicy
from sdr_os_deploy.session import connected

BY_EYE = 0.2
"""rad: how well a person can set an angle."""
MOVED = 0.12
"""rad: the least that counts as a movement."""
SILENCE = 0.5
TURNS = {
    "pitch": ("Tip the body's front down", (0, 1, 0)),
    "roll": ("Tip the body's right side down", (1, 0, 0)),
    "yaw": ("Turn the body to its left", (0, 0, 1)),
}


@dataclass(frozen=True)
class Answer:
    reading: Reading
    turned: Floats
    """The gyro's integral since the question, rad."""


Ask = Callable[[str], Answer | None]
"""Waits until the person has done something. None means that they skip it."""


def ask_at_terminal(driver: Driver, instruction: str) -> Answer | None:
    print(f"{instruction} ", end="", flush=True)
    typed, turned, clock = b"", np.zeros(3), driver.options.clock
    before = clock()
    while True:
        reading, now = checks.first_reading(driver, SILENCE), clock()
        if trip := guards.unsound(reading):
            raise DeployError(f"{trip.cause}.")
        if reading.gyro is not None:
            turned += reading.gyro * (now - before)
        before = now
        if typed.endswith(b"\n"):
            return None if typed.strip().lower() == b"s" else Answer(reading, turned)
        if select.select([0], [], [], 0)[0]:
            typed += (byte := os.read(0, 1))
            if not byte:
                raise DeployError("the input ended before the check did.")
        else:
            time.sleep(0.002)


def check_joint(index: int, motors: list[Motor], ask: Ask, findings: Findings) -> None:
    motor = motors[index]
    plain = float(np.clip(0.0, motor.limits[0], motor.limits[1] - 3 * MOVED))
    angle, looks = motor.landmark or (plain, f"at {np.degrees(plain):.0f} degrees")
    start = ask(f"Hold {motor.name} {looks}.")
    if not start:
        findings.skip(motor.name)
        return
    read = start.reading.joint_pos[index]
    wrong = f"it reads {read:.2f} rad, and should read {angle:.2f}."
    findings.add(f"{motor.name}, zero", wrong if abs(read - angle) > BY_EYE else None)
    motion = motor.positive or "turn it anticlockwise about its axis in the robot's file"
    end = ask(f"Now {motion}, by about 20 degrees, and hold it there.")
    if not end:
        findings.skip(f"{motor.name}, sign")
        return
    moved = end.reading.joint_pos - start.reading.joint_pos
    most, fault = int(np.abs(moved).argmax()), None
    if moved[index] < -MOVED:
        fault = "its sign is reversed."
    elif moved[index] < MOVED:
        other = abs(moved[most]) > MOVED
        fault = f"{motors[most].name} moved instead." if other else "no joint moved."
    elif moved[index] > np.pi / 2:
        fault = f"it moved by {moved[index]:.1f}, which is too much for radians."
    findings.add(f"{motor.name}, sign", fault)


def check_imu(metadata: Metadata, ask: Ask, findings: Findings) -> None:
    mounting = metadata.get("imu_quat", rotations.IDENTITY)
    for name, (motion, axis) in TURNS.items():
        start = ask("Hold the body level.")
        end = start and ask(f"{motion} by about 30 degrees, and hold it there.")
        if not start or not end:
            findings.skip(f"IMU, {name}")
            continue
        if start.reading.gyro is not None:
            findings.add(f"gyro, {name}", _wrong_turn(rotations.rotate(mounting, end.turned), axis))
        if start.reading.quat is None or end.reading.quat is None:
            continue
        down = rotations.rotate(mounting, rotations.gravity(start.reading.quat))
        tilt = rotations.angle_between(down, np.array([0.0, 0.0, -1.0]))
        change = rotations.multiply(rotations.inverse(start.reading.quat), end.reading.quat)
        turn = rotations.rotate(mounting, 2 * np.copysign(1, change[0]) * change[1:])
        tilted = f"level reads as {np.degrees(tilt):.0f} degrees of tilt. Is it w, x, y, z?"
        findings.add(f"orientation, {name}", tilted if tilt > BY_EYE else _wrong_turn(turn, axis))


def _wrong_turn(turn: Floats, axis: tuple[int, int, int]) -> str | None:
    """`turn` is a rotation vector in the base frame."""
    size, most = float(np.linalg.norm(turn)), int(np.abs(turn).argmax())
    if size < MOVED:
        return "it measured no turn."
    if size > np.pi / 2:
        return f"it measured a turn of {size:.1f}, which is too much for radians."
    if turn @ axis < 0.8 * size:
        found, wanted = f"{'-+'[int(turn[most] > 0)]}{'xyz'[most]}", "xyz"[axis.index(1)]
        return f"it measured a turn mostly about {found}, and it should be about +{wanted} alone."
    return None


def guide(driver: Driver, metadata: Metadata, ask: Ask) -> int:
    findings, motors = Findings(), list(driver.motors)
    for index in range(len(motors)):
        check_joint(index, motors, ask, findings)
    if {"gyro", "gravity"} & {*metadata["inputs_at_rest"]}:
        check_imu(metadata, ask, findings)
    return findings.conclude()


def wiring(arguments: Namespace) -> int:
    policies = [OnnxPolicy(path) for path in arguments.policies]
    with connected(policies, arguments) as driver:
        reading = checks.first_reading(driver)
        checks.check_form(reading, driver)
        checks.check_inputs(policies, reading)
        driver.take_control()
        print("The motors stay off. Press Enter after each step, or s and Enter to skip it.")
        return guide(driver, policies[0].metadata, lambda text: ask_at_terminal(driver, text))
