"""The jump test: wait, jump once, and stand. Figures are a Go2's."""

import numpy as np

from sdr_os.api import Exam, Verdict
from sdr_os.tasks import SENSOR_NOISE, Proportions, Trials, run_trials, standing_pose
from sdr_os.tasks.builtin import skill_test as skill
from sdr_os.tasks.builtin.jump import heights
from sdr_os.tasks.builtin.skill_test import Measure

UNASKED, SECONDS, WAITS = 8, 4.5, (0.6, 1.4)
MOST_APEX_ERROR, LEAST_CLEARANCE, MOST_DISTANCE, MOST_RISE = 4.0, 1.0, 20.0, 2.0
"""cm"""
MOST_SECONDS = 2.0
ADVICE = {
    "apex error": "Raise `training.budget`. If it falls short, check `effort_limit` and `kp`.",
    "distance from the spot": "Try a more negative `rewards.drift`.",
    **skill.CARE_ADVICE,
}


def jump_test(exam: Exam) -> Verdict:
    robot, size, (jumps, failures) = exam.robot, Proportions.of(exam.robot), skill.trial_count(exam)
    random, count, dt = np.random.default_rng(exam.seed), jumps + UNASKED, skill.control_dt(exam)
    asked = np.concatenate([np.linspace(*heights(robot), jumps), np.zeros(UNASKED)])
    # Some requests last for one step, and some to the end. Either means one jump.
    begins = np.rint(random.uniform(*WAITS, count) / dt)
    ends = begins + random.choice([1, 25, np.inf], count)
    trials = Trials(
        seconds=SECONDS,
        start=standing_pose(robot, count),
        dynamics=skill.conditions(exam, count),
        commands=lambda time, _frame: {
            "jump": np.c_[asked * (begins <= round(time / dt)) * (round(time / dt) < ends)]
        },
        noise=SENSOR_NOISE,
    )
    trace = run_trials(exam, trials)
    height, steps = trace["base_pos"][..., 2], np.c_[: len(trace["base_pos"])]
    soles = trace["foot_pos"][..., 2] - [foot.radius for foot in robot.feet]
    is_flying = 100 * soles.min(axis=2) > LEAST_CLEARANCE * size.length
    take_offs, is_waiting = is_flying[1:] & ~is_flying[:-1], (steps < begins) | (asked == 0)
    # The standing height is that of the description, and also the one that the policy keeps.
    stood = [np.full(count, robot.height), height[begins.astype(int) - 1, np.arange(count)]]
    error = np.abs(height.max(axis=0) - stood - asked).max(axis=0)
    distance = np.linalg.norm(trace["base_pos"][..., :2], axis=2).max(axis=0)
    settling = (skill.settling_time(exam, trace) - begins * dt).clip(0)
    every = {
        "falls": skill.falls(trace),
        "take-offs too few or too many": Measure(np.abs(take_offs.sum(axis=0) - (asked > 0)), 0),
        "apex error": Measure(100 * error, MOST_APEX_ERROR * size.length, "cm"),
        "distance from the spot": Measure(100 * distance, MOST_DISTANCE * size.length, "cm"),
        "time to stand": Measure(settling, MOST_SECONDS * max(size.leg, 1.0) ** 0.5, "s"),
        **skill.care(exam, trace),
    }
    rise = 100 * ((height - robot.height) * is_waiting).max(axis=0)
    unasked = {
        "take-offs": Measure((take_offs & is_waiting[1:]).sum(axis=0), 0),
        "rise": Measure(rise, MOST_RISE * size.leg, "cm"),
    }
    trace |= {"height": height, "apex asked": np.broadcast_to(robot.height + asked, height.shape)}
    return Verdict(
        (*skill.all_but(failures, "asked", every), *skill.all_but(0, "unasked", unasked)),
        trace,
        charts={"Height of the base, m": ["height", "apex asked"]},
        figures=skill.wear(robot, every, trace),
        advice=ADVICE,
        worst_trial=skill.worst_trial(every | unasked),
    )
