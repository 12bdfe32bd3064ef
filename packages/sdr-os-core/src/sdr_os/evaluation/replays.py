"""Completing what a verdict says about its replay, from the trials that its test ran."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import InputError, Robot, Terrain, Verdict
from sdr_os.tasks.machinery.trials import COMMAND, OBJECT_POSES, POSES

Trace = Mapping[str, NDArray[Any]]
Batch = tuple[Trace, Terrain | None]


def with_replay(verdict: Verdict, robot: Robot, batches: Sequence[Batch]) -> Verdict:
    """With its `recording`, `terrain` and `worst_trial`, unless the test ran no trials."""
    if not isinstance(verdict.terrain, Terrain | None):
        raise InputError("a verdict's terrain must be a Terrain.", "Give it that of the `Trials`.")
    if not isinstance(verdict.recording, Mapping) or (
        verdict.recording and not _has_poses(verdict.recording, robot)
    ):
        raise InputError("a verdict's recording must be what `run_trials` gave, with the poses.")
    offered = (verdict.recording, verdict.trace, *(recording for recording, _ in batches))
    shown = next((each for each in offered if each and _has_poses(each, robot)), None)
    if shown is None:
        return verdict
    steps, count = shown["joint_pos"].shape[:2]
    worst = _least_steady(shown, robot) if verdict.worst_trial is None else verdict.worst_trial
    if not (isinstance(worst, Integral) and 0 <= int(worst) < count):
        raise InputError(f"a verdict's worst_trial must be a whole number from 0 to {count - 1}.")
    whole, terrain = _batch_of(shown, batches)
    # A test that kept only some readings has left out the commands.
    is_whole = all(np.array_equal(whole.get(name, ()), shown[name]) for name in POSES)
    recording = {
        name: values
        for name, values in (whole if is_whole else shown).items()
        if name in POSES
        or (str(name).startswith(f"{COMMAND}/") and np.shape(values)[:-1] == (steps, count))
    }
    recording |= _object_poses(whole if is_whole else shown, (steps, count))
    terrain = verdict.terrain or terrain
    return replace(verdict, recording=recording, terrain=terrain, worst_trial=int(worst))


def _has_poses(trace: Trace, robot: Robot) -> bool:
    """A test may have cut them, or used their names for something else."""
    widths = (3, 4, len(robot.joints), len(robot.passive))
    shapes = [getattr(trace.get(name), "shape", ()) for name in POSES]
    first = shapes[0][:2]
    return len(first) == 2 and all(first) and shapes == [(*first, width) for width in widths]


def _object_poses(trace: Trace, first: tuple[int, int]) -> Trace:
    shapes = [getattr(trace.get(name), "shape", ()) for name in OBJECT_POSES]
    wanted = [(*first, *shapes[0][2:3], width) for width in (3, 4, 3)]
    return {name: trace[name] for name in OBJECT_POSES} if shapes == wanted else {}


def _batch_of(shown: Trace, batches: Sequence[Batch]) -> Batch:
    """The one in which the first trial's last pose was recorded."""
    for recording, terrain in batches:
        matches = [(recording[name] == shown[name][-1, 0]).all(axis=2) for name in POSES]
        if np.all(matches, axis=0).any():
            return recording, terrain
    return {}, None


def _least_steady(trace: Trace, robot: Robot) -> int:
    """The trial that leans most in its second half; with a fixed base, that moves most then."""
    late = {name: trace[name][len(trace[name]) // 2 :] for name in POSES}
    if robot.base:
        unrest = np.square(late["base_quat"][..., 1:3]).sum(axis=(0, 2))
    else:
        unrest = np.dstack([late["joint_pos"], late["passive_pos"]]).std(axis=0).sum(axis=1)
    return int(unrest.argmax())
