"""A started GPU, and the CPU standing in for one."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass

import torch

from sdr_os.api import Settings
from sdr_os_torch.device import TorchArrays, TorchDevice, use_threads
from sdr_os_torch.gpu import memory
from sdr_os_torch.gpu.fake_graph import FakeGraph
from sdr_os_torch.gpu.fake_placement import FakeArrays
from sdr_os_torch.gpu.graphs import CudaGraph, Graph, GraphArrays

logger = logging.getLogger("sdr_os.gpu")

# An engine with its own allocator, the driver and cuBLAS all raise a plain RuntimeError.
FULL = re.compile(r"out.?of.?memory|out of \w+ pre-allocated memory|BLAS_STATUS_ALLOC_FAILED", re.I)


@dataclass(frozen=True, kw_only=True)
class Gpu(TorchDevice):
    engine_memory: int | None = None
    """Bytes for an engine to take as it starts, on a GPU where it cannot take more later."""

    def is_out_of_memory(self, error: Exception) -> bool:
        return super().is_out_of_memory(error) or bool(FULL.search(str(error)))


def real_gpu(kind: str, device: torch.device, settings: Settings) -> Gpu:
    """`settings.options` has `graphs` and `precision`, here and for the fake one."""
    use_threads(settings)
    return Gpu(
        kind=kind,
        name=torch.cuda.get_device_name(device),
        arrays=_arrays(device, CudaGraph, settings),
        precision=_precision(settings),
        deterministic=False,
    )


def fake_gpu(kind: str, name: str, settings: Settings) -> Gpu:
    use_threads(settings)
    return Gpu(
        kind=kind,
        name=name,
        arrays=_arrays(torch.device("cpu"), FakeGraph, settings),
        precision=_precision(settings),
        mock=True,
    )


def warn_if_crowded(settings: Settings, free: int) -> None:
    """Say so before the engine compiles for minutes. It is an estimate, so the run may try."""
    envs, fitting = settings.training.envs, memory.environments_that_fit(free)
    if settings.engine == "genesis" and envs > fitting:
        logger.warning(
            "training.envs is %d, and the GPU's free memory may hold only %d.", envs, fitting
        )


def _arrays(
    device: torch.device, graph: Callable[[torch.Generator], Graph], settings: Settings
) -> TorchArrays:
    if settings.options["graphs"]:
        return GraphArrays(device, graph, f"{settings.backend}.graphs")
    return FakeArrays(device) if settings.fake_device else TorchArrays(device)


def _precision(settings: Settings) -> torch.dtype:
    return torch.bfloat16 if settings.options["precision"] == "bf16" else torch.float32
