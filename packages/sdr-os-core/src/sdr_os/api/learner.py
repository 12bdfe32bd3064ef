"""Learning. N is the number of environments, O of observed values and A of actions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from sdr_os.api.device import Array, Arrays, Tensors

Matrix = NDArray[np.float32]
Layers = tuple[tuple[Matrix, Matrix], ...]
"""A perceptron's (weight, bias) pairs. Weights are (inputs, outputs): `x @ weight + bias`."""


@dataclass(frozen=True)
class Mirror:
    """Left-right symmetry as signed permutations: `x @ matrix` is the mirror image of `x`."""

    observation: Matrix
    """For the columns that the actor sees."""
    action: Matrix


@dataclass(frozen=True, kw_only=True)
class Networks:
    """Actor and critic in a form that belongs to no framework.

    Both take `(observation - mean) / (sqrt(variance) + 0.01)`: the critic all of it, the actor
    as many leading columns as it has inputs.
    """

    actor: Layers
    critic: Layers
    activation: Literal["relu", "elu"]
    log_std: Matrix
    """(A,) of the exploration noise."""
    mean: Matrix
    """(O,)"""
    variance: Matrix
    """(O,)"""
    samples: float = 0.0
    """How many observations `mean` and `variance` stand for."""
    mirror: Mirror | None = None
    """If given, the action is the mean of the actor's and of its mirror image's."""


class Environment(Protocol):
    """A task on an engine. It owns the buffers below and overwrites them in every step."""

    arrays: Arrays
    envs: int
    actions: int
    actor_inputs: int
    """How many leading columns of `observation` a real robot can know."""
    observation: Array
    """(N, O); after a reset, that of the new episode."""
    final_observation: Array
    """(N, O) as it was before any reset; None unless the learner's descriptor asks for it."""
    groups: Mapping[str, int]
    """The width of each observation group: "policy", "critic", and any of the task's own."""
    reward: Array
    """(N,), always finite."""
    done: Array
    """(N,) 1.0 where an episode ended in this step, else 0.0."""
    timed_out: Array
    """(N,) 1.0 where it ended through no fault of the policy, so its value should carry on."""

    def step(self, actions: Array) -> None:
        """Apply `actions` (N, A), and restart the episodes that end."""

    def group(self, name: str) -> Array:
        """(N, width) of one of the `groups`, until the next step."""


class Learner(Protocol):
    """Improves the networks that it was created with, on the environment that it was given."""

    def iterate(self, seed: int) -> dict[str, float]:
        """Take `training.horizon` steps and learn from them; give figures for the log.

        All randomness of the iteration follows from `seed`, which makes resuming exact.
        """

    def networks(self) -> Networks:
        """A copy of the current networks."""

    def state(self) -> Tensors:
        """What resuming needs beside the networks: the optimiser's moments, the step size."""

    def load_state(self, state: Tensors) -> None:
        """Continue from what `state` gave."""
