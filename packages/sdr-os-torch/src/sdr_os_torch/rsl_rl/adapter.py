"""An `sdr_os.api.Environment` as rsl_rl expects one."""

from typing import Any

import torch
from rsl_rl.env import VecEnv
from tensordict import TensorDict

from sdr_os.api import Array, Environment
from sdr_os.math.arrays import move
from sdr_os_torch.device import TorchArrays

OBSERVATION_GROUPS = {"actor": ["policy"], "critic": ["critic"]}


class VecEnvAdapter(VecEnv):
    """The group "policy" is what a real robot can know; "critic" adds the privileged rest."""

    def __init__(self, environment: Environment, arrays: TorchArrays) -> None:
        self._environment, self._arrays = environment, arrays
        self.num_envs, self.num_actions = environment.envs, environment.actions
        self.device = arrays.device

    def get_observations(self) -> TensorDict:
        everything = self._fetch(self._environment.observation)
        groups = {"policy": everything[:, : self._environment.actor_inputs], "critic": everything}
        own = self._environment.groups.keys() - groups.keys()
        groups |= {name: self._fetch(self._environment.group(name)) for name in sorted(own)}
        return TensorDict(groups, batch_size=[self.num_envs], device=self._arrays.device)

    def step(
        self, actions: torch.Tensor
    ) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        environment = self._environment
        environment.step(move(actions.detach(), self._arrays, environment.arrays))
        rewards, dones = self._fetch(environment.reward), self._fetch(environment.done) > 0
        extras = {"time_outs": self._fetch(environment.timed_out) > 0}
        return self.get_observations(), rewards, dones, extras

    def _fetch(self, buffer: Array) -> torch.Tensor:
        """Always a copy: rsl_rl keeps what it is given, and the environment overwrites it."""
        tensor: torch.Tensor = move(buffer, self._environment.arrays, self._arrays)
        return tensor.clone() if tensor is buffer else tensor
