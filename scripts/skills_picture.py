"""Make the README's picture of the five skills, side by side, from runs that have passed.

python scripts/skills_picture.py RUNS    where RUNS holds the run folders get-up, pose, and so on
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image

import sdr_os
from sdr_os.policy.controller import OnnxController
from sdr_os.replay.clips import Clip, Replay
from sdr_os.replay.encoding import check_destination, write_video
from sdr_os.replay.frames import Frames
from sdr_os.robots.storage import read_robot
from sdr_os.runs.use import open_trained

SKILLS = ("get-up", "pose", "jump", "run", "stairs")
PICTURE = Path(__file__).resolve().parents[1] / "docs" / "images" / "skills.webp"
TILE, GAP = (200, 160), 2
SECONDS, REPEATS = 6.0, 3
RATE, QUALITY = 1000 / 60, 55


def liveliest(clip: Clip, steps: int) -> Clip:
    """The part in which the base goes furthest, with rising and sinking counting threefold."""
    if clip.steps <= steps:
        return clip
    moves = np.linalg.norm(np.diff(clip.poses["base_pos"], axis=0) * [1, 1, 3], axis=1)
    start = int(np.convolve(moves, np.ones(steps), "valid").argmax())
    return clip.part(start, start + steps)


def tile(run: Path, trials: list[int]) -> Frames:
    folder, verdict = open_trained(run), sdr_os.evaluate(run)
    if not verdict.passed:
        raise sdr_os.InputError(f"{run} does not pass its test.")
    metadata = OnnxController.read(folder.onnx).metadata
    task, dt = metadata["task"], metadata["control_dt"]
    length = len(verdict.recording["joint_pos"]) * dt
    # A skill that is done on the spot is soon over, so it is shown several times.
    count = len(trials) or (1 if "command" in metadata["input_ranges"] else REPEATS)
    replay = Replay.of(verdict, task, dt, trials, count * length)
    clips = tuple(liveliest(clip, round(SECONDS / count / dt)) for clip in replay.clips)
    print(f"{task}: trial {', '.join(str(clip.trial + 1) for clip in clips)}")
    return Frames(replace(replay, clips=clips), read_robot(folder.robot), TILE, RATE, brief=True)


def side_by_side(tiles: list[Frames], count: int) -> Iterator[Image.Image]:
    width, height = TILE
    for pictures in islice(zip(*map(cycle, tiles), strict=True), count):
        whole = Image.new("RGB", (len(tiles) * (width + GAP) - GAP, height), "white")
        for index, picture in enumerate(pictures):
            whole.paste(picture, (index * (width + GAP), 0))
        yield whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", type=Path, help="the folder that holds a run for each skill")
    parser.add_argument("--out", type=Path, default=PICTURE)
    parser.add_argument("--skills", nargs="+", default=SKILLS, metavar="NAME[=TRIAL,...]")
    given = parser.parse_args()
    try:
        check_destination(given.out, TILE)
        tiles = [
            tile(given.runs / name, [int(each) - 1 for each in trials.split(",") if each])
            for name, _, trials in (skill.partition("=") for skill in given.skills)
        ]
        count = round(SECONDS * RATE)
        write_video(given.out, side_by_side(tiles, count), count, RATE, QUALITY)
    except sdr_os.SdrError as error:
        sys.exit(f"error: {error}")
    print(f"Wrote {given.out} ({given.out.stat().st_size / 1000:.0f} kB).")


if __name__ == "__main__":
    main()
