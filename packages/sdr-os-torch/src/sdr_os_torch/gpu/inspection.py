"""The part of a probe that loads the driver. It runs in a child process."""

from collections.abc import Callable

import torch

from sdr_os.api import Probe
from sdr_os_torch.gpu import memory
from sdr_os_torch.gpu.host import no_such_gpu


def free_memory() -> int:
    """Bytes that the current GPU can still give."""
    return torch.cuda.mem_get_info()[0]


def inspect_gpu(number: int, *, fix: str, usable: Callable[[], int] = free_memory) -> Probe:
    """Compute on the GPU, since a torch that lacks kernels for it still lists it."""
    details = {}
    try:
        torch.cuda.init()  # type: ignore[no-untyped-call]
        if number >= (count := torch.cuda.device_count()):
            return no_such_gpu(number, count)
        torch.cuda.set_device(number)
        properties = torch.cuda.get_device_properties(number)
        details["capability"] = f"{properties.major}.{properties.minor}"
        _compute(number)
        free = usable()
    except RuntimeError as error:
        if "out of memory" in str(error):
            return _crowded(f"GPU {number} has no free memory")
        reason = f"torch cannot use GPU {number}: {_first_sentence(error)}"
        return Probe(reason=reason, fix=fix, details=details)
    fitting = memory.environments_that_fit(free)
    if fitting < memory.FEWEST_ENVIRONMENTS:
        return _crowded(f"{properties.name} has only {free // memory.MIB} MiB free")
    sizes = memory.sizes_that_fit(free)
    details["memory"] = (
        f"{free // memory.MIB:,} of {properties.total_memory // memory.MIB:,} MiB free, "
        f"for about {fitting:,} environments"
    )
    return Probe(
        device=properties.name,
        details=details,
        warnings=[
            f"{properties.name} is short of memory, so {name} is {size} by default."
            for name, size in sizes.items()
        ],
        defaults=dict(sizes),
    )


def _compute(number: int) -> None:
    square = torch.ones(8, 8, device=torch.device("cuda", number))
    (square @ square).sum().item()


def _crowded(reason: str) -> Probe:
    return Probe(reason=reason, fix="Close what else is using it, or use --backend cpu.")


def _first_sentence(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
