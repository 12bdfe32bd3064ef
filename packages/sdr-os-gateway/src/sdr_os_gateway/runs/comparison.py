"""Runs side by side: which is best, and how they differ. The words are the command line's."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic import Field

from sdr_os.runs import comparison_words as words
from sdr_os.runs.comparison import Variant, differing_keys, read_run
from sdr_os_gateway.runs.archive import Archive
from sdr_os_gateway.runs.views import DAMAGE, RunDetail
from sdr_os_gateway.wire import Outgoing, Text


class Entrant(Outgoing):
    run: RunDetail
    steps_to_pass: int | None = None
    seconds_to_pass: float | None = None
    strain: float | None = None
    """Its worst check, as a share of that check's limit."""
    settings: dict[Text, Text] = Field(default_factory=dict)
    """Those in which the runs differ. Empty for a run that has not begun, or is damaged."""


class Comparison(Outgoing):
    entrants: list[Entrant]
    """The best first."""
    best: str | None
    """A run's id; null if they cannot be ranked."""
    ranking: Text
    """Which is best and why, or why none is."""
    defaults: dict[Text, Text]
    """For each setting that differs; empty where it has none."""
    cautions: list[Text]
    file_changes: list[Text]
    """How their robots' and tasks' files differ."""


def compare(archive: Archive, run_ids: Sequence[str]) -> Comparison:
    details = {run_id: archive.run(run_id) for run_id in run_ids}
    variants: dict[str, Variant] = {}
    for run_id, detail in details.items():
        with suppress(*DAMAGE):
            run = read_run(archive.folder(run_id))
            seeded = run.settings | {"seed": detail.settings.get("seed")}
            variants[run_id] = Variant({}, [replace(run, settings=seeded)])
    order = sorted(variants, key=lambda run_id: variants[run_id].merit)
    runs = [variants[run_id].runs[0] for run_id in order]
    keys = differing_keys(runs)
    best, ranking = words.best_of(list(variants.values()))
    entrants = [
        Entrant(
            run=details[run_id],
            steps_to_pass=next(iter(variants[run_id].steps_to_pass), None),
            seconds_to_pass=next(iter(variants[run_id].seconds_to_pass), None),
            strain=variants[run_id].strain,
            settings={key: words.value_of(key, run, runs) for key in keys},
        )
        for run_id, run in zip(order, runs, strict=True)
    ]
    return Comparison(
        entrants=entrants + [Entrant(run=x) for key, x in details.items() if key not in variants],
        best=order[0] if best else None,
        ranking=ranking,
        defaults={key: words.default_of(key, runs) for key in keys},
        cautions=list(words.cautions(runs)),
        file_changes=list(words.file_changes(runs)),
    )
