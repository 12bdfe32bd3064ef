"""A graph on the CPU, as strict as a real one: what the fake device replays.

It runs no Python of the work again, keeps every buffer where it was, and refuses what would make
a GPU wait for the host. So work that a real graph would get wrong goes wrong here too.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from sdr_os_torch.gpu.fake_placement import NoHostArrays
from sdr_os_torch.gpu.graphs import Work

aten = torch.ops.aten
INDEXING = (aten.index, aten.index_put, aten.index_put_)
# These reach no operator on the CPU, where the values are at hand already.
HOST_READS = {"numpy", "tolist", "cpu", "__array__"}


@dataclass(frozen=True)
class _Operation:
    function: Callable[..., Any]
    args: Any
    kwargs: Any
    outputs: list[torch.Tensor]
    """The new buffers that it filled; none if it worked in place."""

    def run(self) -> None:
        results = self.function(*self.args, **self.kwargs)
        for buffer, result in zip(self.outputs, _tensors(results), strict=False):
            buffer.copy_(result)


class FakeGraph:
    """Implements `sdr_os_torch.gpu.graphs.Graph`."""

    def __init__(self, generator: torch.Generator) -> None:
        self._generator = generator
        self._operations: list[_Operation] = []

    def warm_up(self, work: Work) -> None:
        work()

    def record(self, work: Work) -> None:
        # The CPU cannot note an operation without doing it, so undo the work afterwards.
        recorder, random_state = _Recorder(), self._generator.get_state()
        try:
            with NoHostArrays(), _NoHostReads(), recorder:
                work()
        finally:
            self._generator.set_state(random_state)
            for buffer, before in reversed(recorder.overwritten):
                buffer.copy_(before)
        self._operations = recorder.operations

    def replay(self) -> None:
        for operation in self._operations:
            operation.run()


class _NoHostReads(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__ in HOST_READS:
            raise RuntimeError(f"{func.__name__} reads values back to the host")
        return func(*args, **(kwargs or {}))


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.operations: list[_Operation] = []
        self.overwritten: list[tuple[torch.Tensor, torch.Tensor]] = []
        self._from_host: list[torch.Tensor] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        self._check(func, args, kwargs)
        if torch.Tag.inplace_view in func.tags:
            return func(*args, **kwargs)
        written = [each.detach() for each in _written(func, args, kwargs)]
        self.overwritten += [(each, each.clone()) for each in written]
        # Aliases keep the shapes of this moment, whatever is later done to the tensors in place.
        inputs = tree_map_only(torch.Tensor, torch.Tensor.detach, (args, kwargs))
        results = func(*args, **kwargs)
        outputs = [each.detach() for each in _tensors(results)]
        if func is aten.lift_fresh.default:
            self._from_host += outputs
        elif written:
            self.operations.append(_Operation(func, inputs[0], inputs[1], []))
        elif not _share_memory(outputs, _tensors(inputs)):
            self.operations.append(_Operation(func, inputs[0], inputs[1], outputs))
        return results

    def _check(self, func: Any, args: Any, kwargs: Any) -> None:
        if _reads_back(func, args):
            raise RuntimeError(f"{func} reads values back to the host")
        # `x[...] = 1.0` hands its number to the kernel, with no copy.
        if func.overloadpacket is not aten.fill_ and _share_memory(
            _tensors((args, kwargs)), self._from_host
        ):
            raise RuntimeError(f"{func} uses values that are copied from the host")


def _reads_back(func: Any, args: Any) -> bool:
    if func.overloadpacket in INDEXING:
        return any(index.dtype == torch.bool for index in _tensors(args[1]))
    return bool({torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*func.tags})


def _written(func: Any, args: Any, kwargs: Any) -> Iterator[torch.Tensor]:
    for position, parameter in enumerate(func._schema.arguments):
        if parameter.alias_info and parameter.alias_info.is_write:
            yield from _tensors(args[position] if position < len(args) else kwargs[parameter.name])


def _tensors(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _share_memory(some: list[torch.Tensor], others: list[torch.Tensor]) -> bool:
    addresses = {each.untyped_storage().data_ptr() for each in some if each.numel()}
    return any(each.untyped_storage().data_ptr() in addresses for each in others)
