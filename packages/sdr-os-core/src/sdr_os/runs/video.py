"""A video of a stored run's policy taking its test."""

import logging
from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path

from sdr_os.api import InputError, Robot
from sdr_os.evaluation.table import describe
from sdr_os.policy.controller import OnnxController
from sdr_os.replay.clips import Replay
from sdr_os.replay.encoding import check_destination, write_video
from sdr_os.replay.frames import Frames
from sdr_os.robots.storage import read_robot
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.use import distrust, evaluate, is_finished, needs_source, open_trained

logger = logging.getLogger(__name__)

MOST_SECONDS = 120.0
SMALLEST, LARGEST = 90, 1920


def video(
    run: str | PathLike[str],
    out: str | PathLike[str],
    *,
    test: str | PathLike[str] | None = None,
    trials: Sequence[int] = (),
    seconds: float | None = None,
    size: tuple[int, int] = (640, 360),
    stored: bool = False,
) -> Path:
    """Write a video of a run's exported policy taking its test, and give its path.

    `out` ends in .webp, .gif or .mp4, and `test` is as for `evaluate`. `trials` count from 1, as
    in the caption; by default the worst of a failed test comes first, and then typical ones.
    If `stored`, no test is run, and the video is of the replay that training left.
    """
    path, folder = Path(out), open_trained(Path(run))
    if not all(SMALLEST <= side <= LARGEST for side in size):
        raise InputError(f"a video's width and height must be from {SMALLEST} to {LARGEST} pixels.")
    if seconds is not None and not 0 < seconds <= MOST_SECONDS:
        raise InputError(f"a video must last more than 0 and at most {MOST_SECONDS:g} seconds.")
    if stored and test:
        raise InputError("the stored replay is of the run's own test.", "Drop --stored or --test.")
    check_destination(path, size)
    robot, chosen = read_robot(folder.robot), [trial - 1 for trial in trials]
    metadata = OnnxController.read(folder.onnx).metadata
    if stored:
        replay = stored_replay(folder, robot).part(chosen, seconds)
    elif test is None and needs_source(folder, metadata):
        cause, repeat = distrust(folder, "video", f" --out {RunFolder(path).quoted}")
        if not (is_finished(folder) and folder.replay.exists()):
            raise InputError(cause, repeat)
        logger.warning("this is the stored replay: %s\n  %s", cause, repeat)
        replay = stored_replay(folder, robot).part(chosen, seconds)
    else:
        verdict = evaluate(run, test=test)
        name = str(metadata["task"])
        if test and (other := Path(fspath(test)).name) not in (name, folder.task_source.name):
            name += f", tested by {other}"
        replay = Replay.of(verdict, name, metadata["control_dt"], chosen, seconds, metadata)
        if verdict.failures:
            logger.warning("this policy did not pass the test: %s.", describe(verdict.failures[0]))
    # With its easing in and out, a motion may be longer than that.
    longest = max(MOST_SECONDS, replay.clips[0].steps * replay.header.control_dt)
    frames = Frames(replay.part((), min(replay.seconds, longest)), robot, size)
    write_video(path, frames, len(frames), frames.rate)
    return path


def stored_replay(folder: RunFolder, robot: Robot) -> Replay:
    if not (is_finished(folder) and folder.replay.exists()):
        raise InputError(f"{folder.path} holds no replay of its policy.", "Leave out --stored.")
    return Replay.read(folder.replay, robot)
