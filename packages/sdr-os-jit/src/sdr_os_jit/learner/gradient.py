"""The gradient of PPO's loss on a minibatch. `sdr_os.learning.objective` defines that loss."""

from collections.abc import Iterator

import numpy as np

from sdr_os.api import Networks
from sdr_os.config.settings import PpoSettings
from sdr_os.learning import objective
from sdr_os_jit.compiler.elementary import exp
from sdr_os_jit.compiler.flow import each, only_if
from sdr_os_jit.compiler.graph import Memory, Scalar
from sdr_os_jit.compiler.scalar import as_number, clip, minimum, where
from sdr_os_jit.learner.minibatches import Minibatches
from sdr_os_jit.learner.networks import Actor, Critic
from sdr_os_jit.learner.perceptron import Floats, Workspace
from sdr_os_jit.physics.algebra import dot, subtract
from sdr_os_jit.runtime.kernels import (
    Argument,
    Kernel,
    Launch,
    Operand,
    allocate,
    own_rows,
    rows,
    shared,
)
from sdr_os_jit.runtime.threads import Job

FEWEST_TILES, MOST_SHARES = 3, 32
"""Each share adds up a gradient of its own. Their number never depends on that of the threads."""
BATCH = ("observations", "means", "noise", "advantages", "returns")


class Gradient:
    def __init__(
        self,
        space: Workspace,
        networks: Networks,
        weights: Floats,
        samples: Minibatches,
        settings: PpoSettings,
    ) -> None:
        self._space, self._weights, self._samples, self._settings = (
            space,
            weights,
            samples,
            settings,
        )
        self._actor, self._critic = (
            Actor(space, networks, weights),
            Critic(space, networks, weights),
        )
        self._actions = len(networks.log_std)
        self._constants = np.zeros(2 * self._actions + 2, dtype=np.float32)
        self._figures = space.allocate(space.whole_vectors(2 * self._actions + 2))
        share = space.tile * max(FEWEST_TILES, -(-samples.padded // space.tile // MOST_SHARES))
        # The sums of the figures follow the gradient.
        length = len(weights) + self._figures.shape[1]
        self._totals = allocate(-(-samples.padded // share), length + -length % space.tile)
        forward = [*self._actor.forward(), *self._critic.forward()]
        backward = [self._clearing(share), *self._backward()]
        self._jobs = [
            Job([show, *forward, loss, *backward], samples.padded, share, space.tile)
            for show, loss in self._reading()
        ]

    def __call__(self, minibatch: int, old_log_std: Floats) -> Floats:
        """The gradient, and after it the policy's loss, the value's loss and the divergence."""
        settings, actions, size = self._settings, self._actions, len(self._weights)
        log_std = self._weights[:actions]
        narrowing = [(old_log_std - log_std).sum(), settings.clip]
        self._constants[...] = np.concatenate([np.exp(old_log_std), np.exp(-log_std), narrowing])
        self._space.threads.run(self._jobs[minibatch])
        total: Floats = self._totals.sum(axis=0)
        sums = total[size:]
        total[:actions] = sums[:actions] - settings.entropy
        shift = np.sqrt(sums[None, actions : 2 * actions])
        gain, value_loss = sums[2 * actions : 2 * actions + 2]
        kl = objective.divergence(np, shift, old_log_std, log_std)
        sums[:3] = -gain - settings.entropy * log_std.sum(), value_loss, kl
        return total[: size + 3]

    def _reading(self) -> Iterator[tuple[Launch, Launch]]:
        """The launches that read each minibatch: before the networks, and after them."""
        actor, critic, kernels = self._actor, self._critic, list[Kernel]()
        given = (shared(self._constants), rows(self._samples.weights), own_rows(self._figures))
        ends = (*critic.outputs, *critic.output_slopes, *actor.outputs, *actor.output_slopes)
        for minibatch in range(self._settings.minibatches):
            seen, *batch = (rows(self._samples.rows(minibatch, name)) for name in BATCH)
            before, after = (seen, *critic.inputs, *actor.inputs), (*given, *batch, *ends)
            kernels = kernels or [
                Kernel.trace(function, operands, self._space.threads.target)
                for function, operands in ((self._show, before), (self._differentiate, after))
            ]
            yield kernels[0].launch(*before), kernels[1].launch(*after)

    def _backward(self) -> Iterator[Launch]:
        for network in (self._actor, self._critic):
            yield from network.backward(self._totals[:, network.start :])
        ones, sums = self._space.allocate(1), self._totals[:, len(self._weights) :]
        ones[...] = 1.0
        yield from self._space.add_products(ones, self._figures, self._figures.shape[1], sums)

    def _clearing(self, share: int) -> Launch:
        """The thread that takes a share clears its totals, and so has them in its own cache."""
        totals, tile = self._totals, self._space.tile
        done = Operand(None, (Argument(0, per_item=1, per_share=-share),))
        own = (Argument(totals.ctypes.data, per_share=totals.strides[0]), Argument(4 * tile))
        return self._space.launch(
            _clear_at_first, done, Operand("rows", own, totals.shape[1] // tile)
        )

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
            *(slope * (x * x - 1) for x in noise),
            *(x * x * weight for x in shift),
            minimum(free, clipped) * weight,
            error * error * weight,
        ]


def _clear_at_first(samples_done: Scalar, totals: Memory) -> None:
    with only_if(as_number(samples_done) < 1):
        for row in each(len(totals)):
            totals[row] = 0.0
