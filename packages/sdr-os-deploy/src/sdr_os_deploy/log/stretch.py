"""The part of a log that is worth replaying."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sdr_os_deploy import rotations
from sdr_os_deploy.driver import Floats
from sdr_os_deploy.log import COMMAND, READING
from sdr_os_deploy.log.reader import Entry

LONGEST_GAP = 0.1
LEAST_MOTION = 0.2
"""rad/s, the root mean square over joints and time."""


@dataclass(frozen=True)
class Stretch:
    """A policy ran throughout. Each array has a row for each time."""

    times: Floats
    """s since the log began."""
    quat: Floats
    gyro: Floats
    joint_pos: Floats
    joint_vel: Floats
    law: Floats
    """T x 3 x J: the targets, kp and kd that were sent."""


def choose(
    entries: Iterable[Entry], joints: Sequence[str], seconds: float, start: float | None
) -> Stretch | None:
    """The first from `start` on in which the robot moves; or else a fairly lively one.

    The liveliest would be a fall, or a robot that kicks in its harness.
    """
    found: list[tuple[float, Floats]] = []
    for rows in _runs(entries, joints):
        times, speeds = rows[:, 0], rows[:, 8 + len(joints) : 8 + 2 * len(joints)]
        for begin in np.arange(max(times[0], start or 0), times[-1] - seconds, 0.25):
            kept = slice(*np.searchsorted(times, (begin, begin + seconds)))
            if (motion := float(np.sqrt(np.mean(speeds[kept] ** 2)))) > LEAST_MOTION:
                found.append((motion, rows[kept]))
    if not found:
        return None
    if start is None:
        found = sorted(found, key=lambda each: each[0])[3 * len(found) // 4 :]
    rows = found[0][1]
    parts = rows[:, 8:].reshape(len(rows), 5, -1)
    return Stretch(rows[:, 0], rows[:, 1:5], rows[:, 5:8], parts[:, 0], parts[:, 1], parts[:, 2:])


def _runs(entries: Iterable[Entry], joints: Sequence[str]) -> list[Floats]:
    """For each time that a policy ran without a gap: rows of `Stretch`'s fields side by side."""
    runs: list[list[Floats]] = []
    reading: dict[str, Any] = {}
    began = None
    for topic, time, message in entries:
        began = time if began is None else began
        if topic == READING:
            reading = message
        elif topic == COMMAND and message["state"] == "policy":
            parts = [reading["joint_pos"], reading["joint_vel"]]
            parts += [message[name] for name in ("targets", "kp", "kd")]
            quat = reading["quat"].values() if "quat" in reading else rotations.IDENTITY
            gyro = reading["gyro"].values() if "gyro" in reading else (0, 0, 0)
            if not runs or time - began - runs[-1][-1][0] > LONGEST_GAP:
                runs.append([])
            row = [time - began, *quat, *gyro, *(part[name] for part in parts for name in joints)]
            runs[-1].append(np.array(row))
    return [np.array(run) for run in runs]
