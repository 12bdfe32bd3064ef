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
        self._counters = np.zeros(2, dtype=np.float32)
        """The bits of the random stream's key, and of the number of a queue's first draw."""
        self._tensors: dict[int, torch.Tensor] = {}
        self._memories = WeakValueDictionary[int, Memory]()
        """Both by the memory's `id`."""
        self._lent: dict[int, Memory] = {}
        self._ready = lru_cache(MOST_QUEUES)(self._capture)
        super().__init__(envs, 1, host(), compiles)
        device.seeded_too.add(self)

    def seed(self, seed: int) -> None:
        self.stream: GpuStream = GpuStream(seed, self._counters)

    def view(self, buffer: Buffer) -> torch.Tensor:
        """Of the very memory that the kernels use, in the buffer's shape."""
        envs, *rest = buffer.shape
        return self._tensor(buffer.operand.owner)[:, :envs].view(*rest, envs).movedim(-1, 0)

    def load(self, graph: Callable[[], Graph], recipe: str) -> int:
        return self._launcher.load(graph, recipe)

    def execute(self, launches: Sequence[Launch]) -> None:
        draws, is_stale = self.stream.close_queue()
        if is_stale:
            self._lent[id(self._counters)] = self._counters
        while self._lent:
            self.written(self._lent.popitem()[1])
        # rsl_rl's runner steps in inference mode. Tensors made in it cannot be written outside.
        with torch.inference_mode(False):
            self._ready(tuple(launches), draws)()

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
            with torch.inference_mode(False):
                self._tensors[id(memory)] = self.device.asarray(memory)
            self._memories[id(memory)] = memory
            finalize(memory, self._tensors.pop, id(memory), None)
        return self._tensors[id(memory)]

    def _capture(self, launches: Sequence[Launch], draws: int) -> Callable[[], None]:
        calls = [self._bind(each) for each in launches]
        first_draw = self._tensor(self._counters).view(torch.int32)[1:]

        def work() -> None:
            for call in calls:
                call()
            if draws:
                first_draw.add_(draws)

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
    """The same numbers as on the CPU. A replayed graph cannot be given new arguments, so launches
    count their draws from the start of their queue, and the device keeps count of that."""

    def __init__(self, seed: int, counters: Memory) -> None:
        super().__init__(seed)
        self.operands = (count(0), count(0, per_item=1), shared(counters))
        self._counters = counters.view(np.uint32)
        self._queue_start: int | None = None
        self._on_device: int | None = None

    def traced(self, graph: Graph) -> Draws:
        offset, first_env, counters = (each.declare(graph) for each in self.operands)
        return Draws(bits_of(counters[0]), bits_of(counters[1]) + spread(offset), first_env)

    def feed(self, launch: Launch, draws: int) -> Launch:
        if self._queue_start is None:
            self._queue_start = self._draws
        self._draws += draws
        return launch.starting_with(self._draws - draws - self._queue_start)

    def close_queue(self) -> tuple[int, bool]:
        """The draws in the queue that is about to run, and whether to send the counters first."""
        start, self._queue_start = self._queue_start, None
        if start is None:
            return 0, False
        is_stale, self._on_device = start != self._on_device, self._draws
        if is_stale:
            self._counters[:] = self._key, start % 2**32
        return self._draws - start, is_stale
