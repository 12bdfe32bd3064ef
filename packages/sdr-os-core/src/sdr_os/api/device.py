"""Where numbers live: an array library on a device."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from sdr_os.api.learner import Environment

Array: TypeAlias = Any
"""An array of the library at hand, used only through the array API standard."""

Tensors: TypeAlias = dict[str, NDArray[np.generic]]
"""Named host arrays: the form in which all state is saved."""


class Arrays(Protocol):
    """An array library bound to one device, with its own random stream."""

    library: str
    """Such as "numpy" or "torch"."""
    xp: Any
    """The library's array API namespace."""

    def asarray(self, values: ArrayLike) -> Array:
        """A copy of host values on the device. Floats become float32."""

    def to_numpy(self, array: Array) -> NDArray[Any]:
        """A copy on the host. This waits for the device, so never call it inside a step."""

    def zeros(self, *shape: int) -> Array:
        """A new float32 buffer. Captured work keeps each environment's values in such buffers,
        with the environment as their first axis, or in boolean vectors from `asarray`."""

    def seed(self, seed: int) -> None:
        """Restart the random stream."""

    def uniform(self, *shape: int) -> Array:
        """Random float32 values in [0, 1)."""

    def normal(self, *shape: int) -> Array:
        """Random float32 values with mean 0 and deviation 1."""

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        """`work`, or something faster with the same effect, such as a replayed CUDA graph.

        `work` reads and writes fixed buffers in place, takes the same path on every call and
        reads nothing back to the host. Each call of the result does the work exactly once.
        """


@dataclass(frozen=True)
class Stages:
    """Work for `Arrays.capture` in named parts, which pass on their results only in buffers.

    A library that cannot capture one part can then still capture the others, and name that one.
    """

    parts: Mapping[str, Callable[[], None]]

    def __call__(self) -> None:
        for part in self.parts.values():
            part()


class Group(Protocol):
    """The processes, or ranks, that train one run. All of them make the same calls in order.

    A call raises `RunError` once another rank has gone.
    """

    @property
    def size(self) -> int:
        """How many ranks there are."""

    def mean(self, array: Array) -> Array:
        """Over the ranks, with the same bits on each. It stays on the device and is capturable."""

    def exchange(self, message: bytes) -> list[bytes]:
        """Every rank's message, by rank."""

    def watch(self) -> None:
        """From now on, end this process within a minute if another rank falls silent."""

    def close(self) -> None:
        """Leave the group."""


class Alone:
    """The group of one process."""

    size = 1

    def mean(self, array: Array) -> Array:
        return array

    def exchange(self, message: bytes) -> list[bytes]:
        return [message]

    def watch(self) -> None:
        pass

    def close(self) -> None:
        pass


@dataclass(frozen=True, kw_only=True)
class Device:
    """A started device. A backend subclasses this where the defaults do not hold."""

    kind: str
    """What engines know it as: "cpu", "cuda", "amdgpu", "metal" and so on."""
    name: str
    """The product's name, for people and receipts."""
    arrays: Arrays
    mock: bool = False
    """True when the CPU stands in for the device."""
    deterministic: bool = True
    """Whether one seed always gives the same weights."""
    group: Group = field(default_factory=Alone)
    """The ranks that share each update. Core fills this in, from the learner's `join`."""

    def adapt(self, environment: "Environment") -> "Environment":
        """The environment as a learner on this device should get it. By default, as it is."""
        return environment

    def synchronize(self) -> None:
        """Wait until all queued work is done."""

    def peak_memory(self) -> int | None:
        """The most bytes held on the device so far; None where it has no memory of its own."""
        return None

    def is_out_of_memory(self, error: Exception) -> bool:
        """Whether `error` is this device's way to say that it is full."""
        return isinstance(error, MemoryError)
