"""The numbers in a URDF's attributes: checked, put in one form, and read."""

from pathlib import Path
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from sdr_os.robots.importing.source import Floats, fault

UNBOUNDED = ("lower", "upper", "effort", "velocity", "soft_lower_limit", "soft_upper_limit")
# How many numbers each attribute holds.
NUMBERS = {
    "quat_xyzw": 4,
    **dict.fromkeys(("xyz", "rpy", "size", "scale"), 3),
    **dict.fromkeys(("value", "radius", "length", "ixx", "iyy", "izz", "ixy", "ixz", "iyz"), 1),
    **dict.fromkeys((*UNBOUNDED, "damping", "friction", "multiplier", "offset"), 1),
}
WANTED = {1: "a finite number", 3: "three finite numbers", 4: "four finite numbers"}


def label(element: Element) -> str:
    return f"{element.tag} '{element.get('name', '')}'"


def link_of(joint: Element, end: str) -> str:
    return next((part.get("link", "") for part in joint.findall(end)), "")


def number(element: Element | None, key: str, default: float = 0.0) -> float:
    return default if element is None else float(element.get(key, default))


def vector(element: Element | None, key: str) -> Floats:
    return np.array(("0 0 0" if element is None else element.get(key, "0 0 0")).split(), float)


def take(owner: Element, tag: str) -> Element | None:
    """Remove the children with `tag`, and give the first."""
    first = owner.find(tag)
    owner[:] = [part for part in owner if part.tag != tag]
    return first


def check_numbers(owner: Element, path: Path) -> None:
    """Afterwards, every orientation is a roll, pitch and yaw."""
    for element in owner.iter():
        for key in [key for key in element.attrib if key in NUMBERS]:
            text = element.attrib[key]
            try:
                values = [float(word) for word in text.split()]
            except ValueError:
                values = []
            values *= 3 if key == "scale" and len(values) == 1 else 1
            if len(values) != NUMBERS[key] or np.isnan(values).any() or _endless(key, values):
                problem, fix = f'has <{element.tag} {key}="{text}">', WANTED[NUMBERS[key]]
                raise fault(path, label(owner), problem, f"Write {fix}, such as 0.5.")
            element.set(key, " ".join(repr(min(max(each, -1e16), 1e16)) for each in values))
    for origin in owner.iterfind(".//origin[@quat_xyzw]"):
        quat = np.roll(vector(origin, "quat_xyzw"), 1)
        if vector(origin, "rpy").any():
            problem = "has an <origin> with both rpy and quat_xyzw"
            raise fault(path, label(owner), problem, "Keep one of them.")
        if not mujoco.mju_normalize4(quat) > 1e-6:
            raise fault(path, label(owner), "has a quat_xyzw of zeros", "No turn is 0 0 0 1.")
        origin.set("rpy", " ".join(map(repr, _roll_pitch_yaw(quat))))
        del origin.attrib["quat_xyzw"]


def _endless(key: str, values: list[float]) -> bool:
    return key not in UNBOUNDED and bool(np.isinf(values).any())


def _roll_pitch_yaw(quat: Floats) -> list[float]:
    """Roll and pitch come from what is left after the yaw, which stays exact at a right angle."""
    matrix = np.zeros(9)
    mujoco.mju_quat2Mat(matrix, quat)
    x, y, z = matrix.reshape(3, 3)
    yaw = np.arctan2(y[0], x[0])
    x, y = np.cos(yaw) * x + np.sin(yaw) * y, np.cos(yaw) * y - np.sin(yaw) * x
    return [float(np.arctan2(-y[2], y[1])), float(np.arctan2(-z[0], x[0])), float(yaw)]
