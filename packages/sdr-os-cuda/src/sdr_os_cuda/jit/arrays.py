"""The compiled engine's buffers and launches, on the GPU.

Each buffer has its values in a torch tensor. Its NumPy memory is only a copy, which is brought up
to date when Python asks for it, and sent back before the next launch. No step asks for one.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any
from weakref import WeakValueDictionary, finalize

import numpy as np
import torch
from numpy.typing import NDArray

from sdr_os_cuda.jit.launcher import launch, launcher_for
from sdr_os_jit.arrays.buffers import Buffer
from sdr_os_jit.arrays.library import JitArrays
from sdr_os_jit.arrays.random import Draws, Stream
from sdr_os_jit.compiler.graph import Graph
from sdr_os_jit.compiler.scalar import bits_of, spread
from sdr_os_jit.compiler.targets import host
from sdr_os_jit.runtime.kernels import Launch, count, shared
from sdr_os_torch.device import TorchArrays

MOST_QUEUES = 64
"""Kept ready to run again. A step is one, and one more for each term that is not compiled."""
Memory = NDArray[Any]


class GpuArrays(JitArrays):
    def __init__(self, envs: int, device: TorchArrays, compiles: bool = True) -> None:
        self.device, self._launcher = device, launcher_for(device.device)
        self._random = GpuStream(device)
        self._tensors: dict[int, torch.Tensor] = {}
        self._memories = WeakValueDictionary[int, Memory]()
        """Both by the memory's `id`."""
        self._lent: dict[int, Memory] = {}
        self._ready = lru_cache(MOST_QUEUES)(self._capture)
        super().__init__(envs, 1, host(), compiles)

    def seed(self, seed: int) -> None:
        self.stream = self._random
        self.device.seed(seed)

    def view(self, buffer: Buffer) -> torch.Tensor:
        """Of the very memory that the kernels use, in the buffer's shape."""
        envs, *rest = buffer.shape
        return self._tensor(buffer.operand.owner)[:, :envs].view(*rest, envs).movedim(-1, 0)

    def load(self, graph: Callable[[], Graph], recipe: str) -> int:
        return self._launcher.load(graph, recipe)

    def execute(self, launches: Sequence[Launch]) -> None:
        while self._lent:
            self.written(self._lent.popitem()[1])
        self._ready(tuple(launches), self._random.take_draws() > 0)()

    def lend(self, memory: Memory) -> None:
        self.flush()
        if id(memory) not in self._lent:
            self._lent[id(memory)] = memory
            if id(memory) in self._tensors:
                torch.from_numpy(memory).copy_(self._tensors[id(memory)])

    def lend_all(self) -> None:
        """A term on NumPy may have kept a view of any buffer."""
        for memory in list(self._memories.values()):
            self.lend(memory)

    def written(self, memory: Memory) -> None:
        if id(memory) in self._tensors:
            self._tensors[id(memory)].copy_(torch.from_numpy(memory))

    def _tensor(self, memory: Any) -> torch.Tensor:
        if id(memory) not in self._tensors:
            self._tensors[id(memory)] = self.device.asarray(memory)
            self._memories[id(memory)] = memory
            finalize(memory, self._tensors.pop, id(memory), None)
        return self._tensors[id(memory)]

    def _capture(self, launches: Sequence[Launch], is_random: bool) -> Callable[[], None]:
        calls = [self._bind(each) for each in launches]
        key = self._tensor(self._random.key).view(torch.int32)

        def work() -> None:
            if is_random:
                key.random_(generator=self.device.generator)
            for call in calls:
                call()

        return self.device.capture(work)

    def _bind(self, queued: Launch) -> Callable[[], None]:
        """With the addresses and strides of the tensors in place of those on the host."""
        arguments, tensors, values = list[int](), list[torch.Tensor](), queued.values
        for operand in queued.operands:
            if operand.layout is None:
                arguments.append(values[len(arguments)])
                continue
            tensors.append(tensor := self._tensor(operand.owner))
            row = 0 if operand.layout == "shared" else tensor.stride(0) * tensor.element_size()
            arguments += [tensor.data_ptr(), row]
        return partial(launch, queued.address, self.envs, arguments, tensors)


class GpuStream(Stream):
    """A replayed graph cannot be given new arguments. So the hash's key lies in memory, and
    torch's generator draws a new one for each queue of launches."""

    def __init__(self, device: TorchArrays) -> None:
        self._device, self._draws = device, 0
        self.key = np.zeros(2, dtype=np.float32)
        self.operands = (count(0), count(0, per_item=1), shared(self.key))

    def traced(self, graph: Graph) -> Draws:
        first_draw, first_env, key = (each.declare(graph) for each in self.operands)
        return Draws(bits_of(key[0]), bits_of(key[1]) + spread(first_draw), first_env)

    def feed(self, launch: Launch, draws: int) -> Launch:
        self._draws += draws
        return launch.starting_with(self._draws - draws)

    def take_draws(self) -> int:
        """How many each environment makes in the queue that is about to run."""
        draws, self._draws = self._draws, 0
        return draws

    def uniform(self, envs: int, draws: int) -> NDArray[np.float32]:
        return self._device.to_numpy(self._device.uniform(draws, envs))
