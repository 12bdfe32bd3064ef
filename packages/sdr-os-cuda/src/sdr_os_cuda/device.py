"""Starting an NVIDIA GPU."""

from dataclasses import dataclass

import torch

from sdr_os.api import Engine, Environment, InputError, Scene, Settings
from sdr_os_cuda.probe import FAKE_NAME, VISIBLE
from sdr_os_torch.gpu.device import Gpu, fake_gpu, real_gpu, warn_if_crowded
from sdr_os_torch.gpu.inspection import free_memory
from sdr_os_torch.gpu.selection import claim_gpu

AMPERE = (8, 0)


@dataclass(frozen=True, kw_only=True)
class NvidiaGpu(Gpu):
    """It runs the engine `jit` itself. Other engines need neither LLVM nor NVIDIA's bindings."""

    def jit_engine(self, scene: Scene) -> Engine:
        from sdr_os_cuda.jit.engine import create

        return create(scene, self.arrays, self.name)

    def adapt(self, environment: Environment) -> Environment:
        """Of all arrays, only the compiled engine's have this device's behind them."""
        if getattr(environment.arrays, "device", None) is not self.arrays:
            return environment
        from sdr_os_cuda.jit.environment import InTorch

        return InTorch(environment)


def start(settings: Settings) -> NvidiaGpu:
    if settings.fake_device:
        return NvidiaGpu(**vars(fake_gpu("cuda", FAKE_NAME, settings)))
    device = claim_gpu(settings.device, [VISIBLE], before=lambda: None)
    _set_precision(device, settings.options["precision"])
    warn_if_crowded(settings, free_memory())
    return NvidiaGpu(**vars(real_gpu("cuda", device, settings)))


def _set_precision(device: torch.device, precision: str) -> None:
    if precision != "fp32" and torch.cuda.get_device_capability(device) < AMPERE:
        raise InputError(
            f"{torch.cuda.get_device_name(device)} has no {precision} arithmetic.",
            "Use --set cuda.precision=fp32.",
        )
    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
