"""An iteration's samples, with a row for each figure and the samples along it."""

import numpy as np

from sdr_os.api import Array, Environment
from sdr_os.learning.collector import Rollout
from sdr_os_jit.arrays.library import padded
from sdr_os_jit.learner.perceptron import Floats
from sdr_os_jit.runtime.kernels import allocate


class Storage:
    """Step `t` of environment `n` is in column `t * self.stride + n`."""

    def __init__(self, environment: Environment, horizon: int) -> None:
        self.envs, self.horizon, self.stride = environment.envs, horizon, padded(environment.envs)
        actions = environment.actions
        learnt = {"observations": environment.observation.shape[1], "means": actions}
        learnt |= {"noise": actions, "advantages": 1, "returns": 1}
        sizes = learnt | dict.fromkeys(("rewards", "done", "timed_out", "values"), 1)
        ends = np.cumsum(list(sizes.values())).tolist()
        self.rows = {
            name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)
        }
        self.memory: Floats = allocate(ends[-1], (horizon + 1) * self.stride)
        self.learnt = self.memory[: sum(learnt.values())]
        """The rows that minibatches are made of."""
        wide = [self.by_step(name) for name in ("observations", "means", "noise")]
        narrow = [self.by_step(name)[:-1, :, 0] for name in ("rewards", "done", "timed_out")]
        self.rollout = Rollout(wide[0], wide[1][:-1], wide[2][:-1], *narrow)

    def __getitem__(self, name: str) -> Floats:
        return self.memory[self.rows[name]]

    def at(self, name: str, step: int) -> Floats:
        return self[name][:, step * self.stride :]

    def by_step(self, name: str) -> Floats:
        """A view (T + 1, N, figures)."""
        steps = self[name].reshape(-1, self.horizon + 1, self.stride)
        return steps[:, :, : self.envs].transpose(1, 2, 0)

    def columns(self, samples: Array) -> Array:
        """Of samples that are numbered step by step, without padding."""
        return samples + samples // self.envs * (self.stride - self.envs)
