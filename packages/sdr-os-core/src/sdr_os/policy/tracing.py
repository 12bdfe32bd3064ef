"""Just enough of the array API to record a computation as an ONNX graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper


@dataclass(frozen=True)
class Value:
    """A tensor in a graph. Its operators add nodes."""

    graph: "Graph"
    name: str

    def _apply(self, operator: str, other: Any) -> "Value":
        return self.graph.node(operator, self, other)

    __add__ = partialmethod(_apply, "Add")
    __sub__ = partialmethod(_apply, "Sub")
    __mul__ = partialmethod(_apply, "Mul")
    __truediv__ = partialmethod(_apply, "Div")
    __matmul__ = partialmethod(_apply, "MatMul")
    __gt__ = partialmethod(_apply, "Greater")

    def __rsub__(self, other: float) -> "Value":
        return self.graph.node("Sub", other, self)

    def __getitem__(self, index: tuple[slice, slice]) -> "Value":
        """A range of columns, as in `value[:, start:stop]`."""
        bounds = (index[1].start or 0, index[1].stop, 1)
        return self.graph.node("Slice", self, *(np.array([n], dtype=np.int64) for n in bounds))


class Graph:
    """Stands in for `xp`. Every operator that it emits is in opset 13."""

    float32, int64 = TensorProto.FLOAT, TensorProto.INT64

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, values: Any) -> Value:
        array = np.asarray(values)
        array = array if array.dtype == np.int64 else array.astype(np.float32)
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return Value(self, name)

    def node(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> Value:
        names = [(each if isinstance(each, Value) else self.constant(each)).name for each in inputs]
        output = output or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return Value(self, output)

    abs = partialmethod(node, "Abs")
    clip = partialmethod(node, "Clip")
    cos = partialmethod(node, "Cos")
    floor = partialmethod(node, "Floor")
    maximum = partialmethod(node, "Max")
    minimum = partialmethod(node, "Min")
    sin = partialmethod(node, "Sin")

    def astype(self, value: Value, dtype: int) -> Value:
        return self.node("Cast", value, to=dtype)

    def concat(self, values: Sequence[Value], axis: int) -> Value:
        return self.node("Concat", *values, axis=axis)

    def reshape(self, value: Value, shape: tuple[int, ...]) -> Value:
        return self.node("Reshape", value, np.array(shape, dtype=np.int64))

    def take(self, value: Value, indices: Value, axis: int) -> Value:
        return self.node("Gather", value, indices, axis=axis)

    def sum(self, value: Value, axis: int, keepdims: bool) -> Value:
        axes = np.array([axis], dtype=np.int64)
        return self.node("ReduceSum", value, axes, keepdims=int(keepdims))
