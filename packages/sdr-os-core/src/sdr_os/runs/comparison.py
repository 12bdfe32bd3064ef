"""Runs side by side. Those that differ only in their seed count as one variant."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import inf
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, Self

from sdr_os.api import InputError, Robot, Settings, TaskDescriptor, Verdict
from sdr_os.config.sources import flatten
from sdr_os.files import read_toml
from sdr_os.plugins.registry import installed
from sdr_os.robots.storage import read_robot
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.listing import find_runs
from sdr_os.runs.motions import stored_clip, stored_motion
from sdr_os.runs.receipt import Receipt, file_sha256
from sdr_os.tasks.machinery.editions import KEY as EDITION
from sdr_os.tasks.machinery.editions import edition_of, registered
from sdr_os.tasks.machinery.files import build_task, building_quietly

logger = logging.getLogger(__name__)

IGNORED = {
    "format_version", "seed", "device", "training.checkpoint_seconds", "training.keep_checkpoints",
}  # fmt: skip
RANDOMISATION = "randomisation."
"""A run records all of these settings, given or not. One from an early release records none."""
_ON_CLIPS: dict[tuple[str, ...], Mapping[str, Any]] = {}
"""The defaults of the tasks that were built on a clip, each of which took seconds."""


class Spread(NamedTuple):
    median: float
    lowest: float
    highest: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Self | None:
        return cls(median(values), min(values), max(values)) if values else None


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    settings: dict[str, Any]
    receipt: Receipt | None
    """None until it has finished."""

    @property
    def name(self) -> str:
        return self.folder.path.resolve().name

    @property
    def edition(self) -> int:
        return edition_of(self.settings)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """What each setting is when it is left alone. Empty for a task file, which is not run."""
        registry = installed()
        with suppress(InputError):
            robot = read_robot(self.folder.robot)
            descriptor = registered(str(self.settings.get("task")), self.edition)
            layers = [Settings().model_dump(), descriptor.defaults]
            layers += [self._task_defaults(descriptor, robot), {"task": None, "backend": None}]
            if "command_range" not in self.settings:
                layers.append({"command_range": robot.command_range})
            if backend := registry.backends.get(str(self.settings.get("backend"))):
                layers += [backend.defaults, {"engine": backend.engine, "learner": backend.learner}]
            return {key: value for layer in layers for key, value in flatten(layer)}
        return {}

    def _task_defaults(self, descriptor: TaskDescriptor, robot: Robot) -> Mapping[str, Any]:
        key = tuple(as_text(self.value(x)) for x in ("task", EDITION, "robot", "motion", "fps"))
        if key in _ON_CLIPS:
            return _ON_CLIPS[key]
        with building_quietly():
            task = build_task(descriptor, robot, stored_motion(self.folder, robot))
        found = {
            **task.defaults,
            "randomisation": task.randomisation.as_settings().model_dump(),
            "rewards": {name: reward.weight for name, reward in task.rewards.items()},
        }
        return _ON_CLIPS.setdefault(key, found) if descriptor.takes_motion else found

    @property
    def knows_randomisation(self) -> bool:
        return any(key.startswith(RANDOMISATION) for key in self.settings) or bool(self.defaults)

    def value(self, key: str) -> Any:
        """As recorded. Randomisation that was not recorded was the task's own."""
        if key == EDITION:
            return self.edition
        if key.startswith(RANDOMISATION) and key not in self.settings:
            return self.defaults.get(key)
        return self.settings.get(key)

    def has_default(self, key: str) -> bool:
        return as_text(self.value(key)) == as_text(self.defaults.get(key))


@dataclass(frozen=True)
class Variant:
    settings: dict[str, Any]
    """Only those in which the variants differ."""
    runs: list[Run]

    @property
    def finished(self) -> list[Receipt]:
        return [run.receipt for run in self.runs if run.receipt]

    @property
    def passed(self) -> list[Receipt]:
        return [receipt for receipt in self.finished if receipt.passed]

    @property
    def pass_rate(self) -> float | None:
        return len(self.passed) / len(self.finished) if self.finished else None

    @property
    def seconds_to_pass(self) -> list[float]:
        return [each.seconds_to_pass for each in self.passed if each.seconds_to_pass is not None]

    @property
    def steps_to_pass(self) -> list[int]:
        return [each.steps_to_pass for each in self.passed if each.steps_to_pass is not None]

    @property
    def strain(self) -> float | None:
        """The worst check as a share of its limit: the median over the finished runs."""
        strains = [Verdict(each.checks).strain for each in self.finished if each.checks]
        return median(strains) if strains else None

    @property
    def merit(self) -> tuple[float, float, float]:
        """Sorts the most reliable first, then the quickest, then the nearest to passing."""
        strain = inf if self.strain is None else self.strain
        return -(self.pass_rate or 0), median(self.seconds_to_pass or [0]), strain

    def figures(self) -> dict[str, float | None]:
        """By the names that CSV and JSON use."""
        figures: dict[str, float | None] = {
            "runs": len(self.runs),
            "finished": len(self.finished),
            "passed": len(self.passed),
            "pass_rate": self.pass_rate,
        }
        for name in ("seconds_to_pass", "steps_to_pass"):
            spread = Spread.of(getattr(self, name))
            figures |= {
                f"{name}_{part}": spread and getattr(spread, part) for part in Spread._fields
            }
        return figures


def runs_at(paths: Iterable[Path]) -> list[RunFolder]:
    """Each path is a run, or holds some."""
    folders: dict[Path, RunFolder] = {}
    for path in paths:
        found = [RunFolder(path)] if RunFolder(path).config.exists() else find_runs(path)
        if not found:
            raise InputError(f"there is no run in {path}.", "See: sdr-os runs list")
        folders |= {folder.path.resolve(): folder for folder in found}
    return list(folders.values())


def compare(folders: Iterable[RunFolder]) -> list[Variant]:
    """The best first. A damaged run is named and left out."""
    runs = []
    for folder in folders:
        try:
            runs.append(read_run(folder))
        except InputError as error:
            logger.warning("%s That run is left out.", error.cause)
    differing = differing_keys(runs)
    alike = defaultdict(list)
    for run in runs:
        alike[tuple(as_text(run.value(key)) for key in differing)].append(run)
    variants = [
        Variant({key: same[0].value(key) for key in differing}, same) for same in alike.values()
    ]
    return sorted(variants, key=lambda variant: variant.merit)


def differing_keys(runs: Sequence[Run]) -> list[str]:
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    differing = [key for key in keys if _vary(run.settings.get(key) for run in runs)]
    return [key for key in differing if not _is_only_recorded_differently(key, runs)]


def as_text(value: Any) -> str:
    """A setting's value. One that a run does not have was left to its task or robot."""
    if value is None:
        return "default"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def read_run(folder: RunFolder) -> Run:
    settings = {key: x for key, x in flatten(read_toml(folder.config)) if key not in IGNORED}
    receipt = Receipt.read(folder.receipt) if folder.receipt.exists() else None
    # Every run gives its copies the same names, so tell them apart by their contents.
    settings["robot"] = _marked(str(read_toml(folder.robot).get("name")), folder.robot)
    for key, copy in (("task", folder.task_source), ("init_from", folder.initial_policy)):
        if settings.get(key) == copy.name and copy.is_file():
            settings[key] = _marked(copy.name, copy)
    if (clip := stored_clip(folder)) and clip[0].is_file():
        settings["motion"] = _marked(clip[0].name, clip[0])
    return Run(folder, settings | {"ranks": receipt.ranks if receipt else 1}, receipt)


def _vary(values: Iterable[Any]) -> bool:
    return len({as_text(value) for value in values}) > 1


def _is_only_recorded_differently(key: str, runs: Sequence[Run]) -> bool:
    """Some settings are recorded though nobody chose them, and not by every run."""
    if key.startswith(RANDOMISATION):
        known = [run for run in runs if run.knows_randomisation]
        return not _vary(run.value(key) for run in known) or all(x.has_default(key) for x in known)
    # An engine's or a learner's own settings mean nothing to a run that uses another.
    owner = key.partition(".")[0]
    users = [run for run in runs if owner in (run.value("engine"), run.value("learner"))]
    return bool(users) and not _vary(run.value(key) for run in users)


def _marked(name: str, path: Path) -> str:
    return f"{name}@{file_sha256(path)[:6]}"
