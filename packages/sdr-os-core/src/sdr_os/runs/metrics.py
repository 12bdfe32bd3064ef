"""`metrics.jsonl`: one row of figures for each iteration."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from sdr_os.errors import InputError
from sdr_os.files import check_version, reading, write_whole

FORMAT_VERSION = 1
TAIL_BYTES = 1 << 17
SPOILT = (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError)
"""What a line can raise when it is not an object of numbers."""
Row = dict[str, float]


def append_row(path: Path, row: Mapping[str, float]) -> None:
    """JSON has no NaN, so a figure that is not finite is left out."""
    finite = {name: value for name, value in row.items() if math.isfinite(value)}
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps({"format_version": FORMAT_VERSION, **finite}) + "\n")


def read_rows(path: Path) -> list[Row]:
    lines = _whole_lines(path)
    rows = list(parse_rows(path, lines))
    if lines and not rows:
        raise InputError(f"{path} is truncated or damaged (no line is a row of figures).")
    return rows


def last_row(path: Path) -> Row:
    """Empty before the first iteration."""
    return next(parse_rows(path, reversed(_whole_lines(path, TAIL_BYTES))), {})


def parse_rows(path: Path, lines: Iterable[bytes]) -> Iterator[Row]:
    """The rows in these lines of `path`. A line that is spoilt, as by a power cut, is skipped."""
    for line in lines:
        try:
            row = json.loads(line)
            check_version(path, row, FORMAT_VERSION)
            del row["format_version"]
            is_whole = all(map(math.isfinite, row.values()))
        except SPOILT:
            continue
        if is_whole:
            yield row


def rewind(path: Path, iteration: int) -> None:
    """Drop the rows after `iteration`, which a resumed run is about to write again.

    Lines that a power cut has spoilt go too: the log is not worth the run.
    """
    kept = []
    for line in _whole_lines(path):
        with suppress(*SPOILT):
            if json.loads(line)["iteration"] <= iteration:
                kept.append(line + b"\n")
    if path.exists():
        write_whole(path, b"".join(kept))


def _whole_lines(path: Path, tail: int | None = None) -> list[bytes]:
    """The last line may still be on its way, or have been cut by a crash."""
    if not path.exists():
        return []
    with reading(path), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - tail) if tail else 0)
        return file.read().split(b"\n")[:-1]
