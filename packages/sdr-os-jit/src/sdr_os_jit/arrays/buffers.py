"""An array that kernels can use in place. To all other code it behaves as NumPy's do."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sdr_os_jit.arrays.symbolic import MOST_VALUES, RULES, Changing, Symbolic, Traceable
from sdr_os_jit.compiler.graph import Graph, Memory, UntraceableError
from sdr_os_jit.runtime.kernels import Launch, Operand, rows, shared

if TYPE_CHECKING:
    from sdr_os_jit.arrays.library import JitArrays

tracing: ContextVar[Trace | None] = ContextVar("trace", default=None)


class Buffer(Traceable):
    """Using one waits for the launches that are queued. While tracing, it stands for symbols."""

    def __init__(
        self, arrays: JitArrays, memory: NDArray[Any], shape: tuple[int, ...] | None
    ) -> None:
        """With a `shape`, which starts with the environments, `memory` has a row for each of an
        environment's values, padded to whole vectors. Without, it is what they all share."""
        self.arrays, self.is_per_environment = arrays, shape is not None
        self.operand: Operand = shared(memory) if shape is None else rows(memory)
        self.latest_copy: tuple[Buffer, Launch] | None = None
        """From where, and how. The same copy comes again in every step."""
        self._memory = values = memory
        if shape is not None:
            values = np.moveaxis(memory[:, : shape[0]].reshape(*shape[1:], shape[0]), -1, 0)
        self._values = np.asarray(values.view(Changing))
        self.shape, self.dtype, self.ndim, self.size = (
            values.shape,
            values.dtype,
            values.ndim,
            values.size,
        )

    def host(self) -> NDArray[Any]:
        self.arrays.lend(self._memory)
        return self._values

    def symbolic(self) -> Symbolic:
        return _trace().symbolic(self)

    def memory(self) -> Memory:
        return _trace().memory(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_plain(self), name)

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[Any]:
        yield from _plain(self)

    def __bool__(self) -> bool:
        return bool(_plain(self))

    def __float__(self) -> float:
        return float(_plain(self))

    def __int__(self) -> int:
        return int(_plain(self))

    def __format__(self, specification: str) -> str:
        return format(_plain(self), specification)

    def __copy__(self, *_: Any) -> Any:
        return _plain(self).copy()

    __deepcopy__ = __copy__

    def __repr__(self) -> str:
        return repr(_plain(self))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, Symbolic):
            return RULES[np.take](self, index, axis=0)
        return _plain(self)[_plain(index)]

    def __setitem__(self, index: Any, value: Any) -> None:
        if tracing.get():
            self.symbolic()[index] = value
        elif index is not ... or not self.arrays.queue_copy(self, value):
            self.host()[_plain(index)] = _plain(value)
            if self.is_per_environment:
                # The padding is computed too. As copies of a real environment it costs no more.
                self._memory[:, len(self) :] = self._memory[:, len(self) - 1, None]
            self.arrays.written(self._memory)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(_plain(self), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        result = getattr(ufunc, method)(*_plain(inputs), **_plain(options))
        return options["out"][0] if len(options.get("out", ())) == 1 else result

    def __array_function__(self, function: Any, _types: Any, args: Any, options: Any) -> Any:
        if tracing.get() and function is np.take:
            return RULES[function](*args, **options)
        return function(*_plain(args), **_plain(options))


class Trace:
    """What one piece of work reads from buffers, and leaves in them."""

    def __init__(self, arrays: JitArrays) -> None:
        self.arrays, self.graph = arrays, Graph()
        self.operands: list[Operand] = []
        self.draws: Any = None
        self._memories: dict[int, Memory] = {}
        self._contents: dict[int, tuple[list[Any], Symbolic]] = {}

    def memory(self, buffer: Buffer) -> Memory:
        if buffer.arrays is not self.arrays:
            raise UntraceableError("it uses the arrays of another engine")
        if id(buffer) not in self._memories:
            self.operands.append(buffer.operand)
            self._memories[id(buffer)] = buffer.operand.declare(self.graph)
        return self._memories[id(buffer)]

    def symbolic(self, buffer: Buffer) -> Symbolic:
        if id(buffer) not in self._contents:
            shape, is_own = buffer.shape, buffer.is_per_environment
            shape = (1, *shape[1:]) if is_own else shape
            if math.prod(shape) > MOST_VALUES:
                raise UntraceableError("it is too large to compile")
            loaded = self.memory(buffer)[:]
            cells = np.array(loaded, dtype=object).reshape(shape)
            cells.flags.writeable = is_own
            array = Symbolic(cells, buffer.dtype, *((0, len(buffer)) if is_own else ()))
            self._contents[id(buffer)] = loaded, array
        return self._contents[id(buffer)][1]

    def store_changes(self) -> None:
        for key, (loaded, array) in self._contents.items():
            for row, (before, after) in enumerate(zip(loaded, array.cells.flat, strict=True)):
                if after is not before:
                    self._memories[key][row] = after


def _trace() -> Trace:
    trace = tracing.get()
    assert trace is not None
    return trace


def _plain(value: Any) -> Any:
    """With every buffer in it replaced by its values, or while tracing by its symbols."""
    if isinstance(value, Buffer):
        return value.symbolic() if tracing.get() else value.host()
    if type(value) in (list, tuple, deque):
        return type(value)(map(_plain, value))
    return {name: _plain(x) for name, x in value.items()} if type(value) is dict else value
