"""Error against wall-clock time, as one SVG file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from jinja2 import PackageLoader

from sdr_os.runs import charts
from sdr_os.runs.report import templates
from sdr_os_bench.launches import Launch

STRAIN = "test/strain"


class LogAxis(charts.Axis):
    """For values that are logarithms. One axis then holds both seconds and minutes."""

    @property
    def labels(self) -> list[tuple[float, str]]:
        marks = np.outer(10.0 ** np.arange(-1, 6), [1, 2, 5]).ravel()
        marks = marks[(np.log10(marks) >= self.ticks[0]) & (np.log10(marks) <= self.ticks[-1])]
        return list(zip(self.place(np.log10(marks)), map(charts.compact, marks), strict=True))


def error_plot(runs: Mapping[str, Launch], metrics: Sequence[str]) -> str:
    """The first of the task's `metrics` in every iteration, and the test's error at each screen."""
    titles = {
        name: f"{name.replace('_', ' ').capitalize()} while exploring" for name in metrics[:1]
    }
    titles[STRAIN] = "Worst check of each screen, as a share of its limit"
    panels = [_panel(title, column, runs) for column, title in titles.items()]
    environment = templates().overlay(loader=PackageLoader(__package__), cache_size=0)
    return environment.get_template("errors.svg").render(panels=panels, names=list(runs))


def _panel(title: str, column: str, runs: Mapping[str, Launch]) -> charts.LineChart:
    series = {}
    for name, run in runs.items():
        rows = [row for row in run.rows if column in row]
        series[name] = np.log10([row["seconds"] for row in rows]), [row[column] for row in rows]
    chart = charts.line_chart(title, "seconds since the process started", series)
    return replace(chart, x=LogAxis(chart.x.ticks, chart.x.pixels))
