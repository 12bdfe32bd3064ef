"""The streams that graphs are recorded on, and how long those graphs must live.

cuBLAS keeps a workspace for each stream, and a graph holds its address. torch frees it with any
graph that was recorded on that stream, and hands out the same 32 streams in turn.
"""

from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import torch


@dataclass
class SharedStream:
    """Keeps each of its graphs until none of them is in use."""

    stream: torch.cuda.Stream
    graphs: list[torch.cuda.CUDAGraph] = field(default_factory=list)


_in_use: WeakValueDictionary[int, SharedStream] = WeakValueDictionary()


def stream_for(graph: torch.cuda.CUDAGraph) -> SharedStream:
    """Keep the result for as long as the graph may be replayed."""
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    shared = _in_use.setdefault(stream.cuda_stream, SharedStream(stream))
    shared.graphs.append(graph)
    return shared


def destroy_graphs() -> None:
    """All of this process at once, since none is safe to replay once another has gone."""
    for shared in list(_in_use.values()):
        for graph in shared.graphs:
            graph.reset()
