"""An array for all environments, of which only one environment's share is traced.

That share is a NumPy array of symbols. NumPy itself indexes, transposes and broadcasts it, so all
that is left to do here is to follow the axis along which the environments lie, and to refuse
whatever would let one of them see another.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from sdr_os_jit.compiler.graph import Scalar, UntraceableError, current
from sdr_os_jit.compiler.scalar import as_number, equal, negate, trunc

MIXES = "it mixes environments, or treats them differently"
MOST_VALUES, MOST_STATEMENTS = 20_000, 100_000
"""In one environment's share of an array, and in one kernel. More would take long to compile."""

METHODS = {"all", "any", "argmax", "argmin", "clip", "cumsum", "dot", "max", "mean", "min", "prod"}
METHODS |= {"round", "squeeze", "std", "sum", "swapaxes", "take", "var"}

Cells = NDArray[np.object_]
RULES: dict[Callable[..., Any], Callable[..., Any]] = {}
"""How each of NumPy's functions is traced. `sdr_os_jit.arrays.rules` fills this in."""


class Traceable(NDArrayOperatorsMixin):
    """What a term gets in place of a NumPy array, and cannot tell from one."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What `isinstance` asks, when the real type is not the one in question."""
        return np.ndarray

    def __array_namespace__(self, **_: Any) -> Any:
        return np

    def symbolic(self) -> Symbolic:
        """What it stands for while tracing."""
        raise NotImplementedError


class Symbolic(Traceable):
    """Integers are held as float32, and so are exact up to 16 million."""

    def __init__(
        self, cells: Any, dtype: DTypeLike, axis: int | None = None, envs: int = 1
    ) -> None:
        self.cells: Cells = np.asarray(cells, dtype=object)
        self.dtype, self.axis, self.envs = np.dtype(dtype), axis, envs
        """The whole array is `envs` times as long along `axis`; None if all see the same."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape_for(self.envs)

    @property
    def ndim(self) -> int:
        return self.cells.ndim

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def device(self) -> str:
        return "cpu"

    @property
    def T(self) -> Symbolic:  # noqa: N802
        return rearranged(np.transpose, self)

    @property
    def mT(self) -> Symbolic:  # noqa: N802
        return rearranged(np.matrix_transpose, self)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Symbolic]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, index: Any) -> Symbolic:
        if isinstance(index, Traceable):
            return RULES[np.take](self, index, axis=0)  # type: ignore[no-any-return]
        return rearranged(lambda array: array[index], self)

    def __setitem__(self, index: Any, value: Any) -> None:
        if not self.cells.flags.writeable:
            raise UntraceableError("it writes to an array that all environments share")
        if isinstance(index, Symbolic) and index.dtype == bool and np.ndim(value) == 0:
            mask = index[(..., *[None] * (self.ndim - index.ndim))]
            index, value = ..., RULES[np.where](mask, value, self)
        target = self[index]
        (_, cells), axis, _ = _aligned([target, lift(value).astype(self.dtype)])
        if (axis is None) != (target.axis is None):
            raise UntraceableError(MIXES)
        self.cells[index] = cells if cells.ndim else cells.item()

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        out = options.pop("out", None)
        if method != "__call__" or options:
            raise UntraceableError(f"it uses {ufunc.__name__} in a way that is not compiled")
        result = _rule(ufunc)(*inputs)
        if out is None:
            return result
        if not isinstance(out[0], Traceable):
            raise UntraceableError("it writes to a NumPy array of its own")
        lift(out[0])[...] = result
        return out[0]

    def __array_function__(self, function: Any, _types: Any, args: Any, options: Any) -> Any:
        return _rule(function)(*args, **options)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise UntraceableError("it turns an array into a NumPy array")

    def __bool__(self) -> NoReturn:
        raise UntraceableError("it branches on an array")

    def _refuse(self, *_: Any) -> NoReturn:
        raise UntraceableError("it turns an array into Python numbers")

    __float__ = __int__ = __index__ = item = tolist = _refuse

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Symbolic:
        kind, was = np.dtype(dtype).kind, self.dtype.kind
        _require_supported(np.dtype(dtype))
        cells = self.cells.copy() if copy or np.dtype(dtype) != self.dtype else self.cells
        if (kind == "b") != (was == "b"):
            cells = _each(as_number if was == "b" else lambda x: negate(equal(x, 0.0)), cells)
        elif kind in "iu" and was == "f":
            cells = _each(trunc, cells)
        return Symbolic(cells, dtype, self.axis, self.envs)

    def symbolic(self) -> Symbolic:
        return self

    def copy(self, *_: Any) -> Symbolic:
        return self.astype(self.dtype)

    __copy__ = __deepcopy__ = copy

    def reshape(self, *shape: Any) -> Symbolic:
        whole = np.broadcast_to(0, self.size).reshape(*shape).shape
        if self.axis is None:
            return Symbolic(self.cells.reshape(whole), self.dtype)
        if math.prod(self.shape[: self.axis]) > 1 or not whole or whole[0] % self.envs:
            raise UntraceableError("it reshapes across the axis of environments")
        cells = self.cells.reshape(whole[0] // self.envs, *whole[1:])
        return Symbolic(cells, self.dtype, 0, self.envs)

    def __getattr__(self, name: str) -> Any:
        """The methods that do what NumPy's function of the same name does."""
        if name not in METHODS:
            raise AttributeError(f"an array's '{name}' is not compiled")
        return partial(_rule(getattr(np, name)), self)

    def _shape_for(self, envs: int) -> tuple[int, ...]:
        return tuple(n * envs if i == self.axis else n for i, n in enumerate(self.cells.shape))


def lift(value: Any) -> Symbolic:
    """Any operand as a symbolic array. Plain numbers and NumPy arrays become constants."""
    if isinstance(value, Traceable):
        return value.symbolic()
    if isinstance(value, list | tuple) and any(isinstance(x, Traceable) for x in value):
        return rearranged(lambda *parts: np.stack(parts), *value)
    array = np.asarray(value)
    _require_supported(array.dtype)
    if isinstance(array.base, Changing):
        raise UntraceableError("it keeps a view of the state from one call to the next")
    return Symbolic(array if array.dtype == bool else array.astype(float), array.dtype)


class Changing(np.ndarray):
    """The base of every view of a buffer. Such a view must not be taken for a constant."""


def elementwise(function: Callable[..., Scalar], dtype: DTypeLike, *operands: Symbolic) -> Symbolic:
    cells, axis, envs = _aligned(operands)
    if np.broadcast(*cells).size > MOST_VALUES or len(current().statements) > MOST_STATEMENTS:
        raise UntraceableError("it is too large to compile")
    result = _each(function, *cells)
    return Symbolic(result, dtype, None if axis is None else result.ndim + axis, envs)


def rearranged(function: Callable[..., Any], *operands: Any) -> Symbolic:
    """The result of a function that only moves values about.

    It is also tried on arrays that hold each environment's number, to see where those end up.
    """
    arrays = [lift(each) for each in operands]
    dtype = np.result_type(*(each.dtype for each in arrays))
    arrays = [each.astype(dtype, copy=False) for each in arrays]
    varying = next((each for each in arrays if each.axis is not None), None)
    if varying is None:
        return Symbolic(function(*(each.cells for each in arrays)), dtype)
    assert varying.axis is not None
    arrays = [_for_each(each, varying.axis, varying.envs) for each in arrays]
    envs = max(2, varying.envs)
    cells = np.asarray(function(*(each.cells for each in arrays)), dtype=object)
    numbers = np.asarray(function(*(_numbered(each, envs) for each in arrays)))
    axes = [axis for axis, n in enumerate(numbers.shape) if cells.shape[axis:][:1] != (n,)]
    if cells.ndim != numbers.ndim or len(axes) != 1:
        raise UntraceableError(MIXES)
    result = Symbolic(cells, dtype, axes[0], varying.envs)
    if not np.array_equal(numbers, _numbered(result, envs)):
        raise UntraceableError(MIXES)
    return result


def _numbered(array: Symbolic, envs: int) -> NDArray[np.int32]:
    assert array.axis is not None
    along = np.arange(envs, dtype=np.int32).repeat(array.cells.shape[array.axis])
    return np.broadcast_to(
        along.reshape(-1, *[1] * (array.ndim - array.axis - 1)), array._shape_for(envs)
    )


class _Aligned(NamedTuple):
    cells: list[Cells]
    """Of each operand, ready to broadcast."""
    axis: int | None
    """The environments', counted from the end as broadcasting does; None if no operand has one."""
    envs: int


def _aligned(operands: Sequence[Symbolic]) -> _Aligned:
    np.broadcast_shapes(*(each.shape for each in operands))
    layouts = {
        (each.axis - each.ndim, each.cells.shape[each.axis], each.envs)
        for each in operands
        if each.axis is not None
    }
    if not layouts:
        return _Aligned([each.cells for each in operands], None, 1)
    if len(layouts) > 1:
        raise UntraceableError(MIXES)
    axis, _, envs = layouts.pop()

    def share(operand: Symbolic) -> Cells:
        spans_the_axis = operand.ndim >= -axis and operand.shape[axis] > 1
        return (_for_each(operand, operand.ndim + axis, envs) if spans_the_axis else operand).cells

    return _Aligned(list(map(share, operands)), axis, envs)


def _for_each(array: Symbolic, axis: int, envs: int) -> Symbolic:
    """`array` with the environments along `axis`. A constant must give them all the same."""
    if array.axis is not None:
        return array
    if axis >= array.ndim or array.shape[axis] % envs:
        raise UntraceableError(MIXES)
    shares = array.cells.reshape(*array.shape[:axis], envs, -1, *array.shape[axis + 1 :])
    if not (shares == shares.take([0], axis)).all():
        raise UntraceableError(MIXES)
    return Symbolic(shares.take(0, axis), array.dtype, axis, envs)


def _require_supported(dtype: np.dtype[Any]) -> None:
    """Narrower and unsigned types would wrap or round as float32 does not."""
    if dtype.kind != "b" and (dtype.kind not in "if" or dtype.itemsize < 4):
        raise UntraceableError(f"it uses the type {dtype}")


def _each(function: Callable[..., Scalar], *cells: Cells) -> Cells:
    with np.errstate(all="ignore"):
        return np.asarray(np.frompyfunc(function, len(cells), 1)(*cells), dtype=object)


def _rule(function: Callable[..., Any]) -> Callable[..., Any]:
    if function not in RULES:
        raise UntraceableError(f"it uses {function.__name__}, which is not compiled")
    return RULES[function]
