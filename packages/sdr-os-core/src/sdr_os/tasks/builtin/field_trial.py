"""The field trial: many imperfect robots, driven erratically and shoved. Figures are a Go2's."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Check, Dynamics, Exam, Robot, Verdict
from sdr_os.tasks import (
    SENSOR_NOISE,
    Proportions,
    Randomisation,
    Trials,
    run_trials,
    standing_pose,
)
from sdr_os.tasks.builtin.basic_test import command_range, is_down, motion
from sdr_os.tasks.builtin.findings import verdict_on

ROBOTS, LEGS = 256, 6
SCREEN_LEGS, SCREEN_FALL = 2, 2
"""A screen has fewer legs, and counts each fall as this many."""
LEG_SECONDS, SETTLING = 3.0, 1.0
"""A leg of the trial has one command. Its error is that of the mean velocity, after settling."""
SHOVE, LEGS_PER_SHOVE = 0.8, 2
MOST_FALLS, MOST_ERROR, MOST_TURN_ERROR = 1.0, 0.10, 0.10
JUDGED = ("base_pos", "base_quat", "base_vel", "gyro", "grounded", "diverged")
CENTRE_OF_MASS = (0.05, 0.03, 0.03)
IMPERFECTIONS = Randomisation(
    friction=(0.4, 1.0),
    payload=(0.0, 0.2),
    delay=(0.0, 0.03),
    joint_drag=(0.0, 1.4),
    motor_curve=1.0,
    kp=(0.8, 1.2),
    kd=(0.8, 1.2),
    strength=(0.85, 1.1),
    joint_zero=(-0.03, 0.03),
    armature=(0.8, 1.2),
    link_mass=(0.85, 1.15),
    slope=(0.0, np.radians(4)),
    gyro_bias=(-0.03, 0.03),
    imu_tilt=(-0.03, 0.03),
)


def field_trial(exam: Exam) -> Verdict:
    robot, size = exam.robot, Proportions.of(exam.robot)
    random = np.random.default_rng([exam.seed, 4])
    legs, fall = (SCREEN_LEGS, SCREEN_FALL) if exam.stage == "screen" else (LEGS, 1)
    commands, shoves = draw_commands(exam, random, legs), legs // LEGS_PER_SHOVE
    sides = random.uniform(-np.pi, np.pi, (shoves, ROBOTS))
    moments = np.arange(shoves)[:, None] + random.uniform(0.15, 0.85, (shoves, ROBOTS))
    trials = Trials(
        seconds=legs * LEG_SECONDS,
        start=standing_pose(robot, ROBOTS),
        dynamics=imperfect(robot, random),
        commands=lambda time, _frame: {"command": commands[int(time / LEG_SECONDS + 1e-6)]},
        noise=SENSOR_NOISE,
        push=np.dstack([np.cos(sides), np.sin(sides), 0 * sides]) * SHOVE * size.command[0],
        push_times=moments * LEGS_PER_SHOVE * LEG_SECONDS,
        self_collision=False,
        keep=JUDGED if exam.stage == "screen" else (*JUDGED, "joint_pos", "passive_pos"),
        bulk=True,
    )
    recording = run_trials(exam, trials)
    fell = is_down(robot, recording, recording["base_pos"][..., 2]).any(axis=0)
    settling = round(SETTLING / exam.controller.metadata["control_dt"])
    means = [each[settling:].mean(axis=0) for each in np.array_split(motion(recording), legs)]
    error, counts = means - commands, fell.all() | ~fell
    linear, turn = np.hypot(error[..., 0], error[..., 1]), np.abs(error[..., 2])
    most = MOST_ERROR * size.speed
    checks = (
        Check("robots that fall", "field", 100 * fall * fell.mean(), MOST_FALLS, "%"),
        Check("mean linear error", "field", linear[:, counts].mean(), most, "m/s"),
        Check("mean turn error", "field", turn[:, counts].mean(), MOST_TURN_ERROR, "rad/s"),
    )
    blames = (fell, linear.mean(axis=0) * counts, turn.mean(axis=0) * counts)
    return verdict_on(recording, zip(checks, blames, strict=True))


def imperfect(robot: Robot, random: np.random.Generator) -> Dynamics:
    drawn = IMPERFECTIONS.dynamics(robot, ROBOTS, int(random.integers(2**32)))
    shift = random.uniform(-1, 1, (ROBOTS, 3)) * CENTRE_OF_MASS * Proportions.of(robot).length
    return replace(drawn, centre_of_mass=shift)


def draw_commands(exam: Exam, random: np.random.Generator, legs: int) -> NDArray[np.float64]:
    """(legs, robots, 3) from the whole range. A part is often zero, and at times all are."""
    lowest, highest = command_range(exam)
    commands = random.uniform(lowest, highest, (legs, ROBOTS, 3))
    is_asked = (random.random(commands.shape) > 0.3) & (random.random((legs, ROBOTS, 1)) > 0.1)
    return np.asarray(commands * is_asked)
