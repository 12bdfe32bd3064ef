"""Loading PTX and launching it, with NVIDIA's driver, on torch's context and stream."""

import ctypes
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch

from sdr_os.api import RunError
from sdr_os_jit.compiler.graph import Graph
from sdr_os_jit.compiler.ptx import BLOCK, gpu_target, ptx

WAY_ROUND = "Use --engine mujoco or --engine genesis, and please report this with `sdr-os doctor`."


class Launcher:
    def __init__(self, driver: Any, number: int) -> None:
        """`driver` is the module `cuda.bindings.driver`, and `number` the GPU's."""
        self._driver, self._functions = driver, dict[bytes, int]()
        self._call("cuInit", 0)
        (device,) = self._call("cuDeviceGet", number)
        # torch works in the primary context too, so its buffers and streams are valid here.
        (self._context,) = self._call("cuDevicePrimaryCtxRetain", device)
        attributes = driver.CUdevice_attribute
        (major,), (minor,) = (
            self._call("cuDeviceGetAttribute", attribute, device)
            for attribute in (
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        self.target = gpu_target(major, minor)

    def load(self, graph: Callable[[], Graph], recipe: str) -> int:
        """A function's handle. It stays valid for as long as the process lives."""
        code = ptx(graph, self.target, recipe)
        if code not in self._functions:
            self._call("cuCtxSetCurrent", self._context)
            (module,) = self._call("cuModuleLoadData", code + b"\0")
            (function,) = self._call("cuModuleGetFunction", module, b"kernel")
            self._functions[code] = int(function)
        return self._functions[code]

    def launch(self, function: int, envs: int, arguments: Sequence[int], stream: int) -> None:
        """Put a thread for each environment in the stream's queue."""
        values = (envs, *arguments)
        grid, block = (-(-envs // BLOCK), 1, 1), (BLOCK, 1, 1)
        parameters = (values, (ctypes.c_longlong,) * len(values))
        self._call("cuLaunchKernel", function, *grid, *block, 0, stream, parameters, 0)

    def _call(self, name: str, *arguments: Any) -> list[Any]:
        status, *results = getattr(self._driver, name)(*arguments)
        if status == self._driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
            raise torch.OutOfMemoryError(f"{name} ran out of memory")
        if status != self._driver.CUresult.CUDA_SUCCESS:
            raise RunError(f"NVIDIA's driver answered {name} with {status.name}.", WAY_ROUND)
        return list(results)


@cache
def launcher_for(device: torch.device) -> Launcher:
    """On the CPU, that of the fake device."""
    if device.type == "cpu":
        from sdr_os_cuda.jit.fake_driver import FakeLauncher

        return FakeLauncher()
    from cuda.bindings import driver

    return Launcher(driver, device.index)


def _launch(function: int, envs: int, arguments: list[int], buffers: list[torch.Tensor]) -> None:
    """`arguments` hold the addresses of `buffers`."""
    device = buffers[0].device
    stream = torch.cuda.current_stream(device).cuda_stream if device.type == "cuda" else 0
    launcher_for(device).launch(function, envs, arguments, stream)


# As one of torch's operators, a launch is seen by whatever records them. `custom_op` would do the
# same, but its first call imports torch's own compiler.
_library: Any = torch.library.Library("sdr_os", "FRAGMENT")  # type: ignore[no-untyped-call]
_library.define("launch(int function, int envs, int[] arguments, Tensor(a!)[] buffers) -> ()")
_library.impl("launch", _launch, "CompositeExplicitAutograd")
launch = torch.ops.sdr_os.launch
