"""The pose test: from standing to one pose, on to another, and back. Figures are a Go2's."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Check, Exam, Robot, Verdict
from sdr_os.tasks import (
    SENSOR_NOISE,
    Proportions,
    Recording,
    Trials,
    can_reach,
    heading,
    local_gravity,
    run_trials,
    standing_pose,
)
from sdr_os.tasks.builtin import skill_test as skill
from sdr_os.tasks.builtin.pose import ranges, require_reach
from sdr_os.tasks.builtin.skill_test import Measure

POSES, SECONDS, SETTLING = 2, 2.0, 1.5
MOST_HEIGHT_ERROR, MOST_ANGLE_ERROR, MOST_SLIP = 1.5, 3.0, 4.0
"""cm, degrees and cm. A round foot rolls by a centimetre or two."""
PARTS = {"height": "Height, m", "roll": "Roll, rad", "pitch": "Pitch, rad", "yaw": "Yaw, rad"}
ADVICE = {
    "height error": "Raise `training.budget`. Stiffer joints (`kp` in robot.toml) sag less.",
    "angle error": "Raise `training.budget`. Stiffer joints (`kp` in robot.toml) sag less.",
    "feet's travel": "The feet slide or step. Try a more negative `rewards.slip`.",
    **skill.CARE_ADVICE,
}


def pose_test(exam: Exam) -> Verdict:
    require_reach(exam.robot)
    robot, leg, (count, failures) = (
        exam.robot,
        Proportions.of(exam.robot).leg,
        skill.trial_count(exam),
    )
    poses = draw_poses(robot, POSES * count, exam.seed).reshape(POSES, count, 4)
    asked = np.concatenate([poses, np.tile([robot.height, 0, 0, 0], (1, count, 1))])
    trials = Trials(
        seconds=len(asked) * SECONDS,
        start=standing_pose(robot, count),
        dynamics=skill.conditions(exam, count),
        commands=lambda time, _frame: {"pose": asked[int(time / SECONDS + 1e-6)]},
        noise=SENSOR_NOISE,
    )
    trace = run_trials(exam, trials)
    held = pose_of(trace)
    wanted = asked.repeat(len(held) // len(asked), axis=0)
    is_settled = np.arange(len(held)) * skill.control_dt(exam) % SECONDS >= SETTLING
    error = np.abs(held - wanted)[is_settled].max(axis=0)
    travel = np.linalg.norm(trace["foot_pos"] - trace["foot_pos"][0], axis=3).max(axis=(0, 2))
    measures = {
        "falls": skill.falls(trace),
        "height error": Measure(100 * error[:, 0], MOST_HEIGHT_ERROR * leg, "cm"),
        "angle error": Measure(np.degrees(error[:, 1:].max(axis=1)), MOST_ANGLE_ERROR, "degrees"),
        "feet's travel": Measure(100 * travel, MOST_SLIP * leg, "cm"),
        "time to stand": Measure(
            (skill.settling_time(exam, trace) - POSES * SECONDS).clip(0), SETTLING, "s"
        ),
        **skill.care(exam, trace),
    }
    for index, name in enumerate(PARTS):
        trace |= {name: held[..., index], f"{name} asked": wanted[..., index]}
    return Verdict(
        (*skill.all_but(failures, "two poses", measures), *overreach(exam)),
        trace,
        charts={title: [name, f"{name} asked"] for name, title in PARTS.items()},
        figures=skill.wear(robot, measures, trace),
        advice=ADVICE,
        worst_trial=skill.worst_trial(measures),
    )


def draw_poses(robot: Robot, count: int, seed: int) -> NDArray[np.float64]:
    """(count, 4) that the legs can reach. A part is often at an end of its range."""
    random, (low, high) = np.random.default_rng(seed), np.transpose(ranges(robot))
    reachable = np.empty((0, 4))
    while len(reachable) < count:
        poses = low + random.uniform(-0.1, 1.1, (count, 4)).clip(0, 1) * (high - low)
        reachable = np.vstack([reachable, poses[can_reach(robot, poses)]])
    return reachable[:count]


def overreach(exam: Exam) -> list[Check]:
    """At every corner of the range, most of which the legs cannot reach, it stays on its feet."""
    corners = np.array([*product(*ranges(exam.robot))])
    trials = Trials(
        seconds=2 * SECONDS,
        start=standing_pose(exam.robot, len(corners)),
        dynamics=skill.conditions(exam, len(corners)),
        commands={"pose": corners},
        noise=SENSOR_NOISE,
    )
    toppled = skill.tilt(run_trials(exam, trials)).max(axis=0) > skill.TOPPLED
    return [Check("robots that tip over", "out of reach", int(toppled.sum()), 0)]


def pose_of(recording: Recording) -> NDArray[np.float64]:
    """(steps, trials, 4): height, roll, pitch and yaw."""
    turns = recording["base_quat"].reshape(-1, 4)
    x, y, z = local_gravity(np, turns).T
    parts = [
        recording["base_pos"][..., 2].ravel(),
        np.arctan2(-y, -z),
        np.arcsin(x),
        heading(turns),
    ]
    return np.stack(parts, axis=1).reshape(*recording["base_pos"].shape[:2], 4)
