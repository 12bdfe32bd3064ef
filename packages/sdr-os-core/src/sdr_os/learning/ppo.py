"""The PPO iteration that every framework shares."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sdr_os.api import Array, Device, Environment, Networks, Settings, Tensors
from sdr_os.learning import objective
from sdr_os.learning.axes import Axes, Directions, matrices_of, turn
from sdr_os.learning.collector import Collector, Rollout, mirror_on
from sdr_os.learning.networks import mean_action, perceptron
from sdr_os.learning.normaliser import absorb
from sdr_os.learning.objective import Adam, Batch
from sdr_os.math.arrays import move

Loss = Callable[[Sequence[Array]], tuple[Array, tuple[Array, ...]]]
"""From the weights to a scalar loss and some by-products."""
GRADIENTS_KEPT = 8
"""The axes are found from this many of an update's last steps."""


class Ppo(ABC):
    """Implements `sdr_os.api.Learner`, given a framework's layer and its differentiation.

    The whole update works on fixed buffers and reads nothing back, so it can be captured.
    Every mean over samples is also one over the device's group, so ranks learn as one process
    would from their joined batches.
    """

    def __init__(
        self, environment: Environment, networks: Networks, settings: Settings, device: Device
    ) -> None:
        self.device, self.activation = device, networks.activation
        self._environment, self._networks, self._settings = environment, networks, settings.ppo
        arrays, horizon = device.arrays, settings.training.horizon
        self._xp: Any = arrays.xp
        self._over_ranks = device.group.mean
        self._collector = Collector(environment, networks, horizon)
        self._rollout = Rollout.allocate(environment, horizon, arrays)
        self._order = arrays.asarray(np.arange(horizon * environment.envs))
        self._mirror = mirror_on(arrays, networks.mirror)

        layers = [array for layer in (*networks.actor, *networks.critic) for array in layer]
        pieces = [networks.log_std, *layers]
        self._shapes = [piece.shape for piece in pieces]
        self._edges = np.cumsum([0, *(piece.size for piece in pieces)]).tolist()
        self._actor_pieces = 1 + 2 * len(networks.actor)
        flat = np.concatenate([piece.ravel() for piece in pieces])
        start: list[Any] = [flat, flat * 0, flat * 0, [0.0], [settings.ppo.learning_rate]]
        self._adam = Adam(*map(arrays.asarray, start))
        self._axes = Axes(matrices_of(networks))
        self._directions = {name: arrays.asarray(x) for name, x in self._axes.directions.items()}
        self._steps = settings.ppo.epochs * settings.ppo.minibatches
        self._gradients = arrays.zeros(min(self._steps, GRADIENTS_KEPT), len(flat))
        self._figures = arrays.zeros(3)
        self._moments = arrays.zeros(2, len(networks.mean))
        self._update = arrays.capture(self._run_epochs)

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

    def learn(self, rollout: Rollout, seed: int) -> dict[str, float]:
        """Update the networks from a rollout in the environment's arrays."""
        arrays, samples = self.device.arrays, self._order.shape[0]
        for buffer, array in zip(self._rollout, rollout, strict=True):
            buffer[...] = move(array, self._environment.arrays, arrays)
        self._order[...] = arrays.asarray(np.random.default_rng(seed).permutation(samples))
        self._update()
        self._realign()
        log_std, actor, critic = self._group(self._split(arrays.to_numpy(self._adam.weights), np))
        networks = replace(self._networks, log_std=log_std, actor=actor, critic=critic)
        moments = arrays.to_numpy(self._moments).astype(float)
        self._networks = absorb(networks, moments, samples * self.device.group.size)
        figures = arrays.to_numpy(self._figures).tolist()
        return dict(zip(("policy_loss", "value_loss", "kl"), figures, strict=True)) | {
            "learning_rate": float(arrays.to_numpy(self._adam.learning_rate)[0]),
            "action_std": float(np.exp(log_std).mean()),
        }

    def networks(self) -> Networks:
        return self._networks

    def state(self) -> Tensors:
        to_numpy = self.device.arrays.to_numpy
        state = {name: to_numpy(getattr(self._adam, name)) for name in Adam._fields[1:]}
        state |= {f"directions.{name}": x for name, x in self._axes.directions.items()}
        return state | {f"covariances.{name}": x for name, x in self._axes.covariances.items()}

    def load_state(self, state: Tensors) -> None:
        for name in Adam._fields[1:]:
            getattr(self._adam, name)[...] = self.device.arrays.asarray(state[name])
        self._axes.directions = {name: state[f"directions.{name}"] for name in self._directions}
        self._axes.covariances = {name: state[f"covariances.{name}"] for name in self._directions}
        self._upload_directions()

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
        # The figures travel with the gradients, so that a step costs the ranks one message.
        pieces = [xp.reshape(piece, (-1,)) for piece in (*gradients, policy_loss, value_loss, kl)]
        shared = self._over_ranks(xp.concat(pieces))
        flat, figures, kl = shared[:-3], shared[-3:], shared[-1]
        edge = self._edges[self._actor_pieces]
        halves = [
            objective.limit_norm(xp, half, settings.max_grad_norm)
            for half in (flat[:edge], flat[edge:])
        ]
        rate = objective.next_learning_rate(xp, adam.learning_rate, kl, settings.kl_target)
        gradient, turning = xp.concat(halves), partial(turn, xp, self._axes.shapes, directions)
        stepped = objective.adam_step(xp, adam, gradient, rate, settings.beta2, turning)
        return stepped, gradient, figures

    def _realign(self) -> None:
        """Find new axes after the first update, and from then on as often as the settings say."""
        arrays, adam, every = self.device.arrays, self._adam, self._settings.realign_every
        updates = round(float(arrays.to_numpy(adam.steps)[0]) / self._steps)
        if not every or (updates - 1) % every:
            return
        gradients, *moments = map(arrays.to_numpy, (self._gradients, adam.first, adam.second))
        if np.isfinite(gradients).all():
            first, second = self._axes.realign(gradients, *moments)
            adam.first[...], adam.second[...] = arrays.asarray(first), arrays.asarray(second)
            self._upload_directions()

    def _upload_directions(self) -> None:
        for name, buffer in self._directions.items():
            buffer[...] = self.device.arrays.asarray(self._axes.directions[name])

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
        values = xp.reshape(values, (steps, envs))
        advantages = objective.advantages(xp, rollout, values, self._settings)
        centred = advantages - self._over_ranks(xp.mean(advantages))
        columns = (
            rollout.observations[:-1],
            rollout.means + xp.exp(log_std) * rollout.noise,
            rollout.means,
            objective.log_probability(xp, rollout.noise, log_std),
            centred / (xp.sqrt(self._over_ranks(xp.mean(centred * centred))) + 1e-8),
            advantages + values[:-1],
        )
        flat = (xp.reshape(column, (-1, *column.shape[2:])) for column in columns)
        return Batch(*(xp.take(column, self._order, axis=0) for column in flat))

    def _split(self, flat: Array, xp: Any) -> list[Array]:
        spans = zip(self._edges, self._edges[1:], self._shapes, strict=False)
        return [xp.reshape(flat[start:end], shape) for start, end, shape in spans]

    def _group(self, pieces: Sequence[Array]) -> tuple[Array, Any, Any]:
        """The exploration's log deviation, the actor's layers and the critic's."""
        layers = tuple(zip(pieces[1::2], pieces[2::2], strict=True))
        depth = self._actor_pieces // 2
        return pieces[0], layers[:depth], layers[depth:]
