"""`report.html`: a run's story in one file that needs no network and no script."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from sdr_os.api import Robot, Verdict
from sdr_os.evaluation.table import check_table, explain
from sdr_os.replay.clips import Replay
from sdr_os.replay.sketch import sketch
from sdr_os.runs import charts
from sdr_os.runs.charts import LineChart, line_chart
from sdr_os.runs.metrics import Row
from sdr_os.runs.receipt import Receipt

CURVES = {
    "Reward": ("reward",),
    "Tracking error while exploring": ("linear_error", "turn_error", "lean"),
    "Worst check, as a share of its limit": ("test/strain",),
    "Terrain level": ("level",),
    "Exploration": ("action_std",),
    "Step size": ("learning_rate",),
    "Steps per second": ("steps_per_second",),
}
BOOKKEEPING = ("iteration", "steps", "seconds", "policy_loss", "value_loss", "kl", "episodes")
"""What is logged and gets no curve. Any other figure that `CURVES` lacks gets one of its own."""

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
    receipt: Receipt,
    rows: Sequence[Row],
    verdict: Verdict,
    robot: Robot,
    dt: float,
    replay: Replay | None = None,
) -> str:
    trace, names = verdict.trace, dict.fromkeys(name for row in rows for name in row)
    curves = {title: [n for n in wanted if n in names] for title, wanted in CURVES.items()}
    terms = [name for name in names if name.startswith("reward/")]
    shown = {*BOOKKEEPING, *chain(*CURVES.values())}
    curves |= {n: [n] for n in names if n not in shown and not n.startswith(("reward/", "test/"))}
    # A test may have used these two names for something else.
    has_footfalls = np.shape(trace.get("footfalls", ()))[1:] == (len(robot.feet),)
    has_torques = np.shape(trace.get("torque", ()))[2:] == (len(robot.joints),)
    down = trace["footfalls"] if has_footfalls else np.empty((0, 0), dtype=bool)
    return (
        templates()
        .get_template("report.html")
        .render(
            receipt=receipt,
            table=check_table(verdict.checks),
            figures=verdict.figures,
            replay=replay and sketch(replay, robot),
            advice=explain(verdict) if verdict.advice else [],
            curves=[_curve(title, rows, found) for title, found in curves.items() if found],
            terms=[_curve(name.removeprefix("reward/"), rows, [name]) for name in terms],
            traces=[_traced(title, trace, each, dt) for title, each in verdict.charts.items()],
            footfalls={
                foot.name: charts.spans(x) for foot, x in zip(robot.feet, down.T, strict=False)
            },
            footfall_seconds=len(down) * dt,
            torques=_torques(trace, robot) if has_torques else [],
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


def _traced(title: str, trace: Trace, names: Sequence[str], dt: float) -> LineChart:
    """The trials end to end."""
    series = {name: (np.arange(trace[name].size) * dt, trace[name].T.ravel()) for name in names}
    return line_chart(title, "seconds", series)


def _torques(trace: Trace, robot: Robot) -> list[TorqueUse]:
    torque = np.abs(trace["torque"]).reshape(-1, len(robot.joints)).T
    return [
        TorqueUse(
            joint.name, float(np.sqrt(np.mean(used**2))), float(used.max()), joint.effort_limit
        )
        for joint, used in zip(robot.joints, torque, strict=True)
    ]
