"""Networks and PPO in NumPy float64, with gradients worked out by hand.

It shares no arithmetic with `sdr_os.learning` or with any framework, and is quick enough for the
very networks and batches that are timed. Each step takes the whole batch.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Layers, Networks
from sdr_os.config.settings import PpoSettings

Values = NDArray[np.float64]


class Steps(NamedTuple):
    """T steps of N environments, and the observations after the last."""

    observations: Values
    actions: Values
    rewards: Values
    done: Values
    timed_out: Values


class Perceptron:
    def __init__(self, layers: Layers, activation: str) -> None:
        self.weights = [array.astype(np.float64) for layer in layers for array in layer]
        self._smooth = activation == "elu"

    def forward(self, x: Values) -> Values:
        self._inputs = []
        for index in range(0, len(self.weights), 2):
            if index:
                x = np.where(x > 0, x, np.expm1(x.clip(max=0)) if self._smooth else 0.0)
            self._inputs.append(x)
            x = x @ self.weights[index] + self.weights[index + 1]
        return x

    def backward(self, slope: Values) -> list[Values]:
        """The gradient for each of `weights`, given that for the latest output."""
        gradients: list[Values] = []
        for x, weight in zip(self._inputs[::-1], self.weights[-2::-2], strict=True):
            gradients[:0] = [x.T @ slope, slope.sum(axis=0)]
            slope = slope @ weight.T * np.where(x > 0, 1.0, x + 1 if self._smooth else 0.0)
        return gradients


class Actor(Perceptron):
    """Takes normalised observations, and averages with its mirror image if it has one."""

    def __init__(self, networks: Networks) -> None:
        super().__init__(networks.actor, networks.activation)
        self._mirror = networks.mirror

    def forward(self, x: Values) -> Values:
        x = x[:, : len(self.weights[0])]
        if self._mirror is None:
            return super().forward(x)
        own, image = np.split(super().forward(np.vstack([x, x @ self._mirror.observation])), 2)
        return np.asarray((own + image @ self._mirror.action) / 2)

    def backward(self, slope: Values) -> list[Values]:
        if self._mirror is not None:
            slope = np.vstack([slope, slope @ self._mirror.action.T]) / 2
        return super().backward(slope)


def update(
    networks: Networks, steps: Steps, settings: PpoSettings, rates: Sequence[float]
) -> tuple[list[Values], list[Values]]:
    """After one step of Adam at each rate: the actor's weights with `log_std`, and the critic's."""
    actor, critic = Actor(networks), Perceptron(networks.critic, networks.activation)
    log_std = networks.log_std.astype(np.float64)
    seen = (steps.observations - networks.mean) / (np.sqrt(networks.variance) + 0.01)
    values = critic.forward(seen)[..., 0]
    returns = _returns(steps, values, settings).ravel()
    advantages = returns - values[:-1].ravel()
    advantages = (advantages - advantages.mean()) / advantages.std()
    seen, actions = np.concatenate(seen[:-1]), np.concatenate(steps.actions)
    optimisers = _Adam([*actor.weights, log_std]), _Adam(critic.weights)
    densities = []
    for rate in rates:
        noise = (actions - actor.forward(seen)) / np.exp(log_std)
        densities.append(-np.sum(noise**2 / 2 + log_std, axis=1))
        ratio = np.exp(densities[-1] - densities[0])
        clipped = np.sign(advantages) * (ratio - 1) > settings.clip
        pull = np.where(clipped, 0.0, -ratio * advantages)[:, None] / len(seen)
        widening = np.sum(pull * (noise**2 - 1), axis=0) - settings.entropy
        miss = critic.forward(seen) - returns[:, None]
        gradients = (
            [*actor.backward(pull * noise / np.exp(log_std)), widening],
            critic.backward(2 * miss / len(seen)),
        )
        for optimiser, gradient in zip(optimisers, gradients, strict=True):
            optimiser.step(gradient, rate, settings)
    return optimisers[0].weights, optimisers[1].weights


def _returns(steps: Steps, values: Values, settings: PpoSettings) -> Values:
    """Lambda-returns (T, N). An episode that timed out carries on with its last value."""
    returns, trust = values.copy(), settings.gae_lambda
    for now in reversed(range(len(steps.rewards))):
        ahead = (1 - trust) * values[now + 1] + trust * returns[now + 1]
        ahead = (1 - steps.done[now]) * ahead + steps.timed_out[now] * values[now]
        returns[now] = steps.rewards[now] + settings.gamma * ahead
    return returns[:-1]


class _Adam:
    def __init__(self, weights: list[Values]) -> None:
        self.weights = weights
        self._history: list[list[Values]] = []

    def step(self, gradient: list[Values], rate: float, settings: PpoSettings) -> None:
        """Adam's corrected moments are weighted means of the gradients so far."""
        norm = np.sqrt(sum(np.sum(part**2) for part in gradient))
        self._history.insert(
            0, [part * min(1.0, settings.max_grad_norm / norm) for part in gradient]
        )
        ages = np.arange(len(self._history))
        for weight, *past in zip(self.weights, *self._history, strict=True):
            mean = np.average(past, axis=0, weights=0.9**ages)
            square = np.average(np.square(past), axis=0, weights=settings.beta2**ages)
            weight -= rate * mean / (np.sqrt(square) + 1e-8)
