"""The reach test: from home to one goal, and on to another, on imperfect servos."""

from dataclasses import replace

import numpy as np

from sdr_os.api import Check, Exam, InputError, Verdict
from sdr_os.tasks import Arm, Randomisation, Trials, run_trials, standing_pose
from sdr_os.tasks.builtin import skill_test as skill
from sdr_os.tasks.builtin.reach import NOISE, require_arm, tool
from sdr_os.tasks.builtin.skill_test import Measure

TRIALS, FAILURES, CHARTED = 100, 5, 6
MOST_DISTANCE, ARRIVAL, STAY = 1.0, 2.0, 1.0
"""cm, and s."""
MOST_JITTER, MOST_TREMBLE = 0.01, 0.005
"""rad, above 10 Hz: of any joint's target over a whole move, and while the tool stays."""
CONDITIONS = Randomisation(
    joint_drag=(0.5, 1.5),
    motor_curve=1.0,
    kp=(0.8, 1.2),
    kd=(0.8, 1.2),
    strength=(0.9, 1.0),
    joint_zero=(-0.002, 0.002),
    link_mass=(0.9, 1.25),
)
ADVICE = {
    "distance": "Raise `training.budget`. Stiffer joints (`kp` in robot.toml) sag less.",
    "trials with a collision": "Raise `training.budget`, or choose a roomier `default` pose.",
    "jitter": "The targets shake. Try a more negative `rewards.action_change`.",
    "jitter at the goal": "The targets shake. Try a more negative `rewards.action_change`.",
}


def arrival_seconds(arm: Arm) -> float:
    """2 s, or more where the three joints nearest the base need over 1 s to cross their ranges."""
    joints = [arm.robot.joints[j] for j in arm.chain.joints[:3]]
    crossing = max(min(np.ptp(each.limits), 2 * np.pi) / each.velocity_limit for each in joints)
    return float(np.ceil(10 * ARRIVAL * max(1.0, crossing)) / 10)


def reach_test(exam: Exam) -> Verdict:
    robot, dt, arm = exam.robot, skill.control_dt(exam), require_arm(exam.robot)
    if "goal" not in exam.controller.metadata["input_ranges"]:
        raise InputError("the policy takes no `goal`, so it cannot reach.", "Train `reach`.")
    arrival = round(arrival_seconds(arm) / dt)
    steps = arrival + round(STAY / dt)
    goals = arm.tool(arm.postures(2 * TRIALS, exam.seed)).reshape(2, TRIALS, 3)
    conditions = replace(CONDITIONS, delay=(0.0, robot.delay))
    trials = Trials(
        seconds=2 * steps * dt,
        start=standing_pose(robot, TRIALS),
        dynamics=conditions.dynamics(robot, TRIALS, exam.seed),
        commands=lambda time, _frame: {"goal": goals[round(time / dt) // steps]},
        noise=NOISE,
        bodies=(arm.tool_link,),
        record={"tool": tool},
    )
    trace = run_trials(exam, trials)
    misses = trace["tool"].reshape(2, steps, TRIALS, 3) - goals[:, None]
    distance = 100 * np.linalg.norm(misses, axis=3)
    targets = trace["targets"].reshape(2, steps, TRIALS, -1)
    hit = (trace["grounded"] + trace["self_contact"] + trace["diverged"] > 0).reshape(2, steps, -1)
    checks, worst = [], []
    for move, condition in enumerate(("from home", "from a goal")):
        measures = {
            "distance": Measure(distance[move, arrival - 1 :].max(axis=0), MOST_DISTANCE, "cm"),
            "jitter": Measure(skill.jitter(targets[move], dt).max(axis=1), MOST_JITTER, "rad"),
            "jitter at the goal": Measure(
                skill.jitter(targets[move, arrival:], dt).max(axis=1), MOST_TREMBLE, "rad"
            ),
        }
        collided = hit[move].any(axis=0)
        checks += skill.all_but(FAILURES, condition, measures)
        checks.append(Check("trials with a collision", condition, int(collided.sum()), 0))
        worst.append(measures["distance"].strains + 1000 * collided)
    settled = np.logical_and.accumulate(distance[:, ::-1] <= MOST_DISTANCE, axis=1).sum(axis=1)
    trace["distance"] = distance.reshape(-1, TRIALS)[:, :CHARTED]
    return Verdict(
        tuple(checks),
        trace,
        charts={f"Distance from the goal in {CHARTED} trials, cm": ["distance"]},
        figures={
            "s allowed to arrive": arrival * dt,
            "s to arrive, the median": float(np.median(steps - settled) * dt),
            "mm from the goal at the end, the median": float(10 * np.median(distance[:, -1])),
        },
        advice=ADVICE,
        worst_trial=int(np.max(worst, axis=0).argmax()),
    )
