"""The gradient of PPO's loss on a minibatch. `sdr_os.learning.objective` defines that loss."""

from dataclasses import replace

import numpy as np

from sdr_os.api import Array, Networks
from sdr_os.config.settings import PpoSettings
from sdr_os.learning import objective
from sdr_os_jit.compiler.elementary import exp
from sdr_os_jit.compiler.graph import Memory
from sdr_os_jit.compiler.scalar import clip, gather, minimum, where
from sdr_os_jit.learner.networks import Actor, Critic
from sdr_os_jit.learner.perceptron import Floats, Workspace
from sdr_os_jit.learner.storage import Storage
from sdr_os_jit.physics.algebra import dot, subtract
from sdr_os_jit.runtime.kernels import Argument, allocate, own_rows, per_share, rows, shared
from sdr_os_jit.runtime.threads import Job

FEWEST_TILES, MOST_SHARES = 3, 32
"""Each share adds up a gradient of its own. Their number never depends on that of the threads."""


class Minibatches:
    """The samples in a new order, with each minibatch padded to whole tiles."""

    def __init__(self, space: Workspace, storage: Storage, settings: PpoSettings) -> None:
        self._space, self._storage = space, storage
        self.size = storage.envs * storage.horizon // settings.minibatches
        self.padded = self.size + -self.size % space.tile
        length = self.padded * settings.minibatches
        self._columns = allocate(1, length, dtype=np.int32)
        self._memory = allocate(len(storage.learnt), length)
        self.weights = allocate(1, self.padded)
        """Of each sample in a mean."""
        self.weights[:, : self.size] = 1 / self.size
        # Here a share is one row, for a row fits in the cache while it is read out of order.
        columns = replace(
            rows(self._columns), arguments=(Argument(self._columns.ctypes.data), Argument(0))
        )
        launch = space.launch(
            _pick, columns, per_share(storage.learnt), per_share(self._memory, "rows")
        )
        self._shuffling = Job([launch], length * len(self._memory), share=length, tile=length)

    def shuffle(self, order: Array) -> None:
        columns = self._columns.reshape(-1, self.padded)[:, : self.size]
        columns[...] = self._storage.columns(order[: columns.size]).reshape(columns.shape)
        self._space.threads.run(self._shuffling)

    def rows(self, minibatch: int, name: str) -> Floats:
        return self._memory[self._storage.rows[name], minibatch * self.padded :]


class Gradient:
    def __init__(
        self,
        space: Workspace,
        networks: Networks,
        weights: Floats,
        samples: Minibatches,
        settings: PpoSettings,
    ) -> None:
        self._space, self._weights, self._settings = space, weights, settings
        self._actions = actions = len(networks.log_std)
        self._actor, self._critic = actor, critic = (
            Actor(space, networks, weights),
            Critic(space, networks, weights),
        )
        tiles = samples.padded // space.tile
        share = space.tile * max(FEWEST_TILES, -(-tiles // MOST_SHARES))
        # After the gradient come the sums of the figures, and room to overrun them.
        figures = space.allocate(space.whole_vectors(2 * actions + 2))
        self._totals = totals = allocate(
            -(-samples.padded // share), len(weights) + figures.shape[1]
        )
        self._constants = np.zeros(2 * actions + 2, dtype=np.float32)
        ones = space.allocate(1)
        ones[...] = 1.0
        forward = [*actor.forward(), *critic.forward()]
        backward = [
            *actor.backward(totals[:, actor.start :]),
            *critic.backward(totals[:, critic.start :]),
            *space.add_products(ones, figures, figures.shape[1], totals[:, len(weights) :]),
        ]
        self._jobs = []
        for minibatch in range(settings.minibatches):
            seen = rows(samples.rows(minibatch, "observations"))
            show = space.launch(self._show, seen, *critic.inputs, *actor.inputs)
            batch = [
                rows(samples.rows(minibatch, x))
                for x in ("means", "noise", "advantages", "returns")
            ]
            given = (shared(self._constants), rows(samples.weights), own_rows(figures), *batch)
            tails = (*critic.outputs, *critic.output_slopes, *actor.outputs, *actor.output_slopes)
            launches = [
                show,
                *forward,
                space.launch(self._differentiate, *given, *tails),
                *backward,
            ]
            self._jobs.append(Job(launches, samples.padded, share, space.tile))

    def __call__(self, minibatch: int, old_log_std: Floats) -> Floats:
        """The gradient, and after it the policy's loss, the value's loss and the divergence."""
        settings, actions, size = self._settings, self._actions, len(self._weights)
        log_std = self._weights[:actions]
        scales = np.exp(old_log_std), np.exp(-log_std)
        self._constants[...] = *scales[0], *scales[1], (old_log_std - log_std).sum(), settings.clip
        self._totals[...] = 0.0
        self._space.threads.run(self._jobs[minibatch])
        total = self._totals.sum(axis=0)
        slopes, squared_shifts, (gain, value_loss) = np.split(
            total[size:][: 2 * actions + 2], [actions, 2 * actions]
        )
        total[:actions] = slopes - settings.entropy
        kl = objective.divergence(np, np.sqrt(squared_shifts)[None], old_log_std, log_std)
        total[size : size + 3] = -gain - settings.entropy * log_std.sum(), value_loss, kl
        return total[: size + 3]

    def _show(self, observations: Memory, critic: Memory, *actor: Memory) -> None:
        critic[:] = seen = observations[:]
        self._actor.show(seen, actor)

    def _differentiate(
        self, constants: Memory, weights: Memory, figures: Memory, *rest: Memory
    ) -> None:
        """One sample's part in the figures, and in the loss's slope for each output."""
        old_mean, old_noise, (advantage,), (target,), (value,), value_slope, *actor = rest
        actions, weight, copies = self._actions, weights[0], len(actor) // 2
        old_std, inverse_std = constants[:actions], constants[actions : 2 * actions]
        narrowing, reach = constants[2 * actions :]
        drawn, shift = old_noise[:], subtract(self._actor.mean(actor[:copies]), old_mean[:])
        noise = [(old_std[i] * drawn[i] - shift[i]) * inverse_std[i] for i in range(actions)]
        ratio = exp((dot(drawn, drawn) - dot(noise, noise)) * 0.5 + narrowing)
        free, clipped = ratio * advantage, clip(ratio, 1 - reach, 1 + reach) * advantage
        # The loss's slope for the log of the action's probability. A clipped gain has none.
        slope = where(free > clipped, 0.0, -free * weight)
        self._actor.blame(
            [slope * noise[i] * inverse_std[i] for i in range(actions)], actor[copies:]
        )
        error = value - target
        value_slope[0] = 2 * error * weight
        figures[: 2 * actions + 2] = [
            *(slope * (each * each - 1) for each in noise),
            *(each * each * weight for each in shift),
            minimum(free, clipped) * weight,
            error * error * weight,
        ]


def _pick(columns: Memory, source: Memory, to: Memory) -> None:
    to[0] = gather(source, columns[0])
