"""The stairs test: up a flight and down another; and a walk on the level. Figures are a Go2's.

The robot is told to go forward and is steered along its lane, as a person would steer it.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Check, Exam, Verdict
from sdr_os.tasks import (
    SENSOR_NOISE,
    Proportions,
    Recording,
    Trials,
    heading,
    run_trials,
    standing_pose,
    terrain,
)
from sdr_os.tasks.builtin import skill_test as skill
from sdr_os.tasks.builtin.basic_test import command_range, motion
from sdr_os.tasks.builtin.skill_test import Measure

TRIALS, FAILURES, SCREEN_FAILURES = 40, 4, 2
STEPS, TREADS = 5, (4, 5)
LANDING, LANE, LENGTH = 14, 48, 200
"""These and the treads are in cells of 7.5 cm."""
SPEED, TIME_ALLOWED = 0.5, 1.5
"""m/s; and the time for a crossing, as a multiple of what it takes at that speed."""
PAUSE = 2.5
ON_THE_LEVEL = ((0.3, 0, 0), (0.7, 0, 0), (-0.3, 0, 0), (0, 0.25, 0), (0, 0, 0.8), (0.4, 0, -0.5))
WALKING, SETTLING, STOPPING = 4.0, 1.5, 2.5
MOST_LINEAR_ERROR, MOST_TURN_ERROR = 0.1, 0.15
ADVICE = {
    "time to cross": "The feet may catch on the steps. Raise `training.budget`, or try a more "
    "negative `rewards.step_over`.",
    "falls": "Try a more negative `rewards.failure`.",
    **skill.CARE_ADVICE,
}


def stairs_test(exam: Exam) -> Verdict:
    verdict = cross_flights(exam)
    return replace(verdict, checks=(*verdict.checks, *walk_on_the_level(exam)))


def cross_flights(exam: Exam) -> Verdict:
    robot, size, count = exam.robot, Proportions.of(exam.robot), TRIALS
    random, lanes = np.random.default_rng(exam.seed), np.arange(count) % len(TREADS)
    flights = [terrain.flight(terrain.STEP_HEIGHT, tread, STEPS, LANDING) for tread in TREADS]
    # Every flight starts at x = 0.
    heights = [np.pad(each, [(LENGTH // 2, LENGTH // 2 - len(each)), (0, 0)]) for each in flights]
    ground = terrain.with_vertical_faces(np.hstack(heights).repeat(LANE, axis=1), robot)
    centres = (lanes - (len(TREADS) - 1) / 2) * LANE * ground.cell
    finish = np.array([*map(len, flights)])[lanes] * ground.cell + 1.2 * robot.leg_length
    start, askew = standing_pose(robot, count), random.uniform(-0.15, 0.15, count)
    start.base_pos[:, 0] = -random.uniform(0.6, 1.0, count) * size.leg
    start.base_pos[:, 1] = centres + random.uniform(-0.5, 0.5, count) * size.length
    start.base_quat[:, 0], start.base_quat[:, 3] = np.cos(askew / 2), np.sin(askew / 2)
    speed = SPEED * size.speed
    allowed = TIME_ALLOWED * (finish.max() + size.leg) / speed + PAUSE
    # Half of the robots are told to stop somewhere on the way, as when a link is lost.
    pauses = np.where(np.arange(count) < count / 2, random.uniform(0.2, 0.9, count), np.inf)
    pauses *= finish / speed

    def steer(time: float, frame: Recording) -> dict[str, NDArray[np.float64]]:
        off_course = (frame["base_pos"][:, 1] - start.base_pos[:, 1]) / size.length
        turn = -2 * (heading(frame["base_quat"]) + 0.5 * off_course)
        command = np.stack([np.full(count, speed), np.zeros(count), turn], axis=1)
        goes = (time < pauses) | (time > pauses + PAUSE)
        return {"command": command.clip(*command_range(exam)) * goes[:, None]}

    trials = Trials(
        seconds=allowed + 0.5,
        start=start,
        dynamics=skill.conditions(exam, count),
        commands=steer,
        noise=SENSOR_NOISE,
        terrain=ground,
        until=lambda frame: bool((frame["base_pos"][:, 0] > finish).all()),
    )
    trace = run_trials(exam, trials)
    place = trace["base_pos"]
    has_left = np.maximum.accumulate(np.abs(place[..., 1] - centres) > LANE * ground.cell / 2)
    has_crossed = np.maximum.accumulate((place[..., 0] > finish) & ~has_left)
    time = np.where(
        has_crossed[-1], (~has_crossed).sum(axis=0) * skill.control_dt(exam), trials.seconds
    )
    measures = {
        "falls": skill.falls(trace),
        "time to cross": Measure(time, allowed, "s"),
        **skill.care(exam, trace),
    }
    return Verdict(
        tuple(
            skill.all_but(
                SCREEN_FAILURES if exam.stage == "screen" else FAILURES, "up and down", measures
            )
        ),
        trace | {"height": place[..., 2]},
        charts={"Height of the base, m": ["height"]},
        figures=skill.wear(robot, measures, trace),
        advice=ADVICE,
        worst_trial=skill.worst_trial(measures),
        terrain=ground,
    )


def walk_on_the_level(exam: Exam) -> list[Check]:
    size = Proportions.of(exam.robot)
    asked = np.clip(np.multiply(ON_THE_LEVEL, size.command), *command_range(exam))
    trials = Trials(
        seconds=WALKING + STOPPING + 0.5,
        start=standing_pose(exam.robot, len(asked)),
        dynamics=skill.conditions(exam, len(asked)),
        commands=lambda time, _frame: {"command": asked * (time < WALKING)},
        noise=SENSOR_NOISE,
    )
    trace, dt = run_trials(exam, trials), skill.control_dt(exam)
    error = np.abs(motion(trace)[round(SETTLING / dt) : round(WALKING / dt)].mean(axis=0) - asked)
    measures = {
        "falls": skill.falls(trace),
        "linear error": Measure(np.hypot(*error.T[:2]), MOST_LINEAR_ERROR * size.speed, "m/s"),
        "turn error": Measure(error[:, 2], MOST_TURN_ERROR, "rad/s"),
        "time to stop": Measure(
            (skill.settling_time(exam, trace) - WALKING).clip(0), STOPPING, "s"
        ),
        **skill.care(exam, trace),
    }
    return skill.all_but(0, "level", measures)
