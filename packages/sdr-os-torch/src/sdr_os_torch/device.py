"""A torch device. A backend for new torch hardware starts one of these."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

import array_api_compat.torch as xp
import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from sdr_os.api import Array, Device, Settings
from sdr_os.config.threads import thread_count
from sdr_os.plugins.host import processor_name
from sdr_os_torch.namespace import namespace_on


class TorchArrays:
    """Implements `sdr_os.api.Arrays` on any torch device."""

    library = "torch"
    xp: Any = xp

    def __init__(self, device: torch.device | str) -> None:
        self.device = torch.device(device)
        self.xp = namespace_on(self.device)
        self.generator = torch.Generator(self.device)
        self.seeded_too = WeakSet[Any]()
        """Libraries on this device that draw for the same learner, with streams of their own."""

    def asarray(self, values: ArrayLike) -> Array:
        host = np.asarray(values)
        host = host.astype(np.float32 if host.dtype.kind == "f" else host.dtype, order="C")
        return torch.from_numpy(host).to(self.device)

    def to_numpy(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.detach().to("cpu", copy=True).contiguous().numpy())

    def zeros(self, *shape: int) -> Array:
        return torch.zeros(shape, dtype=torch.float32, device=self.device)

    def seed(self, seed: int) -> None:
        self.generator.manual_seed(seed)
        for other in self.seeded_too:
            other.seed(seed)

    def uniform(self, *shape: int) -> Array:
        return torch.rand(shape, generator=self.generator, device=self.device)

    def normal(self, *shape: int) -> Array:
        return torch.randn(shape, generator=self.generator, device=self.device)

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        return work


@dataclass(frozen=True, kw_only=True)
class TorchDevice(Device):
    arrays: TorchArrays
    precision: torch.dtype = torch.float32
    """What the learner's hidden layers compute in. Weights and losses stay float32."""

    def synchronize(self) -> None:
        torch.get_device_module(self.arrays.device).synchronize(self.arrays.device)

    def peak_memory(self) -> int | None:
        device = self.arrays.device
        # Not every kind of device keeps this count. The CPU does not.
        peak = getattr(torch.get_device_module(device), "max_memory_allocated", None)
        return peak(device) if peak else None

    def is_out_of_memory(self, error: Exception) -> bool:
        # The CPU allocator raises a plain RuntimeError.
        return isinstance(error, MemoryError | torch.OutOfMemoryError) or (
            "can't allocate memory" in str(error)
        )


def use_threads(settings: Settings) -> None:
    """Keep torch within the run's thread budget."""
    torch.set_num_threads(thread_count(settings.threads))


def start_cpu(settings: Settings) -> TorchDevice:
    use_threads(settings)
    return TorchDevice(kind="cpu", name=processor_name(), arrays=TorchArrays("cpu"))
