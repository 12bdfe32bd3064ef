"""The rows of numbers in a CSV file, however a script or a spreadsheet saved it."""

import csv
import io
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sdr_os.errors import InputError

SEPARATORS = ";\t,"
"""The comma is last, since a file with another separator may have decimal commas."""
SAMPLED_LINES = 50


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    """Without the empty ones at its end."""
    width: int
    """With them."""

    @property
    def is_heading(self) -> bool:
        """A title or a header. pandas heads unnamed columns with their numbers."""
        filled = [cell for cell in self.cells if cell]
        is_count = len(filled) > 1 and filled == [str(each) for each in range(len(filled))]
        return is_count or 2 * sum(number(cell) is None for cell in filled) >= len(filled)


def number(cell: str) -> float | None:
    """NaN for an empty cell, and None for text."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")) if cell else math.nan
    except ValueError:
        return None


def rows(content: bytes, label: str) -> Iterator[Row]:
    """All but blank lines and comments. `label` names the file in errors."""
    text = content.decode(json.detect_encoding(content), errors="replace")
    if "\0" in text:
        raise InputError(f"{label} is not a text file.", "Export the clip as CSV.")
    separator = _separator(text)
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for found in reader:
            cells = [cell.strip() for cell in found]
            while cells and not cells[-1]:
                cells.pop()
            # A spreadsheet's #N/A is no comment.
            if cells and not f"{cells[0]} ".startswith("# "):
                yield Row(reader.line_num, cells, len(found))
    except csv.Error as error:
        raise InputError(f"{label}, line {reader.line_num}: {error}.", "Is it CSV?") from error


def _separator(text: str) -> str:
    """The first that most lines have, or else a space."""
    sample = list(islice(filter(str.strip, io.StringIO(text, newline=None)), SAMPLED_LINES))
    usual = (each for each in SEPARATORS if 2 * sum(each in line for line in sample) > len(sample))
    return next(usual, " ")
