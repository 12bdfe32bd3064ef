"""What the files beside a run's receipt say against it. One that is absent says nothing."""

from collections.abc import Iterator, Mapping
from typing import Any

from sdr_os.files import read_toml
from sdr_os.policy.policy import Policy
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.metrics import read_rows

LOGGING_SECONDS = 1.0
"""An iteration's row is timed just after its test, so it may be this much later than a pass."""


def contradictions(run: Mapping[str, Any], folder: RunFolder) -> Iterator[str]:
    if folder.config.is_file():
        config = read_toml(folder.config)
        names = ("backend", "engine", "learner", "seed")
        yield from _unlike(run, {name: config[name] for name in names}, folder.config.name)
    if folder.policy.is_file():
        header = Policy.read(folder.policy).header
        yield from _unlike(run, {"task": header.task, "robot": header.robot}, folder.policy.name)
    if (rows := read_rows(folder.metrics)) and run["steps_to_pass"] is not None:
        before = [row["seconds"] for row in rows if row["steps"] <= run["steps_to_pass"]]
        if not before or run["seconds_to_pass"] < before[-1] - LOGGING_SECONDS:
            yield f"it passed sooner than {folder.metrics.name} allows"


def _unlike(run: Mapping[str, Any], stated: Mapping[str, Any], witness: str) -> Iterator[str]:
    for name, value in stated.items():
        if run[name] != value:
            yield f"{name} is {run[name]}, and {witness} has {value}"
