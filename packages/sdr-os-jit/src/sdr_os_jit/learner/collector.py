"""Gathering experience from the engine `jit`, with the actor in the same queue as the physics.

A thread then takes some environments through the whole rollout, with no word to any other.
"""

from collections.abc import Callable, Iterable

import numpy as np

from sdr_os.api import Environment, Networks
from sdr_os.learning.collector import Rollout
from sdr_os.learning.normaliser import deviation
from sdr_os_jit.arrays.library import SHARE, JitArrays
from sdr_os_jit.arrays.random import OPERANDS, Draws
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

        def launches(
            function: Callable[..., None], *given: Operand, keeping: Iterable[str]
        ) -> list[Launch]:
            """One for each step, and one more. Their last operands are that step's storage."""
            kept = [[rows(storage.at(name, t)) for name in keeping] for t in (*steps, len(steps))]
            kernel = Kernel.trace(function, (*given, *kept[0]), self._arrays.target)
            return [kernel.launch(*given, *each) for each in kept]

        raw, normaliser = environment.observation.operand, map(shared, self._normaliser)
        self._observing = launches(
            self._observe, raw, *normaliser, *actor.inputs, keeping=["observations"]
        )
        given = (*OPERANDS, shared(self._std), self._action.operand, *actor.outputs)
        self._acting = launches(self._act, *given, keeping=["means", "noise"])
        outcomes = (getattr(environment, name).operand for name in OUTCOMES.values())
        self._keeping = launches(_keep, *outcomes, keeping=OUTCOMES)

    def collect(self, networks: Networks, seed: int) -> Rollout:
        arrays = self._arrays
        self._normaliser[...] = networks.mean, 1 / deviation(networks)
        self._std[...] = np.exp(networks.log_std)
        arrays.seed(seed)
        with arrays.queueing():
            for step in range(self._storage.horizon):
                arrays.run(self._observing[step], *self._forward)
                arrays.run(arrays.stream.feed(self._acting[step], self._draws))
                self._environment.step(self._action)
                arrays.run(self._keeping[step])
            arrays.run(self._observing[-1])
        return self._storage.rollout

    def _observe(self, raw: Memory, mean: Memory, factor: Memory, *rest: Memory) -> None:
        *inputs, kept = rest
        kept[:] = seen = [(raw[i] - mean[i]) * factor[i] for i in range(len(raw))]
        self._actor.show(seen, inputs)

    def _act(self, key: Scalar, first: Scalar, env: Scalar, std: Memory, *rest: Memory) -> None:
        (action, *outputs, kept_mean, kept_noise), draws = rest, Draws(key, first, env)
        kept_mean[:] = mean = self._actor.mean(outputs)
        kept_noise[:] = noise = draws.normal(len(mean))
        action[:] = [mean[i] + std[i] * noise[i] for i in range(len(mean))]
        self._draws = draws.count


def _keep(*memories: Memory) -> None:
    for source, kept in zip(memories[: len(OUTCOMES)], memories[len(OUTCOMES) :], strict=True):
        kept[0] = source[0]
