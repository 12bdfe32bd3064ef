"""What the tests of all skills have in common. Figures are a Go2's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Check, Dynamics, Exam, Robot
from sdr_os.tasks import Proportions, Randomisation, Recording, local_gravity

CONDITIONS = Randomisation(
    friction=(0.5, 1.0),
    payload=(0.0, 0.15),
    delay=(0.0, 0.02),
    joint_drag=(0.0, 1.25),
    motor_curve=1.0,
)
MOST_IMPACT = 5.0
"""The base's acceleration over a control step, g. A dead stop after a fall of 5 cm gives this."""
AT_LIMIT, MOST_AT_LIMIT = 0.95, 10.0
"""From which share of its torque a motor is at its limit; and for what share of a trial, %."""
FAST, MOST_JITTER, MOST_JOINT_JITTER = 10.0, 0.05, 0.08
"""Jitter is the root mean square of what the targets do above this many Hz, rad."""
MOST_TILT, LEAST_HEIGHT, MOST_OFFSET, MOST_SPEED = 0.15, 0.85, 0.3, 0.1
"""Of a robot that stands still: rad, a share of the standing height, rad at any joint, m/s."""
TOPPLED = 0.9
TRIALS, SCREEN_TRIALS = 40, 128
CARE_ADVICE = {
    "impact": "It lands or slams too hard. Try a more negative `rewards.impact`.",
    "time at the torque limit": "Try a more negative `rewards.overload`, and check `effort_limit`.",
    "jitter": "The targets shake. Try a more negative `rewards.jerk`.",
    "worst joint's jitter": "One target shakes. Try a more negative `rewards.jerk`.",
}


@dataclass(frozen=True)
class Measure:
    """A figure for each trial, which may be at most `limit`."""

    values: NDArray[Any]
    limit: float
    unit: str = ""

    @property
    def strains(self) -> NDArray[np.float64]:
        return np.asarray(np.nan_to_num(self.values / max(self.limit, 1e-9), nan=np.inf))


Measures = Mapping[str, Measure]


def conditions(exam: Exam, count: int) -> Dynamics:
    return CONDITIONS.dynamics(exam.robot, count, exam.seed)


def control_dt(exam: Exam) -> float:
    return float(exam.controller.metadata["control_dt"])


def all_but(allowed: int, condition: str, measures: Measures) -> list[Check]:
    """All trials but `allowed` must keep within every limit at once.

    Each figure is also given by itself, for the worst trial after that many.
    """
    failed = int(np.sum(_strains(measures) > 1))
    checks = [Check("failed trials", condition, failed, allowed)]
    for name, each in measures.items():
        checks.append(
            Check(name, condition, np.sort(each.values)[-1 - allowed], each.limit, each.unit)
        )
    return checks


def worst_trial(measures: Measures) -> int:
    return int(_strains(measures).argmax())


def _strains(measures: Measures) -> NDArray[np.float64]:
    return np.asarray(np.max([each.strains for each in measures.values()], axis=0))


def care(exam: Exam, recording: Recording) -> dict[str, Measure]:
    """What a robot would not survive for long."""
    robot, dt, targets = exam.robot, control_dt(exam), recording["targets"]
    impact = np.linalg.norm(np.diff(recording["base_vel"], axis=0), axis=2) / (9.81 * dt)
    trials = zip(*(recording[name].swapaxes(0, 1) for name in ("torque", "joint_vel")), strict=True)
    at_limit = np.array([share_at_limit(robot, *trial) for trial in trials])
    shaking = jitter(targets, dt)
    return {
        "impact": Measure(impact.max(axis=0), MOST_IMPACT, "g"),
        "time at the torque limit": Measure(100 * at_limit, MOST_AT_LIMIT, "%"),
        "jitter": Measure(np.sqrt(np.mean(shaking**2, axis=1)), MOST_JITTER, "rad"),
        "worst joint's jitter": Measure(shaking.max(axis=1), MOST_JOINT_JITTER, "rad"),
    }


def share_at_limit(robot: Robot, torque: NDArray[Any], joint_vel: NDArray[Any]) -> float:
    """Of one trial's steps, for the joint that is at its torque limit most often."""
    # A motor that drives has less torque from half of its top speed on.
    speed = np.sign(torque) * joint_vel / robot.per_joint("velocity_limit")
    most = robot.per_joint("effort_limit") * np.clip(2 - 2 * speed, 0, 1)
    return float(np.mean(np.abs(torque) >= AT_LIMIT * most, axis=0).max())


def jitter(targets: NDArray[Any], dt: float) -> NDArray[np.float64]:
    """(trials, joints) of targets (steps, trials, joints). All at once would take much memory."""
    is_slow, shaking = np.fft.rfftfreq(2 * len(targets), dt) < FAST, []
    for trial in targets.swapaxes(0, 1):
        # Played forwards and then backwards, the targets have no jump where they repeat.
        spectrum = np.fft.rfft(np.concatenate([trial, trial[::-1]]), axis=0)
        spectrum[is_slow] = 0
        shaking.append(np.fft.irfft(spectrum, axis=0).std(axis=0))
    return np.array(shaking)


def wear(robot: Robot, measures: Measures, recording: Recording) -> dict[str, float]:
    """For the report: the very worst of all trials."""
    speeds = np.abs(recording["joint_vel"]).max(axis=0) / robot.per_joint("velocity_limit")
    return {
        "g of impact at worst": float(measures["impact"].values.max()),
        "N m of peak torque": float(np.abs(recording["torque"]).max()),
        "% of a motor's top speed at most": float(100 * speeds.max()),
    }


def tilt(recording: Recording) -> NDArray[np.float64]:
    """(steps, trials): the base's angle from level."""
    down = local_gravity(np, recording["base_quat"].reshape(-1, 4))[:, 2]
    return np.asarray(np.arccos(-down.clip(-1, 1)).reshape(recording["base_quat"].shape[:2]))


def unrest(robot: Robot, recording: Recording) -> NDArray[np.float64]:
    """(steps, trials): at most 1 where the robot stands still, so that any skill can take over."""
    size, height = Proportions.of(robot), recording["base_pos"][..., 2]
    lifted = recording["foot_pos"][..., 2] - [foot.radius for foot in robot.feet]
    shares = [
        tilt(recording) / MOST_TILT,
        (1 - height / robot.height) / (1 - LEAST_HEIGHT),
        np.abs(recording["joint_pos"] - robot.per_joint("default")).max(axis=2) / MOST_OFFSET,
        np.linalg.norm(recording["base_vel"], axis=2) / (MOST_SPEED * size.speed),
        lifted.max(axis=2) / (0.01 * size.length),
        2 * (recording["grounded"] + recording["diverged"] > 0),
    ]
    return np.asarray(np.max(shares, axis=0))


def settling_time(exam: Exam, recording: Recording) -> NDArray[np.float64]:
    """(trials,): from when on the robot stands still, s."""
    stays = np.logical_and.accumulate(unrest(exam.robot, recording)[::-1] <= 1, axis=0)
    return np.asarray((~stays).sum(axis=0) * control_dt(exam))


def falls(recording: Recording) -> Measure:
    """Whether anything above the lower legs touches the ground, or the robot tips over."""
    is_down = (recording["grounded"] + recording["diverged"] > 0) | (tilt(recording) > TOPPLED)
    return Measure(is_down.any(axis=0).astype(float), 0)


def trial_count(exam: Exam) -> tuple[int, int]:
    """How many trials, and how many of them may fail: 1 in 20.

    A screen's are cheap. So it has more and lets fewer fail, and a pass is seldom luck.
    """
    return (
        (SCREEN_TRIALS, SCREEN_TRIALS // 32) if exam.stage == "screen" else (TRIALS, TRIALS // 20)
    )
