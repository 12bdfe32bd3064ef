"""Finding an upload's model, and making sure that it is only data that stays in its folder."""

import os
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from sdr_os.api import InputError
from sdr_os.errors import suggest
from sdr_os.robots.documents import flatten_mjcf, read_xml
from sdr_os.robots.importing.macros import uses_xacro
from sdr_os.robots.importing.places import find_file, places_for
from sdr_os.robots.notes import listed
from sdr_os_gateway.uploads.unpacking import MODEL_SUFFIXES, NO_XACRO


def find_model(folder: Path, wanted: str | None) -> Path:
    """`wanted` is its path in the folder, or the end of that."""
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in MODEL_SUFFIXES and path.is_file()
    )
    names = {path.relative_to(folder).as_posix(): path for path in files}
    if wanted:
        found = [name for name in names if f"/{name}".endswith(f"/{wanted}")]
        if not found:
            raise InputError(f"the upload holds no '{wanted}'.", suggest(wanted, names))
    else:
        found = list(names) if len(names) == 1 else _main_models(names)
    if not found:
        fix = "Zip a URDF or an MJCF with its meshes. Expand xacro to plain URDF first."
        raise InputError("the upload holds no robot model.", fix)
    if len(found) > 1:
        cause = f"the upload holds several models: {listed(found)}."
        raise InputError(cause, "Name one of them as the model file.")
    return names[found[0]]


def confine(model: Path, folder: Path) -> None:
    """Refuse a model that would make the importer run code, or read a file outside `folder`."""
    root = read_xml(model)
    if uses_xacro(root):
        raise InputError(f"{model} uses xacro, which makes it a program.", NO_XACRO)
    if _tag(root) == "mujoco":
        _confine_includes(model, model, folder, set())
        written = [mesh.get("file") for mesh in flatten_mjcf(root, model).iter("mesh")]
    else:
        written = [each.get("filename") for each in root.iter() if _tag(each) == "mesh"]
    for name in dict.fromkeys(filter(None, written)):
        places = places_for(name, model)
        _require_inside(places[0], name, folder)
        _require_inside(find_file(places) or folder, name, folder)


def _confine_includes(file: Path, model: Path, folder: Path, seen: set[Path]) -> None:
    for name in _includes(read_xml(file)):
        places = [each.parent / name.replace("\\", "/") for each in (model, file)]
        path = _require_inside(next(filter(Path.is_file, places), places[1]), name, folder)
        if path.is_file() and path not in seen:
            seen.add(path)
            _confine_includes(path, model, folder, seen)


def _require_inside(place: Path, written: str, folder: Path) -> Path:
    path = Path(os.path.normpath(place))
    if not path.is_relative_to(folder):
        raise InputError(
            f"the model names '{written[-200:]}', which is outside the upload.",
            "Zip the folder that holds both the model and its meshes, and use relative paths.",
        )
    return path


def _main_models(files: dict[str, Path]) -> list[str]:
    """Those that describe a robot, and are not a part of another."""
    models, parts = [], set()
    for name, path in files.items():
        try:
            root = read_xml(path)
        except InputError:
            # Any other XML may be in an archive, but a spoilt URDF should get its own message.
            models += [name] * (path.suffix.lower() != ".xml")
        else:
            models += [name] * (_tag(root) in ("robot", "mujoco"))
            parts |= {Path(each).name for each in _includes(root)}
    return [name for name in models if Path(name).name not in parts] or models


def _includes(root: Element) -> Iterator[str]:
    return (each.get("file", "") for each in root.iter("include"))


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]
