"""A comparison in words: names instead of hashes, defaults, the best, and what to beware of."""

import re
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from typing import Any

from sdr_os.config.sources import flatten
from sdr_os.files import read_toml
from sdr_os.runs.comparison import RANDOMISATION, Run, Variant, as_text, differing_keys

COPIES = ("robot", "task", "init_from", "motion")
"""The settings that may name a run's own copy of a file, marked with a hash of its contents."""
MARK = re.compile(r"@[0-9a-f]{6}$")
MOST_NAMED, MOST_CHANGES = 3, 6


def names(variant: Variant) -> str:
    return _some([run.name for run in variant.runs], MOST_NAMED, ", ")


def value_of(key: str, run: Run, runs: Sequence[Run]) -> str:
    """Of files that share a name, each goes by the first of `runs` that has it."""
    value = run.settings.get(key)
    if value is None or (key.startswith(RANDOMISATION) and run.has_default(key)):
        default = run.defaults.get(key)
        return "default" if default is None else f"{as_text(default)} (default)"
    if key not in COPIES:
        return as_text(value)
    holders = _namesakes(key, run, runs)
    return _unmarked(value) + (f" of {holders[value].name}" if len(holders) > 1 else "")


def default_of(key: str, runs: Sequence[Run]) -> str:
    """Empty if there is none. Runs of several tasks or backends may have several."""
    defaults = (run.defaults.get(key) for run in runs)
    return " or ".join(dict.fromkeys(as_text(each) for each in defaults if each is not None))


def best_of(variants: Sequence[Variant]) -> tuple[Variant | None, str]:
    """The best, if there is one, and why in a sentence."""
    finished = sorted((each for each in variants if each.finished), key=lambda each: each.merit)
    tests = {
        (run.receipt.task, run.receipt.robot, run.edition, *map(run.value, ("motion", "fps")))
        for each in finished
        for run in each.runs
        if run.receipt
    }
    if len(tests) > 1:
        what = "task or robot" if len({test[:3] for test in tests}) > 1 else "clip"
        return None, f"None is ranked first, since they differ in {what}, and so in test."
    if len(finished) < 2:
        return None, "None is ranked first until two have finished."
    best, second = finished[:2]
    if best.merit == second.merit:
        return None, f"{names(best)} and {names(second)} are level."
    if not best.passed:
        why = "None passed, and its worst check is the nearest to its limit."
    elif best.merit[0] != second.merit[0]:
        why = "It passed the most often." if second.passed else "No other passed."
    elif best.merit[1] != second.merit[1]:
        why = "It passed in the fewest seconds."
    else:
        why = "It passed as soon, and its worst check has the most in hand."
    return best, f"Best: {names(best)}. {why}"


def cautions(runs: Sequence[Run]) -> Iterator[str]:
    keys = differing_keys(runs)
    if any(key.startswith("rewards.") for key in keys):
        yield "Reward weights differ, so a higher reward does not mean a better run."
    elif "task" in keys:
        yield "The tasks differ, so a higher reward does not mean a better run."
    unknown = [run.name for run in runs if not run.knows_randomisation]
    if 0 < len(unknown) < len(runs):
        named = _some(unknown, MOST_NAMED, ", ")
        yield f"The randomisation of {named} was not recorded, so it is not compared."
    if len({(r.device.name, r.threads, r.ranks) for run in runs if (r := run.receipt)}) > 1:
        yield "Devices or threads differ, so compare steps before seconds."


def file_changes(runs: Sequence[Run]) -> Iterator[str]:
    """How each robot and task file differs from the first of its name."""
    for key, find in (("robot", _robot_changes), ("task", _task_changes)):
        for run in runs:
            holders = _namesakes(key, run, runs)
            first, *others = holders.values()
            if any(run is other for other in others):
                changes = _some(find(first, run), MOST_CHANGES, "; ") or "only in layout"
                own, firsts = (value_of(key, each, runs) for each in (run, first))
                yield f"{own} differs from {firsts}: {changes}."


def _namesakes(key: str, run: Run, runs: Sequence[Run]) -> dict[str, Run]:
    """The versions of this run's file, each with the first run that has it."""
    holders: dict[str, Run] = {}
    for other in runs:
        value = as_text(other.settings.get(key))
        if _unmarked(value) == _unmarked(run.settings.get(key)):
            holders.setdefault(value, other)
    return holders


def _unmarked(value: Any) -> str:
    return MARK.sub("", as_text(value))


def _robot_changes(first: Run, run: Run) -> list[str]:
    old, new = _description(first), _description(run)
    return [
        f"{key} is {as_text(new.get(key))}, not {as_text(old.get(key))}"
        for key in old | new
        if old.get(key) != new.get(key)
    ]


def _description(run: Run) -> dict[str, Any]:
    document = read_toml(run.folder.robot)
    for key, parts in document.items():
        if isinstance(parts, list) and all(isinstance(part, dict) for part in parts):
            document[key] = {str(part.get("name")): part for part in parts}
    return dict(flatten(document))


def _task_changes(first: Run, run: Run) -> list[str]:
    files = [each.folder.task_source for each in (first, run)]
    old, new = (
        file.read_text("utf-8", errors="replace").splitlines() if file.is_file() else []
        for file in files
    )
    lines = list(unified_diff(old, new, n=0))[2:]
    verbs = {"+": "adds", "-": "drops"}
    return [f"it {verbs[line[0]]} `{line[1:].strip()}`" for line in lines if line[0] in verbs]


def _some(texts: Sequence[str], most: int, joint: str) -> str:
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return joint.join(texts[:most]) + more
