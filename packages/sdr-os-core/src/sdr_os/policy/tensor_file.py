"""Arrays and a typed header in one safetensors file, with a digest against damage."""

import hashlib
import json
from pathlib import Path

import numpy as np
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from sdr_os.api import Tensors
from sdr_os.files import Model, check_version, parse, reading, write_whole


def write_tensors(path: Path, header: BaseModel, tensors: Tensors) -> None:
    packed = {name: np.array(array, order="C") for name, array in tensors.items()}
    text = header.model_dump_json()
    write_whole(path, save(packed, metadata={"sdr_os": text, "sha256": _digest(text, packed)}))


def read_tensors(path: Path, header: type[Model]) -> tuple[Model, Tensors]:
    with reading(path, SafetensorError), safe_open(path, framework="numpy") as file:
        metadata = file.metadata()
        document = json.loads(metadata["sdr_os"])
        check_version(path, document, header.model_fields["format_version"].default)
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if metadata["sha256"] != _digest(metadata["sdr_os"], tensors):
            raise ValueError("its contents do not match their digest")
    return parse(header, document, path), tensors


def holds(path: Path, header: type[BaseModel]) -> bool:
    """Whether the file's header has this kind's fields."""
    with reading(path, SafetensorError), safe_open(path, framework="numpy") as file:
        required = {name for name, field in header.model_fields.items() if field.is_required()}
        return required <= set(json.loads(file.metadata()["sdr_os"]))


def nest(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": array for name, array in tensors.items()}


def unnest(prefix: str, tensors: Tensors) -> Tensors:
    start = f"{prefix}/"
    return {name.removeprefix(start): x for name, x in tensors.items() if name.startswith(start)}


def _digest(header: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(tensors.items()):
        digest.update(name.encode() + array.tobytes())
    return digest.hexdigest()
