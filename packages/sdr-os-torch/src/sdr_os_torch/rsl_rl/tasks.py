"""SDR_OS's tasks for someone else's rsl_rl script."""

from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import torch
from rsl_rl.models import MLPModel
from tensordict import TensorDict

from sdr_os.api import InputError, Verdict
from sdr_os.config.sources import from_environment, from_mapping
from sdr_os.files import write_whole
from sdr_os.policy.controller import OnnxController
from sdr_os.policy.export import to_onnx
from sdr_os.policy.policy import Policy
from sdr_os.training.plan import make_plan
from sdr_os.training.selection import examiners
from sdr_os.training.setup import Setup
from sdr_os_torch.device import TorchArrays
from sdr_os_torch.rsl_rl.adapter import VecEnvAdapter
from sdr_os_torch.rsl_rl.models import read_actor


class TaskVecEnv(VecEnvAdapter):
    """A task as an `rsl_rl.env.VecEnv`, with the observation groups "policy" and "critic".

    The arguments are those of `sdr_os.train`. First episodes are always of random length, so
    `init_at_random_ep_len` changes nothing.
    """

    def __init__(
        self,
        task: str | PathLike[str],
        *,
        robot: str | PathLike[str] | None = None,
        envs: int | None = None,
        backend: str | None = None,
        engine: str | None = None,
        seed: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        given = {"task": fspath(task), "robot": robot and fspath(robot), "learner": "rsl_rl"}
        options = {"backend": backend, "engine": engine, "seed": seed, "training.envs": envs}
        self._plan = plan = make_plan([
            from_environment(),
            from_mapping(settings or {}, "settings"),
            from_mapping({**given, **options}, "argument"),
        ])  # fmt: skip
        self._setup = setup = Setup(plan)
        assert isinstance(setup.device.arrays, TorchArrays)
        super().__init__(setup.device.adapt(setup.environment), setup.device.arrays)
        self.cfg = plan.settings.model_dump(mode="json")
        self.max_episode_length = round(plan.task.episode_seconds / plan.task.control_dt)
        self.episode_length_buf = torch.zeros(self.num_envs, dtype=torch.long, device=self.device)
        self._steps = 0

    def step(
        self, actions: torch.Tensor
    ) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        observations, rewards, dones, extras = super().step(actions)
        self.episode_length_buf = (self.episode_length_buf + 1) * ~dones
        self._steps += 1
        # Reading the statistics waits for the device, so it is not done in every step.
        if self._steps % self._plan.settings.training.horizon == 0:
            statistics = self._setup.environment.take_statistics()
            extras["log"] = {f"Task/{name}": value for name, value in statistics.items()}
        return observations, rewards, dones, extras

    def export(self, actor: MLPModel, path: str | PathLike[str]) -> None:
        """Write `actor` as SDR_OS's ONNX file, which takes raw readings and gives joint targets."""
        if actor.obs_groups != ["policy"]:
            raise InputError(
                f"this actor sees {actor.obs_groups}, and a robot only knows ['policy'].",
                "Train with obs_groups={'actor': ['policy'], 'critic': ['critic']}.",
            )
        write_whole(Path(path), to_onnx(Policy.of(self._plan.task, read_actor(actor))))

    def test(self, path: str | PathLike[str]) -> Verdict:
        """Put an exported file through the task's test."""
        return examiners(self._plan)[0].run(OnnxController.read(Path(path)), "test")
