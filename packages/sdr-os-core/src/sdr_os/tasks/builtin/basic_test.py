"""The test of `walk-basic`: nine commands under three conditions. Its figures are a Go2's."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Check, Dynamics, Exam, Robot, Verdict
from sdr_os.tasks import (
    SENSOR_NOISE,
    STANDING,
    Proportions,
    Recording,
    Trials,
    local_gravity,
    run_trials,
    standing_pose,
    to_local,
)
from sdr_os.tasks.builtin.findings import Finding, joined, verdict_on


@dataclass(frozen=True)
class Condition:
    name: str
    delay: float = 0.0
    noisy: bool = False
    friction: float = 0.8
    payload: float = 0.0
    """As a share of the robot's mass."""
    push: float = 0.0
    leeway: float = 1.0
    """Factor on the error limits."""


CONDITIONS = (
    Condition("nominal"),
    Condition("late", delay=0.02, noisy=True, leeway=1.5),
    Condition("loaded", delay=0.01, noisy=True, friction=0.4, payload=0.2, push=0.7, leeway=1.5),
)
COMMANDS = (
    (0.0, 0.0, 0.0),
    (0.5, 0.0, 0.0),
    (1.0, 0.0, 0.0),
    (-0.5, 0.0, 0.0),
    (0.0, 0.4, 0.0),
    (0.0, -0.4, 0.0),
    (0.0, 0.0, 0.8),
    (0.0, 0.0, -0.8),
    (0.5, 0.2, 0.4),
)
SECONDS, SCREEN_SECONDS, SETTLING = 8.0, 4.0, 2.0
MEAN_LINEAR, WORST_LINEAR, MEAN_TURN, WORST_TURN = 0.10, 0.20, 0.10, 0.25
LEAST_LIFT, MOST_STANDING_LIFT, MOST_JITTER = 0.02, 0.01, 0.10
PARTS = {"forward": "Forward, m/s", "left": "Left, m/s", "turn": "Turn, rad/s"}
FOOTFALL_SECONDS = 2.0
STOP_MOMENTS = 5
RUN_UP, TOPPLING = 1.5, 2.5
"""Seconds before and after a stop. A robot that stands off balance takes two to reach the floor."""


def basic_test(exam: Exam) -> Verdict:
    if exam.stage != "confirmation":
        return _follow_commands(exam)
    # Training confirms only in MuJoCo, whose engines can step side by side.
    half = replace(exam, threads=max(1, exam.threads // 2))
    with ThreadPoolExecutor(min(2, exam.threads)) as pool:
        following, stopping = pool.submit(_follow_commands, half), pool.submit(stop_test, half)
    return joined([following.result(), stopping.result()])


def _follow_commands(exam: Exam) -> Verdict:
    trials = plan_trials(exam)
    assert not callable(trials.commands)
    return judge(exam, np.asarray(trials.commands["command"]), run_trials(exam, trials))


def stop_test(exam: Exam, trials: Trials | None = None) -> Verdict:
    """From the ends of the command range to zero at once, as a driver's stop button does it."""
    recording = run_trials(exam, trials or plan_stops(exam))
    fell = is_down(exam.robot, recording, recording["base_pos"][..., 2]).any(axis=0)
    return verdict_on(recording, [(Check("falls", "stopping", float(fell.sum()), 0), fell)])


def plan_stops(exam: Exam) -> Trials:
    """Each stop comes at moments all round the gait's cycle, since only some may trip a robot."""
    robot, random = exam.robot, np.random.default_rng(exam.seed)
    lowest, highest = command_range(exam)
    ends = np.vstack([np.diag(highest), np.diag(lowest)[:1], highest * 0.7])
    phases = (random.uniform(size=(len(ends), 1)) + np.arange(STOP_MOMENTS)) / STOP_MOMENTS
    commands, cycle = ends.repeat(STOP_MOMENTS, axis=0), 1 / (robot.gait_hz or 1.0)
    stop_times = RUN_UP + cycle * phases.reshape(-1, 1)
    return Trials(
        seconds=RUN_UP + cycle + TOPPLING,
        start=standing_pose(robot, len(commands)),
        dynamics=Dynamics.nominal(len(commands)),
        commands=lambda time, _frame: {"command": commands * (time < stop_times)},
        self_collision=False,
    )


def plan_trials(exam: Exam) -> Trials:
    """The test has ideal joints; its confirmation moves every command and adds joint friction."""
    robot, size = exam.robot, Proportions.of(exam.robot)
    random, count = np.random.default_rng(exam.seed), len(CONDITIONS) * len(COMMANDS)

    def column(figure: str) -> NDArray[np.float64]:
        return np.repeat([float(getattr(each, figure)) for each in CONDITIONS], len(COMMANDS))

    commands = np.tile(COMMANDS, (len(CONDITIONS), 1))
    friction, payload, push = column("friction"), column("payload"), column("push")
    drag = np.zeros(count)
    if exam.stage == "screen":
        drag[1::2] = 1.0
    if exam.stage == "confirmation":
        commands += random.uniform(-0.1, 0.1, commands.shape) * commands.any(axis=1, keepdims=True)
        friction, payload = random.uniform(0.9, 1.1, (2, count)) * [friction, payload]
        push *= random.choice([-1, 1], count)
        drag = random.uniform(0.75, 1.25, count)
    lowest, highest = command_range(exam)
    return Trials(
        seconds=SCREEN_SECONDS if exam.stage == "screen" else SECONDS,
        start=standing_pose(robot, count),
        dynamics=Dynamics(
            friction=friction,
            payload=payload * robot.mass,
            delay=column("delay"),
            joint_drag=drag,
            motor_curve=np.zeros(count, dtype=bool),
        ),
        commands={"command": np.clip(commands * size.command, lowest, highest)},
        noise={sensor: width * column("noisy") for sensor, width in SENSOR_NOISE.items()},
        push=np.outer(push * size.speed * size.pace, [0, 1, 0]),
        self_collision=False,
    )


def judge(exam: Exam, commands: NDArray[np.float64], recording: Recording) -> Verdict:
    robot, dt = exam.robot, exam.controller.metadata["control_dt"]
    steady, achieved = slice(round(SETTLING / dt), None), motion(recording)
    error = achieved[steady].mean(axis=0) - commands
    clearance = recording["foot_pos"][..., 2] - [foot.radius for foot in robot.feet]
    bends = np.diff(recording["targets"][steady], n=2, axis=0)
    per_trial = {
        "fell": is_down(robot, recording, recording["base_pos"][..., 2]).any(axis=0),
        "linear": np.hypot(error[:, 0], error[:, 1]),
        "turn": np.abs(error[:, 2]),
        "lift": clearance[steady].max(axis=0),
        "jitter": np.sqrt(np.mean(bends**2, axis=(0, 2))),
        "moving": np.abs(commands).sum(axis=1) > STANDING,
    }
    findings: list[Finding] = []
    for index, condition in enumerate(CONDITIONS):
        rows = np.arange(len(commands)) // len(COMMANDS) == index
        findings += _findings(condition, Proportions.of(robot), per_trial, rows)
    nominal = {name: values[:, : len(COMMANDS)] for name, values in recording.items()}
    trace = _trace(robot, dt, nominal, commands[: len(COMMANDS)], achieved[:, : len(COMMANDS)])
    charts = {title: (f"{part} achieved", f"{part} commanded") for part, title in PARTS.items()}
    return replace(verdict_on(recording, findings), trace=trace, charts=charts)


def motion(recording: Recording) -> NDArray[Any]:
    """(steps, trials, 3): forward, left and turn, as a command has them."""
    quats, velocity = recording["base_quat"].reshape(-1, 4), recording["base_vel"]
    local = to_local(np, quats, velocity.reshape(-1, 3)).reshape(velocity.shape)
    return np.concatenate([local[..., :2], recording["gyro"][..., 2:]], axis=2)


def command_range(exam: Exam) -> NDArray[np.float64]:
    """(2, 3): the policy's lowest and highest command. If it takes none, the robot's."""
    return np.transpose(exam.controller.metadata["command_range"] or exam.robot.command_range)


def is_down(robot: Robot, recording: Recording, height: NDArray[Any]) -> NDArray[np.bool_]:
    """By step and trial: it leans by 60 degrees, has sunk, diverged or touches above the knees."""
    down = local_gravity(np, recording["base_quat"].reshape(-1, 4))[:, 2].reshape(height.shape)
    upright = (down < -0.5) & (height > 0.3 * robot.height)
    sound = (recording["grounded"] == 0) & (recording["diverged"] == 0)
    return np.asarray(~(upright & sound))


def _trace(
    robot: Robot, dt: float, recording: Recording, commands: NDArray[Any], achieved: NDArray[Any]
) -> Recording:
    fastest = recording["foot_force"][-round(FOOTFALL_SECONDS / dt) :, commands[:, 0].argmax()]
    trace = {"commands": commands, "achieved": achieved, "footfalls": fastest > robot.contact_force}
    for index, part in enumerate(PARTS):
        trace[f"{part} achieved"] = achieved[..., index]
        trace[f"{part} commanded"] = np.broadcast_to(commands[:, index], achieved.shape[:2])
    return recording | trace


def _findings(
    condition: Condition, size: Proportions, trial: Recording, rows: NDArray[np.bool_]
) -> Iterator[Finding]:
    def most(
        name: str, figure: Any, summary: Any, limit: float, unit: str = "", among: Any = rows
    ) -> Finding:
        check = Check(name, condition.name, float(summary(figure[among])), limit, unit)
        return check, np.where(among, figure, -np.inf)

    linear, turn, lift = size.speed * condition.leeway, condition.leeway, trial["lift"]
    moving, standing = rows & trial["moving"], rows & ~trial["moving"]
    yield most("falls", trial["fell"], np.sum, 0)
    yield most("mean linear error", trial["linear"], np.mean, MEAN_LINEAR * linear, "m/s")
    yield most("worst linear error", trial["linear"], np.max, WORST_LINEAR * linear, "m/s")
    yield most("mean turn error", trial["turn"], np.mean, MEAN_TURN * turn, "rad/s")
    yield most("worst turn error", trial["turn"], np.max, WORST_TURN * turn, "rad/s")
    if moving.any():
        least, limit = float(lift[moving].min()), LEAST_LIFT * size.length
        check = Check("foot lift", condition.name, least, limit, "m", at_least=True)
        yield check, np.where(moving, -lift.min(axis=1), -np.inf)
    if condition.name == "nominal":
        highest, limit = lift.max(axis=1).clip(0), MOST_STANDING_LIFT * size.length
        yield most("foot lift standing", highest, np.max, limit, "m", standing)
        yield most("target jitter", trial["jitter"], np.max, MOST_JITTER, "rad")
