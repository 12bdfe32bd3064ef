"""Versioned files: read with errors that name the file, written whole or not at all."""

import json
import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

from pydantic import BaseModel, ValidationError

from sdr_os.errors import InputError, NewerFormatError, suggest

Model = TypeVar("Model", bound=BaseModel)

MAX_TOML_BYTES = 1 << 20
UNDECODABLE: tuple[type[Exception], ...] = (ValueError, KeyError, TypeError, RecursionError)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_TOML_BYTES:
            raise InputError(f"{path} is larger than 1 MiB.", "Is it the right file?")
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]
        raise InputError(f"{path} is not valid TOML: {error}.", odd_space(line)) from error


def odd_space(line: str) -> str:
    """The fix for a character in a faulty line that cannot be seen; empty if it has none."""
    for letter in line:
        if letter != " " and unicodedata.category(letter) in ("Zs", "Cf"):
            name = "non-breaking space" if letter == "\xa0" else unicodedata.name(letter).lower()
            return (
                f"That line has a {name} (U+{ord(letter):04X}). Type it again, with plain spaces."
            )
    return ""


def check_version(path: Path, document: Mapping[str, Any], newest: int) -> None:
    """Refuse a document from a later release. One written by hand may omit its version."""
    version = document.get("format_version", newest)
    if not isinstance(version, int):
        raise InputError(
            f"{path} has the format version {version!r}, which is not a whole number.",
            f"Write it without quotes or a point: format_version = {newest}",
        )
    if version < 1:
        raise InputError(f"{path} has the format version {version!r}, which does not exist.")
    if version > newest:
        raise NewerFormatError(
            f"{path} has format version {version}; this SDR_OS reads up to {newest}.",
            "Upgrade SDR_OS to open it.",
        )


def parse(
    model: type[Model], document: Mapping[str, Any], path: Path, *, strict: bool = False
) -> Model:
    """Validate a document that was read from `path`, whose version `model` sets.

    If `strict`, it is JSON, and no value is converted: "12" is not a number.
    """
    check_version(path, document, model.model_fields["format_version"].default)
    try:
        if strict:
            return model.model_validate_json(json.dumps(document), strict=True)
        return model.model_validate(document)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing, which is the lesser news.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        place = ".".join(map(str, first["loc"])) or "its contents"
        if first["type"] == "extra_forbidden" and (keys := _keys_beside(model, first["loc"])):
            fix = suggest(str(first["loc"][-1]), keys)
            raise InputError(f"{path}: {place} is not a known key.", fix) from error
        raise InputError(f"{path}: {place}: {first['msg']}.") from error


def _keys_beside(model: type[BaseModel], place: tuple[int | str, ...]) -> list[str]:
    """The keys of the table that holds `place`."""
    for key in (key for key in place[:-1] if isinstance(key, str)):
        kind = model.model_fields[key].annotation if key in model.model_fields else None
        inner = [each for each in (kind, *get_args(kind)) if hasattr(each, "model_fields")]
        if not inner:
            return []
        model = cast("type[BaseModel]", inner[0])
    return list(model.model_fields)


@contextmanager
def reading(path: Path, *damage: type[Exception]) -> Iterator[None]:
    """Name `path` when it is missing, or when decoding it raises one of `damage`."""
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    undecodable = (*UNDECODABLE, *damage)
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}.") from error
    except undecodable as error:
        raise InputError(f"{path} is truncated or damaged ({error}).") from error


def partial_of(path: Path) -> Path:
    """Where a file is written before it takes its place."""
    return path.with_name(f".{path.name}.partial")


def write_whole(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, so that a reader or a crash never meets half a file."""
    partial = partial_of(path)
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
