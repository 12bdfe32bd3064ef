"""Real graphs and NCCL's group, against a stand-in that keeps torch's rules for them."""

from contextlib import contextmanager, nullcontext
from itertools import cycle
from types import SimpleNamespace
from unittest.mock import Mock
from weakref import WeakSet

import pytest

torch = pytest.importorskip("torch")

from torch.torch_version import TorchVersion  # noqa: E402

from sdr_os_torch import distributed  # noqa: E402
from sdr_os_torch.gpu.graphs import CudaGraph  # noqa: E402

STREAMS = 32


@pytest.fixture
def cuda(monkeypatch):
    """Streams come round again, and destroying a graph frees the workspace of its stream."""
    state = SimpleNamespace(workspaces={}, recorded=WeakSet(), registered=[], replays=0)
    handles = cycle(range(STREAMS))

    class Graph:
        handle = None

        def register_generator_state(self, generator):
            state.registered.append(generator)

        def replay(self):
            assert state.workspaces.get(self.handle) is self.workspace, "illegal memory access"
            state.replays += 1

        def reset(self):
            state.workspaces.pop(self.handle, None)
            state.recorded.discard(self)

        __del__ = reset

    @contextmanager
    def recording(graph, stream, capture_error_mode):
        graph.handle = stream.cuda_stream
        graph.workspace = state.workspaces.setdefault(graph.handle, object())
        state.recorded.add(graph)
        yield

    def stream(handle):
        return SimpleNamespace(cuda_stream=handle, wait_stream=lambda other: None)

    for name, stand_in in {
        "CUDAGraph": Graph,
        "graph": recording,
        "Stream": lambda: stream(next(handles)),
        "current_stream": lambda: stream(None),
        "stream": nullcontext,
    }.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    return state


def recorded():
    graph = CudaGraph("generator")
    graph.record(lambda: None)
    return graph


def test_a_graph_outlives_others_on_its_stream_and_then_all_are_freed(cuda):
    kept = recorded()
    for _ in range(STREAMS):
        recorded()
    kept.replay()
    assert (cuda.replays, len(cuda.recorded)) == (1, 2)
    del kept
    assert not cuda.recorded


@pytest.mark.parametrize(("version", "calls"), [("2.8.0", 1), ("2.13.0+cpu", 1), ("2.14.0", 0)])
def test_a_generator_is_registered_only_where_torch_needs_it(cuda, monkeypatch, version, calls):
    monkeypatch.setattr(torch, "__version__", TorchVersion(version))
    recorded()
    assert cuda.registered == ["generator"] * calls


def test_nccl_is_ended_once_no_graph_holds_its_calls(cuda, monkeypatch):
    graphs_at_end = []
    nccl = Mock(group_name="stand_in", abort=lambda: graphs_at_end.append(len(cuda.recorded)))
    library = Mock(Backend=torch.distributed.Backend)
    library.new_group = lambda backend: nccl if backend == "nccl" else Mock()
    monkeypatch.setattr(distributed, "distributed", library)
    group = distributed.TorchGroup(Mock(arrays=Mock(device=torch.device("cuda"))))
    graphs = [recorded(), recorded()]
    assert len(cuda.recorded) == len(graphs)
    group.close()
    assert graphs_at_end == [0]
