"""The lift test: from home, take a cube from anywhere on the table and hold it at a goal."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sdr_os.api import Exam, InputError, Verdict
from sdr_os.tasks import Trials, run_trials
from sdr_os.tasks.builtin import lift, lift_table, reach, reach_test
from sdr_os.tasks.builtin import skill_test as skill
from sdr_os.tasks.builtin.skill_test import Measure

TRIALS, FAILURES = 100, 10
SCREEN_TRIALS, SCREEN_FAILURES = 192, 10
"""A screen's trials are cheap. So it has more and lets fewer fail, and a pass is seldom luck."""
ARRIVAL, STAY = 2.0, 2.0
"""The first is in multiples of the time that `reach` allows, and the second in s."""
MOST_DISTANCE, MOST_ASTRAY = 3.0, 2.0
"""Of the cube's centre, cm: from the goal, and from midway between the fingers."""
MOST_FORCE, MOST_FLIGHT, MOST_COLLIDED = 25.0, 0.1, 0.3
"""N on the cube; s in which it is aloft and not held; s in which the arm touches table or self."""
PRESSING = 0.1
"""The force is a mean over this time, s. That of an impact depends on the physics' step."""
MOST_JITTER = 0.02
"""rad, above 10 Hz, of any joint's target."""
CONDITIONS = replace(
    reach_test.CONDITIONS,
    object_mass=(0.5, 2.5),
    object_friction=(0.5, 1.2),
    object_hardness=lift_table.SOFTENED,
)
ADVICE = {
    "failed trials": "Raise `training.budget`, and see in `sdr-os video` how the fingers close.",
    "force on the cube": "Try a more negative `rewards.crushing`.",
    "time in collision": "Try a more negative `rewards.collided`.",
    "jitter": "The targets shake. Try a more negative `rewards.action_change`.",
}


def lift_test(exam: Exam) -> Verdict:
    robot, dt, space = exam.robot, skill.control_dt(exam), lift_table.workspace(exam.robot)
    if not {"goal", "object_pos"} <= exam.controller.metadata.get("inputs_at_rest", {}).keys():
        raise InputError("the policy lacks `goal` or `object_pos`.", "Train `lift`.")
    is_screen, random = exam.stage == "screen", np.random.default_rng(exam.seed)
    count, failures = (SCREEN_TRIALS, SCREEN_FAILURES) if is_screen else (TRIALS, FAILURES)
    arrival = round(ARRIVAL * reach_test.arrival_seconds(space.grasp.arm) / dt)
    conditions = replace(CONDITIONS, delay=(0.0, robot.delay))
    trials = Trials(
        seconds=arrival * dt + STAY,
        start=lift_table.on_the_table(space, count, random),
        objects=(space.cube,),
        dynamics=conditions.dynamics(robot, count, exam.seed),
        commands={"goal": space.points(count, random, lifted=True)},
        noise=reach.NOISE,
        bodies=tuple(pad.link for pad in space.grasp.pads),
        record={
            "distance": lambda state: 100 * lift.distance(state),
            "astray": lambda state: 100 * lift.size(state, lift.astray(state, space.grasp)),
            "forces": lift.forces,
        },
    )
    trace = run_trials(exam, trials)
    is_held, stay = trace["forces"].min(axis=2) > lift.TOUCH, slice(arrival - 1, None)
    # A cube that rolls over a corner rises by less than half its width.
    is_up = trace["object_pos"][:, :, 0, 2] > lift_table.WIDTH
    is_hit = trace["grounded"] + trace["self_contact"] + trace["diverged"] > 0
    pressing = sliding_window_view(trace["forces"], max(1, round(PRESSING / dt)), axis=0)
    measures = {
        "distance": Measure(trace["distance"][stay].max(axis=0), MOST_DISTANCE, "cm"),
        "distance from the fingers": Measure(trace["astray"][stay].max(axis=0), MOST_ASTRAY, "cm"),
        "time aloft and not held": Measure(dt * (is_up & ~is_held).sum(axis=0), MOST_FLIGHT, "s"),
        "force on the cube": Measure(pressing.mean(axis=3).max(axis=(0, 2)), MOST_FORCE, "N"),
        "time in collision": Measure(dt * is_hit.sum(axis=0), MOST_COLLIDED, "s"),
        "jitter": Measure(skill.jitter(trace["targets"], dt).max(axis=1), MOST_JITTER, "rad"),
    }
    settled = np.logical_and.accumulate(trace["distance"][::-1] <= MOST_DISTANCE).sum(axis=0)
    return Verdict(
        tuple(skill.all_but(failures, "from home", measures)),
        trace,
        charts={"Distance of the cube from the goal, cm": ["distance"]},
        figures={
            "s allowed to arrive": arrival * dt,
            "s to arrive, the median": float(np.median(len(is_held) - settled) * dt),
            "N of grip at the end, the median": float(np.median(trace["forces"][-1].min(axis=1))),
        },
        advice=ADVICE,
        worst_trial=skill.worst_trial(measures),
    )
