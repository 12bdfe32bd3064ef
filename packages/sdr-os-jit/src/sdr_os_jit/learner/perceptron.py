"""A perceptron's forward and backward pass over one tile of samples, as launches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sdr_os_jit.compiler.elementary import exp
from sdr_os_jit.compiler.flow import each
from sdr_os_jit.compiler.graph import Memory
from sdr_os_jit.compiler.scalar import minimum, where
from sdr_os_jit.learner.products import Finish, Product, multiplier, transposer
from sdr_os_jit.runtime.kernels import (
    Launch,
    Operand,
    allocate,
    own_rows,
    per_share,
    shared,
    traced,
)
from sdr_os_jit.runtime.threads import Threads

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Workspace:
    """Memory for one tile in each thread: (threads, features, samples)."""

    threads: Threads
    tile: int

    def allocate(self, features: int, copies: int = 1) -> Floats:
        """Each sample has `copies` columns, a tile apart."""
        return allocate(self.threads.count, features, copies * self.tile, spaced=False)

    def copies(self, memory: Floats) -> list[Operand]:
        return [own_rows(part) for part in np.split(memory, memory.shape[2] // self.tile, axis=2)]

    def launch(self, function: Callable[..., None], *operands: Operand) -> Launch:
        return traced(self.threads.target, function, *operands)

    def whole_vectors(self, count: int) -> int:
        return count + -count % self.threads.target.lanes

    def add_products(
        self, left: Floats, right: Floats, columns: int, totals: Floats
    ) -> list[Launch]:
        """Add to the share's `totals` the sums over the samples, of each feature of `left` times
        each of the first `columns` of `right`. That is padded to whole vectors."""
        target, (_, padded, samples) = self.threads.target, right.shape
        turned = own_rows(allocate(self.threads.count, samples, padded, spaced=False)[:, :1])
        shape = Product(left.shape[1], samples, columns, (samples, 1), padded, columns, "add")
        return [
            transposer(padded, samples, target).launch(own_rows(right), turned),
            multiplier(shape, target).launch(own_rows(left), turned, per_share(totals)),
        ]


class Perceptron:
    """Each layer's weights are a matrix with the bias as its last row, and so each layer's inputs
    end with a row of ones. The matrices lie one after another in `weights`."""

    def __init__(
        self,
        space: Workspace,
        widths: Sequence[int],
        activation: Literal["relu", "elu"],
        weights: Floats,
        copies: int = 1,
    ) -> None:
        self._space, self._is_relu, self._weights = space, activation == "relu", weights
        self._layers = list(pairwise(widths))
        self._starts = np.cumsum([0, *((inputs + 1) * outputs for inputs, outputs in self._layers)])
        self._samples = copies * space.tile
        self._values = [space.allocate(width + 1, copies) for width in widths]
        self._slopes = [space.allocate(space.whole_vectors(width), copies) for width in widths[1:]]
        for values in self._values:
            values[:, -1] = 1.0
        self.inputs = space.copies(self._values[0][:, :-1])
        self.outputs = space.copies(self._values[-1][:, :-1])
        self.output_slopes = space.copies(self._slopes[-1][:, : widths[-1]])
        """Of the loss. Each of the three has an operand for every copy."""

    def forward(self) -> Iterator[Launch]:
        for layer, (inputs, outputs) in enumerate(self._layers):
            before, after = self._values[layer : layer + 2]
            is_hidden = layer < len(self._layers) - 1
            finish: Finish = "relu" if is_hidden and self._is_relu else "store"
            yield self._apply(layer, outputs, inputs + 1, (1, outputs), finish, before, after)
            if is_hidden and not self._is_relu:
                yield from (self._space.launch(_elu, x) for x in self._space.copies(after[:, :-1]))

    def backward(self, totals: Floats) -> Iterator[Launch]:
        """Add the gradient to `totals` (shares, numbers), which are laid out as the weights."""
        space = self._space
        for layer, (inputs, outputs) in reversed(list(enumerate(self._layers))):
            values, slopes = self._values[layer], self._slopes[layer]
            yield from space.add_products(values, slopes, outputs, totals[:, self._starts[layer] :])
            if layer == 0:
                return
            earlier = self._slopes[layer - 1]
            finish: Finish = "relu's slope" if self._is_relu else "store"
            yield self._apply(layer, inputs, outputs, (outputs, 1), finish, slopes, earlier, values)
            if not self._is_relu:
                pairs = zip(space.copies(values[:, :-1]), space.copies(earlier), strict=True)
                yield from (space.launch(_elu_slope, *pair) for pair in pairs)

    def _apply(
        self,
        layer: int,
        rows: int,
        depth: int,
        strides: tuple[int, int],
        finish: Finish,
        *tiles: Floats,
    ) -> Launch:
        """Multiply a tile by the layer's matrix, which `strides` may turn."""
        shape = Product(rows, depth, self._samples, strides, self._samples, self._samples, finish)
        matrix = shared(self._weights[self._starts[layer] :])
        return multiplier(shape, self._space.threads.target).launch(matrix, *map(own_rows, tiles))


def _elu(values: Memory) -> None:
    for row in each(len(values)):
        x = values[row]
        values[row] = where(x > 0, x, exp(x) - 1)


def _elu_slope(activations: Memory, slopes: Memory) -> None:
    for row in each(len(activations)):
        slopes[row] = slopes[row] * minimum(1.0, activations[row] + 1)
