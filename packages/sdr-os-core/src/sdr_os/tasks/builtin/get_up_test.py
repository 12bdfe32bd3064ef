"""The get-up test: a hundred falls, and ten robots that stand already. Figures are a Go2's."""

from dataclasses import replace

import numpy as np

from sdr_os.api import Exam, Pose, Verdict
from sdr_os.tasks import SENSOR_NOISE, Proportions, Trials, fallen_poses, run_trials, standing_pose
from sdr_os.tasks.builtin import skill_test as skill
from sdr_os.tasks.builtin.skill_test import Measure

FALLS, FAILURES, STANDING = 100, 5, 10
SCREEN_FALLS, SCREEN_FAILURES = 100, 3
SECONDS, STAYING = 4.0, 0.5
MOST_SINKING, MOST_DRIFT = 15.0, 0.05
"""Of a robot that stands already: % of its height, and m."""
ADVICE = {
    "time to stand": "It stays down, or does not settle. Its legs may not reach the ground when "
    "it is on its back: check the joints' limits, or raise `training.budget`.",
    **skill.CARE_ADVICE,
}


def get_up_test(exam: Exam) -> Verdict:
    robot, size = exam.robot, Proportions.of(exam.robot)
    falls, failures = (
        (SCREEN_FALLS, SCREEN_FAILURES) if exam.stage == "screen" else (FALLS, FAILURES)
    )
    lying = vars(fallen_poses(robot, falls, exam.seed, exam.threads))
    upright = vars(standing_pose(robot, STANDING))
    trials = Trials(
        seconds=SECONDS + STAYING,
        start=Pose(**{name: np.concatenate([lying[name], upright[name]]) for name in lying}),
        dynamics=skill.conditions(exam, falls + STANDING),
        noise=SENSOR_NOISE,
    )
    trace = run_trials(exam, trials)
    trace |= {"height": trace["base_pos"][..., 2], "tilt": skill.tilt(trace)}
    time = Measure(skill.settling_time(exam, trace), SECONDS, "s")
    every = {"time to stand": time, **skill.care(exam, trace)}
    fallen = {name: replace(each, values=each.values[:falls]) for name, each in every.items()}
    stood = {name: replace(each, values=each.values[falls:]) for name, each in every.items()}
    sinking = 100 * (1 - trace["height"][:, falls:].min(axis=0) / robot.height)
    drift = np.linalg.norm(trace["base_pos"][:, falls:, :2], axis=2).max(axis=0)
    stood["sinking"] = Measure(sinking, MOST_SINKING, "%")
    stood["drift"] = Measure(drift, MOST_DRIFT * size.leg, "m")
    return Verdict(
        (*skill.all_but(failures, "fallen", fallen), *skill.all_but(0, "standing", stood)),
        trace,
        charts={"Height of the base, m": ["height"], "Tilt, rad": ["tilt"]},
        figures=skill.wear(robot, every, trace),
        advice=ADVICE,
        worst_trial=skill.worst_trial(fallen),
    )
