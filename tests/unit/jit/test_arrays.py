"""Captured work does what NumPy does: compiled where it can be, and else on NumPy."""

import itertools
import logging
import types
from functools import partial

import numpy as np
import pytest

from sdr_os.api import Stages
from sdr_os_jit.arrays.library import JitArrays
from sdr_os_jit.arrays.symbolic import RULES
from sdr_os_jit.compiler.targets import host


def filled(xp, a, b, table):
    out = xp.zeros((a.shape[0], 4))
    out[:, :3] = a
    out[:, 1:] += b[:, 0]
    column = out[:, 3]
    column *= 2
    out[out > 1] = 0.5
    return out


def every_ufunc(xp, a, b, table):
    x, y = a[:, 0], a[:, 1]
    ufuncs = [each for each in RULES if isinstance(each, np.ufunc) and each.signature is None]
    masks = [each for each in ufuncs if each.__name__.startswith(("bitwise", "invert"))]
    results = [each(*(x, y)[: each.nin]) for each in ufuncs if each not in masks]
    return xp.stack(results + [each(*(x > 0, y > 0)[: each.nin]) for each in masks], axis=1)


COMPILED = {
    "ufuncs": every_ufunc,
    "in place": filled,
    "reductions": lambda xp, a, b, table: (
        xp.stack(
            [
                *(f(b, axis=(1, 2)) for f in (xp.sum, xp.prod, xp.mean, xp.std, xp.var, xp.max)),
                *(f(a > 0, axis=-1) for f in (xp.any, xp.all, xp.sum, xp.count_nonzero)),
                *(
                    f(a, axis=1)
                    for f in (xp.argmax, xp.argmin, xp.linalg.norm, xp.linalg.vector_norm)
                ),
                a.min(axis=1) + xp.linalg.norm(a, ord=1, axis=1) + xp.sum(a[:, :0], axis=1),
            ]
        ).T
    ),
    "products": lambda xp, a, b, table: (
        a @ table.T[:, :3]
        + xp.cross(a, b[:, 0])
        + (b @ a[:, :, None])[:, 1]
        + xp.vecdot(a, a)[:, None]
        + (table[0] @ a.T)[:, None]
        + xp.dot(a, np.eye(3))
    ),
    "moves": lambda xp, a, b, table: xp.concat(
        [
            xp.roll(a, 1, axis=1),
            xp.flip(b, axis=1)[:, 0, [2, 0]],
            xp.permute_dims(b, (2, 0, 1))[1],
            xp.reshape(xp.reshape(b, (-1, 3)) * table[1], (a.shape[0], -1)),
            xp.stack(xp.unstack(a, axis=1)[::-1], axis=-1),
            xp.broadcast_to(a[:, None], b.shape).reshape(len(a), 6),
            xp.tile(a, (1, 2)),
            xp.cumulative_sum(a, axis=1),
            xp.diff(a),
            xp.ones_like(a),
            np.full((len(a), 2), 7.0),
        ],
        axis=1,
    ),
    "choices": lambda xp, a, b, table: (
        xp.where(a > 0, a, 0)
        + xp.clip(a, None, 0.2)
        + xp.clip(a, min=-0.1)
        + xp.round(3 * a)
        + xp.nan_to_num(xp.log(a))
        + ((a > 0) + (a > 0.5)) * (b[:, 0] > 0)
        + xp.astype(3 * a, xp.int64) % 2
        + table[xp.astype(2 * a[:, 0], xp.int64)]
        + xp.take(table, xp.argmax(a, axis=1), axis=0)
    ),
}
ON_NUMPY = {
    "uses sort": lambda xp, a, b, table: xp.sort(a, axis=1),
    "mixes environments": lambda xp, a, b, table: a - xp.mean(a, axis=0),
    "mixes environments,": lambda xp, a, b, table: xp.roll(a, 1, axis=0),
    "treats them differently": lambda xp, a, b, table: xp.concat([a[:2], -a[2:]]),
    "or treats them": lambda xp, a, b, table: a * np.arange(len(a))[:, None],
    "branches on an array": lambda xp, a, b, table: a if xp.any(table > 99) else -a,
    "into a NumPy array": lambda xp, a, b, table: np.asarray(a) * 2,
    "into Python numbers": lambda xp, a, b, table: a * float(table[0, 0]),
}


class Bench:
    """A term between two other stages, which pass their results on in buffers."""

    def __init__(self, term, envs, compiles=True):
        self.arrays = arrays = JitArrays(envs, 1, host(), compiles)
        self.random = random = np.random.default_rng(0)
        self.a, self.b = arrays.zeros(envs, 3), arrays.zeros(envs, 2, 3)
        self.a[...], self.b[...] = (
            random.uniform(-1, 1, (envs, 3)),
            random.normal(size=(envs, 2, 3)),
        )
        self.table = arrays.asarray(random.normal(size=(4, 3)))
        with np.errstate(all="ignore"):
            self.out = arrays.zeros(*term(arrays.xp, self.a, self.b, self.table).shape)
        stages = {
            "before": partial(negate, self.a),
            "the term": partial(evaluate, term, self.out, arrays.xp, self.a, self.b, self.table),
            "after": partial(negate, self.out),
        }
        self.work = arrays.capture(Stages(stages))

    def results(self, calls=4):
        with np.errstate(all="ignore"):
            return [(self.work(), self.arrays.to_numpy(self.out))[1] for _ in range(calls)]


def negate(array):
    array[...] = -array


def evaluate(term, out, *arguments):
    out[...] = term(*arguments)


@pytest.fixture
def notices(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("sdr_os"), "handlers", [])
    return caplog


@pytest.mark.parametrize("envs", [1, 3, 37])
@pytest.mark.parametrize("name", COMPILED)
def test_compiled_terms_agree_with_numpy(name, envs, notices):
    found, wanted = (Bench(COMPILED[name], envs, compiles).results() for compiles in (True, False))
    np.testing.assert_allclose(found, wanted, rtol=2e-5, atol=2e-6)
    assert notices.messages == []


@pytest.mark.parametrize("reason", ON_NUMPY)
def test_a_term_that_cannot_be_traced_runs_on_numpy_and_is_named_once(reason, notices):
    found, wanted = (Bench(ON_NUMPY[reason], 5, compiles).results(8) for compiles in (True, False))
    np.testing.assert_array_equal(found, wanted)
    (notice,) = notices.messages
    assert notice.startswith("the term runs on NumPy")
    assert reason in notice
    assert "µs a step" in notice


def counting():
    calls = 0

    def term(xp, a, b, table):
        nonlocal calls
        calls += 1
        return a * (calls > 4)

    return term


def remembering():
    last = {}

    def term(xp, a, b, table):
        change, last["a"] = a - last.get("a", 0), a.copy()
        return change

    return term


def keeping_a_view():
    views = []

    def term(xp, a, b, table):
        views.extend([a[:, 0]] * (not views))
        return a * views[0][:, None]

    return term


class Averaging:
    mean = 0.0

    def __call__(self, xp, a, b, table):
        self.mean = 0.5 * self.mean + a
        return self.mean


def iterating():
    calls = itertools.count()
    return lambda xp, a, *_: a * (next(calls) > 4)


def gambling():
    draw = np.random.default_rng(0).uniform
    return lambda xp, a, *_: a * (draw() < 0.1)


@pytest.mark.parametrize(
    "make", [counting, remembering, keeping_a_view, Averaging, iterating, gambling]
)
def test_a_term_with_python_state_does_what_it_did_on_numpy(make, notices):
    found, wanted = (Bench(make(), 5, compiles).results(8) for compiles in (True, False))
    np.testing.assert_array_equal(found, wanted)
    assert len(notices.messages) == 1


def test_a_term_that_calls_on_a_module_s_state_is_not_frozen():
    elsewhere = types.ModuleType("elsewhere")
    elsewhere.number = itertools.count(1).__next__
    first, _, third = Bench(lambda xp, a, *_: a * elsewhere.number(), 5).results(3)
    assert (np.abs(third) > np.abs(first)).all()


def test_a_value_that_is_changed_from_outside_is_seen(notices):
    weights = {"a": 1.0}
    bench = Bench(lambda xp, a, *_: a * weights["a"], 5)
    before = bench.results(4)
    assert notices.messages == []
    weights["a"] = 3.0
    np.testing.assert_allclose(bench.results(4), 3 * np.array(before), rtol=1e-6)
    assert "Python values that can change" in notices.text


def test_a_constant_that_is_rewritten_is_not_frozen():
    bench = Bench(lambda xp, a, b, table: a * table[0], 4)
    bench.table[...] = 0.0
    assert not np.any(bench.results(1))


def draws(envs, threads, compiles, seed=1):
    arrays = JitArrays(envs, threads, host(), compiles)
    uniform, normal = arrays.zeros(envs, 2, 3), arrays.zeros(envs, 5)

    def draw():
        uniform[...], normal[...] = arrays.uniform(envs, 2, 3), arrays.normal(envs, 5)

    work = arrays.capture(draw)
    assert (work is not draw) == compiles
    arrays.seed(seed)
    rows = [(work(), np.hstack([uniform.reshape(envs, 6), normal]))[1] for _ in range(3)]
    return np.hstack(rows)


def test_draws_depend_only_on_the_seed_the_environment_and_their_number():
    many = draws(5000, 2, compiles=True)
    np.testing.assert_array_equal(draws(37, 1, compiles=True), many[:37])
    np.testing.assert_allclose(draws(37, 1, compiles=False), many[:37], atol=3e-6)
    assert not np.any(draws(37, 1, compiles=True, seed=2) == many[:37])


def test_draws_have_their_distribution_and_are_independent():
    values, is_uniform = draws(20_000, 1, compiles=True), np.tile(np.arange(11) < 6, 3)
    np.testing.assert_allclose(values.mean(axis=0), np.where(is_uniform, 0.5, 0), atol=0.03)
    np.testing.assert_allclose(values.std(axis=0), np.where(is_uniform, 12**-0.5, 1), rtol=0.03)
    assert 0 <= values[:, is_uniform].min() < values[:, is_uniform].max() < 1
    with_neighbours = np.hstack([values[1:], values[:-1]])
    assert np.abs(np.corrcoef(with_neighbours.T) - np.eye(66)).max() < 0.035


def test_reading_a_buffer_waits_for_what_is_queued():
    bench, plain = (Bench(COMPILED["products"], 70) for _ in range(2))
    copy = bench.arrays.zeros(*bench.out.shape)
    with bench.arrays.queueing():
        bench.work()
        copy[...] = bench.out
        bench.work()
        np.testing.assert_array_equal([copy + 0, bench.out + 0], plain.results(2))
