"""A comparison as a table, for a spreadsheet, and as a page of plots."""

import csv
import io
import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

from sdr_os.api import InputError
from sdr_os.files import write_whole
from sdr_os.runs import charts
from sdr_os.runs import comparison_words as words
from sdr_os.runs.comparison import Run, Spread, Variant, as_text
from sdr_os.runs.metrics import Row, read_rows
from sdr_os.runs.report import templates

logger = logging.getLogger(__name__)

CURVES = {"Reward": "reward", "Worst check, as a share of its limit": "test/strain"}
NOT_TEXT = re.compile(r"\s*[-=+@.\d]|[\t\r\n]")
"""A spreadsheet takes what starts like this for a formula, a number or a date."""


def table(variants: Sequence[Variant]) -> tuple[list[str], list[list[str]]]:
    """Headings and rows, for people."""
    keys, runs = list(variants[0].settings), _runs(variants)
    results = ["passed", "seconds to pass", "steps to pass", "worst check"]
    rows = [
        [
            words.names(variant),
            *(words.value_of(key, variant.runs[0], runs) for key in keys),
            _passes(variant),
            _spread(variant.seconds_to_pass, ",.1f"),
            _spread(variant.steps_to_pass, ",.0f"),
            "-" if variant.strain is None else f"{variant.strain:.0%} of its limit",
        ]
        for variant in variants
    ]
    if any(defaults := [words.default_of(key, runs) for key in keys]):
        rows.append(["(defaults)", *defaults, *[""] * len(results)])
    return ["runs", *keys, *results], rows


def remarks(variants: Sequence[Variant]) -> list[str]:
    """The sentences that go under the table."""
    runs = _runs(variants)
    ranking = [words.best_of(variants)[1]] if len(variants) > 1 else []
    return [*ranking, *words.cautions(runs), *words.file_changes(runs)]


def write_csv(variants: Sequence[Variant], path: Path) -> None:
    rows = [variant.settings | variant.figures() for variant in variants]
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in [rows[0], *(r.values() for r in rows)])
    # Without the byte order mark, Excel does not read UTF-8.
    write_whole(path, text.getvalue().encode("utf-8-sig"))


def write_page(variants: Sequence[Variant], path: Path) -> None:
    labels = _labels(variants)
    logs = {
        label: [_rows(run) for run in variant.runs]
        for label, variant in zip(labels, variants, strict=True)
    }
    curves = [
        charts.line_chart(title, "steps", {label: _typical(x, name) for label, x in logs.items()})
        for title, name in CURVES.items()
    ]
    times = [0.0, *(time for each in variants for time in each.seconds_to_pass)]
    page = templates().get_template("comparison.html")
    axis = charts.Scale(times)
    text = {"labels": labels, "table": table(variants), "remarks": remarks(variants)}
    write_whole(path, page.render(variants=variants, curves=curves, axis=axis, **text))


def _runs(variants: Sequence[Variant]) -> list[Run]:
    return [run for variant in variants for run in variant.runs]


def _labels(variants: Sequence[Variant]) -> list[str]:
    """Numbered, since runs in different folders may share a name."""
    runs = _runs(variants)
    settings = [
        ", ".join(f"{key}={words.value_of(key, each.runs[0], runs)}" for key in each.settings)
        for each in variants
    ]
    return [f"{place}. {text or 'all runs'}" for place, text in enumerate(settings, 1)]


def _passes(variant: Variant) -> str:
    unfinished = len(variant.runs) - len(variant.finished)
    note = f" ({unfinished} unfinished)" if unfinished else ""
    return f"{len(variant.passed)} of {len(variant.finished)}{note}"


def _spread(values: Sequence[float], form: str) -> str:
    if not (spread := Spread.of(values)):
        return "-"
    ends = f" ({spread.lowest:{form}} to {spread.highest:{form}})" if len(values) > 1 else ""
    return f"{spread.median:{form}}{ends}"


def _cell(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    text = as_text(value)
    return f"'{text}" if NOT_TEXT.match(text) else text


def _rows(run: Run) -> list[Row]:
    try:
        return read_rows(run.folder.metrics)
    except InputError as error:
        logger.warning("%s Its curves are left out.", error.cause)
        return []


def _typical(logs: Sequence[Sequence[Row]], name: str) -> tuple[list[float], list[float]]:
    """The median over the runs that have the figure at each step."""
    values = defaultdict(list)
    for row in (row for rows in logs for row in rows if {name, "steps"} <= row.keys()):
        values[row["steps"]].append(row[name])
    steps = sorted(values)
    return steps, [median(values[step]) for step in steps]
