"""Replaying work as a graph: one launch in place of hundreds."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any, Protocol

import array_api_compat.torch
import torch

from sdr_os.api import Array, InputError
from sdr_os_torch.device import TorchArrays
from sdr_os_torch.gpu.streams import stream_for

Work = Callable[[], None]


class Graph(Protocol):
    def warm_up(self, work: Work) -> None:
        """Do the work as usual, so that it makes whatever it makes on first use."""

    def record(self, work: Work) -> None:
        """Note the operations of the work without doing them."""

    def replay(self) -> None:
        """Do the noted operations, on the same buffers."""


class CudaGraph:
    """A CUDA graph; with ROCm's torch, a HIP graph."""

    def __init__(self, generator: torch.Generator) -> None:
        self._generator = generator
        self._graph = torch.cuda.CUDAGraph()
        # The default stream cannot be recorded.
        self._shared = stream_for(self._graph)
        self._stream = self._shared.stream

    def warm_up(self, work: Work) -> None:
        with self._aside():
            work()

    def record(self, work: Work) -> None:
        # Registered, the generator moves on with each replay, and follows `manual_seed`.
        # From 2.14 on, torch registers it unasked and warns of this call.
        if torch.__version__ < "2.14":
            self._graph.register_generator_state(self._generator)
        # Collecting garbage may free GPU memory, which is an error while recording.
        with (
            self._aside(),
            collection_paused(),
            torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"),
        ):
            work()

    def replay(self) -> None:
        self._graph.replay()

    @contextmanager
    def _aside(self) -> Iterator[None]:
        """On this graph's stream, in order with the work before and after."""
        main = torch.cuda.current_stream()
        self._stream.wait_stream(main)
        with torch.cuda.stream(self._stream):
            yield
        main.wait_stream(self._stream)


class GraphArrays(TorchArrays):
    """Arrays whose `capture` replays a graph. Plain `TorchArrays` are their reference."""

    def __init__(
        self, device: torch.device | str, graph: Callable[[torch.Generator], Graph], setting: str
    ) -> None:
        """`setting` is the one that turns graphs off."""
        super().__init__(device)
        self.xp = _recordable_namespace(self.xp)
        self._new_graph, self._setting = graph, setting

    def capture(self, work: Work) -> Work:
        return _Replayed(work, self._new_graph(self.generator), self._setting)


class _Replayed:
    """The first call warms up, the second records and replays, and the rest replay."""

    def __init__(self, work: Work, graph: Graph, setting: str) -> None:
        # Keeping the work also keeps alive the buffers whose addresses the graph holds.
        self._work, self._graph, self._setting = work, graph, setting
        self._calls = 0

    def __call__(self) -> None:
        if self._calls == 0:
            self._graph.warm_up(self._work)
        else:
            if self._calls == 1:
                self._record()
            self._graph.replay()
        self._calls += 1

    def _record(self) -> None:
        try:
            self._graph.record(self._work)
        except RuntimeError as error:
            cause = _first_failure(error)
            if "out of memory" in str(cause):
                raise cause from None
            summary = str(cause).partition("\n")[0].rstrip(".")
            raise InputError(
                f"a step cannot be recorded as a graph: {summary}.",
                "Terms must use masks and `state.constant`, and read no value back. "
                f"Or add --set {self._setting}=false.",
            ) from error


def _first_failure(error: RuntimeError) -> RuntimeError:
    """Ending a recording that has failed raises again, with a message that says less."""
    while isinstance(error.__context__, RuntimeError):
        error = error.__context__
    return error


@contextmanager
def collection_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _recordable_namespace(usual: Any) -> Any:
    """The array API, mended where it would copy a number from the host, which no graph can."""
    mended = {
        "maximum": partial(_extreme, usual.maximum, torch.clamp_min),
        "minimum": partial(_extreme, usual.minimum, torch.clamp_max),
        "clip": _clip,
    }
    return SimpleNamespace(**(vars(usual) | mended))


def _extreme(
    of_arrays: Callable[..., Array], with_number: Callable[..., Array], a: Array, b: Array
) -> Array:
    if not isinstance(a, torch.Tensor):
        a, b = b, a
    return of_arrays(a, b) if isinstance(b, torch.Tensor) else with_number(a, b)


def _clip(x: Array, /, min: Array = None, max: Array = None) -> Array:
    if isinstance(min, torch.Tensor) == isinstance(max, torch.Tensor):
        return array_api_compat.torch.clip(x, min, max)
    x = x if min is None else x.clamp(min=min)
    return x if max is None else x.clamp(max=max)
