"""Versioned files: read with errors that name the file, written whole or not at all."""

import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from sdr_os.errors import InputError, NewerFormatError

Model = TypeVar("Model", bound=BaseModel)

MAX_TOML_BYTES = 1 << 20
UNDECODABLE: tuple[type[Exception], ...] = (ValueError, KeyError, TypeError, RecursionError)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_TOML_BYTES:
            raise InputError(f"{path} is larger than 1 MiB.", "Is it the right file?")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error


def check_version(path: Path, document: Mapping[str, Any], newest: int) -> None:
    """Refuse a document from a later release. One written by hand may omit its version."""
    version = document.get("format_version", newest)
    if not isinstance(version, int) or version < 1:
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
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "its contents"
        raise InputError(f"{path}: {place}: {first['msg']}.") from error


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
