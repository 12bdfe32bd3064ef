"""MJCF's vocabulary. An unknown name is refused, and a figure that is not simulated is listed."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element

import mujoco

from sdr_os.errors import suggest
from sdr_os.robots.importing.source import fault
from sdr_os.robots.notes import Notes, joined

NAMES = ("name", "model", "file", "class", "childclass", "joint", "mesh", "material")
_LIKE_BODIES = ("worldbody", "frame", "replicate")
"""They hold what a body holds, and the schema leaves them out."""
_CONTACT = "friction condim solref solimp solmix margin gap priority adhesion"
# For each element, the attributes that the repaired model does not keep; None for all.
_UNUSED = {
    "option": None,
    "flag": None,
    "body": "gravcomp",
    "joint": "actuatorgravcomp margin springyield solreflimit solimplimit "
    "solreffriction solimpfriction",
    "geom": f"{_CONTACT} surfacevel fluidshape fluidcoef",
    "pair": f"{_CONTACT} solreffriction geom1 geom2",
}


def check_names(root: Element, path: Path) -> None:
    attributes, children = _schema()
    for parent in root.iter():
        valid = children.get("body" if parent.tag in _LIKE_BODIES else parent.tag, set())
        for element in parent:
            tag, label = element.tag, _label(element, parent)
            if tag not in valid:
                problem = f"is not an element that MJCF has in a <{parent.tag}>"
                raise fault(path, label, problem, suggest(tag, valid) if valid else "Remove it.")
            for key in sorted(element.attrib.keys() - attributes.get(tag, element.attrib)):
                problem = f'has {key}="{element.get(key)}", which MJCF does not have there'
                fix = suggest(key, attributes[tag]) if attributes[tag] else "Remove it."
                raise fault(path, label, problem, fix)


def check_numbers(root: Element, path: Path) -> None:
    for owner in root.iter():
        for element in (owner, *owner.findall("inertial")):
            for key in [key for key in element.attrib if key not in NAMES]:
                text = element.attrib[key]
                words, problem = text.lower().split(), f'has {key}="{text}"'
                label = f"{owner.tag} '{owner.get('name', '')}'"
                negative = key in ("mass", "density") and any(w.startswith("-") for w in words)
                if negative or {word.lstrip("+-") for word in words} & {"nan", "inf"}:
                    raise fault(path, label, problem, "Write its real, finite value.")
                # MuJoCo takes only plain spaces between numbers.
                if re.fullmatch(r"[-+.\deE\s]+", text):
                    element.set(key, " ".join(text.split()))


def list_unused(root: Element, notes: Notes) -> None:
    for tag, keys in _UNUSED.items():
        figures = dict.fromkeys(
            f'{key}="{value}"'
            for element in root.iter(tag)
            for key, value in element.items()
            if keys is None or key in keys.split()
        )
        if figures:
            notes.repairs.append(
                f"SDR_OS's own physics replaces these settings of <{tag}>: {joined([*figures])}."
            )


def _label(element: Element, parent: Element) -> str:
    if name := element.get("name"):
        return f"{element.tag} '{name}'"
    owner = element.get("joint") or parent.get("name") or parent.get("class")
    return f"<{element.tag}>" + (f" of '{owner}'" if owner else "")


@cache
def _schema() -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """By element, its attributes and its children, in any place where MuJoCo allows it."""
    attributes: dict[str, set[str]] = defaultdict(set)
    children: dict[str, set[str]] = defaultdict(set)
    children["mujoco"], children["body"] = {"worldbody"}, {"frame", "replicate"}
    chain: list[str] = []
    # An element's line is its name, indented three for each level, a mark and its attributes.
    for line in mujoco.mj_printSchema(False, False).splitlines():
        words = line.split()
        if heading := re.match(r"( *)(?:\(world\))?(\w+) \((.)\)", line):
            chain[len(heading[1]) // 3 :], words = [heading[2]], words[2:]
            for parent in chain[-2:-1] + chain[-1:] * (heading[3] == "R"):
                children[parent].add(heading[2])
        attributes[chain[-1]].update(words)
    return dict(attributes), dict(children)
