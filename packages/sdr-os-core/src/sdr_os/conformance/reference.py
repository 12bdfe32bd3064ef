"""Networks and PPO in NumPy float64, with gradients worked out by hand.

It shares no arithmetic with `sdr_os.learning` or with any framework, so it can judge them all.
It is quick enough for the very networks and batches that the benchmarks time.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Array, Layers, Networks
from sdr_os.config.settings import PpoSettings

Values = NDArray[np.float64]
Sides = tuple[Values | None, Values | None]
"""The axes of a matrix's rows and of its columns, one in each column; None for plain ones."""


class Experience(NamedTuple):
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

    @property
    def layers(self) -> tuple[tuple[Array, Array], ...]:
        return tuple(zip(self.weights[::2], self.weights[1::2], strict=True))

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


def reference_update(
    networks: Networks,
    experience: Experience,
    settings: PpoSettings,
    rates: Sequence[float] | None = None,
    batches: Sequence[NDArray[np.int64] | slice] = (slice(None),),
    axes: tuple[Sequence[Sides], Sequence[Sides]] = ((), ()),
) -> Networks:
    """The networks after a learner's first iteration, had it met `experience`.

    Adam's steps take the rows of `batches` in rotation: by default all, since learners shuffle
    differently. With `rates` there is one step at each; without, the step size follows the
    divergence through every epoch. `axes` are the actor's and the critic's.
    """
    actor, critic = Actor(networks), Perceptron(networks.critic, networks.activation)
    log_std: Array = networks.log_std.astype(np.float64)
    seen = (experience.observations - networks.mean) / (np.sqrt(networks.variance) + 0.01)
    values = critic.forward(seen)[..., 0]
    returns = _returns(experience, values, settings).ravel()
    advantages = returns - values[:-1].ravel()
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    seen, actions = np.concatenate(seen[:-1]), np.concatenate(experience.actions)
    optimisers = _Adam([*actor.weights, log_std], axes[0]), _Adam(critic.weights, axes[1])
    old_means, old_log_std, rate = actor.forward(seen), log_std.copy(), settings.learning_rate
    old = _log_density((actions - old_means) / np.exp(log_std), log_std)
    steps = len(rates) if rates else settings.epochs * len(batches)
    for step, rows in enumerate(islice(cycle(batches), steps)):
        means = actor.forward(seen[rows])
        divergence = _divergence(means - old_means[rows], log_std, old_log_std)
        rate = rates[step] if rates else _adapted(rate, divergence / settings.kl_target)
        noise = (actions[rows] - means) / np.exp(log_std)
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
    learnt = replace(networks, actor=actor.layers, critic=critic.layers, log_std=log_std)
    return _absorb(learnt, experience.observations[:-1])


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


def _divergence(shift: Values, log_std: Values, old_log_std: Values) -> float:
    """The mean KL divergence from the old policy, whose means differ by `shift`."""
    spread = (np.exp(2 * old_log_std) + shift**2) / np.exp(2 * log_std)
    return float(np.sum(log_std - old_log_std + (spread - 1) / 2, axis=1).mean())


def _adapted(rate: float, strain: float) -> float:
    """The next step size, given the divergence as a multiple of its target."""
    rate *= 1 / 1.5 if strain > 2 else 1.5 if strain < 0.5 else 1
    return min(max(rate, 1e-5), 1e-2)


def _returns(experience: Experience, values: Values, settings: PpoSettings) -> Values:
    """Lambda-returns (T, N). An episode that timed out carries on with its last value."""
    returns, trust = values.copy(), settings.gae_lambda
    for now in reversed(range(len(experience.rewards))):
        ahead = (1 - trust) * values[now + 1] + trust * returns[now + 1]
        ahead = (1 - experience.done[now]) * ahead + experience.timed_out[now] * values[now]
        returns[now] = experience.rewards[now] + settings.gamma * ahead
    return returns[:-1]


def _absorb(networks: Networks, observations: Values) -> Networks:
    """Merge the observations, and their mirror images, into the running statistics."""
    rows = observations.reshape(-1, observations.shape[-1])
    samples = networks.samples + len(rows)
    if networks.mirror:
        image, seen = rows.copy(), len(networks.mirror.observation)
        image[:, :seen] = rows[:, :seen] @ networks.mirror.observation
        rows = np.vstack([rows, image])
    old = networks.samples / samples
    mean = old * networks.mean + (1 - old) * rows.mean(axis=0)
    square = old * (networks.variance + networks.mean**2) + (1 - old) * np.mean(rows**2, axis=0)
    return replace(networks, mean=mean, variance=square - mean**2, samples=samples)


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
