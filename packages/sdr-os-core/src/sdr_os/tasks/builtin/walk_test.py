"""The walk test: that of `walk-basic` with real motors, and more. Its figures are a Go2's."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Check, Dynamics, Exam, Robot, Verdict
from sdr_os.tasks import Proportions, Recording, Trials, run_trials, standing_pose
from sdr_os.tasks.builtin import basic_test as basic
from sdr_os.tasks.builtin.field_trial import field_trial
from sdr_os.tasks.builtin.findings import Finding, joined, verdict_on
from sdr_os.tasks.builtin.walk_advice import advice

GENTLE = ((0.1, 0, 0), (0.2, 0, 0), (-0.1, 0, 0), (0, 0.1, 0), (0, -0.2, 0), (0, 0, 0.2))
MOST_GENTLE_ERROR, MOST_END_ERROR, MOST_RUBBER_ERROR = 30.0, 15.0, 20.0
"""Per cent of the command."""
MOST_LANDING_SPEED = 1.0
RUBBER_TURN, RUBBER = 0.8, (0.02, 0.01)
"""rad/s; and the feet's torsional and rolling friction, m."""
SECONDS = 5.0


def walk_test(exam: Exam) -> Verdict:
    trials = with_real_motors(basic.plan_trials(exam))
    assert not callable(trials.commands)
    recording = run_trials(exam, replace(trials, self_collision="legs"))
    commands = np.asarray(trials.commands["command"])
    parts = [basic.judge(exam, commands, recording), care(exam, recording)]
    hurdles = [range_test, field_trial]
    if exam.stage != "screen":
        hurdles.append(rubber_test)
    if exam.stage == "confirmation":
        hurdles.append(stop_test)
    for hurdle in hurdles:
        if exam.fail_fast and not all(part.passed for part in parts):
            break
        parts.append(hurdle(exam))
    return replace(
        joined(parts),
        figures=costs(exam.robot, commands, recording),
        advice=advice(exam.robot, recording),
    )


def with_real_motors(trials: Trials) -> Trials:
    """Their torque falls with speed."""
    assert trials.dynamics is not None
    curves = np.ones_like(trials.dynamics.motor_curve)
    return replace(trials, dynamics=replace(trials.dynamics, motor_curve=curves))


def care(exam: Exam, recording: Recording) -> Verdict:
    """What wears a robot out, over all of the basic trials."""
    robot, dt = exam.robot, exam.controller.metadata["control_dt"]
    lowest, highest = robot.per_joint("limits").T.astype(np.float32)
    beyond = np.maximum(lowest - recording["targets"], recording["targets"] - highest).max((0, 2))
    steady = {name: each[round(basic.SETTLING / dt) :] for name, each in recording.items()}
    most = MOST_LANDING_SPEED * Proportions.of(robot).speed
    landing = Check("landing speed", "all three", landing_speed(robot, steady, dt), most, "m/s")
    findings = [
        (landing, -np.diff(steady["foot_pos"][..., 2], axis=0).min(axis=(0, 2))),
        (Check("targets beyond limits", "all three", max(0.0, beyond.max()), 0.0, "rad"), beyond),
        collisions("all three", recording),
    ]
    return verdict_on(recording, findings)


def collisions(condition: str, recording: Recording) -> Finding:
    """How many trials have one."""
    steps = (recording["self_contact"] > 0).sum(axis=0)
    return Check("legs collide", condition, int(np.count_nonzero(steps)), 0), steps


def landing_speed(robot: Robot, recording: Recording, dt: float) -> float:
    """The mean over all landings. Each counts with the faster of the two steps around it."""
    is_up = recording["foot_force"] <= robot.contact_force
    lands = is_up[:-2] & is_up[1:-1] & ~is_up[2:]
    sinking = -np.diff(recording["foot_pos"][..., 2], axis=0) / dt
    return float(np.maximum(sinking[:-1], sinking[1:])[lands].mean()) if lands.any() else 0.0


def range_test(exam: Exam) -> Verdict:
    """Gentle commands, and the ends of the range."""
    size, (lowest, highest) = Proportions.of(exam.robot), basic.command_range(exam)
    gentle = np.clip(np.multiply(GENTLE, (size.speed, size.speed, 1.0)), lowest, highest)
    commands = np.vstack([gentle, np.diag(lowest), np.diag(highest)])
    drags = {"screen": [0.0, 1.0], "test": [0.0], "confirmation": [1.0]}[exam.stage]
    trials = holding(exam, np.tile(commands, (len(drags), 1)), np.repeat(drags, len(commands)))
    recording = run_trials(exam, replace(trials, self_collision="legs"))
    errors = shortfalls(exam, trials, recording)
    is_gentle = np.arange(len(errors)) % len(commands) < len(gentle)
    small, ends = np.where(is_gentle, errors, 0), np.where(is_gentle, 0, errors)
    findings = [
        collisions("range", recording),
        (Check("gentle commands' error", "range", small.max(), MOST_GENTLE_ERROR, "%"), small),
        (Check("error at the range's ends", "range", ends.max(), MOST_END_ERROR, "%"), ends),
    ]
    return verdict_on(recording, findings)


def rubber_test(exam: Exam) -> Verdict:
    """Turning on feet that resist twisting and rolling."""
    size, side = Proportions.of(exam.robot), 1 if exam.stage == "test" else -1
    command = np.clip([(0, 0, side * RUBBER_TURN * size.command[2])], *basic.command_range(exam))
    torsional, rolling = (each * size.length for each in RUBBER)
    trials = replace(holding(exam, command, np.ones(1)), rolling_friction=(torsional, rolling))
    recording = run_trials(replace(exam, threads=1), trials)
    errors = shortfalls(exam, trials, recording)
    check = Check("turn error on rubber feet", "range", errors[0], MOST_RUBBER_ERROR, "%")
    return verdict_on(recording, [(check, errors)])


def stop_test(exam: Exam) -> Verdict:
    return basic.stop_test(exam, with_real_motors(basic.plan_stops(exam)))


def holding(exam: Exam, commands: NDArray[np.float64], drags: NDArray[np.float64]) -> Trials:
    trials = Trials(
        seconds=basic.SCREEN_SECONDS if exam.stage == "screen" else SECONDS,
        start=standing_pose(exam.robot, len(commands)),
        dynamics=replace(Dynamics.nominal(len(commands)), joint_drag=drags),
        commands={"command": commands},
        self_collision=False,
    )
    return with_real_motors(trials)


def shortfalls(exam: Exam, trials: Trials, recording: Recording) -> NDArray[np.float64]:
    """By how many per cent each trial misses its command, along that command. A fall is 100."""
    assert not callable(trials.commands)
    commands = np.asarray(trials.commands["command"])
    settling = round(basic.SETTLING / exam.controller.metadata["control_dt"])
    error = basic.motion(recording)[settling:].mean(axis=0) - commands
    share = np.abs((error * commands).sum(axis=1)) / np.maximum((commands**2).sum(axis=1), 1e-9)
    fell = basic.is_down(exam.robot, recording, recording["base_pos"][..., 2]).any(axis=0)
    return np.where(fell, 100.0, 100 * share)


def costs(robot: Robot, commands: NDArray[np.float64], recording: Recording) -> dict[str, float]:
    """The cost of transport is the motors' mechanical work over weight and distance."""
    fastest, half = commands[: len(basic.COMMANDS), 0].argmax(), len(recording["torque"]) // 2
    power = np.abs(recording["torque"] * recording["joint_vel"])[half:, fastest].sum(axis=1).mean()
    speed = np.linalg.norm(recording["base_vel"][half:, fastest, :2].mean(axis=0))
    return {
        "cost of transport": float(power / (9.81 * robot.mass * max(float(speed), 1e-3))),
        "N m of peak torque": float(np.abs(recording["torque"]).max()),
    }
