"""The run test: speed up, hold the speed, steer, and stop. Figures are a Go2's."""

import numpy as np

from sdr_os.api import Exam, Verdict
from sdr_os.tasks import SENSOR_NOISE, Proportions, Trials, run_trials, standing_pose
from sdr_os.tasks.builtin import skill_test as skill
from sdr_os.tasks.builtin.basic_test import motion
from sdr_os.tasks.builtin.run import top_speed
from sdr_os.tasks.builtin.skill_test import Measure

STRAIGHT, STEERING, STOPPING = 4.0, 2.5, 3.5
MEASURED, STAYING = 1.5, 0.5
"""Seconds: at the end of each of the first two parts, and of the last."""
SLOWEST, TURN = 0.2, 0.6
"""A share of the top speed, and rad/s."""
MOST_SPEED_ERROR, MOST_TURN_ERROR, MOST_SIDEWAYS = 10.0, 0.12, 0.2
ADVICE = {
    "speed error": "Raise `training.budget`, and check `velocity_limit` and `effort_limit`.",
    "falls": "Try a more negative `rewards.failure`.",
    **skill.CARE_ADVICE,
}


def run_test(exam: Exam) -> Verdict:
    robot, size, (count, failures) = exam.robot, Proportions.of(exam.robot), skill.trial_count(exam)
    random, asked = np.random.default_rng(exam.seed), np.zeros((3, count, 3))
    # Half of the trials are at full speed.
    asked[:2, :, 0] = np.linspace(2 - SLOWEST, SLOWEST, count).clip(max=1) * top_speed(robot)
    asked[1, :, 2] = random.choice([-TURN, TURN], count) * random.uniform(0.5, 1, count)
    ends = np.cumsum([STRAIGHT, STEERING, STOPPING])
    trials = Trials(
        seconds=ends[-1],
        start=standing_pose(robot, count),
        dynamics=skill.conditions(exam, count),
        commands=lambda time, _frame: {"command": asked[np.searchsorted(ends, time + 1e-6)]},
        noise=SENSOR_NOISE,
    )
    trace = run_trials(exam, trials)
    moving = motion(trace)
    times = np.arange(len(moving)) * skill.control_dt(exam) + 1e-6
    means = [moving[(end - MEASURED < times) & (times < end)].mean(axis=0) for end in ends[:2]]
    forward, left, turn = np.abs(means - asked[:2]).max(axis=0).T
    stopping = (skill.settling_time(exam, trace) - ends[1]).clip(0)
    measures = {
        "falls": skill.falls(trace),
        "speed error": Measure(100 * forward / asked[0, :, 0], MOST_SPEED_ERROR, "%"),
        "sideways speed": Measure(left, MOST_SIDEWAYS * size.speed, "m/s"),
        "turn error": Measure(turn, MOST_TURN_ERROR, "rad/s"),
        "time to stop": Measure(stopping, STOPPING - STAYING, "s"),
        **skill.care(exam, trace),
    }
    wanted = asked[np.searchsorted(ends, times)]
    trace |= {"forward": moving[..., 0], "forward asked": wanted[..., 0]}
    trace |= {"turn": moving[..., 2], "turn asked": wanted[..., 2]}
    return Verdict(
        tuple(skill.all_but(failures, "run, steer and stop", measures)),
        trace,
        charts={
            "Forward, m/s": ["forward", "forward asked"],
            "Turn, rad/s": ["turn", "turn asked"],
        },
        figures=skill.wear(robot, measures, trace),
        advice=ADVICE,
        worst_trial=skill.worst_trial(measures),
    )
