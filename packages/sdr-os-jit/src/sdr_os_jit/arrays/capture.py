"""Compiling captured work, and leaving to NumPy the stages of it that cannot be traced."""

from __future__ import annotations

import logging
from collections.abc import Callable
from itertools import groupby
from time import perf_counter
from typing import TYPE_CHECKING

from sdr_os.api import Stages
from sdr_os_jit.arrays.buffers import Trace, tracing
from sdr_os_jit.arrays.python_state import PythonState
from sdr_os_jit.compiler.graph import UntraceableError

if TYPE_CHECKING:
    from sdr_os_jit.arrays.library import JitArrays

logger = logging.getLogger("sdr_os.jit")

Work = Callable[[], None]
STATEFUL = "it uses Python values that can change between calls"
CALLS_TIMED = 3


class Captured:
    """Neighbouring stages that can be compiled become one kernel."""

    def __init__(self, arrays: JitArrays, stages: Stages) -> None:
        self._arrays, self._parts = arrays, stages.parts
        states = {name: PythonState(part) for name, part in self._parts.items()}
        self._watched = {name: state for name, state in states.items() if state.has_users_code}
        self.on_numpy: dict[str, Work] = {}
        """The stages that could not be compiled."""
        for name in list(self._watched):
            self._vet(name)
        try:
            self._groups = self._compile(list(self._parts))
        except Exception:
            for name in [name for name in self._parts if name not in self.on_numpy]:
                self._vet(name)
            self._groups = self._compile(list(self._parts))

    def __call__(self) -> None:
        place = 0
        while place < len(self._groups):
            names, work = self._groups[place]
            # Only now, since an earlier stage may have changed what this one reads.
            if self._watched and (changed := list(filter(self._has_changed, names))):
                for name in changed:
                    self._give_up(name, STATEFUL)
                self._groups[place : place + 1] = self._compile(names)
            else:
                work()
                place += 1

    def _has_changed(self, name: str) -> bool:
        return name in self._watched and self._watched[name].has_changed()

    def _vet(self, name: str) -> None:
        """Trace one stage twice. Anything that goes wrong only means that NumPy has to run it."""
        graphs = set()
        try:
            for _ in range(2):
                if self._has_changed(name):
                    raise UntraceableError(STATEFUL)
                graphs.add(_trace(self._arrays, self._parts[name])[0].graph.fingerprint())
            if len(graphs) > 1:
                raise UntraceableError(STATEFUL)
        except Exception as error:
            if name in self._watched:
                self._watched[name].restore()
            self._give_up(name, _reason(error))

    def _give_up(self, name: str, reason: str) -> None:
        self._watched.pop(name, None)
        self.on_numpy[name] = _OnHost(self._arrays, name, self._parts[name], reason)

    def _compile(self, names: list[str]) -> list[tuple[list[str], Work]]:
        groups: list[tuple[list[str], Work]] = []
        for on_numpy, run in groupby(names, key=self.on_numpy.__contains__):
            parts = {name: self.on_numpy.get(name, self._parts[name]) for name in run}
            work = Stages(parts)
            groups.append((list(parts), work if on_numpy else compiled(self._arrays, work)))
        return groups


def compiled(arrays: JitArrays, work: Work) -> Work:
    trace, draws = _trace(arrays, work)
    launch = arrays.kernel(trace.graph).launch(*arrays.stream.operands, *trace.operands)
    return lambda: arrays.run(arrays.stream.feed(launch, draws))


def _trace(arrays: JitArrays, work: Work) -> tuple[Trace, int]:
    """The trace, and how many random numbers it draws for each environment."""
    trace = Trace(arrays)
    token = tracing.set(trace)
    try:
        with trace.graph.tracing():
            trace.draws = arrays.stream.traced(trace.graph)
            work()
            trace.store_changes()
    finally:
        tracing.reset(token)
    return trace, trace.draws.count


class _OnHost:
    """A stage that runs on NumPy. Once its first calls are timed, it says so."""

    def __init__(self, arrays: JitArrays, name: str, work: Work, reason: str) -> None:
        self._arrays, self._name, self._work, self._reason = arrays, name, work, reason
        self._seconds: list[float] = []

    def __call__(self) -> None:
        self._arrays.flush()
        began = perf_counter()
        self._arrays.lend_all()
        self._work()
        if len(self._seconds) < CALLS_TIMED:
            self._seconds.append(perf_counter() - began)
            if len(self._seconds) == CALLS_TIMED:
                logger.warning(
                    "%s runs on NumPy, since %s. That costs %.2g µs a step on one thread, and "
                    "all other work has to wait for it in every step.",
                    *(self._name, self._reason, min(self._seconds) / self._arrays.envs * 1e6),
                )


def _reason(error: Exception) -> str:
    if isinstance(error, UntraceableError):
        return str(error)
    return f"tracing it raised {type(error).__name__} ({str(error).rstrip('.')})"
