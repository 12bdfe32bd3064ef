"""Checkpoints: one file each, with all that exact resumption needs."""

import logging
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from sdr_os.api import Check, InputError, Networks, Section, Tensors
from sdr_os.errors import NewerFormatError
from sdr_os.learning.networks import from_tensors, to_tensors
from sdr_os.policy.policy import Policy, PolicyHeader
from sdr_os.policy.tensor_file import holds, nest, read_tensors, unnest, write_tensors
from sdr_os.runs.folder import RunFolder

logger = logging.getLogger(__name__)


class Tally(BaseModel):
    """What a run has done so far, over all the times that it was started."""

    iteration: int = 0
    steps: int = 0
    diverged: int = 0
    """Environments that blew up and were reset."""
    dropped_updates: int = 0
    seconds: float = 0.0
    learning_seconds: float = 0.0
    testing_seconds: float = 0.0


class Selection(BaseModel):
    """Where the search for a passing policy stands."""

    next_screen: int = 0
    """The iteration after which the policy is next screened."""
    near_misses: int = 0
    latest: tuple[Check, ...] = ()
    """What the last screen or test found."""
    best_score: float | None = None
    best_steps: int = 0
    best_checks: tuple[Check, ...] = ()
    """What the full test found of the best policy, if that has taken it."""
    passed: bool = False
    """Whether the best policy passed the test and its confirmation."""
    steps_to_pass: int | None = None
    seconds_to_pass: float | None = None


class CheckpointHeader(Section):
    format_version: int = 1
    policy: PolicyHeader
    tally: Tally
    standing: Selection
    engine: str | None = None
    """Whose state it holds. Release 0.1.0 left that to `config.toml`."""


@dataclass(frozen=True)
class Snapshot:
    """What learning goes on from. At the beginning, that is the networks alone."""

    networks: Networks
    learner: Tensors = field(default_factory=dict)
    environments: list[Tensors] = field(default_factory=list)
    """One for each rank."""

    @classmethod
    def from_tensors(cls, tensors: Tensors, activation: Literal["relu", "elu"]) -> Self:
        return cls(
            from_tensors(unnest("networks", tensors), activation),
            unnest("learner", tensors),
            list(takewhile(bool, (unnest(_environment(rank), tensors) for rank in count()))),
        )

    def to_tensors(self) -> Tensors:
        tensors = nest("networks", to_tensors(self.networks)) | nest("learner", self.learner)
        for rank, state in enumerate(self.environments):
            tensors |= nest(_environment(rank), state)
        return tensors


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    header: CheckpointHeader
    latest: Snapshot
    average: Networks
    best: Networks | None

    @property
    def policy(self) -> Policy:
        return Policy(self.header.policy, self.average)

    @classmethod
    def read(cls, path: Path) -> Self:
        header, tensors = read_tensors(path, CheckpointHeader)
        activation, best = header.policy.activation, unnest("best", tensors)
        return cls(
            header=header,
            latest=Snapshot.from_tensors(tensors, activation),
            average=from_tensors(unnest("average", tensors), activation),
            best=from_tensors(best, activation) if best else None,
        )

    def write(self, folder: RunFolder, keep: int) -> None:
        tensors = (
            self.latest.to_tensors()
            | nest("average", to_tensors(self.average))
            | nest("best", to_tensors(self.best) if self.best else {})
        )
        path = folder.checkpoints / f"{self.header.tally.steps:012d}.safetensors"
        folder.checkpoints.mkdir(exist_ok=True)
        write_tensors(path, self.header, tensors)
        for old in [each for each in checkpoint_paths(folder) if each <= path][:-keep]:
            old.unlink()


def checkpoint_paths(folder: RunFolder) -> list[Path]:
    """Oldest first. Each is named by its step count."""
    return sorted(folder.checkpoints.glob("[0-9]*.safetensors"))


def latest_checkpoint(folder: RunFolder) -> Checkpoint | None:
    """The newest that is whole. It is an error if there are some, and all are damaged."""
    paths = checkpoint_paths(folder)
    while paths:
        try:
            return Checkpoint.read(paths.pop())
        except InputError as error:
            if isinstance(error, NewerFormatError) or not paths:
                raise
            logger.warning("%s Using the one before, %s.", error.cause, paths[-1].name)
    return None


def latest_networks(path: Path) -> Policy:
    """What `--init-from` starts from: the latest networks of a run, a checkpoint or a policy."""
    if not path.is_file():
        folder = RunFolder.open(path)
        if not (checkpoint := latest_checkpoint(folder)):
            return Policy.read(folder.policy)
    elif holds(path, CheckpointHeader):
        checkpoint = Checkpoint.read(path)
    else:
        return Policy.read(path)
    return Policy(checkpoint.header.policy, checkpoint.latest.networks)


def _environment(rank: int) -> str:
    return f"environment.{rank}" if rank else "environment"
