"""The trials that a replay shows, chosen from a verdict and stored in a run's folder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sdr_os.api import Box, InputError, Robot, Section, Terrain, Verdict
from sdr_os.files import reading
from sdr_os.policy.tensor_file import nest, read_tensors, unnest, write_tensors
from sdr_os.replay.ghost import Ghost
from sdr_os.tasks.machinery.trials import COMMAND, OBJECT_POSES, POSES

USUAL_SECONDS, LONGEST_TRIAL = 10.0, 30.0
"""Unless told otherwise, a replay has the whole trials that fit the first. The second cuts one."""
LIVELY = 0.8
"""Where a replay starts among the trials, from the one that moves least to the one that moves most.
The stillest only stand, and the very wildest are often the few failures that a test allows."""

GHOST = "ghost"

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Clip:
    """One trial. Its arrays are (steps, ...)."""

    trial: int
    poses: dict[str, NDArray[Any]]
    commands: dict[str, NDArray[Any]]
    ghost: dict[str, NDArray[Any]] = field(default_factory=dict)
    """The poses of the motion that the robot was to follow, if there was one."""

    @property
    def steps(self) -> int:
        return len(self.poses["joint_pos"])

    @property
    def objects(self) -> tuple[Box, ...]:
        """As far as a picture needs them."""
        sizes = self.poses.get("object_size", np.empty((1, 0)))[0].tolist()
        return tuple(Box(size=tuple(size), mass=1.0) for size in sizes)

    def part(self, start: int, end: int) -> Self:
        poses, commands, ghost = (
            {name: values[start:end] for name, values in each.items()}
            for each in (self.poses, self.commands, self.ghost)
        )
        return type(self)(self.trial, poses, commands, ghost)

    def as_ghost(self) -> Self | None:
        return replace(self, poses=self.poses | self.ghost, ghost={}) if self.ghost else None


class ReplayHeader(Section):
    format_version: int = 1
    kind: Literal["replay"] = "replay"
    task: str
    control_dt: float = Field(gt=0, allow_inf_nan=False)
    trials: int = Field(gt=0)
    """How many were recorded together."""
    worst_trial: int | None
    """None if the test passed."""


class _Stored(ReplayHeader):
    shown: tuple[int, ...] = Field(min_length=1)
    cell: float | None = Field(gt=0)
    """The terrain's; None on level ground."""
    vertical_faces: bool


@dataclass(frozen=True)
class Replay:
    header: ReplayHeader
    clips: tuple[Clip, ...]
    terrain: Terrain | None

    @property
    def seconds(self) -> float:
        return sum(clip.steps for clip in self.clips) * self.header.control_dt

    @classmethod
    def of(
        cls,
        verdict: Verdict,
        task: str,
        dt: float,
        trials: Sequence[int] = (),
        seconds: float | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Self:
        """These `trials`, or else the worst of a failed test and then typical ones.

        If the policy's `metadata` holds a motion, they have its ghost, and are shown whole.
        """
        recording = verdict.recording
        if not recording:
            raise InputError("the test ran no trials to show.", "Have it call `run_trials`.")
        count = recording["joint_pos"].shape[1]
        for trial in (trial for trial in trials if not 0 <= trial < count):
            raise InputError(f"there is no trial {trial + 1}.", f"Choose from 1 to {count}.")
        worst = None if verdict.passed else verdict.worst_trial
        order = trials or dict.fromkeys(chain([] if worst is None else [worst], _typical(verdict)))
        commands = unnest(COMMAND, dict(recording))
        clips = (
            Clip(
                trial,
                {name: np.nan_to_num(recording[name][:, trial]) for name in _poses_in(recording)},
                {name: values[:, trial] for name, values in commands.items()},
            )
            for trial in order
        )
        if ghost := Ghost.of(metadata or {}, recording["joint_pos"].shape[2], dt):
            clips = (replace(clip, ghost=ghost.beside(clip.poses)) for clip in clips)
        if seconds is None:
            length = min(len(recording["joint_pos"]) * dt, np.inf if ghost else LONGEST_TRIAL)
            seconds = length * (len(trials) or max(1, int(USUAL_SECONDS / length + 1e-6)))
        header = ReplayHeader(task=task, control_dt=dt, trials=count, worst_trial=worst)
        return cls(header, tuple(_cut(clips, round(seconds / dt))), verdict.terrain)

    def part(self, trials: Sequence[int], seconds: float | None) -> Self:
        """These of its own trials, or all, for so long at most."""
        held = {clip.trial: clip for clip in self.clips}
        for trial in (trial for trial in trials if trial not in held):
            fix = f"It has: {', '.join(str(each + 1) for each in sorted(held))}."
            raise InputError(f"the stored replay lacks trial {trial + 1}.", fix)
        clips = [held[trial] for trial in trials or held]
        steps = round(seconds / self.header.control_dt) if seconds else sum(c.steps for c in clips)
        return type(self)(self.header, tuple(_cut(iter(clips), steps)), self.terrain)

    def write(self, path: Path) -> None:
        terrain = self.terrain
        tensors: dict[str, NDArray[Any]] = {"heights": terrain.heights} if terrain else {}
        for clip in self.clips:
            tensors |= nest(str(clip.trial), clip.poses | nest(COMMAND, clip.commands))
            tensors |= nest(str(clip.trial), nest(GHOST, clip.ghost))
        header = _Stored(
            **self.header.model_dump(),
            shown=tuple(clip.trial for clip in self.clips),
            cell=terrain.cell if terrain else None,
            vertical_faces=bool(terrain and terrain.vertical_faces),
        )
        write_tensors(path, header, {name: x.astype(np.float32) for name, x in tensors.items()})

    @classmethod
    def read(cls, path: Path, robot: Robot) -> Self:
        stored, tensors = read_tensors(path, _Stored)
        widths = dict(zip(POSES, (3, 4, len(robot.joints), len(robot.passive)), strict=True))
        clips = []
        with reading(path):
            for trial in stored.shown:
                own = unnest(str(trial), tensors)
                clip = Clip(trial, {x: own[x] for x in _poses_in(own)}, unnest(COMMAND, own))
                if any(clip.poses[x].shape != (clip.steps, width) for x, width in widths.items()):
                    raise ValueError(f"it is not of the robot {robot.name}")
                shapes = [own[name].shape for name in OBJECT_POSES if name in own]
                if shapes and shapes != [(clip.steps, len(clip.objects), x) for x in (3, 4, 3)]:
                    raise ValueError(f"the objects of trial {trial + 1} are of another shape")
                ends = {np.shape(each)[:-1] for each in clip.commands.values()}
                if not clip.steps or ends - {(clip.steps,)}:
                    raise ValueError(f"trial {trial + 1} lacks steps")
                ghost = unnest(GHOST, own)
                if any(each.shape != clip.poses[name].shape for name, each in ghost.items()):
                    raise ValueError(f"the ghost of trial {trial + 1} is of another shape")
                clips.append(replace(clip, ghost=ghost))
            terrain = None
            if stored.cell:
                heights = tensors["heights"].astype(np.float32)
                terrain = Terrain(heights, stored.cell, stored.vertical_faces)
        header = ReplayHeader(**stored.model_dump(include=set(ReplayHeader.model_fields)))
        return cls(header, tuple(clips), terrain)


def _poses_in(arrays: Mapping[str, Any]) -> tuple[str, ...]:
    return POSES + OBJECT_POSES * ("object_size" in arrays)


def _typical(verdict: Verdict) -> list[int]:
    """All trials, those first that move a good deal."""
    base, _, *joints = (verdict.recording[name] for name in POSES)
    paths = [np.linalg.norm(np.diff(x, axis=0), axis=2).sum(axis=0) for x in (base, *joints)]
    # Height counts by its range, or bobbing along would pass for climbing.
    paths.append(np.ptp(base[..., 2], axis=0))
    motion = np.nan_to_num(np.sum([each / max(each.max(), 1e-9) for each in paths], axis=0))
    ranked = np.argsort(motion, kind="stable")
    nearness = np.abs(np.arange(len(ranked)) - LIVELY * (len(ranked) - 1))
    return [int(trial) for trial in ranked[np.argsort(nearness, kind="stable")]]


def _cut(clips: Iterator[Clip], steps: int) -> Iterator[Clip]:
    """The first `steps` of all, and one at least."""
    steps = max(1, steps)
    while steps > 0 and (clip := next(clips, None)):
        yield clip.part(0, steps)
        steps -= clip.steps
