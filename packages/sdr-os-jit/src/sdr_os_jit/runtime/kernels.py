"""A kernel, what it is called on, and a call that waits for its turn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from struct import pack
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sdr_os_jit.compiler import native
from sdr_os_jit.compiler.graph import Graph, Layout, Scalar
from sdr_os_jit.compiler.targets import Target
from sdr_os_jit.compiler.vector import vector_code

LINE = 64
"""Bytes in a cache line, and in the widest vector."""


class Argument(NamedTuple):
    """An address or a count. It may grow with the first item, the thread or the share at hand."""

    value: int
    per_item: int = 0
    per_thread: int = 0
    per_share: int = 0


@dataclass(frozen=True)
class Operand:
    layout: Layout | None
    """None for a count."""
    arguments: tuple[Argument, ...]
    rows: int = 0
    owner: object = field(default=None, compare=False)
    """What must stay alive while a kernel may use the addresses."""

    def declare(self, graph: Graph) -> Scalar:
        """What a traced function sees of it."""
        return graph.count() if self.layout is None else graph.memory(self.layout, self.rows)


def count(value: int, per_item: int = 0) -> Operand:
    return Operand(None, (Argument(value, per_item),))


def rows(array: NDArray[Any]) -> Operand:
    """(rows, items), of which each call gets its own items."""
    layouts: dict[str, Layout] = {"f": "rows", "b": "flags", "i": "indices"}
    address = Argument(array.ctypes.data, per_item=array.itemsize)
    return Operand(
        layouts[array.dtype.kind], (address, Argument(array.strides[0])), len(array), array
    )


def own_rows(array: NDArray[np.float32]) -> Operand:
    """(threads, rows, items of one call), of which each thread gets its own."""
    address = Argument(array.ctypes.data, per_thread=array.strides[0])
    return Operand("rows", (address, Argument(array.strides[1])), array.shape[1], array)


def shared(array: NDArray[np.float32]) -> Operand:
    """Contiguous numbers that all calls get."""
    return Operand("shared", (Argument(array.ctypes.data), Argument(0)), array.size, array)


def per_share(array: NDArray[np.float32], layout: Layout = "shared") -> Operand:
    """(shares, numbers), of which each share gets one row."""
    address = Argument(array.ctypes.data, per_share=array.strides[0])
    return Operand(layout, (address, Argument(0)), 1, array)


def allocate(*shape: int, dtype: DTypeLike = np.float32, spaced: bool = True) -> NDArray[Any]:
    """Zeros in which every last axis starts a cache line, and may be overrun to the line's end.

    `spaced` makes that an odd number of lines. Rows that are a power of two apart would all
    compete for the same few places in the cache.
    """
    *outer, length = shape
    size = np.dtype(dtype).itemsize
    lines = -(-length * size // LINE) | spaced
    total = int(np.prod(outer)) * lines * LINE
    memory = np.zeros(total + LINE, dtype=np.uint8)
    aligned = memory[-memory.ctypes.data % LINE :][:total]
    return aligned.view(dtype).reshape(*outer, lines * LINE // size)[..., :length]


class Launch(NamedTuple):
    """A kernel with its operands, in the form that the threads read."""

    words: bytes
    cost: int
    """About how many vector instructions it takes."""
    operands: tuple[Operand, ...]

    def __hash__(self) -> int:
        """The words hold every operand's address, and are quicker to go through."""
        return hash(self.words)

    @property
    def address(self) -> int:
        return int(memoryview(self.words).cast("q")[0])

    @property
    def values(self) -> list[int]:
        """Of the arguments, for the first item."""
        return memoryview(self.words).cast("q")[2::4].tolist()

    def starting_with(self, *counts: int) -> "Launch":
        """The same, with other values for the counts that are its first operands."""
        new = b"".join([pack("4q", value, 0, 0, 0) for value in counts])
        return Launch(self.words[:16] + new + self.words[16 + len(new) :], *self[1:])


@dataclass(frozen=True)
class Kernel:
    address: int
    cost: int

    @classmethod
    def of(cls, graph: Graph, target: Target) -> Self:
        return cls(load(lambda: graph, target, graph.fingerprint()), len(graph.statements))

    @classmethod
    def trace(cls, function: Callable[..., None], operands: Iterable[Operand], on: Target) -> Self:
        """Compile what `function` does to operands that have these layouts and numbers of rows."""
        return cls.of(graph_of(function, operands), on)

    def launch(self, *operands: Operand) -> Launch:
        arguments = [pack("4q", *argument) for each in operands for argument in each.arguments]
        words = pack("2q", self.address, len(arguments)) + b"".join(arguments)
        return Launch(words, self.cost, operands)


def load(graph: Callable[[], Graph], target: Target, recipe: str) -> int:
    """A kernel's address. The graph is made only if the cache lacks what follows from `recipe`."""
    return native.load(lambda: vector_code(graph(), target), target, recipe)


def graph_of(function: Callable[..., None], operands: Iterable[Operand]) -> Graph:
    graph = Graph()
    with graph.tracing():
        function(*(operand.declare(graph) for operand in operands))
    return graph


def traced(target: Target, function: Callable[..., None], *operands: Operand) -> Launch:
    """A launch of `function`, compiled for these operands."""
    return Kernel.trace(function, operands, target).launch(*operands)
