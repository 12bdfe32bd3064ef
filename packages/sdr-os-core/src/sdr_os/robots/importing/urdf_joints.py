"""What a URDF says of a joint: its type, range, motor and leader."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from sdr_os.errors import suggest
from sdr_os.robots.importing.source import Coupling, Motor, Source, fault
from sdr_os.robots.importing.urdf_values import label, link_of, number, take, vector
from sdr_os.robots.notes import joined

MOVING = ("revolute", "continuous", "prismatic")


def tidy_joint(joint: Element, top: str, path: Path) -> None:
    kind, limit = joint.get("type", ""), joint.find("limit")
    if kind == "fixed" or (kind == "floating" and link_of(joint, "parent") == top):
        joint.set("type", "fixed")
        joint[:] = [part for part in joint if part.tag in ("origin", "parent", "child")]
    elif kind not in MOVING:
        raise fault(path, label(joint), f"has the type '{kind}'", suggest(kind, (*MOVING, "fixed")))
    elif joint.find("axis[@xyz]") is None:
        take(joint, "axis")
        SubElement(joint, "axis", xyz="1 0 0")
    elif not vector(joint.find("axis"), "xyz").any():
        raise fault(path, label(joint), "has an axis of zero length", "Give its direction.")
    if kind in ("revolute", "prismatic") and number(limit, "lower") > number(limit, "upper"):
        raise fault(path, label(joint), "has its lower limit above its upper", "Swap them.")


def take_motors(source: Source, joints: list[Element]) -> None:
    """Fill in the motors and couplings, and leave only a real range in each joint's <limit>."""
    moving = [joint for joint in joints if joint.get("type") in MOVING]
    names, freed = [joint.attrib["name"] for joint in joints], []
    for joint in moving:
        name, limit = joint.attrib["name"], take(joint, "limit")
        lower, upper = number(limit, "lower"), number(limit, "upper")
        bounded = joint.get("type") != "continuous"
        if bounded and 0 < upper - lower < 1e6:
            SubElement(joint, "limit", lower=repr(lower), upper=repr(upper))
        elif bounded and lower == upper != 0:
            lock = f"a <limit> of {lower:g} to {upper:g}"
            source.couplings.append(Coupling(lock, (name,), (lower,)))
        elif limit is not None and limit.attrib.keys() & {"lower", "upper"}:
            freed.append(f"{lower:g} to {upper:g} of '{name}'")
        source.motors[name] = _motor(
            limit, joint.find("dynamics"), take(joint, "safety_controller")
        )
        if (mimic := take(joint, "mimic")) is not None:
            source.couplings.append(_coupling(source, name, mimic, names))
    if freed:
        source.notes.repairs.append(
            f"ranges that are empty, endless or on continuous joints are left out: "
            f"{joined(freed, 4)}."
        )


def _motor(limit: Element | None, dynamics: Element | None, safety: Element | None) -> Motor:
    stated = {key: float(value) for key, value in ([] if dynamics is None else dynamics.items())}
    return Motor(
        effort_limit=number(limit, "effort"),
        velocity_limit=number(limit, "velocity"),
        damping=stated.get("damping"),
        friction=stated.get("friction"),
        frictionless_by_default=stated == {"damping": 0, "friction": 0},
        targets=(
            number(safety, "soft_lower_limit", -np.inf),
            number(safety, "soft_upper_limit", np.inf),
        ),
    )


def _coupling(source: Source, name: str, mimic: Element, joints: list[str]) -> Coupling:
    leader, what = mimic.get("joint", ""), f"the <mimic> of joint '{name}'"
    if leader not in joints:
        source.notes.warnings.append(
            f"{what} names the joint '{leader}', which does not exist. {suggest(leader, joints)}"
        )
    return Coupling(
        what, (name, leader), (number(mimic, "offset"), number(mimic, "multiplier", 1.0))
    )
