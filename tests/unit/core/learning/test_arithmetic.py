from types import SimpleNamespace

import numpy as np
import pytest

from sdr_os.api import Mirror
from sdr_os.config.settings import NetworkSettings, PpoSettings
from sdr_os.learning import objective
from sdr_os.learning.networks import blend, initial_networks, mean_action, plain_dense
from sdr_os.learning.normaliser import absorb, deviation

SWAP = np.array([[0, -1, 0], [-1, 0, 0], [0, 0, 1]], dtype="f4")


def networks(mirror=None, seed=0):
    shapes = SimpleNamespace(observation=np.zeros((1, 4)), actor_inputs=3, actions=3)
    return initial_networks(shapes, NetworkSettings(), mirror, seed)


def absorb_all(result, batches):
    for batch in batches:
        seen = (batch - result.mean) / deviation(result)
        result = absorb(result, np.stack([seen.mean(0), (seen**2).mean(0)]), len(batch))
    return result


def test_advantages_stop_at_a_failure_and_carry_on_over_a_time_out():
    rollout = SimpleNamespace(
        rewards=np.ones((2, 3)),
        done=np.array([[0.0, 1, 1], [0, 0, 0]]),
        timed_out=np.array([[0.0, 0, 1], [0, 0, 0]]),
    )
    values = np.outer([2.0, 4.0, 8.0], np.ones(3))
    found = objective.advantages(np, rollout, values, PpoSettings(gamma=0.5, gae_lambda=0.5))
    assert found.tolist() == [[1.25, -1, 0], [1, 1, 1]]


@pytest.mark.parametrize(
    ("rate", "kl", "expected"),
    [(3e-3, 0.05, 2e-3), (2e-3, 0.005, 3e-3), (2e-3, 0.02, 2e-3), (9e-3, 0, 1e-2), (1e-5, 1, 1e-5)],
)
def test_the_step_size_follows_the_divergence(rate, kl, expected):
    assert objective.next_learning_rate(np, rate, np.array(kl), 0.02) == pytest.approx(expected)


def test_the_normaliser_equals_the_statistics_of_all_batches():
    batches = np.random.default_rng(0).normal([5, -1, 0, 2], [1, 3, 0.1, 9], (4, 50, 4))
    result, everything = absorb_all(networks(), batches), batches.reshape(-1, 4)
    assert result.mean == pytest.approx(everything.mean(0), abs=1e-4)
    assert result.variance == pytest.approx(everything.var(0), rel=1e-3)


def test_a_mirrored_actor_is_symmetric_even_after_lopsided_experience():
    batches = np.random.default_rng(0).normal([5, -1, 0, 2], [1, 3, 0.1, 9], (2, 50, 4))
    result = absorb_all(networks(Mirror(SWAP, SWAP)), batches)

    def act(x):
        seen = (x - result.mean[:3]) / deviation(result)[:3]
        return mean_action(np, plain_dense(np, "relu"), result.actor, result.mirror, seen)

    x = batches[0, :, :3]
    assert np.abs(act(x)).max() > 1e-3
    assert act(x @ SWAP) == pytest.approx(act(x) @ SWAP, abs=1e-6)


def test_the_average_moves_towards_the_latest_networks():
    old, new = networks(seed=0), networks(seed=1)
    expected = 0.75 * old.actor[0][0] + 0.25 * new.actor[0][0]
    assert blend(old, new, 0.75).actor[0][0] == pytest.approx(expected, abs=1e-6)


def test_adam_and_the_divergence_agree_with_torch():
    torch = pytest.importorskip("torch")
    gradients = np.random.default_rng(0).normal(size=(5, 7))
    weights = torch.zeros(7, dtype=torch.float64, requires_grad=True)
    reference, ours = torch.optim.Adam([weights], lr=0.01), objective.Adam(*np.zeros((3, 7)), 0, 0)
    for gradient in gradients:
        weights.grad = torch.tensor(gradient)
        reference.step()
        ours = objective.adam_step(np, ours, gradient, 0.01, 0.999, lambda flat, back=False: flat)
    assert ours.weights == pytest.approx(weights.detach().numpy())

    shift, old, new = torch.tensor(gradients[2:]), *torch.tensor(gradients[:2])
    normal = torch.distributions.Normal
    kl = torch.distributions.kl_divergence(normal(0 * shift, old.exp()), normal(shift, new.exp()))
    found = objective.divergence(np, gradients[2:], gradients[0], gradients[1])
    assert found == pytest.approx(kl.sum(1).mean().item())
