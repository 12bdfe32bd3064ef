"""The track test: play the motion that the exported file holds, and stand for a while after it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Check, Exam, InputError, Pose, Robot, Verdict
from sdr_os.tasks import (
    SENSOR_NOISE,
    Recording,
    Trials,
    local_gravity,
    run_trials,
    standing_pose,
)
from sdr_os.tasks.builtin import skill_test as skill
from sdr_os.tasks.builtin.skill_test import Measure
from sdr_os.tasks.builtin.track import error_of_standing, from_base, shapes_of

TRIALS, FAILURES, SCREEN_FAILURES, STANDS = 100, 5, 3, 2.0
HOPELESS = 15
"""After this many falls, a test that only looks for a pass ends."""
CONDITIONS = replace(skill.CONDITIONS, payload=(0.0, 0.1))
MOST_ERROR, MOST_OF_STILL = 6.0, 0.5
"""cm for a robot that stands `HEIGHT` high; and as a share of the error of standing still."""
HEIGHT = 0.78
MOST_HEADING_ERROR = 20.0
SUNK, TOPPLED = 0.3, 0.8
"""A fall is a base that is this share of its standing height too low, or this many rad askew."""
KEPT = (
    "base_pos",
    "base_quat",
    "base_vel",
    "joint_pos",
    "passive_pos",
    "joint_vel",
    "torque",
    "targets",
    "grounded",
    "diverged",
)
CONDITION = "the whole motion"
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
    poses, recorded = (
        replace(standing_pose(robot, 1), **motion),
        slice(*metadata["motion"]["recorded"]),
    )
    shapes, still = shapes_of(robot, poses), error_of_standing(robot, poses, recorded)
    steps = len(poses.base_pos) + round(STANDS / skill.control_dt(exam))
    # The readings of a step are from its end.
    rows = np.arange(1, steps + 1).clip(max=len(poses.base_pos) - 1)
    watch = Watch(robot, poses, shapes, rows, may_give_up=exam.stage == "screen" or exam.fail_fast)
    trials = Trials(
        seconds=steps * skill.control_dt(exam),
        start=standing_pose(robot, TRIALS),
        dynamics=CONDITIONS.dynamics(robot, TRIALS, exam.seed),
        noise=SENSOR_NOISE,
        bodies=watch.links,
        keep=KEPT,
        until=watch,
    )
    trace = run_trials(exam, trials)
    trace |= {"body error": np.array(watch.body), "heading error": np.array(watch.heading)}
    is_up, rows = np.array(watch.is_up), rows[: len(watch.is_up)]
    is_up[-1] &= trace["grounded"][-1] == 0
    counts = is_up & ((recorded.start <= rows) & (rows < recorded.stop))[:, None]
    body, heading = (
        np.sum(trace[name], axis=0, where=counts) / counts.sum(axis=0).clip(min=1)
        for name in ("body error", "heading error")
    )
    most = min(MOST_ERROR * max(1.0, robot.height / HEIGHT), MOST_OF_STILL * still)
    every = {
        "falls": Measure(1.0 - is_up[-1], 0),
        "body error": Measure(body, most, "cm"),
        "heading error": Measure(heading, MOST_HEADING_ERROR, "deg"),
        **skill.care(exam, trace),
    }
    drift = np.linalg.norm(trace["base_pos"][-1, :, :2] - poses.base_pos[-1, :2], axis=1)
    figures = {
        "cm of body error in the median trial": float(np.median(body)),
        "cm of body error if it stood still": still,
        "cm from the motion's last place in the median trial": float(100 * np.median(drift)),
    }
    # This follows from the falls. It tells a policy that gets far from one that does not.
    upright = Check(
        "time on its feet", CONDITION, 100 * is_up.sum() / (steps * TRIALS), 95, "%", True
    )
    allowed = SCREEN_FAILURES if exam.stage == "screen" else FAILURES
    return Verdict(
        (*skill.all_but(allowed, CONDITION, every), upright),
        trace,
        charts={"Body error, cm": ["body error"], "Heading error, degrees": ["heading error"]},
        figures=figures | skill.wear(robot, every, trace),
        advice=ADVICE,
        worst_trial=skill.worst_trial(every),
    )


class Watch:
    """Compares each step with the motion. Keeping all the readings would take much memory."""

    def __init__(
        self, robot: Robot, poses: Pose, shapes: Recording, rows: NDArray[Any], may_give_up: bool
    ) -> None:
        self._height, self._poses, self._rows = robot.height, poses, iter(rows)
        self._shapes, self._may_give_up = np.stack([*shapes.values()], axis=1), may_give_up
        self.links = tuple(shapes)
        self.body: list[NDArray[np.float64]] = []
        self.heading: list[NDArray[np.float64]] = []
        self.is_up: list[NDArray[np.bool_]] = []

    def __call__(self, frame: Recording) -> bool:
        """Whether to end the trials."""
        row, own = next(self._rows), frame["base_quat"]
        wanted = self._poses.base_quat[row : row + 1]
        places = from_base(frame["base_pos"], own, frame["body_pos"][:, : len(self.links)])
        self.body.append(100 * np.linalg.norm(places - self._shapes[row], axis=2).mean(axis=1))
        self.heading.append(np.degrees(np.abs(np.angle(facing(own) / facing(wanted)))))
        is_up = np.vecdot(local_gravity(np, own), local_gravity(np, wanted)) > np.cos(TOPPLED)
        is_up &= self._poses.base_pos[row, 2] - frame["base_pos"][:, 2] < SUNK * self._height
        is_up &= (frame["diverged"] == 0) & (self.is_up[-1] if self.is_up else True)
        self.is_up.append(is_up)
        return self._may_give_up and int(np.sum(~is_up)) > HOPELESS and len(self.is_up) > 1


def facing(quat: NDArray[Any]) -> NDArray[np.complex128]:
    """Its angle is the yaw."""
    return np.asarray((quat[:, 0] + 1j * quat[:, 3]) ** 2)
