"""Reading the XML of robot files, within limits that lie well above any real robot."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, tostring

import mujoco
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from sdr_os.errors import InputError
from sdr_os.files import odd_space, reading

MOST_BYTES = 16 << 20
MOST_BODIES = 1000
MOST_SHAPES = 10_000
MOST_ELEMENTS = 100_000
MOST_NESTING = 100
MOST_INCLUDES = 200
MOST_INCLUDE_DEPTH = 16
MESH_SUFFIXES = (".dae", ".glb", ".obj", ".ply", ".stl")

# These change only looks or surroundings, and may name files that are no meshes.
_SCENERY = {"texture", "layer", "skin", "hfield", "extension", "sensor", "custom", "size"}
_UNSUPPORTED = {"model", "attach", "composite", "flexcomp", "flex", "plugin"}


def read_xml(path: Path) -> Element:
    with reading(path), path.open("rb") as file:
        return parse_xml(file.read(MOST_BYTES + 1), path)


def parse_xml(content: bytes, path: Path) -> Element:
    check_limit(path, len(content), MOST_BYTES, "bytes")
    try:
        root: Element = fromstring(content.lstrip())
    except DefusedXmlException as error:
        cause = f"{path} declares an XML entity, which can expand without end."
        raise InputError(cause, "Remove <!ENTITY>, and write its value in place.") from error
    except ParseError as error:
        line = b"".join(content.lstrip().splitlines()[error.position[0] - 1 :][:1])
        fix = odd_space(line.decode(errors="replace")) or "Correct it there, and save it as UTF-8."
        raise InputError(f"{path} is not well-formed XML: {error}.", fix) from error
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{path} is in an encoding that is not read ({error}).",
            'Save it as UTF-8, with encoding="UTF-8" in its first line.',
        ) from error
    _check_extent(root, path)
    return root


def check_limit(path: Path, count: float, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(
            f"{path} has more than {limit:,} {things}, which is the limit.",
            "Is it the right file? Keep only the robot in it, or simplify it.",
        )


def inline_includes(root: Element, path: Path) -> None:
    _inline_includes(root, [path], [path])
    _check_extent(root, path)


def flatten_mjcf(root: Element, path: Path) -> Element:
    """With its includes written out and its scenery removed, so that it names only meshes."""
    inline_includes(root, path)
    check_limit(path, _multiplied(root, "body"), MOST_BODIES, "bodies")
    check_limit(path, _multiplied(root, None), MOST_ELEMENTS, "elements")
    for parent in root.iter():
        parent[:] = [
            child for child in parent if child.tag not in _SCENERY and not _is_field(child)
        ]
        for attribute in ("texture", "content_type"):
            parent.attrib.pop(attribute, None)
        if parent.tag in _UNSUPPORTED:
            cause = f"{path} uses <{parent.tag}>, which SDR_OS does not read."
            raise InputError(cause, "Save the robot alone as plain MJCF, with rigid bodies only.")
    _anchor_meshes(root, path)
    return root


def to_spec(root: Element, path: Path) -> mujoco.MjSpec:
    try:
        return mujoco.MjSpec.from_string(tostring(root, encoding="unicode"))
    except ValueError as error:
        raise _refusal(path, error) from error


def compile_spec(spec: mujoco.MjSpec, path: Path) -> mujoco.MjModel:
    try:
        return spec.compile()
    except ValueError as error:
        raise _refusal(path, error) from error


def _refusal(path: Path, error: ValueError) -> InputError:
    # MuJoCo's line numbers are those of the text that it was handed, not of the file.
    lines = (line.split(", line ")[0] for line in str(error).removeprefix("Error: ").splitlines())
    return InputError(f"MuJoCo cannot load {path}: {'; '.join(lines)}.", "Correct that element.")


def _check_extent(root: Element, path: Path) -> None:
    level, depth, count = [root], 0, 0
    while level:
        depth, count = depth + 1, count + len(level)
        check_limit(path, depth, MOST_NESTING, "levels of nesting")
        check_limit(path, count, MOST_ELEMENTS, "elements")
        level = [child for element in level for child in element]


def _multiplied(element: Element, tag: str | None) -> float:
    """How many elements with `tag`, or of any kind, there are after <replicate> has run."""
    count = element.get("count", "1").strip() if element.tag == "replicate" else "1"
    copies = float(count) if count.isdecimal() else math.inf
    return (tag in (None, element.tag)) + sum(copies * _multiplied(c, tag) for c in element)


def _is_field(element: Element) -> bool:
    return element.tag == "geom" and "hfield" in element.attrib


def _inline_includes(root: Element, chain: list[Path], seen: list[Path]) -> None:
    """`chain` leads from the main file to that of `root`; `seen` gathers every file."""
    check_limit(chain[0], len(chain) - 1, MOST_INCLUDE_DEPTH, "levels of includes")
    for parent in list(root.iter()):
        for include in parent.findall("include"):
            path = _included_path(include.get("file", ""), chain)
            seen.append(path)
            check_limit(chain[0], len(seen) - 1, MOST_INCLUDES, "includes")
            check_limit(chain[0], sum(each.stat().st_size for each in seen), MOST_BYTES, "bytes")
            included = read_xml(path)
            _inline_includes(included, [*chain, path], seen)
            for mesh in included.iter("mesh"):
                mesh.attrib.setdefault("included_from", str(path.parent))
            place = list(parent).index(include)
            parent[place : place + 1] = list(included)


def _included_path(name: str, chain: list[Path]) -> Path:
    places = [file.parent / name.replace("\\", "/") for file in (chain[0], chain[-1])]
    path = next((place for place in places if place.is_file()), None)
    where = f"{chain[-1]}: <include> names '{name}'"
    if Path(name).suffix.lower() not in (".xml", ".mjcf"):
        raise InputError(f"{where}, which is no model file.", "Include only .xml or .mjcf files.")
    if path is None:
        raise InputError(f"{where}, which does not exist.", f"Put it at {places[0]}.")
    if any(path.samefile(file) for file in chain):
        raise InputError(f"{where}, which includes itself.", "Remove that <include>.")
    return path


def _anchor_meshes(root: Element, path: Path) -> None:
    """Give every mesh a name and an absolute path."""
    options = {key: value for each in root.iter("compiler") for key, value in each.items()}
    folder = options.get("meshdir", options.get("assetdir", "")).replace("\\", "/")
    for compiler in root.iter("compiler"):
        compiler.attrib.pop("strippath", None)
    for mesh in root.iter("mesh"):
        homes = [path.parent, Path(mesh.attrib.pop("included_from", path.parent))]
        if written := mesh.get("file", "").replace("\\", "/"):
            file = Path(Path(written).name if options.get("strippath") == "true" else written)
            places = [(home / inner / file).absolute() for home in homes for inner in (folder, "")]
            mesh.set("file", str(next(filter(Path.is_file, places), places[0])))
            mesh.attrib.setdefault("name", file.stem)
