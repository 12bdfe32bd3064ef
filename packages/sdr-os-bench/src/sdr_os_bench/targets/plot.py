"""Error against wall-clock time, as one SVG file."""

from collections.abc import Mapping, Sequence
from itertools import cycle

from jinja2 import PackageLoader

from sdr_os.runs import charts
from sdr_os.runs.report import templates
from sdr_os_bench.launches import Launch

STRAIN = "test/strain"
STOCK_COLOUR = "#1b2230"


def error_plot(runs: Mapping[str, Launch], metrics: Sequence[str]) -> str:
    """The first of the task's `metrics` in every iteration, and the test's error at each screen."""
    titles = {
        name: f"{name.replace('_', ' ').capitalize()} while exploring" for name in metrics[:1]
    }
    titles[STRAIN] = "Worst check of each screen, as a share of its limit"
    panels = [_panel(title, column, runs) for column, title in titles.items()]
    environment = templates().overlay(loader=PackageLoader(__package__), cache_size=0)
    page = environment.get_template("errors.svg")
    return page.render(panels=panels, width=charts.WIDTH, height=charts.HEIGHT)


def _panel(title: str, column: str, runs: Mapping[str, Launch]) -> charts.LineChart:
    series, colours = {}, []
    for (name, run), colour in zip(runs.items(), cycle(charts.COLOURS)):
        rows = [row for row in run.rows if column in row]
        series[name] = [row["seconds"] for row in rows], [row[column] for row in rows]
        colours.append(STOCK_COLOUR if name == "stock" else colour)
    x_label = "seconds since the process started"
    return charts.line_chart(title, x_label, series, log_x=True, colours=colours)
