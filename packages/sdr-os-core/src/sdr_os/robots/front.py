"""`front` in `robot.toml`: which axis of the maker's root link looks forward."""

import atexit
import shutil
import tempfile
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import mujoco
import numpy as np
from numpy.typing import NDArray

from sdr_os.api import InputError, Robot
from sdr_os.robots.model import read_document
from sdr_os.robots.notes import Notes

FRAME = "_frame"
"""After the root link's name, the name of a base that is put around it."""
Floats = NDArray[np.float64]


def axis_name(axis: Floats) -> str:
    return f"{'+' if axis.sum() > 0 else '-'}{'xyz'[np.abs(axis).argmax()]}"


def scratch_model() -> Path:
    """A place for a model that lasts as long as this process; `write_robot` keeps it."""
    folder = Path(tempfile.mkdtemp(prefix="sdr-os-robot-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder / "robot.xml"


def face_front(robot: Robot, notes: Notes) -> Robot:
    """With its base turned about the vertical until +x is its `front`."""
    if robot.front is None or robot.base is None:
        return robot
    document = read_document(robot.model)
    world = next(
        (each for each in document.iterfind("worldbody") if _holds(each, robot.base)), None
    )
    if world is None:
        cause = f"{robot.model} has no body '{robot.base}' in its <worldbody>."
        raise InputError(cause, "Set `base` to the body with the free joint.")
    base = _holds(world, robot.base)[0]
    link = _root_link(base)
    position, quat, axes = (
        _numbers(link, "pos", "0 0 0"),
        _numbers(link, "quat", "1 0 0 0"),
        np.zeros(9),
    )
    if link is base:
        position, quat = np.zeros(3), np.array([1.0, 0, 0, 0])
    mujoco.mju_quat2Mat(axes, quat / np.linalg.norm(quat))
    x, y, z = axes.reshape(3, 3)[:, "xyz".index(robot.front[1])] * float(f"{robot.front[0]}1")
    if x > 0.99:
        return robot
    name = link.attrib["name"]
    if abs(z) > 0.01:
        level = (f"+{axis}" for axis, up in zip("xyz", axes[6:], strict=True) if abs(up) < 0.01)
        raise InputError(
            f"`front` is {robot.front}, but that axis of link '{name}' is not level.",
            f"Choose {' or '.join(level)}, or the opposite of one.",
        )
    if link is base:
        base = _wrap(world, link)
    half = np.arctan2(-y, x) / 2
    turn, turned = np.array([np.cos(half), 0, 0, np.sin(half)]), np.zeros(4)
    mujoco.mju_mulQuat(turned, turn, quat)
    mujoco.mju_rotVecQuat(position, position.copy(), turn)
    link.attrib |= {"pos": _words(position), "quat": _words(turned)}
    path = scratch_model()
    path.write_text(tostring(document, encoding="unicode"), encoding="utf-8")
    robot = robot.model_copy(update={"model": path, "base": base.attrib["name"]})
    notes.repairs.append(f"the base is turned: {robot.front} of link '{name}' is forward.")
    if x < -0.99:
        # Left and right change places, so twins stay twins. The front left foot comes first.
        return robot.model_copy(update={"feet": robot.feet[::-1]})
    from sdr_os.robots.importing import describe_again

    return describe_again(robot, notes)


def _holds(parent: Element, name: str) -> list[Element]:
    return [body for body in parent.iterfind("body") if body.get("name") == name]


def _root_link(base: Element) -> Element:
    name = base.attrib["name"]
    return next(iter(_holds(base, name.removesuffix(FRAME)) if name.endswith(FRAME) else ()), base)


def _wrap(world: Element, link: Element) -> Element:
    """Put a new free body around `link`, in its place."""
    base = Element("body", name=link.attrib["name"] + FRAME)
    for key in link.attrib.keys() & {"pos", "quat", "euler", "axisangle", "xyaxes", "zaxis"}:
        base.set(key, link.attrib.pop(key))
    base[:] = [Element("freejoint"), link]
    link[:] = [part for part in link if part.tag not in ("freejoint", "joint")]
    world[list(world).index(link)] = base
    return base


def _numbers(element: Element, key: str, default: str) -> Floats:
    return np.array(element.get(key, default).split(), float)


def _words(values: Floats) -> str:
    return " ".join(f"{value + 0.0:.15g}" for value in values.round(15))
