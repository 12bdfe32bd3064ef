"""The reports' charts, which leather draws as SVG: they need no script and no network."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any
from xml.etree import ElementTree

import leather
import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike, NDArray

WIDTH, HEIGHT = 480, 290
VIEW = f"20 12 {WIDTH - 20} {HEIGHT - 27}"
"""What is shown, which leaves out most of leather's margins."""
COLOURS = ("#3f7df2", "#e0820b", "#1fa37a", "#c54fc0", "#d64545", "#7d8799")
"""Each shows on a light page and on a dark one."""
MOST_POINTS = 400
LARGEST = 1e300
"""Beyond it, the length of an axis could overflow."""


@dataclass(frozen=True)
class LineChart:
    """The page sets the title and the legend, since SVG cannot wrap a long name."""

    title: str
    legend: dict[str, str]
    """Each series' colour, by its name."""
    svg: Markup


def line_chart(
    title: str,
    x_label: str,
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    log_x: bool = False,
    colours: Sequence[str] = COLOURS,
) -> LineChart:
    """Named series, each an x and a y of one length, as lines on shared axes.

    Points that are not finite are left out, and a long series is averaged down.
    """
    legend = dict(zip(series, cycle(colours)))
    curves = {name: _points(*pair) for name, pair in series.items()}
    xs, ys = np.concatenate([np.empty((0, 2)), *curves.values()]).T
    if not xs.size:
        return LineChart(title, legend, Markup())
    chart = leather.Chart()
    chart.set_x_scale(LogScale(xs) if log_x else Scale(xs))
    chart.set_y_scale(Scale(ys))
    chart.add_x_axis(name=x_label)
    for name, points in curves.items():
        if len(points):
            shape = _Line(legend[name]) if len(points) > 1 else _Dot(legend[name])
            chart.add_series(leather.Series(points.tolist()), shape)
    svg = ElementTree.Element("svg", {"aria-label": title}, viewBox=VIEW, role="img")
    svg.append(chart.to_svg_group(WIDTH, HEIGHT))
    return LineChart(title, legend, Markup(ElementTree.tostring(svg, encoding="unicode")))


def spans(flags: Sequence[bool] | NDArray[np.bool_]) -> list[tuple[float, float]]:
    """The start and length of each run of true values, as percentages of the whole."""
    edges = np.flatnonzero(np.diff(np.concatenate([[0], flags, [0]]))) * 100 / len(flags)
    return list(zip(edges[::2], edges[1::2] - edges[::2], strict=True))


class Scale(leather.Scale):
    """An axis with round ticks that cover `values`.

    leather's own searches for ticks in decimals, which takes longer than all the rest of a report.
    """

    def __init__(self, values: ArrayLike) -> None:
        values = np.asarray(values, dtype=float)
        self._ticks: list[float] = self._covering(values.min(), values.max()).tolist()

    def ticks(self) -> list[float]:
        return self._ticks

    def contains(self, _value: float) -> bool:
        return True

    def project(self, value: float, start: float, end: float) -> float:
        return round(start + self._share(value) * (end - start), 1)

    def format_tick(self, value: float, *_: int) -> str:
        for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
            if size <= abs(value) < 1000 * size:
                return f"{value / size:.5g}{suffix}"
        return f"{value:.5g}"

    def _covering(self, low: float, high: float) -> NDArray[np.floating]:
        if math.isclose(low, high, rel_tol=1e-3, abs_tol=1e-12):
            margin = abs(low) / 2 if abs(low) > 1e-12 else 0.5
            low, high = low - margin, high + margin
        power = 10.0 ** math.floor(math.log10((high - low) / 5))
        step = next(power * n for n in (1, 2, 5, 10) if power * n * 5 >= high - low)
        return np.arange(math.floor(low / step), math.ceil(high / step) + 1) * step

    def _share(self, value: float) -> float:
        return (value - self._ticks[0]) / (self._ticks[-1] - self._ticks[0])


class LogScale(Scale):
    """For positive values. One axis then holds both seconds and minutes."""

    def _covering(self, low: float, high: float) -> NDArray[np.floating]:
        powers = np.arange(math.floor(math.log10(low)) - 1, math.log10(high) + 2)
        marks = np.outer(10.0**powers, [1, 2, 5]).ravel()
        return marks[np.searchsorted(marks, low) - 1 : np.searchsorted(marks, high) + 1]

    def _share(self, value: float) -> float:
        return math.log(value / self._ticks[0], self._ticks[-1] / self._ticks[0])


class _WithoutLegend:
    def legend_to_svg(self, *_: Any) -> Iterable[Any]:
        return ()


class _Line(_WithoutLegend, leather.Line):
    pass


class _Dot(_WithoutLegend, leather.Dots):
    """A line through one point would not show."""


def _points(x: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
    """(N, 2). Averages over neighbours keep a long run's report small."""
    points: NDArray[np.float64] = np.array([x, y], dtype=float).T
    points = points[np.isfinite(points).all(axis=1)].clip(-LARGEST, LARGEST)
    if len(points) <= MOST_POINTS:
        return points
    edges = np.linspace(0, len(points), MOST_POINTS + 1).astype(int)
    return np.asarray(np.add.reduceat(points, edges[:-1]) / np.diff(edges)[:, None])
