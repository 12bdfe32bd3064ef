"""Refusing arrays that a real GPU would find on the host. To the fake one they look alike."""

from contextlib import nullcontext
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from sdr_os.api import InputError
from sdr_os_torch.device import TorchArrays
from sdr_os_torch.gpu.graphs import Work
from sdr_os_torch.namespace import CREATORS

RANDOM = ("rand", "randint", "randn", "randperm")
FROM_VALUES = ("as_tensor", "asarray", "tensor")
FACTORIES = {getattr(torch, name) for name in (*CREATORS, *RANDOM, *FROM_VALUES, "logspace")}


class NoHostArrays(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        # A GPU's kernels do take a single number from the host.
        if func in FACTORIES and result.ndim and _is_for_host(args, kwargs or {}):
            raise InputError(
                f"torch.{func.__name__} makes an array on the host, which a GPU cannot use.",
                "In a term, make arrays with `state.xp` or `state.constant`, and name no device.",
            )
        return result


class FakeArrays(TorchArrays):
    """The fake device's arrays when graphs are off."""

    def capture(self, work: Work) -> Work:
        is_warm = False

        def checked() -> None:
            nonlocal is_warm
            # As with a graph, the first call may make what it needs in any way.
            with NoHostArrays() if is_warm else nullcontext():
                work()
            is_warm = True

        return checked


def _is_for_host(args: Any, kwargs: Any) -> bool:
    """The fake device is never named by text: it comes from an array, or from `xp`."""
    if (device := kwargs.get("device")) is not None:
        return isinstance(device, str)
    return not any(isinstance(each, torch.Tensor) for each in (*args, *kwargs.values()))
