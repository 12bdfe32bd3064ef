"""Turning each layer's gradient into its principal axes, for Adam to work in.

A layer's inputs are strongly correlated, so a few directions swamp its gradient. Adam scales one
weight at a time and cannot see that; along the principal axes it can. The idea is SOAP's (Vyas
and others, 2024). The axes are found on the host between updates, so an update can be captured.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Array, Networks

WIDEST = 129
"""A longer side of a layer keeps its plain axes: finding others would cost more than it gains."""
KEEP = 0.6
"""The share of the gradients' covariance that stays when new gradients are added to it."""

Values = NDArray[Any]
Shape = tuple[int, int]
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
Directions = Mapping[str, Array]
"""For the rows and the columns of each matrix, a square array with one axis in each column."""


def turn(
    xp: Any, shapes: Sequence[Shape], directions: Directions, flat: Array, back: bool = False
) -> Array:
    """The matrices that lie one after another in `flat`, into these axes or `back` out of them."""
    pieces, start = [], 0
    for index, (rows, columns) in enumerate(shapes):
        matrix = xp.reshape(flat[start : start + rows * columns], (rows, columns))
        if (left := directions.get(f"{index}.rows")) is not None:
            matrix = (left if back else left.T) @ matrix
        if (right := directions.get(f"{index}.columns")) is not None:
            matrix = matrix @ (right.T if back else right)
        pieces.append(xp.reshape(matrix, (-1,)))
        start += rows * columns
    return xp.concat(pieces)


def matrices_of(networks: Networks) -> list[Shape]:
    """The deviations, then each layer with its bias as one more row."""
    weights = [weight for weight, _ in (*networks.actor, *networks.critic)]
    return [(1, len(networks.log_std)), *((len(each) + 1, each.shape[1]) for each in weights)]


class Axes:
    """Of the rows and the columns of each matrix. They start plain, which gives plain Adam."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.shapes = shapes
        sides = {
            f"{index}.{side}": length
            for index, shape in enumerate(shapes)
            for side, length in zip(("rows", "columns"), shape, strict=True)
            if 1 < length <= WIDEST
        }
        self.directions: dict[str, Values] = {
            name: np.eye(n, dtype=np.float32) for name, n in sides.items()
        }
        self.covariances: dict[str, Values] = {name: np.zeros((n, n)) for name, n in sides.items()}

    def realign(
        self, gradients: Values, first: Values, second: Values, each: Map = map
    ) -> tuple[Values, Values]:
        """Move to the axes of `gradients` (steps, weights), and carry Adam's moments over."""
        edges = np.cumsum([rows * columns for rows, columns in self.shapes])
        stacks = np.split(gradients, edges[:-1], axis=1)

        def find(name: str) -> tuple[Values, Values]:
            index, side = name.split(".")
            stack = stacks[int(index)].reshape(-1, *self.shapes[int(index)])
            stack = stack.swapaxes(1, 2) if side == "rows" else stack
            vectors = stack.reshape(-1, stack.shape[2])
            covariance = KEEP * self.covariances[name] + vectors.T @ vectors
            return covariance, np.linalg.eigh(covariance)[1].astype(np.float32)

        old, found = (
            self.directions,
            dict(zip(self.directions, each(find, self.directions), strict=True)),
        )
        self.covariances = {name: covariance for name, (covariance, _) in found.items()}
        self.directions = {name: axes for name, (_, axes) in found.items()}
        change = {name: old[name].T @ new for name, new in self.directions.items()}
        shares = {name: turned**2 for name, turned in change.items()}
        return turn(np, self.shapes, change, first), turn(np, self.shapes, shares, second)
