from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdr_os.runs.charts import HEIGHT, MOST_POINTS, LogScale, line_chart


def drawn(chart):
    """The points of each line, in pixels, by its colour."""
    return {
        path.get("stroke"): np.array(path.get("d").split()).reshape(-1, 3)[:, 1:].astype(float)
        for path in ElementTree.fromstring(chart.svg).iter("path")
    }


def test_series_share_their_axes_and_keep_their_colours():
    series = {"none": ([], []), "rising": ([0, 10], [0, 4]), "level": ([5, 10], [2, 2])}
    chart = line_chart("Title", "steps", series)
    rising, level = (drawn(chart)[chart.legend[name]] for name in ("rising", "level"))
    np.testing.assert_allclose(level[0], rising.mean(axis=0), atol=0.1)
    assert rising[1, 1] < rising[0, 1]


def test_a_long_series_is_averaged_and_a_lone_point_shows():
    steps = np.arange(100 * MOST_POINTS)
    chart = line_chart("Title", "steps", {"long": (steps, steps % 2), "lone": ([3], [1])})
    (line,) = drawn(chart).values()
    assert (len(line), np.ptp(line[:, 1])) == (MOST_POINTS, 0)
    assert chart.svg.count("<circle") == 1


@given(st.lists(st.floats(), min_size=1, max_size=4))
def test_any_values_are_drawn_within_the_chart(values):
    chart = line_chart("Title", "steps", {"any": (range(len(values) + 2), [*values, 0.1, 0.1])})
    (line,) = drawn(chart).values()
    assert len(line) == np.isfinite(values).sum() + 2
    assert 0 <= line[:, 1].min() <= line[:, 1].max() <= HEIGHT


def test_text_stays_text():
    text = '"><script>&'
    svg = ElementTree.fromstring(line_chart(text, text, {text: ([0, 1], [0, 1])}).svg)
    assert svg.get("aria-label") == text
    assert text in svg.itertext()


def test_a_logarithmic_axis_gives_each_decade_the_same_room():
    scale = LogScale([1.5, 80])
    assert scale.ticks() == pytest.approx([1, 2, 5, 10, 20, 50, 100])
    assert [scale.project(value, 0, 100) for value in (1, 10, 100)] == [0, 50, 100]
