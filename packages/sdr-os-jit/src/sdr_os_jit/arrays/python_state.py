"""The Python values that a user's function can reach, apart from buffers.

Tracing takes them for constants, and would leave symbols wherever the function stores something.
So a function is compiled only if it stores nothing there, and only while none of them changes.
"""

import dis
import functools
import operator
import random
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from sdr_os_jit.arrays.symbolic import Changing, Traceable

LIBRARIES = frozenset({"sdr_os", "sdr_os_jit", "numpy", "scipy", *sys.stdlib_module_names})
"""Whose code keeps nothing from one call to the next. Any other counts as a user's."""
HIDDEN_STATE: tuple[type, ...] = (
    Iterator,
    random.Random,
    np.random.Generator,
    np.random.RandomState,
)
HIDDEN_STATE += (type(functools.cache(len)),)
STORES = frozenset({"STORE_ATTR", "STORE_GLOBAL", "DELETE_ATTR", "DELETE_GLOBAL"})
MOST_VARIABLES = 1000


class _Variable(NamedTuple):
    """Or a container; with what it held at first."""

    read: Callable[[], list[Any]]
    write: Callable[[list[Any]], object] | None
    """None for one that only an instruction in `STORES` could change."""
    was: list[Any]
    is_same: Callable[[Any, Any], bool]

    def has_changed(self) -> bool:
        now = self.read()
        return len(now) != len(self.was) or not all(map(self.is_same, now, self.was))


class PythonState:
    def __init__(self, work: Callable[[], None]) -> None:
        self.has_users_code = self._cannot_be_watched = False
        self._variables: list[_Variable] = []
        self._names = {"__call__"}
        """All that the user's code mentions. No other attribute of an object can matter."""
        self._objects: list[tuple[Any, set[str]]] = []
        """Each with the names that have been looked up in it."""
        pending, seen = list[Any]([work]), dict[int, Any]()
        while pending and len(self._variables) <= MOST_VARIABLES:
            if id(value := pending.pop()) not in seen:
                seen[id(value)] = value
                pending += self._visit(value)
            pending = pending or self._visit_attributes()
        self._cannot_be_watched |= bool(pending)

    def has_changed(self) -> bool:
        return self._cannot_be_watched or any(map(_Variable.has_changed, self._variables))

    def restore(self) -> None:
        for variable in self._variables:
            if variable.write and variable.has_changed():
                variable.write(variable.was)

    def _visit(self, value: Any) -> list[Any]:
        """Note how `value` is now, and give what it leads to."""
        self._cannot_be_watched |= isinstance(value, HIDDEN_STATE) or value is time
        match value:
            case Traceable():
                return []
            case partial():
                return [value.func, *value.args, *value.keywords.values()]
            case MethodType() | BuiltinMethodType() | staticmethod() | classmethod() | property():
                return [getattr(value, name, None) for name in ("__self__", "__func__", "fget")]
            case FunctionType():
                return self._visit_function(value) if _is_users(value.__module__) else []
            case ModuleType() if not _is_users(value.__name__):
                return []
            case tuple() | frozenset():
                return list(value)
            case CellType() | dict() | list() | deque() | set():
                return self._watch(partial(_contents, value), partial(_refill, value))
            case np.ndarray():
                self._cannot_be_watched |= isinstance(value.base, Changing)
                self._watch(lambda: [value.copy()], lambda was: np.copyto(value, *was), _same_bytes)
                return []
        return self._visit_object(value)

    def _visit_object(self, value: Any) -> list[Any]:
        if hasattr(value, "__dict__") or hasattr(value, "__slots__"):
            self._objects.append((value, set()))
        if isinstance(value, type):
            return [base for base in value.__mro__ if _is_users(base.__module__)]
        if _is_users(type(value).__module__):
            return [type(value)]
        # Such as a `Reward`, which holds a term and its parameters, or a cached function.
        return list(getattr(value, "__dict__", {}).values()) if callable(value) else []

    def _visit_function(self, function: FunctionType) -> list[Any]:
        self.has_users_code, scope = True, function.__globals__
        codes = list(_nested(function.__code__))
        names = {name for code in codes for name in code.co_names}
        stores = any(each.opname in STORES for code in codes for each in dis.get_instructions(code))
        self._cannot_be_watched |= stores or "random" in names
        # An attribute may be named in a string too, for `getattr`.
        self._names |= names | {x for code in codes for x in code.co_consts if isinstance(x, str)}
        used = self._watch(partial(_look_up, scope, sorted(names & scope.keys())))
        imported = [sys.modules[name] for name in names & sys.modules.keys()]
        defaults = (function.__defaults__, function.__kwdefaults__)
        return [*used, *imported, *defaults, function.__closure__, vars(function)]

    def _visit_attributes(self) -> list[Any]:
        found = []
        for owner, visited in self._objects:
            if new := sorted(self._names - visited):
                visited.update(new)
                if names := [name for name in new if name in _attributes(owner)]:
                    found += self._watch(partial(_look_up_in, owner, names))
        return found

    def _watch(
        self,
        read: Callable[[], list[Any]],
        write: Callable[[list[Any]], object] | None = None,
        is_same: Callable[[Any, Any], bool] = operator.is_,
    ) -> list[Any]:
        self._variables.append(_Variable(read, write, read(), is_same))
        return self._variables[-1].was


def _attributes(owner: Any) -> Any:
    """Its own, without running any property."""
    if hasattr(owner, "__dict__"):
        return vars(owner)
    return {name: getattr(owner, name, None) for name in owner.__slots__}


def _look_up(scope: Any, names: list[str]) -> list[Any]:
    return [scope.get(name) for name in names]


def _look_up_in(owner: Any, names: list[str]) -> list[Any]:
    return _look_up(_attributes(owner), names)


def _contents(container: Any) -> list[Any]:
    if isinstance(container, CellType):
        return [container.cell_contents] if container != CellType() else []
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _refill(container: Any, was: list[Any]) -> None:
    if isinstance(container, CellType):
        container.cell_contents = was[0] if was else None
        return
    container.clear()
    if isinstance(container, dict):
        container.update(zip(was[: len(was) // 2], was[len(was) // 2 :], strict=True))
    else:
        (container.update if isinstance(container, set) else container.extend)(was)


def _same_bytes(a: Any, b: Any) -> bool:
    return bool(a.tobytes() == b.tobytes())


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _nested(inner)


def _is_users(module: str | None) -> bool:
    return str(module).partition(".")[0] not in LIBRARIES
