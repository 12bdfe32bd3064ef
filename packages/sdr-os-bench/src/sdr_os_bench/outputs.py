"""The files that a command writes."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from sdr_os.api import InputError
from sdr_os.files import partial_of, write_whole


def prepare_outputs(*outputs: Path | None, inputs: Iterable[Path] = ()) -> None:
    """Make their folders, and fail before the minutes of measuring rather than after them."""
    taken = dict.fromkeys(inputs, "an input")
    for path in filter(None, outputs):
        try:
            if path.exists() and not path.is_file():
                raise InputError(f"cannot write {path}: it is not a plain file.")
            path.parent.mkdir(parents=True, exist_ok=True)
            for other, role in taken.items():
                if _same(path, other):
                    raise InputError(f"cannot write {path}: it is {role}.", "Choose another name.")
            partial_of(path).touch()
            partial_of(path).unlink()
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}.") from error
        taken[path] = "another output"


def write_record(path: Path, record: BaseModel) -> None:
    prepare_outputs(path)
    write_whole(path, record.model_dump_json(indent=2) + "\n")


def _same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.parent.resolve() / one.name == other.parent.resolve() / other.name
