"""What every rank does: step its own environments, and learn in step with the others."""

import json
import math
from collections.abc import Mapping, Sequence
from threading import Event
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load, save

from sdr_os.api import Networks, RunError, Tensors
from sdr_os.learning.networks import to_tensors, weights_sha256
from sdr_os.math.arrays import derive_seed
from sdr_os.runs.checkpoints import Snapshot
from sdr_os.runs.metrics import Row
from sdr_os.tasks.machinery.environment import ENDINGS
from sdr_os.training.setup import Setup


class Outcome(NamedTuple):
    """Of one iteration. It is the same on every rank."""

    row: Row
    culprit: str | None
    """What gave NaN or infinity, for which the update was dropped."""


class Worker:
    def __init__(self, setup: Setup, start: Snapshot, stop: Event) -> None:
        """`stop` is set on every rank within an iteration of being set on any."""
        self.setup, self.stop, self._group = setup, stop, setup.device.group
        if states := start.environments:
            # A rank that the checkpoint did not have starts where another was, with its own seed.
            setup.environment.load_state(states[setup.plan.place.rank % len(states)])
        self._restore(start.networks, start.learner)

    def iterate(self, iteration: int) -> Outcome:
        """One iteration. If it gives anything that is not finite, its update is dropped."""
        networks, state = self.learner.networks(), self.learner.state()
        row = self.learner.iterate(derive_seed(self.setup.plan.seed, iteration))
        row |= self._share(self.setup.environment.take_statistics())
        # Not sooner: a rank that is compiling its kernels can be silent for minutes.
        self._group.watch()
        if culprit := _find_non_finite(row, self.learner.networks()):
            self._restore(networks, state)
        return Outcome(row, culprit)

    def gather_environments(self) -> list[Tensors]:
        """Every rank's, for a checkpoint. That holds only one copy of the networks."""
        if len(set(self._group.exchange(weights_sha256(self.learner.networks()).encode()))) > 1:
            raise RunError(
                "the ranks no longer hold the same weights.",
                "Earlier checkpoints are whole. Check that every machine has the same versions.",
            )
        return list(map(load, self._group.exchange(pack(self.setup.environment.state()))))

    def _share(self, statistics: Row) -> Row:
        messages = self._group.exchange(json.dumps([statistics, self.stop.is_set()]).encode())
        rows, stops = zip(*map(json.loads, messages), strict=True)
        if any(stops):
            self.stop.set()
        return _combine(rows)

    def _restore(self, networks: Networks, state: Tensors) -> None:
        self.learner = self.setup.learner(networks)
        if state:
            self.learner.load_state(state)


def pack(tensors: Tensors) -> bytes:
    """For another rank, which reads it with safetensors' `load`."""
    return save({name: np.array(array, order="C") for name, array in tensors.items()})


def _combine(rows: Sequence[Row]) -> Row:
    """Counts add up over the ranks, and the rest are means."""
    totals = {name: sum(row[name] for row in rows) for name in rows[0]}
    return {name: x if name in ENDINGS else x / len(rows) for name, x in totals.items()}


def _find_non_finite(row: Mapping[str, float], networks: Networks) -> str | None:
    for name, value in row.items():
        if name.startswith("reward/") and not math.isfinite(value):
            return f"the reward term '{name.removeprefix('reward/')}'"
    finite = all(np.isfinite(array).all() for array in to_tensors(networks).values())
    return None if finite else "the networks' update"
