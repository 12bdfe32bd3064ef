"""Compiling captured work, and leaving to NumPy the stages of it that cannot be traced."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from itertools import groupby
from time import perf_counter
from typing import TYPE_CHECKING

from sdr_os.api import Stages
from sdr_os_jit.arrays.buffers import Trace, tracing
from sdr_os_jit.arrays.outside import Outside
from sdr_os_jit.arrays.random import OPERANDS, Draws
from sdr_os_jit.compiler.graph import UntraceableError
from sdr_os_jit.runtime.kernels import Kernel

if TYPE_CHECKING:
    from sdr_os_jit.arrays.library import JitArrays

logger = logging.getLogger("sdr_os.jit")

Work = Callable[[], None]
STATEFUL = "it depends on Python values that change between calls"
CALLS_TIMED = 3


class Captured:
    def __init__(self, arrays: JitArrays, stages: Stages) -> None:
        self._arrays, self._parts = arrays, stages.parts
        self._outside = {name: Outside(part) for name, part in self._parts.items()}
        self._outside = {name: x for name, x in self._outside.items() if x.has_foreign_code}
        self.on_numpy: dict[str, Work] = {}
        """The stages that could not be compiled."""
        for name in list(self._outside):
            self._vet(name)
        try:
            self._steps = list(self._compile())
        except Exception:
            for name in self._parts.keys() - self.on_numpy.keys():
                self._vet(name)
            self._steps = list(self._compile())

    def __call__(self) -> None:
        if changed := [name for name, outside in self._outside.items() if outside.has_changed()]:
            for name in changed:
                self._give_up(name, STATEFUL)
            self._steps = list(self._compile())
        for step in self._steps:
            step()

    def _vet(self, name: str) -> None:
        """Trace one stage twice. Anything that goes wrong only means that NumPy has to run it."""
        outside, texts = self._outside.get(name), set()
        try:
            for _ in range(2):
                if outside and outside.has_changed():
                    raise UntraceableError(STATEFUL)
                trace, _ = _trace(self._arrays, self._parts[name])
                texts.add(trace.graph.fingerprint())
            if len(texts) > 1:
                raise UntraceableError(STATEFUL)
        except Exception as error:
            if outside:
                outside.restore()
            self._give_up(name, _reason(error))

    def _give_up(self, name: str, reason: str) -> None:
        self._outside.pop(name, None)
        self.on_numpy[name] = _OnHost(self._arrays, name, self._parts[name], reason)

    def _compile(self) -> Iterator[Work]:
        for on_host, names in groupby(self._parts, key=self.on_numpy.__contains__):
            if on_host:
                yield from (self.on_numpy[name] for name in names)
            else:
                yield compiled(self._arrays, Stages({name: self._parts[name] for name in names}))


def compiled(arrays: JitArrays, work: Work) -> Work:
    trace, draws = _trace(arrays, work)
    kernel = Kernel.of(trace.graph, arrays.target)
    launch = kernel.launch(*OPERANDS, *trace.operands)
    return lambda: arrays.run(arrays.stream.feed(launch, draws))


def _trace(arrays: JitArrays, work: Work) -> tuple[Trace, int]:
    """The trace, and how many random numbers it draws for each environment."""
    trace = Trace(arrays)
    token = tracing.set(trace)
    try:
        with trace.graph.tracing():
            trace.draws = Draws(*(each.declare(trace.graph) for each in OPERANDS))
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
        self._arrays.wait()
        began = perf_counter()
        self._work()
        if len(self._seconds) < CALLS_TIMED:
            self._seconds.append(perf_counter() - began)
            if len(self._seconds) == CALLS_TIMED:
                logger.warning(
                    "%s runs on NumPy, since %s. That costs %.2g µs a step on one thread, and "
                    "makes the threads wait for each other in every step.",
                    *(self._name, self._reason, min(self._seconds) / self._arrays.envs * 1e6),
                )


def _reason(error: Exception) -> str:
    if isinstance(error, UntraceableError):
        return str(error)
    return f"tracing it raised {type(error).__name__} ({str(error).rstrip('.')})"
