"""An environment without physics, which shows every learner the same things."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from sdr_os.api import Array, Arrays, Mirror, Networks
from sdr_os.config.settings import NetworkSettings
from sdr_os.conformance.reference import Experience, Values
from sdr_os.learning.networks import initial_networks

HORIZON, OBSERVED = 8, 5
MIRROR = Mirror(
    observation=np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]], dtype=np.float32),
    action=np.array([[0, -1], [-1, 0]], dtype=np.float32),
)


class ScriptedEnvironment:
    """Implements `sdr_os.api.Environment`. Only the rewards depend on the actions."""

    envs, actions, actor_inputs = 32, 2, 3

    def __init__(self, arrays: Arrays) -> None:
        self.arrays, random = arrays, np.random.default_rng(0)
        self._observations = random.normal(0.5, 1.5, (HORIZON, self.envs, OBSERVED))
        luck = random.random((HORIZON, self.envs))
        self._done, self._timed_out = ((luck < share).astype(np.float64) for share in (0.3, 0.15))
        self._taken: list[Values] = []
        self.observation = arrays.asarray(self._observations[0])
        self.final_observation = arrays.zeros(self.envs, OBSERVED)
        self.groups: Mapping[str, int] = {"policy": self.actor_inputs, "critic": OBSERVED}
        self.reward, self.done, self.timed_out = (arrays.zeros(self.envs) for _ in range(3))

    def step(self, actions: Array) -> None:
        """The script repeats after `HORIZON` steps."""
        now, asarray = len(self._taken) % HORIZON, self.arrays.asarray
        self._taken.append(self.arrays.to_numpy(actions).astype(np.float64))
        self.reward[...] = asarray(_reward(self._observations[now], self._taken[-1]))
        self.done[...] = asarray(self._done[now])
        self.timed_out[...] = asarray(self._timed_out[now])
        later = self._observations[(now + 1) % HORIZON]
        # An episode ends where it was, so a learner may carry on from either observation.
        ended = self._done[now, :, None] > 0
        self.final_observation[...] = asarray(np.where(ended, self._observations[now], later))
        self.observation[...] = asarray(later)

    def group(self, name: str) -> Array:
        return self.observation[:, : self.groups[name]]

    def experience(self) -> Experience:
        """The latest `HORIZON` steps."""
        actions = np.stack(self._taken[-HORIZON:])
        observations = np.concatenate([self._observations, self._observations[:1]])
        rewards = _reward(self._observations, actions)
        return Experience(observations, actions, rewards, self._done, self._timed_out)

    def networks(self, activation: Literal["relu", "elu"], mirrored: bool) -> Networks:
        """Small networks in the middle of training: nothing in them is zero or one."""
        settings = NetworkSettings(actor=(6, 4), critic=(6,), activation=activation, initial_std=1)
        new, random = initial_networks(self, settings, None, 0), np.random.default_rng(1)

        def draw(mean: float, *shape: int) -> Array:
            return random.normal(mean, 0.25, shape).astype(np.float32)

        return replace(
            new,
            actor=tuple((draw(0, *w.shape), draw(0.3, *b.shape)) for w, b in new.actor),
            critic=tuple((draw(0, *w.shape), draw(0.5, *b.shape)) for w, b in new.critic),
            log_std=draw(-1.5, self.actions),
            mean=np.array([0.3, 0.3, 0.0, 0.8, -0.4], dtype=np.float32),
            variance=np.array([2.0, 2.0, 3.0, 1.5, 4.0], dtype=np.float32),
            samples=500.0,
            mirror=MIRROR if mirrored else None,
        )


def _reward(observations: Values, actions: Values) -> Values:
    return np.asarray(np.exp(-np.sum((actions - 0.3 * observations[..., :2]) ** 2, axis=-1)) / 2)
