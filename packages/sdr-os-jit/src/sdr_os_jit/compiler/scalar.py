"""What Python's operators lack. Each function computes on numbers, and records on symbols."""

import math
from collections.abc import Callable

import numpy as np

from sdr_os_jit.compiler.graph import Kind, Memory, Scalar, Symbol, record


def is_symbol(value: Scalar) -> bool:
    return type(value) is Symbol


def where(mask: Scalar, yes: Scalar, no: Scalar) -> Scalar:
    if not is_symbol(mask):
        return yes if mask else no
    if yes is no or yes == no:
        return yes
    kind: Kind = "mask" if is_mask(yes) else "number"
    return record("select", kind, mask, yes, no)


def is_mask(value: Scalar) -> bool:
    return bool(value.kind == "mask") if is_symbol(value) else isinstance(value, bool)


def negate(mask: Scalar) -> Scalar:
    return mask ^ True


def equal(a: Scalar, b: Scalar) -> Scalar:
    return record("equal", "mask", a, b) if is_symbol(a) or is_symbol(b) else bool(a == b)


def minimum(a: Scalar, b: Scalar) -> Scalar:
    """`b` if either is NaN, which is what processors do in one instruction."""
    return where(a < b, a, b)


def maximum(a: Scalar, b: Scalar) -> Scalar:
    """`b` if either is NaN."""
    return where(a > b, a, b)


def clip(x: Scalar, low: Scalar, high: Scalar) -> Scalar:
    """NaN stays NaN."""
    return minimum(high, maximum(low, x))


def _unary(op: str, on_numbers: Callable[[float], float]) -> Callable[[Scalar], Scalar]:
    return lambda x: record(op, "number", x) if is_symbol(x) else float(on_numbers(x))


sqrt, floor, trunc = _unary("sqrt", np.sqrt), _unary("floor", np.floor), _unary("trunc", np.trunc)
rint = _unary("rint", np.rint)


def copysign(size: Scalar, sign: Scalar) -> Scalar:
    if is_symbol(size) or is_symbol(sign):
        return record("copysign", "number", size, sign)
    return math.copysign(size, sign)


def as_number(value: Scalar) -> Scalar:
    """A count, bits that stand for a signed integer, or a mask as 1 and 0."""
    if not is_symbol(value) or value.kind == "number":
        return value if is_symbol(value) else float(value)
    if value.kind == "mask":
        return where(value, 1.0, 0.0)
    return record("to_number", "number", spread(value) if value.kind == "count" else value)


def spread(count: Symbol) -> Symbol:
    """The count as bits, the same in every environment. Bits stay as they are."""
    return count if count.kind == "bits" else record("spread", "bits", count)


def position(first: Symbol) -> Symbol:
    """Each environment's number as bits, if the first of this call has the number `first`."""
    return record("position", "bits", first)


def bits_of(number: Symbol) -> Symbol:
    return record("bits_of", "bits", number)


def from_bits(bits: Symbol) -> Symbol:
    return record("from_bits", "number", bits)


def look_up(table: Memory, index: Scalar, size: Scalar) -> Scalar:
    """Each environment's own entry of a shared table. Any index, NaN too, stays inside it."""
    inside = minimum(maximum(index, 0.0), size - 1.0)
    if not is_symbol(inside):
        return table[int(inside)]
    return gather(table, record("to_integer", "bits", inside))


def gather(table: Memory, index: Symbol) -> Symbol:
    """The same for an index in bits that is known to be inside."""
    return record("gather", "number", table, index)
