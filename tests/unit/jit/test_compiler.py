"""Scalar Python gives the same on floats and, compiled, in every lane."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

from sdr_os_jit.compiler import elementary
from sdr_os_jit.compiler.flow import Table, each, has_settled, only_if, variables
from sdr_os_jit.compiler.graph import Graph
from sdr_os_jit.compiler.scalar import as_number, look_up, where
from sdr_os_jit.compiler.targets import host
from sdr_os_jit.runtime.kernels import allocate, rows, shared, traced
from sdr_os_jit.runtime.threads import Job, Threads

SPECIAL = [0.0, -0.0, 1.0, -1.0, math.inf, -math.inf, math.nan]


def compiled(function, *columns, target=None, more=()):
    target, count = target or host(), len(columns[0])
    given, result = allocate(len(columns), count), allocate(1, count)
    given[...] = columns

    def kernel(out, inputs, *rest):
        out[0] = function(*inputs, *rest)

    launch = traced(target, kernel, rows(result), rows(given), *more)
    Threads(1, target).run(Job([launch], count, share=32, tile=32))
    return result[0]


def needed(function):
    graph = Graph()
    with graph.tracing():
        memory = graph.memory("rows", 2)
        memory[0] = function(*memory)
    return [each.op for each in graph.needed() if each.op not in ("load", "store")]


def test_zeros_ones_repeats_and_unused_values_leave_no_trace():
    assert needed(lambda x, y: (x * 0 + y * 1.0 - 0) / 1) == []
    assert needed(lambda x, y: x * y + y * x) == ["mul", "add"]
    assert needed(lambda x, y: [elementary.exp(x), variables([x / y]), -y * -1][2]) == []


@pytest.mark.parametrize(
    ("function", "reference", "span"),
    [
        (elementary.exp, np.exp, (-80, 80)),
        (elementary.expm1, np.expm1, (-1, 1)),
        (elementary.log, np.log, (-1, 50)),
        (elementary.log1p, np.log1p, (-0.5, 0.5)),
        (elementary.tanh, np.tanh, (-10, 10)),
        (lambda x: elementary.sincos(x)[0] + 2, lambda x: np.sin(x) + 2, (-300, 300)),
        (lambda x: elementary.sincos(x)[1] + 2, lambda x: np.cos(x) + 2, (-300, 300)),
        (lambda x: elementary.atan2(x, 1.0), np.arctan, (-20, 20)),
        (lambda x: elementary.atan2(0.3, x), lambda x: np.arctan2(0.3, x), (-2, 2)),
        (lambda x: elementary.power(x, -3), lambda x: x**-3.0, (-4, 4)),
        (lambda x: elementary.power(abs(x), 1.7), lambda x: abs(x) ** 1.7, (-4, 4)),
        (lambda x: elementary.power(2.0, x), np.exp2, (-4, 4)),
    ],
)
def test_elementary_functions_have_the_precision_of_float32(function, reference, span, target):
    x = np.append(np.random.default_rng(0).uniform(*span, 2000), SPECIAL).astype(np.float32)
    with np.errstate(all="ignore"):
        wanted = reference(x.astype(float))
    np.testing.assert_allclose(compiled(function, x, target=target), wanted, rtol=1.5e-6)


def wander(x, y):
    """Halves x until it is below 1, and adds up those of some records that are positive."""
    size, total = variables([x]), variables([0.0])
    for _ in each(20):
        is_large = size[0] >= 1
        size[0] = where(is_large, size[0] / 2, size[0])
        if has_settled(is_large):
            break
    table = Table([(y, 2.0), (x - 50, 2.0), (-1.0, 2.0)])
    for i in each(3):
        value, weight = table[i]
        with only_if(value > 0):
            total[0] = total[0] + where(value > 0, value * weight + as_number(i), 0.0)
    return size[0] + total[0]


def test_loops_and_skips_give_each_lane_what_it_would_get_alone(target):
    random = np.random.default_rng(0)
    x, y = np.sort(random.uniform(0, 100, 75)), np.sort(random.normal(size=75))
    wanted = [wander(*pair) for pair in zip(x.tolist(), y.tolist(), strict=True)]
    np.testing.assert_allclose(compiled(wander, x, y, target=target), wanted, rtol=1e-5)


def test_the_manual_s_example_prints_what_it_says(capsys):
    page = (Path(__file__).parents[3] / "docs" / "compiler.md").read_text()
    code, output = re.search(r"```python\n(.*?)```\s*```text\n(.*?)```", page, re.S).groups()
    exec(code, {})
    assert capsys.readouterr().out == output


def test_no_index_reads_outside_its_table(target):
    table = np.arange(10, 15, dtype=np.float32)
    indices = [0, 3, 4, 5, -1, 1e30, -1e30, math.inf, math.nan]
    found = compiled(lambda i, t: look_up(t, i, 5), indices, target=target, more=[shared(table)])
    assert found.tolist() == [10, 13, 14, 14, 10, 14, 10, 14, 10]


def test_kernels_leave_the_processor_s_rounding_as_it_was():
    compiled(lambda x: x * 2, [1.0])
    assert np.float32(1e-30) * np.float32(1e-10) > 0
