"""The Python values outside any buffer that a user's function can reach.

Tracing takes them for constants. So a function is compiled only while none of them changes.
"""

import copy
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

LIBRARIES = frozenset({"sdr_os", "sdr_os_jit", "numpy", "scipy", "builtins"})
"""Whose functions keep nothing from one call to the next."""
MOST_PLACES = 1000
MISSING = object()


@dataclass(frozen=True)
class _Place:
    is_unchanged: Callable[[], bool]
    restore: Callable[[], Any]


class Outside:
    def __init__(self, work: Callable[[], None]) -> None:
        self.has_foreign_code = False
        self._places: list[_Place] = []
        pending: list[Any] = [work]
        seen: dict[int, Any] = {}
        while pending and len(self._places) < MOST_PLACES:
            if id(value := pending.pop()) not in seen:
                seen[id(value)] = value
                pending += self._visit(value)

    def has_changed(self) -> bool:
        return not all(place.is_unchanged() for place in self._places)

    def restore(self) -> None:
        """Tracing may have left symbols there."""
        for place in self._places:
            if not place.is_unchanged():
                place.restore()

    def _visit(self, value: Any) -> list[Any]:
        """Note how `value` is now, and give what it leads to."""
        match value:
            case partial():
                return [value.func, *value.args, *value.keywords.values()]
            case MethodType():
                return [value.__func__, value.__self__]
            case FunctionType():
                return self._visit_function(value) if _is_foreign(value) else []
            case tuple():
                return list(value)
            case dict():
                was = dict(value)
                self._note(lambda: _same([*value, *value.values()], [*was, *was.values()]),
                           lambda: (value.clear(), value.update(was)))  # fmt: skip
                return list(was.values())
            case list() | deque():
                items = list(value)
                self._note(
                    lambda: _same(value, items), lambda: (value.clear(), value.extend(items))
                )
                return items
            case np.ndarray():
                before = copy.copy(value)
                self._note(
                    lambda: value.tobytes() == before.tobytes(), lambda: np.copyto(value, before)
                )
                return []
        return self._visit_object(value)

    def _visit_object(self, value: Any) -> list[Any]:
        if isinstance(value, ModuleType) or not hasattr(value, "__dict__"):
            return []
        if isinstance(value, type):
            return self._visit_class(value) if _is_foreign(value) else []
        if _is_foreign(type(value)):
            return [vars(value), type(value)]
        # Such as a `Reward`, which holds a term and its parameters.
        return list(vars(value).values()) if callable(value) else []

    def _visit_class(self, owner: type) -> list[Any]:
        for name, was in vars(owner).items():
            if not name.startswith("__"):
                self._note_attribute(owner, name, was, lambda n=name: vars(owner).get(n))  # type: ignore[misc]
        return [x for name, x in vars(owner).items() if name == "__call__" or name[:2] != "__"]

    def _visit_function(self, function: FunctionType) -> list[Any]:
        self.has_foreign_code = True
        scope, reached = (
            function.__globals__,
            [vars(function), function.__defaults__, function.__kwdefaults__],
        )
        for name in set(_names(function.__code__)):
            reached.append(was := scope.get(name, MISSING))
            self._note(
                partial(lambda name, was: scope.get(name, MISSING) is was, name, was),
                partial(scope.pop, name)
                if was is MISSING
                else partial(scope.__setitem__, name, was),
            )
        for cell in function.__closure__ or ():
            reached.append(was := _contents(cell))
            self._note_attribute(cell, "cell_contents", was, partial(_contents, cell))
        return reached

    def _note_attribute(self, owner: Any, name: str, was: Any, read: Callable[[], Any]) -> None:
        self._note(lambda: read() is was, partial(setattr, owner, name, was))

    def _note(self, is_unchanged: Callable[[], bool], restore: Callable[[], Any]) -> None:
        self._places.append(_Place(is_unchanged, restore))


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _is_foreign(owner: Any) -> bool:
    return str(owner.__module__).partition(".")[0] not in LIBRARIES


def _same(now: Any, before: list[Any]) -> bool:
    return len(now) == len(before) and all(a is b for a, b in zip(now, before, strict=True))
