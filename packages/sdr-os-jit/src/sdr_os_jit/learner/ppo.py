"""The learner `jit`."""

import numpy as np

from sdr_os.api import Array, Device, Environment, Networks, Settings
from sdr_os.config.threads import thread_count
from sdr_os.learning.collector import Collector, Rollout
from sdr_os.learning.learner import PpoLearner
from sdr_os_jit.arrays.library import SHARE, JitArrays
from sdr_os_jit.compiler.graph import Memory
from sdr_os_jit.compiler.targets import host
from sdr_os_jit.learner.collector import QueuedCollector, can_queue
from sdr_os_jit.learner.gradient import Gradient
from sdr_os_jit.learner.minibatches import Minibatches
from sdr_os_jit.learner.networks import Critic
from sdr_os_jit.learner.optimiser import Optimiser
from sdr_os_jit.learner.perceptron import Workspace
from sdr_os_jit.learner.storage import Storage
from sdr_os_jit.runtime.kernels import rows
from sdr_os_jit.runtime.threads import Job, Threads

TILE = 64
"""Samples that go through the networks together. Their activations stay in the cache."""


class JitPpo(PpoLearner):
    def __init__(
        self, environment: Environment, networks: Networks, settings: Settings, device: Device
    ) -> None:
        super().__init__(environment, networks, settings, device)
        arrays, horizon = environment.arrays, settings.training.horizon
        target = arrays.target if isinstance(arrays, JitArrays) else host()
        self._threads = Threads(thread_count(settings.threads), target)
        self._map = self._threads.map
        self._optimiser = Optimiser(
            self._threads, self._adam, self._axes.shapes, self._directions, settings.ppo.beta2
        )
        self._adam, weights = self._optimiser.adam, self._optimiser.adam.weights
        self._storage = storage = Storage(environment, horizon)
        self._collector: Collector | QueuedCollector = (
            QueuedCollector(environment, networks, weights, storage)
            if can_queue(environment)
            else Collector(environment, networks, horizon)
        )
        self._valuing = _valuing(Workspace(self._threads, SHARE), networks, weights, storage)
        space = Workspace(self._threads, TILE)
        self._minibatches = Minibatches(space, storage, settings.ppo)
        self._gradient = Gradient(space, networks, weights, self._minibatches, settings.ppo)

    def iterate(self, seed: int) -> dict[str, float]:
        return self.learn(self._collector.collect(self._networks, seed), seed)

    @np.errstate(all="ignore")  # The loop drops an update that is not finite, and says so.
    def _update(self, rollout: Rollout, order: Array) -> None:
        self._prepare(rollout)
        self._minibatches.shuffle(order)
        self._optimiser.read_directions()
        adam, kept = self._adam, len(self._gradients)
        old_log_std, figures = self._networks.log_std, []
        for step in range(self._steps):
            own = self._gradient(step % self._settings.minibatches, old_log_std)
            gradient, rate, row = self._limit(own, adam)
            self._optimiser.step(gradient, rate)
            self._gradients[step % kept] = gradient
            figures.append(row)
        # Unlike processors round differently, which would part the ranks.
        adam.weights[...] = self._over_ranks(adam.weights)
        self._figures[...] = np.mean(figures, axis=0)

    def _prepare(self, rollout: Rollout) -> None:
        """Put the rollout into storage, with its advantages and returns, and find its moments."""
        storage = self._storage
        if rollout is not storage.rollout:
            for buffer, array in zip(storage.rollout, rollout, strict=True):
                buffer[...] = self._environment.arrays.to_numpy(array)
        self._threads.run(self._valuing)
        advantages, returns, values = (
            storage.by_step(x)[..., 0] for x in ("advantages", "returns", "values")
        )
        advantages[:-1], returns[:-1] = self._advantages(storage.rollout, values)
        seen = storage.rollout.observations[:-1].transpose(2, 0, 1)
        sums = np.stack([np.vecdot(seen, np.ones(storage.envs, "f4")), np.vecdot(seen, seen)])
        self._moments[...] = self._over_ranks(sums.sum(axis=2) / self._samples)


def _valuing(space: Workspace, networks: Networks, weights: Array, storage: Storage) -> Job:
    """The critic's values of all stored observations."""
    critic = Critic(space, networks, weights)
    launches = [
        space.launch(_copy, *critic.inputs, rows(storage["observations"])),
        *critic.forward(),
        space.launch(_copy, rows(storage["values"]), *critic.outputs),
    ]
    return Job(launches, storage.memory.shape[1], share=8 * space.tile, tile=space.tile)


def _copy(to: Memory, source: Memory) -> None:
    to[:] = source[:]
