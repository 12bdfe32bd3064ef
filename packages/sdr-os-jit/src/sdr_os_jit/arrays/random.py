"""Random numbers that are a hash of the seed, the environment and the number of the draw.

They need no state in a kernel, and are the same whichever thread computes them, and on NumPy.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdr_os_jit.compiler.elementary import log, sincos
from sdr_os_jit.compiler.graph import Graph, Scalar
from sdr_os_jit.compiler.scalar import as_number, position, spread, sqrt
from sdr_os_jit.runtime.kernels import Launch, Operand, count

GOLDEN = 0x9E3779B9
"""2^32 over the golden ratio. Its multiples are spread evenly."""
STEP = 2.0**-24
OPERANDS = (count(0), count(0), count(0, per_item=1))
"""What a kernel makes its `Draws` from."""


class Stream:
    operands: tuple[Operand, ...] = OPERANDS

    def __init__(self, seed: int) -> None:
        self._key = int(np.random.SeedSequence(seed).generate_state(1)[0])
        self._draws = 0

    def traced(self, graph: Graph) -> "Draws":
        """For a kernel whose operands start with `operands`."""
        return Draws(*(each.declare(graph) for each in self.operands))

    def feed(self, launch: Launch, draws: int) -> Launch:
        """`launch`, whose operands start with `operands`, with each environment's next draws."""
        self._draws += draws
        return launch.starting_with(self._key, self._draws - draws)

    def uniform(self, envs: int, draws: int) -> NDArray[np.float32]:
        """(draws, envs)"""
        numbers = np.arange(self._draws, self._draws + draws).astype(np.uint32)[:, None]
        self._draws += draws
        keys = _keys(np.arange(envs, dtype=np.uint32), np.uint32(self._key))
        return np.asarray(_bits(keys, numbers * GOLDEN).astype(np.float32) * STEP)

    def normal(self, envs: int, draws: int) -> NDArray[np.float32]:
        size, angle = self.uniform(envs, draws + draws % 2).reshape(2, -1, envs)
        size = np.sqrt(-2 * np.log(1 - size))
        waves = (size * np.sin(angle * math.tau), size * np.cos(angle * math.tau))
        return np.concatenate(waves)[:draws]


class Draws:
    """A `Stream` while tracing, for one environment."""

    def __init__(self, key: Scalar, first_draw: Scalar, first_env: Scalar) -> None:
        self._keys = _keys(position(first_env), spread(key))
        self._first, self.count = spread(first_draw) * GOLDEN, 0

    def uniform(self, draws: int) -> list[Scalar]:
        offset, mask = self._keys
        numbers, self.count = range(self.count, self.count + draws), self.count + draws
        keys = (offset + self._first, mask)
        return [as_number(_bits(keys, number * GOLDEN % 2**32)) * STEP for number in numbers]

    def normal(self, draws: int) -> list[Scalar]:
        """By the method of Box and Muller, which makes two from two."""
        pairs = (draws + 1) // 2
        sizes = [sqrt(-2 * log(1 - each)) for each in self.uniform(pairs)]
        waves = [sincos(each * math.tau) for each in self.uniform(pairs)]
        both = zip(sizes * 2, [wave[half] for half in (0, 1) for wave in waves], strict=True)
        return [size * wave for size, wave in both][:draws]


def _keys(env: Any, key: Any) -> tuple[Any, Any]:
    """With the second, no environment's numbers are another's from a later start."""
    offset = _mix(_mix(env) ^ key)
    return offset, _mix(offset + key)


def _bits(keys: tuple[Any, Any], place: Any) -> Any:
    """24 of them."""
    return _mix((keys[0] + place) ^ keys[1]) >> 8


def _mix(x: Any) -> Any:
    """MurmurHash3's last step, in which each bit of a uint32 comes to depend on every other."""
    x = (x ^ (x >> 16)) * 0x85EBCA6B
    x = (x ^ (x >> 13)) * 0xC2B2AE35
    return x ^ (x >> 16)
