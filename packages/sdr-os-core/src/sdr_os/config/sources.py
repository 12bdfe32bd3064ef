"""Reading overrides from a TOML file, the environment and flags."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import create_model

from sdr_os.errors import InputError
from sdr_os.files import check_version, read_toml

FORMAT_VERSION = 1
PREFIX = "SDR_OS_"
ALWAYS_PATHS = ("init_from", "motion")
"""Unlike a task and a robot, these are never a name."""


@dataclass(frozen=True)
class Override:
    """One value under its dotted name, and where it was given."""

    key: str
    value: Any
    source: str


Layer = list[Override]


def from_mapping(values: Mapping[str, Any], source: str) -> Layer:
    """Overrides from nested or dotted keys. None stands for a value that was not given."""
    return [Override(key, value, source) for key, value in flatten(values) if value is not None]


def from_file(path: Path) -> Layer:
    document = read_toml(path)
    check_version(path, document, FORMAT_VERSION)
    document.pop("format_version", None)
    # Paths count from the file's own folder, so that a run folder can be moved.
    for key in ("task", "robot", "init_from", "motion"):
        value = document.get(key)
        is_path = isinstance(value, str) and (key in ALWAYS_PATHS or Path(value).suffix)
        if is_path and (path.parent / str(value)).exists():
            document[key] = str(path.parent / str(value))
    return from_mapping(document, str(path))


def from_environment() -> Layer:
    """Every `SDR_OS_*` variable, known or not, so that a misspelt one can be named."""
    names = [name.removeprefix(PREFIX).lower() for name in os.environ if name.startswith(PREFIX)]
    if not names:
        return []
    # Most runs have no such variable, and need not wait for this.
    from pydantic_settings import BaseSettings, EnvSettingsSource

    for name in names:
        if not name[:1].isalpha():
            fix = f"Put one underscore after SDR_OS, as in {PREFIX}TRAINING__ENVS."
            raise InputError(f"the variable {PREFIX}{name.upper()} names no setting.", fix)
    fields: dict[str, Any] = {
        name.partition("__")[0]: (dict[str, Any] if "__" in name else str, None) for name in names
    }
    variables = EnvSettingsSource(
        create_model("Variables", __base__=BaseSettings, **fields),
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
    )
    return [
        Override(key, _decode(value), PREFIX + key.upper().replace(".", "__"))
        for key, value in flatten(variables())
    ]


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """The values of `--set dotted.key=value` flags."""
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} has no value.", "Write --set dotted.key=value.")
        values[key.strip()] = _decode(text.strip())
    return values


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _decode(value: Any) -> Any:
    """Lists are written as JSON. Other text is left for the setting's own type to read."""
    if isinstance(value, str) and value.startswith("["):
        with suppress(ValueError):
            return json.loads(value)
    return value
