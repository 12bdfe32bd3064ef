"""Gathering experience from the engine `jit`, with the actor in the same queue as the physics.

A thread then takes some environments through the whole rollout, with no word to any other.
"""

from collections.abc import Callable

import numpy as np

from sdr_os.api import Environment, Networks
from sdr_os.learning.collector import Rollout
from sdr_os.learning.normaliser import deviation
from sdr_os_jit.arrays.library import SHARE, JitArrays
from sdr_os_jit.arrays.random import Draws
from sdr_os_jit.compiler.graph import Memory, Scalar
from sdr_os_jit.learner.networks import Actor
from sdr_os_jit.learner.perceptron import Floats, Workspace
from sdr_os_jit.learner.storage import Storage
from sdr_os_jit.runtime.kernels import Kernel, Launch, Operand, rows, shared

OUTCOMES = {"rewards": "reward", "done": "done", "timed_out": "timed_out"}


def can_queue(environment: Environment) -> bool:
    arrays, names = environment.arrays, ("observation", *OUTCOMES.values())
    return isinstance(arrays, JitArrays) and all(
        arrays.owns(getattr(environment, x)) for x in names
    )


class QueuedCollector:
    def __init__(
        self, environment: Environment, networks: Networks, weights: Floats, storage: Storage
    ) -> None:
        """The actor is always what `weights` hold."""
        assert isinstance(environment.arrays, JitArrays)
        self._environment, self._arrays, self._storage = environment, environment.arrays, storage
        self._actor = actor = Actor(Workspace(self._arrays.threads, SHARE), networks, weights)
        self._action = self._arrays.zeros(environment.envs, environment.actions)
        self._normaliser = np.zeros((2, len(networks.mean)), dtype=np.float32)
        self._std = np.zeros(environment.actions, dtype=np.float32)
        self._forward = list(actor.forward())
        steps = range(storage.horizon)
        given = (environment.observation.operand, *map(shared, self._normaliser))
        self._observing = self._launches(
            self._observe,
            [
                (*given, rows(storage.at("observations", t)), *actor.inputs)
                for t in (*steps, len(steps))
            ],
        )
        given = (*self._arrays.stream.reserve(0), shared(self._std), self._action.operand)
        kept = [[rows(storage.at(name, t)) for name in ("means", "noise")] for t in steps]
        self._acting = self._launches(self._act, [(*given, *x, *actor.outputs) for x in kept])
        given = tuple(getattr(environment, name).operand for name in OUTCOMES.values())
        kept = [[rows(storage.at(name, t)) for name in OUTCOMES] for t in steps]
        self._keeping = self._launches(_keep, [(*given, *each) for each in kept])

    def collect(self, networks: Networks, seed: int) -> Rollout:
        arrays = self._arrays
        self._normaliser[...] = networks.mean, 1 / deviation(networks)
        self._std[...] = np.exp(networks.log_std)
        arrays.seed(seed)
        with arrays.queueing():
            for observe, act, keep in zip(
                self._observing, self._acting, self._keeping, strict=False
            ):
                arrays.run(
                    observe, *self._forward, act.starting_with(*arrays.stream.reserve(self._draws))
                )
                self._environment.step(self._action)
                arrays.run(keep)
            arrays.run(self._observing[-1])
        return self._storage.rollout

    def _launches(
        self, function: Callable[..., None], calls: list[tuple[Operand, ...]]
    ) -> list[Launch]:
        kernel = Kernel.trace(function, calls[0], self._arrays.target)
        return [kernel.launch(*operands) for operands in calls]

    def _observe(
        self, raw: Memory, mean: Memory, factor: Memory, kept: Memory, *inputs: Memory
    ) -> None:
        kept[:] = seen = [(raw[i] - mean[i]) * factor[i] for i in range(len(raw))]
        self._actor.show(seen, inputs)

    def _act(self, env: Scalar, key: Scalar, first: Scalar, std: Memory, *rest: Memory) -> None:
        (action, kept_mean, kept_noise, *outputs), draws = rest, Draws(env, key, first)
        kept_mean[:] = mean = self._actor.mean(outputs)
        kept_noise[:] = noise = draws.normal(len(mean))
        action[:] = [mean[i] + std[i] * noise[i] for i in range(len(mean))]
        self._draws = draws.count


def _keep(*memories: Memory) -> None:
    for source, kept in zip(memories[: len(OUTCOMES)], memories[len(OUTCOMES) :], strict=True):
        kept[0] = source[0]
