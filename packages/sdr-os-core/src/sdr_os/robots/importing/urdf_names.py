"""URDF's vocabulary. A slip of the pen is refused, and whatever else is not read is listed."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from pathlib import Path
from xml.etree.ElementTree import Element

from sdr_os.robots.importing.source import fault
from sdr_os.robots.notes import Notes, joined, listed

# Each element that is read: its attributes, and the elements in it.
_WORDS = {
    "robot": ("name version", "link joint material mujoco"),
    "link": ("name type", "inertial visual collision"),
    "inertial": ("", "origin mass inertia"),
    "mass": ("value", ""),
    "inertia": ("ixx ixy ixz iyy iyz izz", ""),
    "origin": ("xyz rpy quat_xyzw", ""),
    "visual": ("name group", "origin geometry material"),
    "collision": ("name group", "origin geometry material"),
    "geometry": ("", "box cylinder capsule sphere mesh"),
    "box": ("size", ""),
    "cylinder": ("radius length", ""),
    "capsule": ("radius length", ""),
    "sphere": ("radius", ""),
    "mesh": ("filename scale", ""),
    "material": ("name", "color texture"),
    "color": ("rgba", ""),
    "texture": ("filename", ""),
    "joint": (
        "name type dont_collapse",
        "origin parent child axis limit dynamics mimic safety_controller",
    ),
    "parent": ("link", ""),
    "child": ("link", ""),
    "axis": ("xyz", ""),
    "limit": ("lower upper effort velocity", ""),
    "dynamics": ("damping friction", ""),
    "mimic": ("joint multiplier offset", ""),
    "safety_controller": ("soft_lower_limit soft_upper_limit", ""),
    "mujoco": ("", "compiler"),
    "compiler": (
        "meshdir assetdir strippath boundmass boundinertia settotalmass inertiafromgeom "
        "inertiagrouprange balanceinertia discardvisual fusestatic autolimits texturedir",
        "",
    ),
}
# What URDF and its usual extensions also have, and a simulation of the robot alone does not.
_UNUSED = {
    "robot": "transmission gazebo ros2_control sensor",
    "link": "contact contact_coefficients",
    "joint": "calibration",
    "limit": "acceleration deceleration jerk",
    "safety_controller": "k_position k_velocity",
    "mujoco": "option size default actuator sensor asset visual",
}
_REPEATABLE = {"link", "joint", "visual", "collision", "mujoco", "compiler", "material"}
_LOOKS = {"material", "color", "texture"}


def check_names(root: Element, path: Path, notes: Notes) -> None:
    """Leave in `root` only what is read. A name with a namespace is another program's."""
    reader = _Reader(path, root.tag.removesuffix("robot"))
    reader.visit(root, "<robot>")
    for what, figures in reader.unused.items():
        if figures:
            notes.repairs.append(f"{what} is not simulated, and is left out: {joined([*figures])}.")
    for (what, hint), owners in reader.unknown.items():
        notes.warnings.append(f"{what} is left out of {joined([*owners], 4)}: {hint}.")


class _Reader:
    def __init__(self, path: Path, namespace: str) -> None:
        self._path, self._namespace = path, namespace
        self.unused: dict[str, dict[str, None]] = defaultdict(dict)
        """By element, its distinct figures."""
        self.unknown: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        """By what was written and why it is not read, where it was."""

    def visit(self, element: Element, owner: str) -> None:
        element.tag = tag = element.tag.removeprefix(self._namespace)
        keys, tags = (words.split() for words in _WORDS[tag])
        if tag in ("link", "joint"):
            owner = f"{tag} '{element.get('name', '')}'"
        for key in [key for key in element.attrib if key not in keys]:
            value = element.attrib.pop(key)
            if _is_foreign(tag, key):
                self.unused[f"part of <{tag}>"] |= _figures(Element(tag, {key: value}))
            else:
                lacking = [each for each in keys if each not in element.attrib]
                self._name(f'<{tag} {key}="{value}">', key, tag, lacking, owner)
        kept: list[Element] = []
        for child in element:
            name = child.tag.removeprefix(self._namespace)
            if _is_foreign(tag, name):
                self.unused[f"<{_local(name)}>"] |= _figures(child)
            elif name not in tags:
                self._name(_written(child), name, tag, tags, owner)
            elif name not in _REPEATABLE and any(
                name == each.tag or tag == "geometry" for each in kept
            ):
                self.unknown[_written(child), f"only the first in a <{tag}> counts"][owner] = None
            else:
                self.visit(child, owner)
                kept.append(child)
        element[:] = kept

    def _name(self, written: str, name: str, tag: str, valid: list[str], owner: str) -> None:
        meant = next(_slips(name, valid), None)
        if meant and tag not in _LOOKS:
            problem = f"has {written}, and URDF has no '{name}' there"
            raise fault(self._path, owner, problem, f"Did you mean '{meant}'?")
        hint = f"URDF has no '{name}' in a <{tag}>"
        if nearest := get_close_matches(name, [*valid, *_UNUSED.get(tag, "").split()], n=1):
            hint += f"; the nearest name is {listed(nearest)}"
        self.unknown[written, hint][owner] = None


def _slips(name: str, valid: Collection[str]) -> Iterator[str]:
    """The valid names that `name` is too like to be another program's word."""
    name = name.lower()
    yield from (each for each in valid if sorted(each) == sorted(name))
    yield from get_close_matches(name, valid, n=1, cutoff=0.65 if len(name) <= 4 else 0.75)


def _is_foreign(tag: str, name: str) -> bool:
    return name.startswith("{") or name in _UNUSED.get(tag, "").split()


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _written(element: Element) -> str:
    figures = joined([*_figures(element)], 4)
    return f"<{_local(element.tag)}>" + (f" ({figures})" if figures else "")


def _figures(element: Element) -> dict[str, None]:
    """Every number in `element`, after its name."""
    figures = []
    for each in element.iter():
        own = each.get("name", "") if each.tag == "param" else _local(each.tag)
        for key, text in (("value", each.text or ""), *each.items()):
            if text.split() and all(map(_is_number, text.split())):
                figures.append(f"{own if key == 'value' else _local(key)} {' '.join(text.split())}")
    # A gear of 1 says nothing, and exporters write one for every joint.
    return dict.fromkeys(
        each for each in figures if each.removesuffix(".0") != "mechanicalReduction 1"
    )


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True
