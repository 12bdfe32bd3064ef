"""The balance test: from eight leaning starts, bring the pole upright and keep it there."""

from dataclasses import replace

import numpy as np

from sdr_os.api import Check, Dynamics, Exam, Verdict
from sdr_os.tasks import Trials, run_trials, standing_pose

TRIALS, SECONDS = 8, 4.0
LEAN, OFFSET = 0.15, 0.3
MOST_LEAN, MOST_DISTANCE = 0.05, 0.5


def balance_test(exam: Exam) -> Verdict:
    start = standing_pose(exam.robot, TRIALS)
    spread = np.stack([np.linspace(-1, 1, TRIALS), np.resize([-1.0, 1.0], TRIALS)])
    if exam.stage == "confirmation":
        spread = np.random.default_rng(exam.seed).uniform(-1, 1, spread.shape)
    start.passive_pos[:, 0] = LEAN * spread[0]
    start.joint_pos[:, 0] += OFFSET * spread[1]
    dynamics = replace(Dynamics.nominal(TRIALS), delay=np.resize([0, 0, 0.02, 0.02], TRIALS))
    trials = Trials(seconds=SECONDS, start=start, dynamics=dynamics, self_collision=False)
    recording = run_trials(exam, trials)

    lean = np.abs(recording["passive_pos"][..., 0])
    distance = np.abs(recording["joint_pos"][..., 0] - exam.robot.joints[0].default)
    fell = ((lean > 0.6) | (recording["diverged"] > 0)).any(axis=0)
    last_quarter = slice(3 * len(lean) // 4, None)
    strains = np.maximum(lean / MOST_LEAN, distance / MOST_DISTANCE)[last_quarter].max(axis=0)
    return Verdict(
        (
            Check("falls", "leaning", float(fell.sum()), 0),
            Check("final lean", "leaning", float(lean[last_quarter].max()), MOST_LEAN, "rad"),
            Check(
                "final distance", "leaning", float(distance[last_quarter].max()), MOST_DISTANCE, "m"
            ),
        ),
        trace=recording | {"lean": lean, "distance": distance},
        charts={"Lean of the pole, rad": ["lean"], "Distance from the middle, m": ["distance"]},
        worst_trial=int(np.lexsort([strains, fell])[-1]),
    )
