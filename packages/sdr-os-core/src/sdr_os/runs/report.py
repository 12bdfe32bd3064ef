"""`report.html`: a run's story in one file that needs no network and no script."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from sdr_os.api import Robot, Verdict
from sdr_os.evaluation.table import check_table
from sdr_os.runs import charts
from sdr_os.runs.charts import LineChart, line_chart
from sdr_os.runs.metrics import Row
from sdr_os.runs.receipt import Receipt
from sdr_os.tasks.state import CONTACT_SHARE

CURVES = {
    "Reward": ("reward",),
    "Tracking error while exploring": ("linear_error", "turn_error", "lean"),
    "Worst check, as a share of its limit": ("test/strain",),
    "Terrain level": ("level",),
    "Exploration": ("action_std",),
    "Step size": ("learning_rate",),
    "Steps per second": ("steps_per_second",),
}
AXES = ("Forward, m/s", "Left, m/s", "Turn, rad/s")
FOOTFALL_SECONDS = 2.0

Trace = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class TorqueUse:
    joint: str
    rms: float
    peak: float
    limit: float


def templates() -> Environment:
    return Environment(
        loader=PackageLoader("sdr_os.runs"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_report(
    receipt: Receipt, rows: Sequence[Row], verdict: Verdict, robot: Robot, dt: float
) -> str:
    trace, names = verdict.trace, dict.fromkeys(name for row in rows for name in row)
    curves = {title: [n for n in wanted if n in names] for title, wanted in CURVES.items()}
    terms = [name for name in names if name.startswith("reward/")]
    walks = "commands" in trace
    return (
        templates()
        .get_template("report.html")
        .render(
            receipt=receipt,
            table=check_table(verdict.checks),
            curves=[_curve(title, rows, found) for title, found in curves.items() if found],
            terms=[_curve(name.removeprefix("reward/"), rows, [name]) for name in terms],
            speeds=_speeds(trace, dt) if walks else [],
            footfalls=_footfalls(trace, robot, dt) if walks else {},
            footfall_seconds=FOOTFALL_SECONDS,
            torques=_torques(trace, robot) if "torque" in trace else [],
        )
    )


def _curve(title: str, rows: Sequence[Row], names: Sequence[str]) -> LineChart:
    series = {
        name: (
            [row["steps"] for row in rows if name in row],
            [row[name] for row in rows if name in row],
        )
        for name in names
    }
    return line_chart(title, "steps", series)


def _speeds(trace: Trace, dt: float) -> list[LineChart]:
    """The trials end to end, one chart for each part of the command."""
    steps = len(trace["achieved"])
    achieved = trace["achieved"].transpose(2, 1, 0).reshape(len(AXES), -1)
    commanded = np.repeat(trace["commands"].T, steps, axis=1)
    time = np.arange(achieved.shape[1]) * dt
    return [
        line_chart(title, "seconds", {"achieved": (time, got), "commanded": (time, asked)})
        for title, got, asked in zip(AXES, achieved, commanded, strict=True)
    ]


def _footfalls(trace: Trace, robot: Robot, dt: float) -> dict[str, list[tuple[float, float]]]:
    fastest = trace["commands"][:, 0].argmax()
    force = trace["foot_force"][-round(FOOTFALL_SECONDS / dt) :, fastest]
    down = force > CONTACT_SHARE * 9.81 * robot.mass
    return {foot.name: charts.spans(down[:, index]) for index, foot in enumerate(robot.feet)}


def _torques(trace: Trace, robot: Robot) -> list[TorqueUse]:
    torque = np.abs(trace["torque"]).reshape(-1, len(robot.joints)).T
    return [
        TorqueUse(
            joint.name, float(np.sqrt(np.mean(used**2))), float(used.max()), joint.effort_limit
        )
        for joint, used in zip(robot.joints, torque, strict=True)
    ]
