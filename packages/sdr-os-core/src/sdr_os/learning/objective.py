"""PPO's arithmetic, as pure functions of arrays."""

from typing import Any, NamedTuple, Protocol

from sdr_os.api import Array
from sdr_os.config.settings import PpoSettings
from sdr_os.learning.collector import Rollout

LEARNING_RATES = (1e-5, 1e-2)
ADAM_MOMENTUM = 0.9
ADAM_EPSILON = 1e-8


class Turn(Protocol):
    def __call__(self, flat: Array, /, *, back: bool = False) -> Array: ...


class Batch(NamedTuple):
    """B samples, with what the actor was like when it made them."""

    observations: Array
    actions: Array
    means: Array
    log_probs: Array
    advantages: Array
    returns: Array


class Adam(NamedTuple):
    """Flat weights with their optimiser's state. It all stays on the device."""

    weights: Array
    first: Array
    second: Array
    steps: Array
    learning_rate: Array


def advantages(xp: Any, rollout: Rollout, values: Array, settings: PpoSettings) -> Array:
    """Generalised advantages (T, N) from values (T + 1, N).

    An episode that timed out carries on with the value from before its last step.
    """
    goes_on = settings.gamma * (1 - rollout.done)
    carried = settings.gamma * rollout.timed_out * values[:-1]
    surprises = rollout.rewards + carried + goes_on * values[1:] - values[:-1]
    decay = goes_on * settings.gae_lambda
    rows = [surprises[-1]]
    for step in reversed(range(surprises.shape[0] - 1)):
        rows.append(surprises[step] + decay[step] * rows[-1])
    return xp.stack(rows[::-1])


def log_probability(xp: Any, noise: Array, log_std: Array) -> Array:
    """Of actions that lie `noise` deviations from the mean, up to a constant."""
    return xp.sum(noise * noise, axis=-1) * -0.5 - xp.sum(log_std)


def policy_loss(
    xp: Any, batch: Batch, means: Array, log_std: Array, settings: PpoSettings
) -> Array:
    """The clipped surrogate, less the bonus for entropy."""
    noise = (batch.actions - means) * xp.exp(-log_std)
    ratio = xp.exp(log_probability(xp, noise, log_std) - batch.log_probs)
    clipped = xp.clip(ratio, 1 - settings.clip, 1 + settings.clip)
    gain = xp.mean(xp.minimum(ratio * batch.advantages, clipped * batch.advantages))
    return -gain - settings.entropy * xp.sum(log_std)


def divergence(xp: Any, shift: Array, old_log_std: Array, log_std: Array) -> Array:
    """The mean KL divergence of the new policy from the old, whose means differ by `shift`."""
    spread = xp.exp(2 * old_log_std) + xp.mean(shift * shift, axis=0)
    return xp.sum(log_std - old_log_std + 0.5 * spread * xp.exp(-2 * log_std) - 0.5)


def next_learning_rate(xp: Any, rate: Array, kl: Array, target: Array | float) -> Array:
    """Down by 1.5 above twice the target divergence, up by 1.5 below half of it."""
    rate = xp.where(kl > 2 * target, rate / 1.5, xp.where(kl < target / 2, rate * 1.5, rate))
    return xp.clip(rate, *LEARNING_RATES)


def limit_norm(xp: Any, gradient: Array, limit: float) -> Array:
    norm = xp.sqrt(xp.sum(gradient * gradient))
    return gradient * xp.clip(limit / (norm + 1e-6), None, 1.0)


def adam_step(xp: Any, adam: Adam, gradient: Array, rate: Array, beta2: float, turn: Turn) -> Adam:
    """One step of Adam, with bias correction. Its moments are in the axes that `turn` leads to."""
    gradient = turn(gradient)
    slow, slower = ADAM_MOMENTUM, beta2
    steps = adam.steps + 1
    first = adam.first * slow + gradient * (1 - slow)
    second = adam.second * slower + gradient * gradient * (1 - slower)
    spread = xp.sqrt(second / (1 - slower**steps)) + ADAM_EPSILON
    move = first * (rate / (1 - slow**steps)) / spread
    return Adam(adam.weights - turn(move, back=True), first, second, steps, rate)
