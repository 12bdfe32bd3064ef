"""The array API on one device. torch's own would make every new array on the host."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import array_api_compat.torch as usual
import torch

from sdr_os.api import Array

CREATORS = ("arange", "empty", "eye", "full", "linspace", "ones", "zeros")
"""The functions that have no array to take the device from."""


def namespace_on(device: torch.device) -> Any:
    creators = {name: getattr(usual, name) for name in CREATORS} | {"asarray": _asarray}
    bound = {name: _bind(create, device) for name, create in creators.items()}
    return SimpleNamespace(**(vars(usual) | bound))


def _bind(create: Callable[..., Array], default: torch.device) -> Callable[..., Array]:
    def bound(*arguments: Any, device: Any = None, **options: Any) -> Array:
        return create(*arguments, device=default if device is None else device, **options)

    return bound


def _asarray(values: Any, /, *, copy: bool | None = None, **options: Any) -> Array:
    # Filling hands the number to a kernel. A copy from the host could not be part of a graph.
    if type(values) in (bool, int, float):
        return usual.full((), values, **options)
    return usual.asarray(values, copy=copy, **options)
