"""What each of NumPy's functions does to symbolic arrays. One that is missing runs on NumPy."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from sdr_os_jit.arrays.buffers import Buffer
from sdr_os_jit.arrays.symbolic import MIXES, RULES, Symbolic, elementwise, lift, rearranged
from sdr_os_jit.compiler import elementary
from sdr_os_jit.compiler.elementary import atan2, exp, expm1, log, sincos
from sdr_os_jit.compiler.graph import Scalar, UntraceableError
from sdr_os_jit.compiler.scalar import (
    copysign,
    equal,
    floor,
    is_symbol,
    look_up,
    negate,
    rint,
    sqrt,
    trunc,
    where,
)

Axes = int | tuple[int, ...] | None


def _is_nan(x: Scalar) -> Scalar:
    return negate(equal(x, x))


def _maximum(a: Scalar, b: Scalar) -> Scalar:
    """NaN if either is."""
    a, b = (b, a) if not is_symbol(b) else (a, b)
    return where((a > b) | _is_nan(a), a, b)


def _minimum(a: Scalar, b: Scalar) -> Scalar:
    a, b = (b, a) if not is_symbol(b) else (a, b)
    return where((a < b) | _is_nan(a), a, b)


def _divide(a: Scalar, b: Scalar) -> Scalar:
    return a / b if is_symbol(a) or is_symbol(b) else float(np.divide(a, b))


ON_NUMBERS: dict[np.ufunc, Callable[..., Scalar]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: _divide,
    np.floor_divide: lambda a, b: floor(_divide(a, b)),
    np.remainder: lambda a, b: a - b * floor(_divide(a, b)),
    np.negative: operator.neg,
    np.positive: lambda x: x,
    np.reciprocal: lambda x: _divide(1.0, x),
    np.absolute: abs,
    np.fabs: abs,
    np.sign: lambda x: where(x > 0, 1.0, where(x < 0, -1.0, x)),
    np.copysign: copysign,
    np.square: lambda x: x * x,
    np.sqrt: sqrt,
    np.hypot: lambda a, b: sqrt(a * a + b * b),
    np.power: elementary.power,
    np.floor: floor,
    np.ceil: lambda x: -floor(-x),
    np.trunc: trunc,
    np.rint: rint,
    np.maximum: _maximum,
    np.minimum: _minimum,
    np.exp: exp,
    np.expm1: expm1,
    np.log: log,
    np.log1p: elementary.log1p,
    np.log2: lambda x: log(x) * (1 / math.log(2)),
    np.log10: lambda x: log(x) * (1 / math.log(10)),
    np.logaddexp: lambda a, b: _maximum(a, b) + elementary.log1p(exp(-abs(a - b))),
    np.sin: lambda x: sincos(x)[0],
    np.cos: lambda x: sincos(x)[1],
    np.tan: lambda x: _divide(*sincos(x)),
    np.arcsin: lambda x: atan2(x, sqrt((1 - x) * (1 + x))),
    np.arccos: lambda x: atan2(sqrt((1 - x) * (1 + x)), x),
    np.arctan: lambda x: atan2(x, 1.0),
    np.arctan2: atan2,
    np.sinh: lambda x: (expm1(x) - expm1(-x)) * 0.5,
    np.cosh: lambda x: (exp(x) + exp(-x)) * 0.5,
    np.tanh: elementary.tanh,
    np.deg2rad: lambda x: x * (math.pi / 180),
    np.rad2deg: lambda x: x * (180 / math.pi),
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: equal,
    np.not_equal: lambda a, b: negate(equal(a, b)),
    np.isnan: _is_nan,
    np.isinf: lambda x: equal(abs(x), math.inf),
    np.isfinite: lambda x: abs(x) < math.inf,
}
ON_MASKS: dict[np.ufunc, Callable[..., Scalar]] = {
    np.logical_and: operator.and_,
    np.logical_or: operator.or_,
    np.logical_xor: operator.xor,
    np.logical_not: negate,
}
AS_LOGIC: dict[np.ufunc, np.ufunc] = {
    **dict.fromkeys((np.bitwise_and, np.multiply, np.minimum), np.logical_and),
    **dict.fromkeys((np.bitwise_or, np.add, np.maximum), np.logical_or),
    np.bitwise_xor: np.logical_xor,
    np.invert: np.logical_not,
}
"""What these do when they are given masks."""


def _sample(value: Any) -> Any:
    """A stand-in from which NumPy finds a result's type. Python's numbers count as untyped."""
    return value if type(value) in (bool, int, float) else np.ones((), lift(value).dtype)


def _on_numbers(ufunc: np.ufunc, *operands: Any) -> Symbolic:
    with np.errstate(all="ignore"):
        dtype = ufunc(*map(_sample, operands)).dtype
    if dtype.kind == "b" and ufunc in AS_LOGIC:
        return _on_masks(AS_LOGIC[ufunc], *operands)
    if ufunc not in ON_NUMBERS or (dtype.kind == "b" and ufunc is np.absolute):
        raise UntraceableError(f"it uses {ufunc.__name__} on a type for which that is not compiled")
    return elementwise(ON_NUMBERS[ufunc], dtype, *(lift(x).astype(float) for x in operands))


def _on_masks(ufunc: np.ufunc, *operands: Any) -> Symbolic:
    return elementwise(ON_MASKS[ufunc], bool, *(lift(each).astype(bool) for each in operands))


def _where(mask: Any, yes: Any, no: Any) -> Symbolic:
    dtype = np.result_type(_sample(yes), _sample(no))
    choices = (lift(each).astype(dtype) for each in (yes, no))
    return elementwise(where, dtype, lift(mask).astype(bool), *choices)


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    x = lift(x).copy() if low is None else np.maximum(lift(x), low)
    return x if high is None else np.minimum(x, high)


def _lines(x: Any, axis: int) -> list[Symbolic]:
    """The slices along an axis that is not the environments'."""
    x = lift(x)
    axis = normalize_axis_index(axis, x.ndim)
    if axis == x.axis:
        raise UntraceableError(MIXES)
    left = x.axis if x.axis is None or x.axis < axis else x.axis - 1
    return [Symbolic(cells, x.dtype, left, x.envs) for cells in np.moveaxis(x.cells, axis, 0)]


def _reduce(ufunc: np.ufunc, x: Any, axis: Axes = None, *, keepdims: bool = False) -> Symbolic:
    x = lift(x)
    x = x.astype(np.asarray(ufunc.reduce(np.ones(1, x.dtype))).dtype)
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    for each in sorted(axes, reverse=True):
        if x.shape[each]:
            x = reduce(ufunc, _lines(x, each))
        else:
            x = lift(ufunc.reduce(np.empty(x.shape, x.dtype), each))
    return rearranged(lambda array: np.expand_dims(array, axes), x) if keepdims else x


def _mean(x: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    total = _reduce(np.add, x, axis, keepdims=keepdims)
    return total / (lift(x).size // total.size)


def _var(
    x: Any, axis: Axes = None, *, keepdims: bool = False, ddof: float = 0, correction: float = 0
) -> Any:
    total = _reduce(np.add, (x - _mean(x, axis, keepdims=True)) ** 2, axis, keepdims=keepdims)
    return total / (lift(x).size // total.size - ddof - correction)


def _norm(x: Any, ord: float | None = None, axis: Axes = None, keepdims: bool = False) -> Any:
    if ord not in (None, 1, 2, math.inf) or (ord and not isinstance(axis, int)):
        raise UntraceableError("it uses a norm that is not compiled")
    if ord in (None, 2):
        return np.sqrt(_reduce(np.add, lift(x) ** 2, axis, keepdims=keepdims))
    return _reduce(np.add if ord == 1 else np.maximum, abs(lift(x)), axis, keepdims=keepdims)


def _arg_best(is_better: np.ufunc, x: Any, axis: int) -> Any:
    best, *others = _lines(x, axis)
    place = _filled(0, best, np.intp)
    for index, other in enumerate(others, 1):
        better = is_better(other, best) | (np.isnan(other) & ~np.isnan(best))
        best, place = _where(better, other, best), _where(better, index, place)
    return place


def _matmul(a: Any, b: Any) -> Any:
    a, b = lift(a), lift(b)
    rows, columns = _lines(a, -1), _lines(b, -2 if b.ndim > 1 else 0)
    if a.ndim > 1 and b.ndim > 1:
        rows, columns = [row[..., None] for row in rows], [each[..., None, :] for each in columns]
    return reduce(np.add, (row * column for row, column in zip(rows, columns, strict=True)))


def _dot(a: Any, b: Any) -> Any:
    if not 0 < lift(b).ndim <= 2 or not lift(a).ndim:
        raise UntraceableError("it uses dot in a way that is not compiled")
    return _matmul(a, b)


def _cross(a: Any, b: Any, axis: int = -1) -> Symbolic:
    (x, y, z), (u, v, w) = _lines(a, axis), _lines(b, axis)
    return _join(np.stack, [y * w - z * v, z * u - x * w, x * v - y * u], axis)


def _join(function: Callable[..., Any], arrays: Any, *args: Any, **options: Any) -> Symbolic:
    return rearranged(lambda *parts: function(parts, *args, **options), *arrays)


def _move(function: Callable[..., Any], x: Any, *args: Any, **options: Any) -> Symbolic:
    return rearranged(lambda array: function(array, *args, **options), x)


def _take(table: Any, indices: Any, axis: int | None = None) -> Symbolic:
    """With indices that vary, only from what all environments share. A wrong one is clipped."""
    if not isinstance(indices, Symbolic | Buffer):
        return _move(np.take, table, indices, axis=axis)
    indices = lift(indices)
    is_table = isinstance(table, Buffer) and not table.is_per_environment
    if not is_table or indices.dtype.kind not in "iu" or (axis != 0 and table.ndim > 1):
        raise UntraceableError("it indexes with an array, other than the rows of a constant")
    if table.size > 2**24:
        raise UntraceableError("it indexes a constant of over 16 million values")
    offsets, memory = np.arange(table.size // len(table)).reshape(table.shape[1:]), table.memory()
    rows = _where(indices < 0, indices + len(table), indices)[(..., *[None] * offsets.ndim)]
    places = rows * offsets.size + offsets
    return elementwise(lambda place: look_up(memory, place, table.size), table.dtype, places)


def _filled(value: Any, x: Any, dtype: Any = None, **_: Any) -> Symbolic:
    like = lift(x)
    cells = np.full(like.cells.shape, lift(value).astype(dtype or like.dtype).cells, dtype=object)
    return Symbolic(cells, dtype or like.dtype, like.axis, like.envs)


def _broadcast_to(x: Any, shape: tuple[int, ...]) -> Symbolic:
    x = lift(x)
    sizes = [1 if x.axis == i - len(shape) + x.ndim else n for i, n in enumerate(shape)]
    result = _where(np.ones(sizes, dtype=bool), x, x)
    if result.shape != tuple(shape):
        raise UntraceableError(MIXES)
    return result


def _nan_to_num(x: Any, *, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    most = float(np.finfo(np.float32).max)
    x = _where(x == math.inf, most if posinf is None else posinf, x)
    x = _where(x == -math.inf, -most if neginf is None else neginf, x)
    return _where(np.isnan(x), nan, x)


def _diff(x: Any, axis: int = -1) -> Symbolic:
    return _join(np.stack, [after - before for before, after in pairwise(_lines(x, axis))], axis)


def _cumsum(x: Any, axis: int) -> Symbolic:
    return _join(np.stack, accumulate(_lines(lift(x) + 0, axis), np.add), axis)


RULES.update({ufunc: partial(_on_numbers, ufunc) for ufunc in (*ON_NUMBERS, *AS_LOGIC)})
RULES.update({ufunc: partial(_on_masks, ufunc) for ufunc in ON_MASKS})
JOINS: list[Any] = [np.stack, np.concatenate, np.hstack, np.vstack, np.column_stack]
MOVES: list[Any] = [np.transpose, np.matrix_transpose, np.moveaxis, np.swapaxes, np.expand_dims]
MOVES += [np.squeeze, np.flip, np.roll, np.repeat, np.tile]
RULES.update({function: partial(_join, function) for function in JOINS})
RULES.update({function: partial(_move, function) for function in MOVES})
RULES.update(
    {
        np.sum: partial(_reduce, np.add),
        np.prod: partial(_reduce, np.multiply),
        np.max: partial(_reduce, np.maximum),
        np.min: partial(_reduce, np.minimum),
        np.any: partial(_reduce, np.logical_or),
        np.all: partial(_reduce, np.logical_and),
        np.count_nonzero: lambda x, *args, **options: np.sum(lift(x) != 0, *args, **options),
        np.mean: _mean,
        np.var: _var,
        np.std: lambda *args, **options: np.sqrt(_var(*args, **options)),
        np.linalg.norm: _norm,
        np.linalg.vector_norm: lambda x, axis=None, keepdims=False, ord=None: _norm(
            x, ord, axis, keepdims
        ),
        np.argmax: partial(_arg_best, np.greater),
        np.argmin: partial(_arg_best, np.less),
        np.cumsum: _cumsum,
        np.cumulative_sum: _cumsum,
        np.diff: _diff,
        np.matmul: _matmul,
        np.dot: _dot,
        np.vecdot: lambda a, b: reduce(operator.add, _lines(lift(a) * b, -1)),
        np.cross: _cross,
        np.linalg.cross: _cross,
        np.where: _where,
        np.clip: _clip,
        np.round: lambda x: np.rint(lift(x)),
        np.nan_to_num: _nan_to_num,
        np.take: _take,
        np.unstack: lambda x, axis=0: tuple(_lines(x, axis)),
        np.reshape: lambda x, shape: lift(x).reshape(shape),
        np.broadcast_to: _broadcast_to,
        np.astype: lambda x, dtype, copy=True: lift(x).astype(dtype, copy),
        np.copy: lambda x: lift(x).copy(),
        np.zeros_like: partial(_filled, 0),
        np.empty_like: partial(_filled, 0),
        np.ones_like: partial(_filled, 1),
        np.full_like: lambda x, fill_value, **options: _filled(fill_value, x, **options),
        np.shape: lambda x: x.shape,
        np.ndim: lambda x: x.ndim,
    }
)
