"""What our PPO is in every framework, however its gradients are found."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sdr_os.api import Array, Device, Environment, Networks, Settings, Tensors
from sdr_os.learning import objective
from sdr_os.learning.axes import Axes, Map, matrices_of
from sdr_os.learning.collector import Rollout
from sdr_os.learning.normaliser import absorb
from sdr_os.learning.objective import Adam

GRADIENTS_KEPT = 8
"""The axes are found from this many of an update's last steps."""
FIGURES = ("policy_loss", "value_loss", "kl")


class PpoLearner(ABC):
    """Implements `sdr_os.api.Learner`, but for collecting and for the passes over the samples.

    Every mean over samples is also one over the device's group, so ranks learn as one process
    would from their joined batches.
    """

    def __init__(
        self, environment: Environment, networks: Networks, settings: Settings, device: Device
    ) -> None:
        self.device, self.activation = device, networks.activation
        self._environment, self._networks, self._settings = environment, networks, settings.ppo
        self._samples = settings.training.horizon * environment.envs
        arrays = device.arrays
        self._xp: Any = arrays.xp
        self._over_ranks = device.group.mean
        self._map: Map = map
        """For work on the host that threads could share."""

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
        self._gradients = arrays.asarray(np.zeros((min(self._steps, GRADIENTS_KEPT), len(flat))))
        self._figures = arrays.zeros(len(FIGURES))
        self._moments = arrays.zeros(2, len(networks.mean))

    @abstractmethod
    def iterate(self, seed: int) -> dict[str, float]:
        """Collect a rollout, and `learn` from it."""

    @abstractmethod
    def _update(self, rollout: Rollout, order: Array) -> None:
        """Step `_adam` through the samples in this order, which is on the host. Leave the last
        `_gradients`, the mean `_figures`, and the observations' mean and mean square `_moments`."""

    def learn(self, rollout: Rollout, seed: int) -> dict[str, float]:
        """Update the networks from a rollout in the environment's arrays."""
        arrays = self.device.arrays
        self._update(rollout, np.random.default_rng(seed).permutation(self._samples))
        self._realign()
        log_std, actor, critic = self._group(self._split(arrays.to_numpy(self._adam.weights), np))
        networks = replace(self._networks, log_std=log_std, actor=actor, critic=critic)
        moments = arrays.to_numpy(self._moments).astype(float)
        self._networks = absorb(networks, moments, self._samples * self.device.group.size)
        return dict(zip(FIGURES, arrays.to_numpy(self._figures).tolist(), strict=True)) | {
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

    def _advantages(self, rollout: Rollout, values: Array) -> tuple[Array, Array]:
        """Standardised advantages and returns (T, N), from values (T + 1, N)."""
        xp = self._xp
        advantages = objective.advantages(xp, rollout, values, self._settings)
        centred = advantages - self._over_ranks(xp.mean(advantages))
        deviation = xp.sqrt(self._over_ranks(xp.mean(centred * centred)))
        return centred / (deviation + 1e-8), advantages + values[:-1]

    def _limit(self, own: Array, adam: Adam) -> tuple[Array, Array, Array]:
        """The gradient to step along, the step size and the figures. `own` is this rank's gradient
        and then its figures, which travel together so that a step costs the ranks one message."""
        xp, settings, shared = self._xp, self._settings, self._over_ranks(own)
        flat, figures, kl = shared[: -len(FIGURES)], shared[-len(FIGURES) :], shared[-1]
        edge = self._edges[self._actor_pieces]
        halves = [
            objective.limit_norm(xp, half, settings.max_grad_norm)
            for half in (flat[:edge], flat[edge:])
        ]
        rate = objective.next_learning_rate(xp, adam.learning_rate, kl, self._kl_target(adam))
        return xp.concat(halves), rate, figures

    def _kl_target(self, adam: Adam) -> Array | float:
        """Late gradients are mostly noise. Steps of a fixed divergence would then wander off."""
        target, after = self._settings.kl_target, self._settings.anneal_after
        if not after:
            return target
        return target * self._xp.clip(after * self._steps / (adam.steps + 1), None, 1.0)

    def _realign(self) -> None:
        """Find new axes after the first update, and from then on as often as the settings say."""
        arrays, adam, every = self.device.arrays, self._adam, self._settings.realign_every
        updates = round(float(arrays.to_numpy(adam.steps)[0]) / self._steps)
        if not every or (updates - 1) % every:
            return
        gradients, first, second = map(arrays.to_numpy, (self._gradients, adam.first, adam.second))
        if np.isfinite(gradients).all():
            first, second = self._axes.realign(gradients, first, second, self._map)
            adam.first[...], adam.second[...] = arrays.asarray(first), arrays.asarray(second)
            self._upload_directions()

    def _upload_directions(self) -> None:
        for name, buffer in self._directions.items():
            buffer[...] = self.device.arrays.asarray(self._axes.directions[name])

    def _split(self, flat: Array, xp: Any) -> list[Array]:
        spans = zip(self._edges, self._edges[1:], self._shapes, strict=False)
        return [xp.reshape(flat[start:end], shape) for start, end, shape in spans]

    def _group(self, pieces: Sequence[Array]) -> tuple[Array, Any, Any]:
        """The exploration's log deviation, the actor's layers and the critic's."""
        layers = tuple(zip(pieces[1::2], pieces[2::2], strict=True))
        depth = self._actor_pieces // 2
        return pieces[0], layers[:depth], layers[depth:]
