"""The record of a computation: what scalar Python did, when it was run on symbols.

Python numbers are constants. Arithmetic on them happens while tracing, and a product with 0 or 1
leaves no trace, so a model's zeros cost nothing. Whatever is computed twice is recorded once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, NoReturn, TypeAlias

Scalar: TypeAlias = Any
"""One environment's value: a `Symbol`, or a Python number or bool."""

Kind = Literal["number", "mask", "bits", "count", "nothing"]
"""A float32, a bool or a uint32 in each environment; one integer for all; or no value."""

Layout = Literal["rows", "flags", "indices", "shared", "scratch"]
"""Rows with a number, a bool or an index for each environment; numbers that all environments
share; or rows of numbers that last only as long as one call."""

EFFECTS = frozenset({"store", "loop", "when", "leave", "end"})
_tracing: ContextVar[Graph | None] = ContextVar("tracing", default=None)


class UntraceableError(Exception):
    """Says what a computation does that cannot be recorded, as a clause."""


class Symbol:
    """One statement of a graph, and the value that it gives."""

    __slots__ = ("args", "kind", "number", "op")
    __array_ufunc__ = None

    def __init__(self, op: str, kind: Kind, args: tuple[Any, ...], number: int) -> None:
        self.op, self.kind, self.args, self.number = op, kind, args, number

    def __add__(self, other: Scalar) -> Scalar:
        return self if other == 0 else _either_way("add", self, other)

    def __sub__(self, other: Scalar) -> Scalar:
        return self if other == 0 else record("sub", self.kind, self, other)

    def __rsub__(self, other: Scalar) -> Scalar:
        return -self if other == 0 else record("sub", self.kind, other, self)

    def __mul__(self, other: Scalar) -> Scalar:
        if type(other) is Symbol or other not in (0, 1, -1):
            return _either_way("mul", self, other)
        return other if other == 0 else self if other == 1 else -self

    def __truediv__(self, other: Scalar) -> Scalar:
        return self if other == 1 else record("div", "number", self, other)

    def __rtruediv__(self, other: Scalar) -> Scalar:
        return record("div", "number", other, self)

    def __neg__(self) -> Scalar:
        return self.args[0] if self.op == "neg" else record("neg", "number", self)

    def __abs__(self) -> Scalar:
        return record("abs", "number", self)

    def __lt__(self, other: Scalar) -> Scalar:
        return record("less", "mask", self, other)

    def __le__(self, other: Scalar) -> Scalar:
        return record("at_most", "mask", self, other)

    def __gt__(self, other: Scalar) -> Scalar:
        return record("less", "mask", other, self)

    def __ge__(self, other: Scalar) -> Scalar:
        return record("at_most", "mask", other, self)

    def __and__(self, other: Scalar) -> Scalar:
        if isinstance(other, bool):
            return self if other else False
        return _either_way("and", self, other)

    def __or__(self, other: Scalar) -> Scalar:
        if isinstance(other, bool):
            return True if other else self
        return _either_way("or", self, other)

    def __xor__(self, other: Scalar) -> Scalar:
        return _either_way("xor", self, other)

    def __lshift__(self, places: int) -> Scalar:
        return record("shift_left", "bits", self, places)

    def __rshift__(self, places: int) -> Scalar:
        return record("shift_right", "bits", self, places)

    def __bool__(self) -> NoReturn:
        raise UntraceableError("it branches on a value")

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__


class Memory:
    """Values by row. A row is a Python integer or a count; a slice of rows gives a list."""

    def __init__(self, layout: Layout, place: int, rows: int) -> None:
        self.layout, self.place, self.rows = layout, place, rows
        """`place` is its first argument's position, or its first row within all scratch."""

    def __repr__(self) -> str:
        return f"{self.layout}@{self.place}"

    def __len__(self) -> int:
        return self.rows

    def __iter__(self) -> Iterator[Scalar]:
        yield from self[:]

    def __getitem__(self, row: Scalar) -> Scalar:
        if isinstance(row, slice):
            return [self[each] for each in range(self.rows)[row]]
        graph = current()
        if (self, row) in graph.stored:
            return graph.stored[self, row]
        kinds: dict[Layout, Kind] = {"flags": "mask", "indices": "bits"}
        return graph.append("load", kinds.get(self.layout, "number"), self, row)

    def __setitem__(self, row: Scalar, value: Scalar) -> None:
        if isinstance(row, slice):
            for each, one in zip(range(self.rows)[row], value, strict=True):
                self[each] = one
            return
        graph = current()
        graph.append("store", "nothing", self, row, value)
        if type(row) is Symbol:
            graph.stored.clear()
        elif self.layout == "scratch":
            graph.stored[self, row] = value


class Graph:
    def __init__(self) -> None:
        self.statements: list[Symbol] = []
        self.arguments = self.scratch_rows = 0
        self.known: dict[tuple[Any, ...], Symbol] = {}
        """What has been computed, and is still in scope."""
        self.stored: dict[tuple[Memory, int], Scalar] = {}
        """What scratch is known to hold, so that it need not be loaded."""

    @contextmanager
    def tracing(self) -> Iterator[None]:
        token = _tracing.set(self)
        try:
            yield
        finally:
            _tracing.reset(token)

    def append(self, op: str, kind: Kind, *args: Any) -> Symbol:
        symbol = Symbol(op, kind, args, len(self.statements))
        self.statements.append(symbol)
        return symbol

    def count(self) -> Symbol:
        """The next argument, an integer."""
        self.arguments += 1
        return self.append("argument", "count", self.arguments - 1)

    def memory(self, layout: Layout, rows: int) -> Memory:
        """New scratch; or the next arguments, which are an address and the bytes in a row."""
        if layout == "scratch":
            self.scratch_rows += rows
            return Memory(layout, self.scratch_rows - rows, rows)
        self.arguments += 2
        return Memory(layout, self.arguments - 2, rows)

    @contextmanager
    def region(self, op: Literal["loop", "when"], control: Scalar) -> Iterator[Symbol]:
        """Statements that are repeated or skipped. Their values leave only through memory."""
        opening, outside = self.append(op, "count", control), len(self.known)
        self.stored.clear()
        yield opening
        self.append("end", "nothing", opening)
        self.stored.clear()
        while len(self.known) > outside:
            self.known.popitem()

    def fingerprint(self) -> str:
        """Equal for two graphs only if they compute the same."""
        statements = [
            (each.op, *[~x.number if type(x) is Symbol else (x,) for x in each.args])
            for each in self.statements
        ]
        return f"{self.scratch_rows} {statements}"

    def needed(self) -> list[Symbol]:
        """The statements on which some result depends, in order."""
        unread: dict[Memory, list[Symbol]] = defaultdict(list)
        pending = []
        for each in self.statements:
            if each.op == "store" and each.args[0].layout == "scratch":
                unread[each.args[0]].append(each)
            elif each.op in EFFECTS:
                pending.append(each)
        is_needed = [False] * len(self.statements)
        while pending:
            each = pending.pop()
            if not is_needed[each.number]:
                is_needed[each.number] = True
                pending += [arg for arg in each.args if type(arg) is Symbol]
                if each.op == "load":
                    pending += unread.pop(each.args[0], ())
        return [each for each in self.statements if is_needed[each.number]]


def is_tracing() -> bool:
    return _tracing.get() is not None


def current() -> Graph:
    graph = _tracing.get()
    if graph is None:
        raise UntraceableError("it keeps a value from one call to the next")
    return graph


def record(op: str, kind: Kind, *args: Scalar) -> Symbol:
    """A statement without side effects, or the earlier one that computes the same."""
    graph, key = current(), (op, *args)
    symbol = graph.known.get(key)
    if symbol is None:
        symbol = graph.known[key] = graph.append(op, kind, *args)
    return symbol


def _either_way(op: str, a: Symbol, b: Scalar) -> Symbol:
    if type(b) is Symbol and b.number < a.number:
        return record(op, a.kind, b, a)
    return record(op, a.kind, a, b)
