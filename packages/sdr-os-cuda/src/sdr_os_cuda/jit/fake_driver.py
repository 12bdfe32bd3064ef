"""NVIDIA's driver for the fake device. It holds each launch against the signature in the PTX.

It cannot run PTX. In its place it runs the same single-lane code, compiled for the CPU.
"""

import ctypes
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from cuda.bindings import driver
from cuda.bindings.driver import CUresult

from sdr_os_cuda.jit.launcher import Launcher
from sdr_os_jit.compiler.graph import Graph
from sdr_os_jit.compiler.targets import host
from sdr_os_jit.runtime.kernels import load

SUCCESS, INVALID = CUresult.CUDA_SUCCESS, CUresult.CUDA_ERROR_INVALID_VALUE
CONTEXT = 1
MOST_PARAMETER_BYTES = 4096
KERNEL = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)


@dataclass
class Function:
    name: bytes
    parameter_bytes: list[int]
    most_threads: int
    """In a block."""
    stand_in: Callable[[Any, int], None] | None = None

    @classmethod
    def declared_in(cls, code: bytes) -> "Function | None":
        entry = re.search(rb"\.entry (\w+)\(([^)]*)\)\s*\.maxntid (\d+)", code)
        if not entry:
            return None
        sizes = [int(bits) // 8 for bits in re.findall(rb"\.param \.[bsuf](\d+)", entry[2])]
        return cls(entry[1], sizes, int(entry[3]))


class FakeDriver:
    """The part of `cuda.bindings.driver` that a `Launcher` uses. Handles count from 1."""

    CUresult, CUdevice_attribute = CUresult, driver.CUdevice_attribute

    def __init__(self, capability: tuple[int, int] = (8, 9)) -> None:
        self.functions: dict[int, Function] = {}
        self._capability, self._context = capability, 0

    def cuInit(self, flags: int) -> tuple[Any, ...]:
        return (INVALID if flags else SUCCESS,)

    def cuDeviceGet(self, number: int) -> tuple[Any, ...]:
        return CUresult.CUDA_ERROR_INVALID_DEVICE if number else SUCCESS, number

    def cuDevicePrimaryCtxRetain(self, _device: int) -> tuple[Any, ...]:
        return SUCCESS, CONTEXT

    def cuDeviceGetAttribute(self, attribute: int, _device: int) -> tuple[Any, ...]:
        major = self.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
        return SUCCESS, self._capability[attribute - major]

    def cuCtxSetCurrent(self, context: int) -> tuple[Any, ...]:
        self._context = context
        return (SUCCESS,)

    def cuModuleLoadData(self, image: bytes) -> tuple[Any, ...]:
        if self._context != CONTEXT:
            return CUresult.CUDA_ERROR_INVALID_CONTEXT, 0
        function = Function.declared_in(image) if image.endswith(b"\0") else None
        if not function or sum(function.parameter_bytes) > MOST_PARAMETER_BYTES:
            return CUresult.CUDA_ERROR_INVALID_PTX, 0
        self.functions[len(self.functions) + 1] = function
        return SUCCESS, len(self.functions)

    def cuModuleGetFunction(self, module: int, name: bytes) -> tuple[Any, ...]:
        is_there = self.functions[module].name == name
        return SUCCESS if is_there else CUresult.CUDA_ERROR_NOT_FOUND, module

    def cuLaunchKernel(self, handle: int, *rest: Any) -> tuple[Any, ...]:
        blocks, *others, shared_bytes, _stream, (values, types), extra = rest
        grid_y, grid_z, threads, block_y, block_z = others
        if not (function := self.functions.get(handle)):
            return (CUresult.CUDA_ERROR_INVALID_HANDLE,)
        is_row = (grid_y, grid_z, block_y, block_z, shared_bytes, extra) == (1, 1, 1, 1, 0, 0)
        sizes = [ctypes.sizeof(each) for each, _ in zip(types, values, strict=True)]
        # The code counts on whole blocks of exactly this many threads.
        if not is_row or threads != function.most_threads or sizes != function.parameter_bytes:
            return (INVALID,)
        envs, *arguments = values
        if function.stand_in:
            table = (ctypes.c_int64 * len(arguments))(*arguments)
            function.stand_in(table, min(envs, blocks * threads))
        return (SUCCESS,)


class FakeLauncher(Launcher):
    def __init__(self, driver: Any = None, fake: FakeDriver | None = None) -> None:
        """`driver` may stand between this and the `fake` one."""
        self.fake = fake or FakeDriver()
        super().__init__(driver or self.fake, 0)

    def load(self, graph: Callable[[], Graph], recipe: str) -> int:
        handle = super().load(graph, recipe)
        self.fake.functions[handle].stand_in = KERNEL(load(graph, replace(host(), lanes=1), recipe))
        return handle
