"""The compiled learner against NumPy's products and torch's gradients."""

import numpy as np
import pytest

from sdr_os.config.sources import from_mapping
from sdr_os.conformance.testing import BackendConformance
from sdr_os.learning.collector import Collector
from sdr_os.learning.networks import to_tensors, weights_sha256
from sdr_os.training.plan import make_plan
from sdr_os.training.setup import Setup
from sdr_os_jit.learner.products import Product, multiplier, transposer
from sdr_os_jit.runtime import threads
from sdr_os_jit.runtime.kernels import shared
from sdr_os_jit.runtime.threads import Job, Threads


class TestCpu(BackendConformance):
    backend = "cpu"


def run(kernel, target, *arrays):
    Threads(1, target).run(Job([kernel.launch(*map(shared, arrays))], 1, 1, 1))


@pytest.mark.parametrize(
    ("rows", "depth", "columns", "finish"),
    [(65, 7, 64, "relu"), (1, 1, 1, "store"), (13, 30, 85, "add"), (29, 5, 12, "relu's slope")],
)
def test_products_agree_with_numpy_and_write_nothing_else(rows, depth, columns, finish, target):
    random = np.random.default_rng(0)
    shapes = [(depth, rows), (depth, columns), (rows + 1, columns + 3), (rows + 1, columns + 3)]
    a, b, c, activations = (random.normal(size=shape).astype(np.float32) for shape in shapes)
    wanted, own, product = c.copy(), np.s_[:rows, :columns], a.T @ b
    wanted[own] = {
        "store": product,
        "add": product + c[own],
        "relu": product.clip(0),
        "relu's slope": product * (activations[own] > 0),
    }[finish]
    shape = Product(rows, depth, columns, (1, rows), columns, columns + 3, finish)
    run(multiplier(shape, target), target, a, b, c, activations)
    np.testing.assert_allclose(c, wanted, atol=1e-5)


def test_transposing(target):
    source, to = np.arange(32 * 48, dtype=np.float32).reshape(32, 48), np.zeros((48, 32), "f4")
    run(transposer(32, 48, target), target, source, to)
    np.testing.assert_array_equal(to, source.T)


def setup(**settings):
    given = {"task": "walk", "backend": "cpu", "threads": 1, "training.envs": 50}
    given |= {"training.horizon": 12, **settings}
    return Setup(make_plan([from_mapping(given, "test")]))


def flat(networks):
    return np.concatenate([array.ravel() for array in to_tensors(networks).values()])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"jit.avx512": False, "network.activation": "elu", "ppo.minibatches": 7},
        {"network.actor": [130], "network.critic": [5, 1, 20], "network.symmetry": False},
    ],
)
def test_an_update_agrees_with_torch_s(settings):
    """The second, along principal axes. The first would magnify the rounding of tiny gradients."""
    pytest.importorskip("sdr_os_torch")
    ours, theirs = setup(**settings), setup(learner="torch", **settings)
    first = theirs.learner(theirs.new_networks())
    first.iterate(seed=0)
    networks = first.networks()
    second = ours.learner(networks)
    second.load_state(first.state())
    rollout = Collector(theirs.environment, networks, 12).collect(networks, seed=1)
    wanted, found = (learner.learn(rollout, seed=1) for learner in (first, second))
    assert np.median(np.abs(flat(first.networks()) - flat(networks))) > 2e-4
    np.testing.assert_allclose(
        flat(second.networks()), flat(first.networks()), atol=1e-4, rtol=1e-5
    )
    assert found == pytest.approx(wanted, abs=1e-4)
    assert second.state().keys() == first.state().keys()


def test_a_queued_rollout_is_the_one_that_numpy_collects():
    ours, theirs = (setup(**{"training.horizon": 4, "jit.compile_terms": x}) for x in (True, False))
    learner = ours.learner(ours.new_networks())
    learner.iterate(seed=0)
    theirs.environment.load_state(ours.environment.state())
    networks = learner.networks()
    found = learner._collector.collect(networks, seed=1)
    wanted = Collector(theirs.environment, networks, 4).collect(networks, seed=1)
    for name in found._fields:
        np.testing.assert_allclose(getattr(found, name), getattr(wanted, name), atol=2e-3)


def test_the_number_of_threads_changes_no_bit(monkeypatch):
    monkeypatch.setattr(threads, "WORTH_A_THREAD", 1)
    hashes = set()
    for count in (1, 3):
        each = setup(threads=count, **{"training.envs": 200})
        with each.working():
            learner = each.learner(each.new_networks())
            for seed in range(3):
                learner.iterate(seed)
        hashes.add(weights_sha256(learner.networks()))
    assert len(hashes) == 1
