"""Loops, skips and variables, for code that runs on numbers and can be traced too.

A traced loop's body is recorded once. So a value that it hands to its next round, or to what
follows it, has to go through `variables`.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from sdr_os_jit.compiler.graph import Scalar, current, is_tracing
from sdr_os_jit.compiler.scalar import is_symbol


def variables(values: Iterable[Scalar]) -> Any:
    """Numbers that can be changed by row, like a list."""
    start = list(values)
    if not is_tracing():
        return start
    memory = current().memory("scratch", len(start))
    memory[:] = start
    return memory


def zeros(count: int) -> Any:
    """`variables` that start at 0. A loop fills them: LLVM is slow on long runs of such stores."""
    memory = current().memory("scratch", count) if is_tracing() else [0.0] * count
    for row in each(count):
        memory[row] = 0.0
    return memory


def each(count: Scalar) -> Iterator[Scalar]:
    """Like `range`, for a count of at least 1."""
    if not is_tracing() or count == 1:
        yield from range(count)
        return
    with current().region("loop", count) as counter:
        yield counter


def has_settled(changed: Scalar) -> bool:
    """For `if has_settled(changed): break` in a loop of `each`.

    Traced, the loop goes on until all the environments of a call have settled. One that has must
    therefore get the same result from a further round.
    """
    if not is_symbol(changed):
        return not is_tracing() and not changed
    graph = current()
    graph.append("leave", "nothing", changed)
    return False


def only_if(mask: Scalar) -> AbstractContextManager[Any]:
    """What is inside may be skipped where `mask` is false, and must change nothing there."""
    return current().region("when", mask) if is_symbol(mask) else nullcontext()


class Table:
    """Records of equal length that a loop can go through.

    A field that is the same in all of them is not stored, so a constant still folds away.
    """

    def __init__(self, records: Sequence[Sequence[Scalar]]) -> None:
        self._records = records
        self._fields = [
            None if all(value == field[0] for value in field) else variables(field)
            for field in zip(*records, strict=True)
        ]

    def __getitem__(self, row: Scalar) -> Sequence[Scalar]:
        if not is_symbol(row):
            return self._records[int(row)]
        pairs = zip(self._fields, self._records[0], strict=True)
        return [common if field is None else field[row] for field, common in pairs]
