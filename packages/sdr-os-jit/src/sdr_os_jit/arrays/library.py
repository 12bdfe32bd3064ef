"""The engine's arrays: NumPy's, with captured work compiled and launches that can be queued."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import sdr_os_jit.arrays.rules  # noqa: F401
from sdr_os.api import Array, Stages
from sdr_os_jit.arrays.buffers import Buffer, tracing
from sdr_os_jit.arrays.capture import Captured, compiled
from sdr_os_jit.arrays.random import Stream
from sdr_os_jit.arrays.symbolic import MIXES, Symbolic, lift
from sdr_os_jit.compiler.flow import each
from sdr_os_jit.compiler.graph import Graph, Memory, Scalar, UntraceableError
from sdr_os_jit.compiler.targets import Target
from sdr_os_jit.runtime.kernels import Kernel, Launch, Operand, allocate, count, graph_of, load
from sdr_os_jit.runtime.threads import Job, Threads

SHARE = 32
"""Environments that a thread takes at a time. Buffers are padded to a multiple of it."""


def padded(envs: int) -> int:
    return envs + -envs % SHARE


class JitArrays:
    """Implements `sdr_os.api.Arrays`, for one engine's environments.

    A subclass for another processor replaces `load`, `execute`, the lending and the `stream`.
    """

    library = "numpy"

    def __init__(self, envs: int, threads: int, target: Target, compiles: bool = True) -> None:
        self.xp: Any = _Namespace()
        self.envs, self.padded = envs, padded(envs)
        self.target, self.threads, self._compiles = target, Threads(threads, target), compiles
        self._queue: list[Launch] = []
        self._is_queueing = False
        self.seed(0)

    def asarray(self, values: ArrayLike) -> Array:
        array = np.asarray(values)
        if array.dtype == bool and array.shape == (self.envs,):
            mask = Buffer(self, allocate(1, self.padded, dtype=bool), array.shape)
            mask[...] = array
            return mask
        if array.dtype.kind != "f":
            return array.copy()
        return Buffer(self, np.array(array, dtype=np.float32, order="C"), None)

    def to_numpy(self, array: Array) -> NDArray[Any]:
        return np.array(array.host() if type(array) is Buffer else array, order="C")

    def zeros(self, *shape: int) -> Array:
        if tracing.get():
            raise UntraceableError("it asks for a new memory after its first call")
        if shape[:1] != (self.envs,):
            return Buffer(self, np.zeros(shape, dtype=np.float32), None)
        return Buffer(self, allocate(math.prod(shape[1:]), self.padded), shape)

    def seed(self, seed: int) -> None:
        self.stream = Stream(seed)

    def uniform(self, *shape: int) -> Array:
        return self._draw("uniform", shape)

    def normal(self, *shape: int) -> Array:
        return self._draw("normal", shape)

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        """Work that is not in stages is compiled whole, or else left as it is without a word."""
        if self._compiles and isinstance(work, Stages):
            return Captured(self, work)
        if self._compiles:
            with suppress(Exception):
                return compiled(self, work)
        return work

    def owns(self, array: Array) -> bool:
        """Whether it is one of these buffers with values for each environment."""
        return isinstance(array, Buffer) and array.arrays is self and array.is_per_environment

    def run(self, *launches: Launch) -> None:
        """For all environments: now, or inside `queueing` when their results are first needed."""
        self._queue += launches
        if not self._is_queueing:
            self.flush()

    @contextmanager
    def queueing(self) -> Iterator[None]:
        """Gather launches, so that a thread can run them all on one share of the environments."""
        self._is_queueing = True
        try:
            yield
        finally:
            self._is_queueing = False
            self.flush()

    def flush(self) -> None:
        if self._queue:
            launches, self._queue = self._queue, []
            self.execute(launches)

    def kernel(self, graph: Graph) -> Kernel:
        return Kernel(self.load(lambda: graph, graph.fingerprint()), len(graph.statements))

    def load(self, graph: Callable[[], Graph], recipe: str) -> int:
        """A kernel's address. The graph is made only if it is not in the cache under `recipe`."""
        return load(graph, self.target, recipe)

    def execute(self, launches: Sequence[Launch]) -> None:
        self.threads.run(Job(launches, self.envs, share=SHARE, tile=SHARE))

    def lend(self, memory: NDArray[Any]) -> None:  # noqa: ARG002
        """Let Python read and write a buffer's memory, until the next launch."""
        self.flush()

    def lend_all(self) -> None:
        self.flush()

    def written(self, memory: NDArray[Any]) -> None:
        """Python has changed this memory. The CPU's kernels see that without more."""

    def queue_copy(self, target: Buffer, source: Array) -> bool:
        """Whether the copy could be queued, so that nobody has to wait for it."""
        alike = (
            self.owns(target) and self.owns(source) and target.shape == source.shape and target.size
        )
        if not (self._is_queueing and alike and target.dtype == source.dtype == np.float32):
            return False
        if target.latest_copy is None or target.latest_copy[0] is not source:
            operands = (count(target.operand.rows), target.operand, source.operand)
            target.latest_copy = source, self._copier.launch(*operands)
        self.run(target.latest_copy[1])
        return True

    @cached_property
    def _copier(self) -> Kernel:
        return self.kernel(graph_of(_copy, [count(0), Operand("rows", ()), Operand("rows", ())]))

    def _draw(self, kind: str, shape: tuple[int, ...]) -> Array:
        envs, *rest = shape or (1,)
        if not (trace := tracing.get()):
            values = getattr(self.stream, kind)(envs, math.prod(rest))
            return values.T.reshape(shape)
        if envs != self.envs:
            raise UntraceableError(MIXES)
        cells = np.array(getattr(trace.draws, kind)(math.prod(rest)), dtype=object)
        return Symbolic(cells.reshape(1, *rest), np.float32, 0, envs)


class _Namespace:
    """NumPy. Its functions find out by themselves when they are given symbols, but for these."""

    def __getattr__(self, name: str) -> Any:
        function = getattr(np, name)
        if not tracing.get():
            return function
        if name in ("asarray", "array"):
            return partial(_as_array, copy=name == "array")
        if name in ("zeros", "ones", "empty", "full"):
            maker = np.zeros if name == "empty" else function
            return lambda *args, **options: _fillable(maker(*args, **options))
        return function


def _as_array(values: Any, dtype: Any = None, *, copy: bool | None, device: Any = None) -> Symbolic:  # noqa: ARG001
    array = lift(values)
    return array.astype(dtype or array.dtype, copy=bool(copy))


def _fillable(array: NDArray[Any]) -> Symbolic:
    """A new array that is as long as there are environments is taken to be one for each."""
    trace = tracing.get()
    if not trace or array.shape[:1] != (trace.arrays.envs,) or (array != array[:1]).any():
        return lift(array)
    return Symbolic(lift(array[:1]).cells, array.dtype, 0, len(array))


def _copy(rows: Scalar, to: Memory, source: Memory) -> None:
    for row in each(rows):
        to[row] = source[row]
