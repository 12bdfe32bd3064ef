"""`sdr_os.learning.objective.adam_step`, in place and as one job."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from sdr_os.learning.axes import Directions, Shape
from sdr_os.learning.objective import ADAM_EPSILON, ADAM_MOMENTUM, Adam
from sdr_os_jit.compiler.flow import each
from sdr_os_jit.compiler.graph import Memory
from sdr_os_jit.compiler.scalar import sqrt
from sdr_os_jit.learner.perceptron import Floats
from sdr_os_jit.learner.products import Product, multiplier
from sdr_os_jit.runtime.kernels import Launch, Operand, allocate, rows, shared, traced
from sdr_os_jit.runtime.threads import Job, Threads

ONE = np.ones(1, dtype=np.float32)


class Optimiser:
    def __init__(
        self,
        threads: Threads,
        start: Adam,
        shapes: Sequence[Shape],
        directions: Directions,
        beta2: float,
    ) -> None:
        """From now on Adam's state is in `self.adam`. It is kept in the axes of `directions`."""
        self._threads, self._shapes, self._beta2 = threads, shapes, beta2
        self._directions = directions
        self._transposed = {name: np.empty_like(axes) for name, axes in directions.items()}
        weights, first, second, self._gradient, move, self._half_turned = allocate(
            6, len(start.weights)
        )
        weights[...], first[...], second[...] = start[:3]
        self.adam = start._replace(weights=weights, first=first, second=second)
        self._factors = np.zeros(4, dtype=np.float32)
        vectors = [self._in_vectors(x) for x in (weights, first, second, self._gradient, move)]
        launches = [
            *self._turn(self._gradient, back=False),
            traced(threads.target, _find_move, shared(self._factors), *vectors[1:]),
            *self._turn(move, back=True),
            traced(threads.target, _subtract, vectors[0], vectors[-1]),
        ]
        lanes = threads.target.lanes
        self._job = Job(launches, items=lanes, share=lanes, tile=lanes)

    def read_directions(self) -> None:
        for name, transposed in self._transposed.items():
            transposed[...] = self._directions[name].T

    def step(self, gradient: Floats, rate: Floats) -> None:
        self.adam.steps[...] += 1
        self.adam.learning_rate[...], self._gradient[...] = rate, gradient
        steps, beta2 = float(self.adam.steps[0]), self._beta2
        corrections = rate[0] / (1 - ADAM_MOMENTUM**steps), 1 / (1 - beta2**steps)
        self._factors[...] = *corrections, beta2, 1 - beta2
        self._threads.run(self._job)

    def _turn(self, flat: Floats, back: bool) -> Iterator[Launch]:
        """Each matrix in `flat` into its axes, or `back` out of them."""
        edges = np.cumsum([0, *(height * width for height, width in self._shapes)])
        for index, (start, end) in enumerate(pairwise(edges)):
            (height, width), matrix = self._shapes[index], flat[start:end]
            left = self._directions.get(f"{index}.rows")
            right = (self._transposed if back else self._directions).get(f"{index}.columns")
            if left is None and right is None:
                continue
            half = self._half_turned[: end - start]
            strides = (height, 1) if back else (1, height)
            # A side that keeps its plain axes is copied, as a product with 1.
            copy = Product(1, 1, len(matrix), (1, 1), len(matrix), len(matrix))
            by_left = Product(height, height, width, strides, width, width)
            by_right = Product(height, width, width, (width, 1), width, width)
            for shape, *operands in (
                (copy, ONE, matrix, half) if left is None else (by_left, left, matrix, half),
                (copy, ONE, half, matrix) if right is None else (by_right, half, right, matrix),
            ):
                yield multiplier(shape, self._threads.target).launch(*map(shared, operands))

    def _in_vectors(self, flat: Floats) -> Operand:
        """With a row for each vector. The last may overrun the end, as `allocate` allows."""
        lanes = self._threads.target.lanes
        shape = (-(-len(flat) // lanes), lanes)
        return rows(
            np.lib.stride_tricks.as_strided(flat, shape, (lanes * flat.itemsize, flat.itemsize))
        )


def _find_move(
    factors: Memory, first: Memory, second: Memory, gradient: Memory, move: Memory
) -> None:
    rate, correction, keep, take = factors
    for row in each(len(gradient)):
        slope = gradient[row]
        first[row] = mean = first[row] * ADAM_MOMENTUM + slope * (1 - ADAM_MOMENTUM)
        second[row] = square = second[row] * keep + slope * slope * take
        move[row] = mean * rate / (sqrt(square * correction) + ADAM_EPSILON)


def _subtract(weights: Memory, move: Memory) -> None:
    for row in each(len(move)):
        weights[row] = weights[row] - move[row]
