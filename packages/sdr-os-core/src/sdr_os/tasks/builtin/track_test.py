"""The track test: play the motion that the exported file holds, and stand for a while after it."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Check, Exam, InputError, Verdict
from sdr_os.tasks import (
    SENSOR_NOISE,
    Recording,
    Trials,
    link_positions,
    local_gravity,
    run_trials,
    standing_pose,
)
from sdr_os.tasks.builtin import skill_test as skill
from sdr_os.tasks.builtin.skill_test import Measure
from sdr_os.tasks.builtin.track import unturned

TRIALS, FAILURES, SCREEN_FAILURES, STANDS = 100, 5, 2, 2.0
CONDITIONS = replace(skill.CONDITIONS, payload=(0.0, 0.1))
MOST_ERROR, MOST_OF_STILL = 6.0, 0.5
"""cm for a robot that stands `HEIGHT` high; and as a share of the error of standing still."""
HEIGHT = 0.78
MOST_HEADING_ERROR = 20.0
SUNK, TOPPLED = 0.3, 0.8
"""A fall is a base that is this share of its standing height too low, or this many rad askew."""
KEPT = ("base_pos", "base_quat", "base_vel", "joint_pos", "passive_pos", "joint_vel", "torque")
ADVICE = {
    "falls": "Raise `training.budget`. Check `--fps`: at a wrong rate a motion defies gravity.",
    "body error": "Raise `training.budget`, or the weights `rewards.joints` and `rewards.lean`.",
    "heading error": "Try a larger `rewards.heading`.",
    **skill.CARE_ADVICE,
    "jitter": "The targets shake. Try a more negative `rewards.action_change`.",
    "worst joint's jitter": "One target shakes. Try a more negative `rewards.action_change`.",
}


def track_test(exam: Exam) -> Verdict:
    robot, metadata = exam.robot, exam.controller.metadata
    if "motion" not in metadata:
        raise InputError("this policy holds no motion, so it cannot take the test of `track`.")
    motion = {x: np.array(metadata["motion"][x]) for x in ("base_pos", "base_quat", "joint_pos")}
    links = link_positions(robot, replace(standing_pose(robot, 1), **motion))
    trials = Trials(
        seconds=metadata["motion_seconds"] + STANDS,
        start=standing_pose(robot, TRIALS),
        dynamics=CONDITIONS.dynamics(robot, TRIALS, exam.seed),
        noise=SENSOR_NOISE,
        bodies=tuple(links),
        keep=(*KEPT, "targets", "grounded", "diverged", "body_pos"),
    )
    trace = run_trials(exam, trials)
    # The readings of a step are from its end.
    row = np.arange(1, len(trace["base_pos"]) + 1).clip(max=len(motion["base_pos"]) - 1)
    wanted = {name: values[row, None] for name, values in motion.items()}
    first, end = metadata["motion"]["recorded"]
    is_recorded = (first <= row) & (row < end)

    shape = relative(motion, np.stack(list(links.values()), axis=1))
    error, places = np.zeros((len(row), TRIALS)), trace.pop("body_pos")[:, :, : len(links)]
    for step in range(len(row)):
        base = {name: trace[name][step] for name in motion}
        error[step] = distance(relative(base, places[step]), shape[row[step]])
    still = distance(shape[first:end], shape[0]).mean()
    limit = min(MOST_ERROR * max(1.0, robot.height / HEIGHT), MOST_OF_STILL * still)

    turned = np.degrees(np.abs(np.angle(facing(trace) / facing(wanted))))
    is_down = has_fallen(trace, wanted, robot.height)
    is_down[-1] |= trace["grounded"][-1] > 0
    every = {
        "falls": Measure(is_down.any(axis=0).astype(float), 0),
        "body error": Measure(error[is_recorded].mean(axis=0), limit, "cm"),
        "heading error": Measure(turned[is_recorded].mean(axis=0), MOST_HEADING_ERROR, "deg"),
        **skill.care(exam, trace),
    }
    drift = np.linalg.norm(trace["base_pos"][-1, :, :2] - wanted["base_pos"][-1, :, :2], axis=1)
    figures = {
        "cm of body error in the median trial": float(np.median(every["body error"].values)),
        "cm of body error if it stood still": float(still),
        "cm from the motion's last place in the median trial": float(100 * np.median(drift)),
    }
    allowed = SCREEN_FAILURES if exam.stage == "screen" else FAILURES
    return Verdict(
        tuple(skill.all_but(allowed, "the whole motion", every)),
        trace | {"body error": error, "heading error": turned},
        charts={"Body error, cm": ["body error"], "Heading error, degrees": ["heading error"]},
        figures=figures | skill.wear(robot, every, trace),
        advice=ADVICE,
        worst_trial=skill.worst_trial(every),
    )


def relative(base: Recording, places: NDArray[np.float64]) -> NDArray[np.float64]:
    """(N, 3, bodies): places (N, bodies, 3) from the base, turned back by its yaw."""
    offsets = unturned(np, base["base_quat"], places - base["base_pos"][:, None])
    return np.asarray(offsets.reshape(len(places), 3, -1))


def distance(shapes: NDArray[np.float64], other: NDArray[np.float64]) -> NDArray[np.float64]:
    """(N,) cm, on average over the bodies."""
    return np.asarray(100 * np.linalg.norm(shapes - other, axis=1).mean(axis=1))


def facing(poses: Recording) -> NDArray[np.complex128]:
    """Its angle is the base's yaw."""
    return np.asarray((poses["base_quat"][..., 0] + 1j * poses["base_quat"][..., 3]) ** 2)


def has_fallen(trace: Recording, wanted: Recording, height: float) -> NDArray[np.bool_]:
    own, asked = (
        local_gravity(np, x["base_quat"].reshape(-1, 4)).reshape(len(x["base_quat"]), -1, 3)
        for x in (trace, wanted)
    )
    is_sunk = wanted["base_pos"][..., 2] - trace["base_pos"][..., 2] > SUNK * height
    return np.asarray(is_sunk | (np.vecdot(own, asked) < np.cos(TOPPLED)) | (trace["diverged"] > 0))
