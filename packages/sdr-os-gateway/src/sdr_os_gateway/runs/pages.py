"""`metrics.jsonl` a page at a time, so that following a long run costs only its new rows."""

import os
from itertools import islice

from sdr_os.files import reading
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.metrics import parse_rows
from sdr_os_gateway.runs.shelf import own_file
from sdr_os_gateway.wire import Outgoing, Text

CURSOR = r"^[0-9]{1,20}-[0-9]{1,15}$"
"""The file's inode, and a position in it. Resuming a run replaces the file."""


class MetricsPage(Outgoing):
    rows: list[dict[Text, float]]
    """One for each iteration."""
    cursor: str = "0-0"
    """Where the next page begins."""
    from_start: bool = True
    """Whether these are the run's first rows, which replace any that were read before."""
    more: bool = False
    """Whether another page is already there."""


def read_page(folder: RunFolder, cursor: str, limit: int) -> MetricsPage:
    path = folder.metrics
    if not own_file(folder, path):
        return MetricsPage(rows=[])
    inode, start = map(int, cursor.split("-"))
    with reading(path), path.open("rb") as file:
        status = os.fstat(file.fileno())
        file.seek(max(0, min(start - 1, status.st_size)))
        # A cursor that follows no line is from an earlier file, whose inode this one was given.
        if inode != status.st_ino or file.read(1) != b"\n":
            start = 0
        file.seek(start)
        # The last line may still be on its way.
        lines = [line for line in islice(file, limit + 1) if line.endswith(b"\n")]
    return MetricsPage(
        rows=list(parse_rows(path, lines[:limit])),
        cursor=f"{status.st_ino}-{start + sum(map(len, lines[:limit]))}",
        from_start=start == 0,
        more=len(lines) > limit,
    )
