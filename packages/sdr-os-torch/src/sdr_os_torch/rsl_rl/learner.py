"""The `rsl_rl` learner: the library's PPO, driven as its own runner drives it.

The runner itself is left out, since it prints, pickles and wants a log folder of its own.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from rsl_rl.algorithms import PPO
from rsl_rl.storage import RolloutStorage

from sdr_os.api import Environment, Networks, Settings, Tensors
from sdr_os.math.arrays import derive_seed
from sdr_os_torch.device import TorchDevice
from sdr_os_torch.rsl_rl.adapter import VecEnvAdapter
from sdr_os_torch.rsl_rl.models import build_models, load_statistics, read_models


class RslRlLearner:
    """Implements `sdr_os.api.Learner`."""

    def __init__(
        self, environment: Environment, networks: Networks, settings: Settings, device: TorchDevice
    ) -> None:
        self._environment, self._networks = environment, networks
        self._arrays, self._horizon = device.arrays, settings.training.horizon
        self._adapter = adapter = VecEnvAdapter(environment, device.arrays)
        observations, place, ppo = adapter.get_observations(), str(adapter.device), settings.ppo
        shape = (environment.envs, self._horizon, observations, [environment.actions])
        with self._seeded(0):
            actor, critic = build_models(networks, observations)
        self.algorithm = PPO(
            actor,
            critic,
            RolloutStorage("rl", *shape, place),
            num_learning_epochs=ppo.epochs,
            num_mini_batches=ppo.minibatches,
            clip_param=ppo.clip,
            gamma=ppo.gamma,
            lam=ppo.gae_lambda,
            entropy_coef=ppo.entropy,
            learning_rate=ppo.learning_rate,
            max_grad_norm=ppo.max_grad_norm,
            desired_kl=ppo.kl_target,
            device=place,
        )
        for group in self.algorithm.optimizer.param_groups:
            group["betas"] = (group["betas"][0], ppo.beta2)

    def iterate(self, seed: int) -> dict[str, float]:
        actor, critic = self.algorithm.actor, self.algorithm.critic
        self._environment.arrays.seed(seed)
        with self._seeded(derive_seed(seed, 1)):
            self._collect()
            figures = self._update()
        self._networks = read_models(actor, critic, self._networks)
        # The two normalisers can differ in their last bit, and a checkpoint holds only one.
        load_statistics(self._networks, actor, critic)
        return figures

    def networks(self) -> Networks:
        return self._networks

    def state(self) -> Tensors:
        moments = self.algorithm.optimizer.state_dict()["state"]
        return {"learning_rate": np.array([self.algorithm.learning_rate])} | {
            f"{index}.{name}": self._arrays.to_numpy(tensor)
            for index, tensors in moments.items()
            for name, tensor in tensors.items()
        }

    def load_state(self, state: Tensors) -> None:
        saved = self.algorithm.optimizer.state_dict()
        saved["param_groups"][0]["lr"] = float(state["learning_rate"][0])
        for key in state.keys() - {"learning_rate"}:
            index, name = key.split(".")
            saved["state"].setdefault(int(index), {})[name] = torch.tensor(state[key])
        self.algorithm.load({"optimizer_state_dict": saved}, {"optimizer": True}, strict=True)

    @torch.no_grad()
    def _collect(self) -> None:
        observations = self._adapter.get_observations()
        for _ in range(self._horizon):
            observations, *outcome = self._adapter.step(self.algorithm.act(observations))
            self.algorithm.process_env_step(observations, *outcome)
        self.algorithm.compute_returns(observations)

    def _update(self) -> dict[str, float]:
        try:
            losses, statistics = self.algorithm.update()
        except RuntimeError:
            # torch will not sample with a deviation of NaN. The loop drops such an update.
            if all(weight.isfinite().all() for weight in self.algorithm.actor.parameters()):
                raise
            return {}
        return {
            "policy_loss": losses["surrogate"],
            "value_loss": losses["value"],
            "learning_rate": statistics["Optimizer/learning_rate"],
            "action_std": statistics["Model/mean_policy_std"],
        }

    @contextmanager
    def _seeded(self, seed: int) -> Iterator[None]:
        """The library draws from torch's global stream, which is put back afterwards."""
        device = self._arrays.device
        accelerators = [] if device.type == "cpu" else [device]
        with torch.random.fork_rng(accelerators, device_type=device.type):
            torch.manual_seed(seed)
            yield
