"""Exponentials, logarithms and trigonometry, from arithmetic that every processor has in lanes.

Each brings its argument near zero and sums a Taylor series there, to about float32's precision.
"""

import math
from collections.abc import Sequence

import numpy as np

from sdr_os_jit.compiler.graph import Scalar, Symbol
from sdr_os_jit.compiler.scalar import (
    as_number,
    bits_of,
    clip,
    copysign,
    equal,
    floor,
    from_bits,
    is_symbol,
    maximum,
    rint,
    sqrt,
    where,
)

MANTISSA = 23
ONE, ROOT_OF_HALF = 0x3F800000, 0x3F3504F3
"""As the bits of a float32."""
ROUNDER = 1.5 * 2**MANTISSA
"""Adding it leaves a float32 no room for a fraction, and the whole number in its lowest bits."""


def exp(x: Scalar) -> Scalar:
    if not is_symbol(x):
        return float(np.exp(x))
    lowest, highest = -87.0, 88.3
    tame = clip(x, lowest, highest)
    rounded = tame * (1 / math.log(2)) + ROUNDER
    rest = _less(tame, rounded - ROUNDER, math.log(2))
    power_of_two = from_bits((bits_of(rounded) << MANTISSA) + ONE)
    value = _series(rest, [1 / math.factorial(n) for n in range(8)]) * power_of_two
    return where(x < lowest, 0.0, where(x > highest, math.inf, value))


def log(x: Scalar) -> Scalar:
    if not is_symbol(x):
        return float(np.log(x))
    shifted = bits_of(x) + (ONE - ROOT_OF_HALF)
    exponent = as_number(shifted >> MANTISSA) - 127.0
    near_one = from_bits((shifted & (2**MANTISSA - 1)) + ROOT_OF_HALF)
    s = (near_one - 1) / (near_one + 1)
    value = s * _series(s * s, [2 / n for n in range(1, 11, 2)]) + exponent * math.log(2)
    return where(x > 0, where(x < math.inf, value, x), where(equal(x, 0.0), -math.inf, math.nan))


def sincos(x: Scalar) -> tuple[Scalar, Scalar]:
    if not is_symbol(x):
        return float(np.sin(x)), float(np.cos(x))
    half_turns = rint(x * (1 / math.pi))
    rest, sign = _less(x, half_turns, math.pi), _parity(half_turns)
    sine, cosine = (
        _series(rest * rest, [(-1) ** n / math.factorial(2 * n + odd) for n in range(7)])
        for odd in (1, 0)
    )
    return sine * (rest * sign), cosine * sign


def expm1(x: Scalar) -> Scalar:
    small = x * _series(x, [1 / math.factorial(n) for n in range(1, 8)])
    return where(abs(x) < 0.3, small, exp(x) - 1)


def log1p(x: Scalar) -> Scalar:
    return where(abs(x) < 0.1, x * _series(-x, [1 / n for n in range(1, 8)]), log(1 + x))


def tanh(x: Scalar) -> Scalar:
    fall = expm1(-2 * abs(x))
    return copysign(fall / (2 + fall), x)


def atan2(y: Scalar, x: Scalar) -> Scalar:
    steep = abs(y) > abs(x)
    slope = where(steep, abs(x), abs(y)) / maximum(1e-37, where(steep, abs(y), abs(x)))
    far = slope > math.tan(math.pi / 8)
    t = where(far, (slope - 1) / (slope + 1), slope)
    angle = t * _series(-t * t, [1 / n for n in range(1, 18, 2)]) + where(far, math.pi / 4, 0.0)
    angle = where(steep, math.pi / 2 - angle, angle)
    return copysign(where(copysign(1.0, x) < 0, math.pi - angle, angle), y)


def power(x: Scalar, exponent: Scalar) -> Scalar:
    if not is_symbol(exponent) and abs(exponent) <= 16 and exponent % 0.5 == 0:
        whole = math.prod([x] * int(abs(exponent)), start=sqrt(x) if exponent % 1 else 1.0)
        return whole if exponent >= 0 else 1 / whole
    size = where(equal(exponent, 0.0), 1.0, exp(exponent * log(abs(x))))
    sign = where(equal(exponent, floor(exponent)), _parity(exponent), math.nan)
    return where(x < 0, sign * size, size)


def _series(x: Scalar, coefficients: Sequence[float]) -> Scalar:
    total: Scalar = 0.0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def _less(x: Symbol, times: Scalar, unit: float) -> Scalar:
    """`x - times * unit`. The first part of the unit has so few digits that it adds no error."""
    coarse = round(unit * 256) / 256
    return x - times * coarse - times * (unit - coarse)


def _parity(whole: Scalar) -> Scalar:
    """1 for an even number, -1 for an odd one."""
    return 1 - 2 * (whole - 2 * floor(whole * 0.5))
