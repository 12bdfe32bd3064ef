"""PPO for a framework that can differentiate."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from sdr_os.api import Array, Device, Environment, Networks, Settings
from sdr_os.learning import objective
from sdr_os.learning.axes import Directions, turn
from sdr_os.learning.collector import Collector, Rollout, mirror_on
from sdr_os.learning.learner import GRADIENTS_KEPT, PpoLearner
from sdr_os.learning.networks import mean_action, perceptron
from sdr_os.learning.objective import Adam, Batch
from sdr_os.math.arrays import move

Loss = Callable[[Sequence[Array]], tuple[Array, tuple[Array, ...]]]
"""From the weights to a scalar loss and some by-products."""


class Ppo(PpoLearner):
    """Implements `sdr_os.api.Learner`, given a framework's layer and its differentiation.

    The whole update works on fixed buffers and reads nothing back, so it can be captured.
    """

    def __init__(
        self, environment: Environment, networks: Networks, settings: Settings, device: Device
    ) -> None:
        super().__init__(environment, networks, settings, device)
        arrays, horizon = device.arrays, settings.training.horizon
        self._collector = Collector(environment, networks, horizon)
        self._rollout = Rollout.allocate(environment, horizon, arrays)
        self._order = arrays.asarray(np.arange(self._samples))
        self._mirror = mirror_on(arrays, networks.mirror)
        self._epochs = arrays.capture(self._run_epochs)

    @abstractmethod
    def dense(self, x: Array, weight: Array, bias: Array, activate: bool) -> Array:
        """`x @ weight + bias` in float32, through `self.activation` if `activate` is true."""

    @abstractmethod
    def differentiate(
        self, loss: Loss, weights: Sequence[Array]
    ) -> tuple[Sequence[Array], tuple[Array, ...]]:
        """The gradient of the loss for each of `weights`, and the loss's by-products."""

    def iterate(self, seed: int) -> dict[str, float]:
        return self.learn(self._collector.collect(self._networks, seed), seed)

    def descend(
        self, adam: Adam, directions: Directions, batch: Batch, old_log_std: Array
    ) -> tuple[Adam, Array, Array]:
        """One step, with its gradient and figures. It is pure, so a framework may compile it."""
        xp, settings = self._xp, self._settings

        def loss(weights: Sequence[Array]) -> tuple[Array, tuple[Array, ...]]:
            log_std, actor, critic = self._group(weights)
            means = mean_action(xp, self.dense, actor, self._mirror, batch.observations)
            values = xp.reshape(perceptron(self.dense, critic, batch.observations), (-1,))
            policy_loss = objective.policy_loss(xp, batch, means, log_std, settings)
            value_loss = xp.mean((values - batch.returns) ** 2)
            return policy_loss + value_loss, (policy_loss, value_loss, means)

        weights = self._split(adam.weights, xp)
        gradients, (policy_loss, value_loss, means) = self.differentiate(loss, weights)
        kl = objective.divergence(xp, means - batch.means, old_log_std, weights[0])
        pieces = [xp.reshape(piece, (-1,)) for piece in (*gradients, policy_loss, value_loss, kl)]
        gradient, rate, figures = self._limit(xp.concat(pieces), adam)
        turning = partial(turn, xp, self._axes.shapes, directions)
        stepped = objective.adam_step(xp, adam, gradient, rate, settings.beta2, turning)
        return stepped, gradient, figures

    def _update(self, rollout: Rollout, order: Array) -> None:
        arrays = self.device.arrays
        for buffer, array in zip(self._rollout, rollout, strict=True):
            buffer[...] = move(array, self._environment.arrays, arrays)
        self._order[...] = arrays.asarray(order)
        self._epochs()

    def _run_epochs(self) -> None:
        xp, settings, adam = self._xp, self._settings, self._adam
        log_std, _, critic = self._group(self._split(adam.weights, xp))
        samples = self._prepare(log_std, critic)
        size = self._order.shape[0] // settings.minibatches
        batches = [
            Batch(*(column[index * size : (index + 1) * size] for column in samples))
            for index in range(settings.minibatches)
        ]
        figures, gradients = [], deque[Array](maxlen=GRADIENTS_KEPT)
        for batch in batches * settings.epochs:
            adam, gradient, row = self.descend(adam, self._directions, batch, log_std)
            gradients.append(gradient)
            figures.append(row)
        # Unlike processors round the gradient's norm differently, which would part the ranks.
        adam = adam._replace(weights=self._over_ranks(adam.weights))
        for buffer, array in zip(self._adam, adam, strict=True):
            buffer[...] = array
        self._gradients[...] = xp.stack(list(gradients))
        self._figures[...] = xp.mean(xp.stack(figures), axis=0)
        seen = samples.observations
        moments = xp.stack([xp.mean(seen, axis=0), xp.mean(seen * seen, axis=0)])
        self._moments[...] = self._over_ranks(moments)

    def _prepare(self, log_std: Array, critic: Sequence[Sequence[Array]]) -> Batch:
        """The rollout as shuffled samples, with advantages and returns."""
        xp, rollout = self._xp, self._rollout
        steps, envs, width = rollout.observations.shape
        values = perceptron(self.dense, critic, xp.reshape(rollout.observations, (-1, width)))
        columns = (
            rollout.observations[:-1],
            rollout.means + xp.exp(log_std) * rollout.noise,
            rollout.means,
            objective.log_probability(xp, rollout.noise, log_std),
            *self._advantages(rollout, xp.reshape(values, (steps, envs))),
        )
        flat = (xp.reshape(column, (-1, *column.shape[2:])) for column in columns)
        return Batch(*(xp.take(column, self._order, axis=0) for column in flat))
