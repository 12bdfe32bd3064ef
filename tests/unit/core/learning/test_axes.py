from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.linalg import block_diag

from sdr_os.config.settings import PpoSettings
from sdr_os.config.sources import from_mapping
from sdr_os.learning import objective
from sdr_os.learning.axes import WIDEST, Axes, turn
from sdr_os.learning.collector import Collector
from sdr_os.learning.networks import weights_sha256
from sdr_os.training.plan import make_plan
from sdr_os.training.setup import Setup

SHAPES = [(1, 3), (5, 4), (6, 1)]
SIZE = 3 + 20 + 6


def realigned(shapes=SHAPES):
    gradients = np.random.default_rng(0).normal(size=(8, sum(map(np.prod, shapes))))
    axes = Axes(shapes)
    axes.realign(gradients, gradients[0], gradients[0] ** 2)
    return axes, gradients


def as_one_matrix(axes):
    """Every axis of the flat weights, one in each column."""
    sides = [
        [axes.directions.get(f"{index}.{side}", np.eye(1)) for side in ("rows", "columns")]
        for index in range(len(axes.shapes))
    ]
    return block_diag(*(np.kron(*pair) for pair in sides))


def test_turning_is_one_rotation_of_all_the_weights():
    axes, (flat, *_) = realigned()
    turned = turn(np, SHAPES, axes.directions, flat)
    assert turned == pytest.approx(flat @ as_one_matrix(axes), abs=1e-6)
    assert turn(np, SHAPES, axes.directions, turned, back=True) == pytest.approx(flat, abs=1e-6)


def test_gradients_are_uncorrelated_along_the_axes():
    axes, gradients = realigned([(5, 4)])
    turned = np.stack([turn(np, axes.shapes, axes.directions, g).reshape(5, 4) for g in gradients])
    for covariance in (np.einsum(each, turned, turned) for each in ("sij,skj", "sji,sjk")):
        assert covariance == pytest.approx(np.diag(np.diag(covariance)), abs=1e-4)


def test_adams_moments_follow_the_axes():
    axes, gradients = realigned()
    old, first, second = as_one_matrix(axes), gradients[1], gradients[2] ** 2
    new_first, new_second = axes.realign(gradients[:, ::-1], first, second)
    change = old.T @ as_one_matrix(axes)
    assert np.abs(np.diag(change)).min() < 0.9
    assert new_first == pytest.approx(first @ change, abs=1e-5)
    assert new_second == pytest.approx(np.diag(change.T @ np.diag(second) @ change), abs=1e-5)


def test_a_long_side_keeps_its_plain_axes():
    assert list(Axes([(WIDEST + 1, WIDEST)]).directions) == ["0.columns"]


def test_adam_fits_correlated_inputs_far_better_along_their_axes():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 1)) + 0.05 * random.normal(size=(200, 12))
    y = x @ random.normal(size=(12, 4))

    def error(realigns):
        axes, adam, gradients = Axes([(12, 4)]), objective.Adam(*np.zeros((3, 48)), 0, 0), []
        for step in range(1, 601):
            miss = x @ adam.weights.reshape(12, 4) - y
            gradients.append((x.T @ miss).ravel())
            turning = partial(turn, np, axes.shapes, axes.directions)
            adam = objective.adam_step(np, adam, gradients[-1], 0.02, PpoSettings().beta2, turning)
            if realigns and step % 8 == 0:
                first, second = axes.realign(np.stack(gradients[-8:]), adam.first, adam.second)
                adam = adam._replace(first=first, second=second)
        return np.mean(miss**2)

    assert error(realigns=True) < error(realigns=False) / 4


def rig_of(**settings):
    sizes = {"task": "balance", "backend": "cpu", "training.envs": 8, "threads": 1}
    return Setup(make_plan([from_mapping(sizes | settings, "test")]))


def test_only_the_first_update_is_plain_adams():
    digests = []
    for every in (0, 4):
        setup = rig_of(**{"ppo.realign_every": every})
        learner = setup.learner(setup.new_networks())
        digests.append(
            [learner.iterate(seed) and weights_sha256(learner.networks()) for seed in (1, 2)]
        )
    assert [plain == turned for plain, turned in zip(*digests, strict=True)] == [True, False]


def test_gradients_that_are_unsound_leave_the_axes_alone():
    setup = rig_of()
    networks = setup.new_networks()
    rollout = Collector(setup.environment, networks, setup.plan.settings.training.horizon).collect(
        networks, seed=1
    )
    learner = setup.learner(replace(networks, log_std=networks.log_std * np.nan))
    learner.learn(rollout, seed=1)
    assert np.isnan(learner.state()["first"]).any()
    assert (learner.state()["directions.1.columns"] == np.eye(32)).all()


@pytest.mark.parametrize(("gamma", "seconds"), [(0.99, 2.0), (1.0, 4.0)])
def test_the_critic_starts_at_half_the_positive_weights_for_as_long_as_it_looks_ahead(
    gamma, seconds
):
    _, bias = rig_of(**{"ppo.gamma": gamma, "rewards.upright": 5}).new_networks().critic[-1]
    assert bias == pytest.approx([(5 + 1) / 2 * seconds])
