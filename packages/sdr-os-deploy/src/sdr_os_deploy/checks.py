"""What must hold before any motor moves."""

import logging
import time
from collections.abc import Sequence

import numpy as np

from sdr_os_deploy import guards
from sdr_os_deploy.driver import Driver, Floats, Reading
from sdr_os_deploy.errors import RefusedError
from sdr_os_deploy.kinds import kind_of
from sdr_os_deploy.policy import OnnxPolicy
from sdr_os_deploy.rotations import gravity
from sdr_os_deploy.skills import STANDING_OFFSET, Skills

logger = logging.getLogger(__name__)

PATIENCE = 10.0
"""s, for the first reading."""
WIDER_LIMITS, BEYOND_LIMITS = 0.1, 0.3
"""rad: by which a file's limits may exceed a motor's, and by which a joint may read beyond them."""
FASTEST_GYRO = 10.0
CHECK_WIRING = "Check its units, sign and zero with: sdr-os-deploy wiring POLICY --robot ROBOT"


def check_file(policy: OnnxPolicy, allow_failed: bool) -> None:
    verdict = policy.metadata.get("verdict")
    if verdict is None:
        logger.warning("%s does not say that it passed its test.", policy.path)
    elif not verdict["passed"] and allow_failed:
        logger.warning("%s failed its test.", policy.path)
    elif not verdict["passed"]:
        raise RefusedError(
            f"{policy.path} failed its test in simulation.",
            "Train it further, or run it anyway with --allow-failed.",
        )
    for guard in policy.metadata.get("guards_off", ()):
        if guard not in guards.OPTIONAL:
            raise RefusedError(
                f"{policy.path} switches off the guard '{guard}', which no skill can.",
                f"`guards_off` may hold: {', '.join(guards.OPTIONAL)}.",
            )


def check_hand_overs(skills: Skills) -> None:
    """A skill takes over from a robot that stands, so it must be one that starts that way."""
    for task, policy in skills.policies.items():
        about = policy.metadata
        start = about.get("start_joint_pos", about["default_joint_pos"])
        away = np.abs(np.subtract(start, about["default_joint_pos"])).max()
        if len(skills.policies) > 1 and away > STANDING_OFFSET:
            raise RefusedError(
                f"'{task}' does not start from the standing pose, so no skill can hand over to it.",
                "Run its file alone.",
            )


def check_motors(driver: Driver) -> None:
    names = [motor.name for motor in driver.motors]
    for motor in driver.motors:
        figures = (motor.effort_limit, motor.velocity_limit, motor.kp, np.diff(motor.limits)[0])
        if names.count(motor.name) > 1:
            raise RefusedError(f"the driver has two motors that are called {motor.name}.")
        if not (all(figure > 0 for figure in figures) and motor.kd >= 0):
            raise RefusedError(
                f"the driver's figures for {motor.name} cannot be right.",
                "Its limits must be in order, and its gains, effort and speed above zero.",
            )


def check_robot(policy: OnnxPolicy, driver: Driver, trained_as: str | None = None) -> None:
    """Other robots share the Go2's joint names, so the name and the limits count too."""
    about, motors = policy.metadata, {motor.name: motor for motor in driver.motors}
    other = f"{policy.path} is for another robot, '{about['robot']}'"
    retrain = f"Train one with: sdr-os train {about['task']} --robot {driver.robot or 'FILE'}"
    if kind_of(about) == "clip":
        retrain = "Train one on this robot's own file, with a clip that is made for its joints."
    if missing := [
        name for name in (*about["joints"], *about["held_joints"]) if name not in motors
    ]:
        more = f" and {len(missing) - 1} more" if missing[1:] else ""
        raise RefusedError(f"{other}: this one lacks the joint {missing[0]}{more}.", retrain)
    for name, (low, high) in zip(about["joints"], about["position_limits"], strict=True):
        own = motors[name].limits
        if low < own[0] - WIDER_LIMITS or high > own[1] + WIDER_LIMITS:
            raise RefusedError(
                f"{other}: its {name} moves from {low:.2f} to {high:.2f} rad, and this one's "
                f"from {own[0]:.2f} to {own[1]:.2f}.",
                retrain,
            )
    if driver.robot and driver.robot not in about["robot"].lower() and about["robot"] != trained_as:
        raise RefusedError(
            f"{other}.", f"If that is your name for a {driver.robot}, give it with --trained-as."
        )


def first_reading(driver: Driver, patience: float = PATIENCE) -> Reading:
    deadline = time.monotonic() + patience
    while (reading := driver.read()) is None:
        if time.monotonic() > deadline:
            raise RefusedError(
                f"the robot sent no reading in {patience:g} s.",
                "Check its power and cable, and --interface.",
            )
        time.sleep(0.002)
    return reading


def check_form(reading: Reading, driver: Driver) -> None:
    count = len(driver.motors)
    sizes = {"joint_pos": count, "joint_vel": count, "quat": 4, "gyro": 3}
    for name, size in {**sizes, "temperatures": count, "winding_temperatures": count}.items():
        values = getattr(reading, name)
        absent = values is None and not name.startswith("joint")
        if not absent and not (isinstance(values, np.ndarray) and values.shape == (size,)):
            raise RefusedError(f"the driver's {name} is not a NumPy array of {size} numbers.")
    if trip := guards.unsound(reading):
        raise RefusedError(f"{trip.cause}.", "Wait until the robot has started, and try again.")


def check_reading(reading: Reading, driver: Driver) -> None:
    check_form(reading, driver)
    for motor, position in zip(driver.motors, reading.joint_pos, strict=True):
        low, high = motor.limits
        if not low - BEYOND_LIMITS <= position <= high + BEYOND_LIMITS:
            raise RefusedError(
                f"{motor.name} reads {position:.2f} rad, and can only be from {low:.2f} to "
                f"{high:.2f}.",
                CHECK_WIRING,
            )
    if reading.gyro is not None and (rate := np.linalg.norm(reading.gyro)) > FASTEST_GYRO:
        raise RefusedError(f"the gyro reads {rate:.0f} rad/s.", CHECK_WIRING)


def measured_inputs(reading: Reading) -> dict[str, Floats]:
    """By the names of a policy's inputs, with joints still in the motors' order."""
    inputs = {**reading.sensors, "joint_pos": reading.joint_pos, "joint_vel": reading.joint_vel}
    if reading.gyro is not None:
        inputs["gyro"] = reading.gyro
    if reading.quat is not None:
        inputs["gravity"] = gravity(reading.quat)
    return inputs


def check_inputs(policies: Sequence[OnnxPolicy], reading: Reading) -> None:
    measured = measured_inputs(reading)
    for policy in policies:
        about = policy.metadata
        commanded = {*about["input_ranges"], *(["jump"] if kind_of(about) == "jump" else [])}
        for name, rest in about["inputs_at_rest"].items():
            if name not in commanded and name not in measured:
                raise RefusedError(
                    f"{policy.path} needs the input '{name}', which this robot does not measure.",
                    "Use a policy without it, or a driver that gives it in `Reading.sensors`.",
                )
            if name in reading.sensors and np.shape(reading.sensors[name]) != (len(rest),):
                raise RefusedError(
                    f"{policy.path} needs {len(rest)} numbers as '{name}', and the driver gives "
                    f"{np.size(reading.sensors[name])}."
                )
