"""From the values that a person lists to the trials of a sweep."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from sdr_os.api import InputError, Settings
from sdr_os.config.resolve import check_names, in_force, resolve
from sdr_os.config.settings import TASK_EDITION
from sdr_os.config.sources import ALWAYS_PATHS, Layer, flatten, from_mapping, parse_assignments
from sdr_os.files import read_toml
from sdr_os.plugins.registry import installed
from sdr_os.runs.folder import RUNS, RunFolder, as_name
from sdr_os.runs.receipt import file_sha256
from sdr_os.sweeps.trial import Trial
from sdr_os.tasks.machinery.editions import KEY as EDITION
from sdr_os.tasks.machinery.editions import edition_of
from sdr_os.tasks.machinery.files import building_quietly, find_task
from sdr_os.training.plan import MACHINE_SETTINGS
from sdr_os.training.subject import chosen_clip, chosen_task

MOST_TRIALS = 10_000
PATHS = ("task", "robot", *ALWAYS_PATHS)

Axes = Mapping[str, Sequence[Any]]
"""The values to try, by dotted name."""


@dataclass(frozen=True)
class Sweep:
    folder: Path
    trials: list[Trial]

    @property
    def sheet(self) -> Path:
        return self.folder / "compare.csv"

    @property
    def page(self) -> Path:
        return self.folder / "compare.html"


def parse_axes(assignments: Iterable[str]) -> dict[str, list[Any]]:
    """The values of `--set key=a,b` flags. A comma within brackets belongs to its list."""
    axes = {}
    for assignment in assignments:
        (key,) = parse_assignments([assignment])
        texts = _split(assignment.partition("=")[2])
        if key in axes:
            raise InputError(f"--set {key} is given twice.", f"Write --set {key}=a,b.")
        if not all(text.strip() for text in texts):
            raise InputError(f"--set {assignment} has an empty value.")
        axes[key] = [parse_assignments([f"{key}={text}"])[key] for text in texts]
    return axes


def lay_out(layers: Sequence[Layer], axes: Axes, seeds: int | None, out: Path | None) -> Sweep:
    """A trial for each combination and seed, all checked. `axes` beat `layers`."""
    registry = installed()
    check_names([*layers, from_mapping(dict.fromkeys(axes, ""), "--set")], registry.sections)
    if len(axes.get("device", ())) > 1:
        raise InputError("a sweep cannot vary device.", "List the devices with --devices.")
    count = math.prod(map(len, axes.values())) * (seeds or 1)
    if count > MOST_TRIALS:
        raise InputError(f"that is {count:,} trials, and a sweep holds at most {MOST_TRIALS:,}.")
    if seeds and len(axes.get("seed", ())) > 1:
        raise InputError("both --seeds and --set seed=... list the seeds.", "Keep one of them.")
    varied = [key for key, values in axes.items() if len(values) > 1 and key != "seed"]
    points = [
        _checked([*layers, from_mapping(dict(zip(axes, values, strict=True)), "--set")])
        for values in product(*axes.values())
    ]
    for key in (key for key in varied if key not in points[0]):
        raise InputError(f"a sweep cannot vary {key}: no installed backend uses it.")
    _check_tasks(points)
    label = "-".join(["sweep", Path(points[0]["task"]).stem, *map(_leaf, varied)])
    folder = out or RUNS / as_name(label)
    earlier = {path.name.rpartition("-")[2]: path for path in folder.glob("*-*") if path.is_dir()}
    trials = {}
    # Seed by seed, so that a sweep cut short has tried every combination.
    for offset, point in product(range(seeds or 1), points):
        settings = point | {"seed": point.get("seed", 0) + offset}
        words = [f"{_leaf(key)}_{_brief(key, settings[key])}" for key in varied]
        digest = _digest(settings, varied)
        name = "-".join(filter(None, [as_name("-".join(words)), f"seed{settings['seed']}", digest]))
        trials[digest] = Trial(RunFolder(earlier.get(digest, folder / name)), settings)
    return Sweep(folder, _in_one_edition(list(trials.values())))


def _in_one_edition(trials: list[Trial]) -> list[Trial]:
    """Trials that join a sweep of an earlier release learn the same task as its own did."""
    begun = [trial for trial in trials if trial.has_begun and EDITION not in trial.settings]
    if all(edition_of(read_toml(trial.folder.config)) == TASK_EDITION for trial in begun):
        return trials
    return [replace(trial, settings={EDITION: 1, **trial.settings}) for trial in trials]


def _split(text: str) -> list[str]:
    parts: list[str] = []
    for piece in text.split(","):
        if parts and parts[-1].count("[") > parts[-1].count("]"):
            parts[-1] += f",{piece}"
        else:
            parts.append(piece)
    return parts


def _checked(layers: Sequence[Layer]) -> dict[str, Any]:
    """What the person set, in one table: typed, and with paths that hold on another machine."""
    registry = installed()
    given: dict[str, Any] = {}
    for layer in layers:
        for name, override in product(registry.backends, layer):
            given.pop(f"{name}.{override.key}", None)
        given |= {each.key: each.value for each in layer}
    for name, backend in registry.backends.items():
        resolve(in_force(layers, name), backend.settings)
    settings = resolve(in_force(layers))
    _check_choices(settings)
    typed = dict(flatten(settings.model_dump(mode="json")))
    owners = {*Settings.model_fields, *registry.backends}
    point = {key: typed.get(key, x) for key, x in given.items() if key.partition(".")[0] in owners}
    if "robot" in point and point["robot"] not in registry.robots and Path(point["robot"]).is_dir():
        point["robot"] = str(Path(point["robot"], "robot.toml"))
    for key in PATHS:
        is_path = key in point and (key in ALWAYS_PATHS or Path(point[key]).suffix)
        if is_path and not Path(point[key]).exists():
            raise InputError(f"{point[key]} does not exist.")
        if is_path:
            point[key] = str(Path(point[key]).absolute())
    return point


def _check_choices(settings: Settings) -> None:
    """A catalogue refuses a name that it does not have."""
    registry = installed()
    if not settings.task:
        raise InputError("no task was named.", f"Choose from: {', '.join(registry.tasks)}.")
    if settings.backend != "auto":
        registry.backends[settings.backend]
    if settings.engine:
        registry.engines[settings.engine]
    if settings.learner:
        registry.learners[settings.learner]
    if settings.robot and not Path(settings.robot).exists():
        registry.robots[settings.robot]


def _check_tasks(points: Sequence[Mapping[str, Any]]) -> None:
    """Every task loads, can read its clip, and has the rewards that are given weights."""
    for point in {tuple(map(each.get, (*PATHS, "fps"))): each for each in points}.values():
        descriptor = find_task(point["task"])
        settings = resolve(in_force([from_mapping(point, "--set")]))
        if (clip := chosen_clip(descriptor, settings)) or settings.rewards:
            with building_quietly():
                chosen_task(descriptor, settings, clip).reweighted(**settings.rewards)


def _digest(settings: Mapping[str, Any], varied: Sequence[str]) -> str:
    """Names a trial by what it learns. A file counts by its contents, wherever it lies."""
    identity = {
        key: x for key, x in settings.items() if key in varied or key not in MACHINE_SETTINGS
    }
    for key in PATHS:
        if Path(identity.get(key, "")).is_file():
            identity[key] = file_sha256(Path(identity[key]))
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:10]


def _leaf(key: str) -> str:
    return key.rpartition(".")[2]


def _brief(key: str, value: Any) -> str:
    if key not in PATHS:
        return re.sub(r"[\[\] ]", "", str(value))
    return Path(value.removesuffix("robot.toml")).stem
