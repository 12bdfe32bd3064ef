"""Reading a clip in the field's layout: a row for each frame, of the root's pose and the joints."""

from collections.abc import Sequence
from itertools import islice, takewhile
from os import PathLike
from pathlib import Path
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import InputError, Robot
from sdr_os.config.settings import FASTEST_FPS, SLOWEST_FPS, USUAL_FPS
from sdr_os.files import reading
from sdr_os.motions.motion import Motion
from sdr_os.motions.plausibility import first_fault
from sdr_os.motions.table import Row, number, rows

LONGEST = 120.0
"""The longest clip, s. The exported file holds all of it."""
LARGEST = 32 << 20
"""Bytes. The longest clip at 240 frames a second fits, with every digit of its numbers."""
MOST_HEADINGS = 100
ROOT = ("x", "y", "z", "qx", "qy", "qz", "qw")
TOO_LONG = "Cut out the part to learn, or give --fps if the clip has more frames a second."


def read_motion(path: str | PathLike[str], robot: Robot, fps: float = USUAL_FPS) -> Motion:
    """The clip in a CSV file, which has `fps` rows for each second.

    A row is the root's x, y and z, its quaternion as x, y, z and w, and the robot's joints in their
    order. A file that cannot be such a clip raises `InputError`, with the cause and the line.
    """
    return parse_motion(read_content(Path(path)), Path(path), robot, fps)


def read_content(path: Path) -> bytes:
    with reading(path):
        if (size := path.stat().st_size) > LARGEST:
            raise InputError(
                f"{path} has {size >> 20:,} MiB. A clip is at most {LONGEST:g} s long, "
                f"and {LARGEST >> 20} MiB.",
                "Cut out the part to learn.",
            )
        return path.read_bytes()


def joint_count(content: bytes, path: Path) -> int:
    """How many joints the clip moves, by its first rows."""
    sample = islice(rows(content, str(path)), 2 * MOST_HEADINGS)
    widths = [len(row.cells) for row in sample if not row.is_heading]
    return max(0, mode(widths or [0]) - len(ROOT))


def parse_motion(content: bytes, path: Path, robot: Robot, fps: float) -> Motion:
    """`path` gives the clip its name."""
    if not SLOWEST_FPS <= fps <= FASTEST_FPS:
        fix = f"Give from {SLOWEST_FPS:g} to {FASTEST_FPS:g}."
        raise InputError(f"a clip cannot have {fps:g} frames a second.", fix)
    most = int(LONGEST * fps) + 1
    found = list(islice(rows(content, str(path)), MOST_HEADINGS + most + 1))
    headings = list(takewhile(lambda row: row.is_heading, found[:MOST_HEADINGS]))
    frames = found[len(headings) :]
    if len(frames) < 2:
        held = "only one row" if frames else "no rows"
        raise InputError(f"{path} has {held} of numbers.", _layout(robot))
    _check_width(frames, path, robot)
    if len(frames) > most:
        raise InputError(
            f"{path}, line {frames[most].line}: at {fps:g} frames a second, the clip goes on past "
            f"the limit of {LONGEST:g} s.",
            TOO_LONG,
        )
    for heading in headings:
        _check_heading(heading, path, robot)
    table = np.array([_numbers(row, path, robot) for row in frames])
    motion = Motion(path.stem, float(fps), table[:, :3], _unit(table, frames, path), table[:, 7:])
    if fault := first_fault(motion, robot):
        place = "" if fault.frame is None else f", line {frames[fault.frame].line}"
        raise InputError(f"{path}{place}: {fault.cause}", fault.fix)
    return motion


def _layout(robot: Robot) -> str:
    return (
        "A row is one frame: the root's x, y and z, its quaternion as x, y, z and w, "
        f"and the {len(robot.joints)} joints of {robot.name}."
    )


def _check_width(frames: Sequence[Row], path: Path, robot: Robot) -> None:
    """Of the file as a whole."""
    wanted = len(ROOT) + len(robot.joints)
    usual = mode(len(row.cells) for row in frames)
    if usual == wanted:
        return
    first = next(row for row in frames if len(row.cells) == usual)
    leading = np.array([number(row.cells[0]) for row in frames], dtype=float)
    if usual == wanted + 1 and (np.diff(leading) > 0).all():
        fix = "The first column seems to count frames or time. Remove it."
    elif robot.held and usual == wanted + len(robot.held):
        fix = (
            f"{robot.name} holds {len(robot.held)} of its joints still. Give --robot the URDF or "
            "MJCF itself, or a robot.toml from `sdr-os robots check --all-joints --write`."
        )
    elif usual > 1.8 * wanted and not any("." in cell for cell in first.cells):
        fix = "It seems to have decimal commas between commas. Save it with decimal points."
    else:
        fix = f"{_layout(robot)} If the clip is for another robot, name that with --robot."
    columns = f"{usual} column{'s' * (usual != 1)}"
    raise InputError(f"{path}, line {first.line}: {columns}, where {wanted} belong.", fix)


def _check_heading(heading: Row, path: Path, robot: Robot) -> None:
    """Columns go by their places, so a header must not say otherwise."""
    wanted = [_plain(name) for name in (*ROOT, *robot.joint_names)]
    if len(heading.cells) != len(wanted):
        return
    for column, cell in enumerate(heading.cells):
        if _plain(cell) in wanted and _plain(cell) != wanted[column]:
            raise InputError(
                f"{path}, line {heading.line}: column {column + 1} is headed '{cell}', where "
                f"{_column(column, robot)} belongs.",
                f"Put the columns in order. {_layout(robot)} `sdr-os robots check` lists those.",
            )


def _plain(name: str) -> str:
    return name.lower().removeprefix("root_").removesuffix("_joint")


def _column(index: int, robot: Robot) -> str:
    return f"the root's {ROOT[index]}" if index < len(ROOT) else robot.joint_names[index - 7]


def _numbers(row: Row, path: Path, robot: Robot) -> NDArray[np.float64]:
    wanted, place = len(ROOT) + len(robot.joints), f"{path}, line {row.line}"
    if not len(row.cells) <= wanted <= row.width:
        columns = f"{len(row.cells)} column{'s' * (len(row.cells) != 1)}"
        raise InputError(f"{place}: {columns}, where {wanted} belong.", "Mend or remove that line.")
    cells = row.cells + [""] * (wanted - len(row.cells))
    values = np.array([number(cell) for cell in cells], dtype=float)
    for column in np.flatnonzero(~np.isfinite(values))[:1]:
        held = f"holds {cells[column][:30]!r}, not a number" if cells[column] else "is empty"
        raise InputError(
            f"{place}: there is a gap. Column {column + 1} ({_column(column, robot)}) {held}.",
            "Fill in the missing numbers, or cut the clip there.",
        )
    return values


def _unit(table: NDArray[np.float64], frames: Sequence[Row], path: Path) -> NDArray[np.float64]:
    """The quaternions as `wxyz`."""
    quats = table[:, [6, 3, 4, 5]]
    lengths = np.hypot.reduce(quats, axis=1, keepdims=True)
    for frame in np.flatnonzero(np.abs(lengths - 1) > 0.1)[:1]:
        raise InputError(
            f"{path}, line {frames[frame].line}: columns 4 to 7 have the length "
            f"{lengths[frame, 0]:.3g}, where a quaternion has 1.",
            "They must be the root's quaternion, as x, y, z and w. Zeros are a gap in the clip.",
        )
    return np.asarray(quats / lengths)
