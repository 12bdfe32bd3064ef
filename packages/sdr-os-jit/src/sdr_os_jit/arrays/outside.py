"""The Python values outside any buffer that a user's function can reach.

Tracing takes them for constants. So a function is compiled only while none of them changes.
"""

import operator
import random
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

LIBRARIES = frozenset({"sdr_os", "sdr_os_jit", "numpy", "scipy", "builtins"})
"""Whose code keeps nothing from one call to the next."""
MOST_PLACES = 1000
"""More are not watched, and count as changing."""
OPAQUE = (Iterator, random.Random, np.random.Generator, np.random.RandomState)
"""These change where that cannot be seen."""


class _Place(NamedTuple):
    """A variable or a container, and what it held at first."""

    read: Callable[[], list[Any]]
    write: Callable[[list[Any]], object]
    was: list[Any]
    is_same: Callable[[Any, Any], bool]

    def has_changed(self) -> bool:
        now = self.read()
        return len(now) != len(self.was) or not all(map(self.is_same, now, self.was))


class Outside:
    def __init__(self, work: Callable[[], None]) -> None:
        self.has_foreign_code = self._is_opaque = False
        self._places: list[_Place] = []
        pending: list[Any] = [work]
        seen: dict[int, Any] = {}
        while pending and len(self._places) <= MOST_PLACES:
            if id(value := pending.pop()) not in seen:
                seen[id(value)] = value
                pending += self._visit(value)

    def has_changed(self) -> bool:
        is_unknown = self._is_opaque or len(self._places) > MOST_PLACES
        return is_unknown or any(map(_Place.has_changed, self._places))

    def restore(self) -> None:
        """Tracing may have left symbols there."""
        for place in filter(_Place.has_changed, self._places):
            place.write(place.was)

    def _visit(self, value: Any) -> list[Any]:
        """Note how `value` is now, and give what it leads to."""
        self._is_opaque |= isinstance(value, OPAQUE) or value is time
        match value:
            case BuiltinMethodType():
                return [value.__self__]
            case partial():
                return [value.func, *value.args, *value.keywords.values()]
            case MethodType():
                return [value.__func__, value.__self__]
            case FunctionType():
                return self._visit_function(value) if _is_foreign(value) else []
            case CellType():
                return self._watch(partial(_in_cell, value), partial(_to_cell, value))
            case tuple():
                return list(value)
            case dict():
                return self._watch(lambda: [*value, *value.values()], partial(_refill, value))
            case list() | deque() | set():
                return self._watch(lambda: list(value), partial(_refill, value))
            case np.ndarray():
                self._watch(lambda: [value.copy()], lambda was: np.copyto(value, *was), _same_bytes)
                return []
        return self._visit_object(value)

    def _visit_object(self, value: Any) -> list[Any]:
        if isinstance(value, ModuleType) or not hasattr(value, "__dict__"):
            return []
        if isinstance(value, type):
            names = [name for name in vars(value) if name == "__call__" or name[:2] != "__"]
            return (
                self._watch_names(vars(value), names, partial(setattr, value))
                if _is_foreign(value)
                else []
            )
        if _is_foreign(type(value)):
            return [vars(value), *type(value).__mro__]
        # Such as a `Reward`, which holds a term and its parameters.
        return list(vars(value).values()) if callable(value) else []

    def _visit_function(self, function: FunctionType) -> list[Any]:
        self.has_foreign_code, scope = True, function.__globals__
        used = set(_names(function.__code__))
        self._is_opaque |= "random" in used
        names = sorted(used & scope.keys())
        own = (vars(function), function.__defaults__, function.__kwdefaults__, function.__closure__)
        return [*own, *self._watch_names(scope, names, scope.__setitem__)]

    def _watch_names(self, scope: Any, names: list[str], put: Callable[..., None]) -> list[Any]:
        return self._watch(lambda: list(map(scope.get, names)), lambda was: [*map(put, names, was)])

    def _watch(
        self,
        read: Callable[[], list[Any]],
        write: Callable[[list[Any]], object],
        is_same: Callable[[Any, Any], bool] = operator.is_,
    ) -> list[Any]:
        self._places.append(_Place(read, write, read(), is_same))
        return self._places[-1].was


def _in_cell(cell: CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _to_cell(cell: CellType, was: list[Any]) -> None:
    if was:
        cell.cell_contents = was[0]
    else:
        del cell.cell_contents


def _refill(container: Any, was: list[Any]) -> None:
    container.clear()
    if isinstance(container, dict):
        container.update(zip(was[: len(was) // 2], was[len(was) // 2 :], strict=True))
    else:
        (container.update if isinstance(container, set) else container.extend)(was)


def _same_bytes(a: Any, b: Any) -> bool:
    return bool(a.tobytes() == b.tobytes())


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _is_foreign(owner: Any) -> bool:
    return str(owner.__module__).partition(".")[0] not in LIBRARIES
