"""Networks and PPO in NumPy float64, with gradients worked out by hand.

It shares no arithmetic with `sdr_os.learning` or with any framework, and is quick enough for the
very networks and batches that are timed.
"""

from collections.abc import Sequence
from itertools import cycle, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Layers, Networks
from sdr_os.config.settings import PpoSettings

Values = NDArray[np.float64]
Sides = tuple[Values | None, Values | None]
"""The axes of a matrix's rows and of its columns, one in each column; None for plain ones."""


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


def weights_of(networks: Networks) -> tuple[list[Values], list[Values]]:
    """The actor's with `log_std` last, and the critic's."""
    actor, critic = (
        Perceptron(layers, networks.activation).weights
        for layers in (networks.actor, networks.critic)
    )
    return [*actor, networks.log_std.astype(np.float64)], critic


def update(
    networks: Networks,
    steps: Steps,
    settings: PpoSettings,
    rates: Sequence[float],
    batches: Sequence[NDArray[np.int64] | slice] = (slice(None),),
    axes: tuple[Sequence[Sides], Sequence[Sides]] = ((), ()),
) -> tuple[list[Values], list[Values]]:
    """The weights, as `weights_of` has them, after one step of Adam at each rate.

    Steps take the rows of `batches` in rotation. `axes` are the actor's and the critic's.
    """
    actor, critic = Actor(networks), Perceptron(networks.critic, networks.activation)
    log_std = networks.log_std.astype(np.float64)
    seen = (steps.observations - networks.mean) / (np.sqrt(networks.variance) + 0.01)
    values = critic.forward(seen)[..., 0]
    returns = _returns(steps, values, settings).ravel()
    advantages = returns - values[:-1].ravel()
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    seen, actions = np.concatenate(seen[:-1]), np.concatenate(steps.actions)
    optimisers = _Adam([*actor.weights, log_std], axes[0]), _Adam(critic.weights, axes[1])
    old = _log_density((actions - actor.forward(seen)) / np.exp(log_std), log_std)
    for rate, rows in zip(rates, cycle(batches)):
        noise = (actions[rows] - actor.forward(seen[rows])) / np.exp(log_std)
        ratio = np.exp(_log_density(noise, log_std) - old[rows])
        clipped = np.sign(advantages[rows]) * (ratio - 1) > settings.clip
        pull = np.where(clipped, 0.0, -ratio * advantages[rows])[:, None] / len(noise)
        widening = np.sum(pull * (noise**2 - 1), axis=0) - settings.entropy
        miss = critic.forward(seen[rows]) - returns[rows, None]
        gradients = (
            [*actor.backward(pull * noise / np.exp(log_std)), widening],
            critic.backward(2 * miss / len(noise)),
        )
        for optimiser, gradient in zip(optimisers, gradients, strict=True):
            optimiser.step(gradient, rate, settings)
    return optimisers[0].weights, optimisers[1].weights


def turned(arrays: Sequence[Values], axes: Sequence[Sides]) -> list[Values]:
    """`arrays` along these axes. A bias is the last row of the matrix before it."""
    result = []
    for first, sides in zip_longest(range(0, len(arrays), 2), axes):
        pair, (rows, columns) = arrays[first : first + 2], sides or (None, None)
        matrix = np.vstack(pair)
        matrix = matrix if rows is None else rows.T @ matrix
        matrix = matrix if columns is None else matrix @ columns
        result += [matrix[:-1], matrix[-1]][-len(pair) :]
    return result


def _log_density(noise: Values, log_std: Values) -> Values:
    return np.asarray(-np.sum(noise**2 / 2 + log_std, axis=1))


def _returns(steps: Steps, values: Values, settings: PpoSettings) -> Values:
    """Lambda-returns (T, N). An episode that timed out carries on with its last value."""
    returns, trust = values.copy(), settings.gae_lambda
    for now in reversed(range(len(steps.rewards))):
        ahead = (1 - trust) * values[now + 1] + trust * returns[now + 1]
        ahead = (1 - steps.done[now]) * ahead + steps.timed_out[now] * values[now]
        returns[now] = steps.rewards[now] + settings.gamma * ahead
    return returns[:-1]


class _Adam:
    def __init__(self, weights: list[Values], axes: Sequence[Sides]) -> None:
        self.weights, self._axes = weights, axes
        self._back = [(_transposed(rows), _transposed(columns)) for rows, columns in axes]
        self._sums = [np.zeros((2, *weight.shape)) for weight in weights]
        self._counts = np.zeros(2)

    def step(self, gradient: list[Values], rate: float, settings: PpoSettings) -> None:
        """Adam's corrected moments are weighted means of the gradients so far."""
        norm = np.sqrt(sum(np.sum(part**2) for part in gradient))
        scale = settings.max_grad_norm / max(norm, settings.max_grad_norm)
        self._counts, moves = self._counts * (0.9, settings.beta2) + 1, []
        for sums, part in zip(self._sums, turned(gradient, self._axes), strict=True):
            sums[0] = 0.9 * sums[0] + scale * part
            sums[1] = settings.beta2 * sums[1] + (scale * part) ** 2
            moves.append(sums[0] / self._counts[0] / (np.sqrt(sums[1] / self._counts[1]) + 1e-8))
        for weight, move in zip(self.weights, turned(moves, self._back), strict=True):
            weight -= rate * move


def _transposed(axes: Values | None) -> Values | None:
    return None if axes is None else axes.T
