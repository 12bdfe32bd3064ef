"""One PPO iteration in plain float64, with gradients by finite differences.

It shares no arithmetic with `sdr_os.learning` or with any framework, so it can judge them all.
It takes the whole batch in each step, since learners shuffle differently.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Networks
from sdr_os.config.settings import PpoSettings
from sdr_os.learning.networks import from_tensors, to_tensors

Values = NDArray[np.float64]
Weights = dict[str, Values]

NUDGE = 1e-7
"""Small, since a difference that straddles the clip's kink is not a slope."""


@dataclass(frozen=True)
class Experience:
    """T steps of N environments. There is one more observation than there are steps."""

    observations: Values
    actions: Values
    rewards: Values
    done: Values
    timed_out: Values


def reference_update(networks: Networks, experience: Experience, settings: PpoSettings) -> Networks:
    """The networks after a learner's first iteration, had it met `experience`."""
    tensors = {name: array.astype(np.float64) for name, array in to_tensors(networks).items()}
    actor = {k: v for k, v in tensors.items() if k.startswith(("actor", "log_std"))}
    critic = {k: v for k, v in tensors.items() if k.startswith("critic")}
    seen = (experience.observations - networks.mean) / (np.sqrt(networks.variance) + 0.01)
    values = _perceptron(networks, critic, "critic", seen)[..., 0]
    advantages = _advantages(experience, values, settings)
    returns, seen = advantages + values[:-1], seen[:-1]
    advantages = (advantages - advantages.mean()) / advantages.std()
    old_means, old_std = _policy(networks, actor, seen)
    old_density = _log_density(experience.actions, old_means, old_std)

    def actor_loss() -> float:
        means, std = _policy(networks, actor, seen)
        ratio = np.exp(_log_density(experience.actions, means, std) - old_density)
        clipped = ratio.clip(1 - settings.clip, 1 + settings.clip)
        gain = np.minimum(ratio * advantages, clipped * advantages).mean()
        return float(-gain - settings.entropy * np.log(std).sum())

    def critic_loss() -> float:
        errors = _perceptron(networks, critic, "critic", seen)[..., 0] - returns
        return float(np.mean(errors**2))

    rate = settings.learning_rate
    optimisers = [_Adam(actor, actor_loss), _Adam(critic, critic_loss)]
    for _ in range(settings.epochs):
        means, std = _policy(networks, actor, seen)
        terms = np.log(std / old_std) + (old_std**2 + (means - old_means) ** 2) / (2 * std**2) - 0.5
        strain = terms.sum(axis=-1).mean() / settings.kl_target
        rate *= 1 / 1.5 if strain > 2 else 1.5 if strain < 0.5 else 1
        rate = min(max(rate, 1e-5), 1e-2)
        for optimiser in optimisers:
            optimiser.step(rate, settings)
    return _absorb(from_tensors(tensors, networks.activation), experience.observations[:-1])


class _Adam:
    """Changes `weights` in place."""

    def __init__(self, weights: Weights, loss: Callable[[], float]) -> None:
        self._places = [(array, i) for array in weights.values() for i in np.ndindex(array.shape)]
        self._loss, self._steps = loss, 0
        self._first, self._second = np.zeros((2, len(self._places)))

    def step(self, rate: float, settings: PpoSettings) -> None:
        gradient = np.array([self._slope(*place) for place in self._places])
        gradient *= min(1.0, settings.max_grad_norm / float(np.linalg.norm(gradient)))
        self._steps += 1
        self._first = 0.9 * self._first + 0.1 * gradient
        self._second = settings.beta2 * self._second + (1 - settings.beta2) * gradient**2
        spread = np.sqrt(self._second / (1 - settings.beta2**self._steps)) + 1e-8
        moves = rate * self._first / (1 - 0.9**self._steps) / spread
        for (array, index), move in zip(self._places, moves, strict=True):
            array[index] -= move

    def _slope(self, array: Values, index: tuple[int, ...]) -> float:
        original, losses = array[index], []
        for nudge in (NUDGE, -NUDGE):
            array[index] = original + nudge
            losses.append(self._loss())
        array[index] = original
        return (losses[0] - losses[1]) / (2 * NUDGE)


def _perceptron(networks: Networks, weights: Weights, name: str, x: Values) -> Values:
    for index in range(len(getattr(networks, name))):
        if index:
            x = np.where(x > 0, x, np.expm1(x) if networks.activation == "elu" else 0.0)
        x = x @ weights[f"{name}.{index}.weight"] + weights[f"{name}.{index}.bias"]
    return x


def _policy(networks: Networks, actor: Weights, seen: Values) -> tuple[Values, Values]:
    """The actions' means and standard deviations."""
    x = seen[..., : len(actor["actor.0.weight"])]
    means = _perceptron(networks, actor, "actor", x)
    if mirror := networks.mirror:
        image = _perceptron(networks, actor, "actor", x @ mirror.observation) @ mirror.action
        means = (means + image) / 2
    return means, np.exp(actor["log_std"])


def _log_density(actions: Values, means: Values, std: Values) -> Values:
    return np.asarray(np.sum(-(((actions - means) / std) ** 2) / 2 - np.log(std), axis=-1))


def _advantages(experience: Experience, values: Values, settings: PpoSettings) -> Values:
    advantages = np.zeros_like(values)
    for step in reversed(range(len(experience.rewards))):
        future = values[step + 1] + settings.gae_lambda * advantages[step + 1]
        future = np.where(experience.done[step], experience.timed_out[step] * values[step], future)
        advantages[step] = experience.rewards[step] + settings.gamma * future - values[step]
    return advantages[:-1]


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
