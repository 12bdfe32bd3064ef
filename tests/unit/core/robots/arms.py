"""URDFs of made-up arms. Their names say nothing of what a part is for.

`python arms.py FOLDER` writes them all.
"""

import sys
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

X, Y, Z = "1 0 0", "0 1 0", "0 0 1"
TURN = 2 * np.pi

# For each joint: its axis, its limits, and the link from it to the next, with width and mass.
SIX = [
    (Z, (-TURN, TURN), (0, 0.13, 0.06), 0.09, 3.5),
    (Y, (-TURN, TURN), (0.42, -0.11, 0), 0.07, 6.0),
    (Y, (-np.pi, np.pi), (0.39, 0, 0), 0.06, 2.3),
    (Y, (-TURN, TURN), (0, 0.11, 0), 0.05, 1.2),
    (Z, (-TURN, TURN), (0, 0, -0.1), 0.05, 1.2),
    (Y, (-TURN, TURN), (0, 0.09, 0), 0.04, 0.2),
]
SEVEN = [
    (Z, (-2.9, 2.9), (0, 0, 0.19), 0.09, 3.0),
    (Y, (-1.76, 1.76), (0, 0, 0.16), 0.09, 2.5),
    (Z, (-2.9, 2.9), (0.08, 0, 0.16), 0.08, 2.3),
    (Y, (0.07, 3.07), (-0.08, 0, 0.16), 0.08, 2.3),
    (Z, (-2.9, 2.9), (0, 0, 0.22), 0.07, 2.0),
    (Y, (-1.9, 1.9), (0, 0, 0.09), 0.06, 1.2),
    (Z, (-2.9, 2.9), (0, 0, 0.11), 0.06, 0.9),
]
FOUR = [
    (Z, (-2.0, 2.0), (0, 0, 0.05), 0.035, 0.1),
    (Y, (-1.6, 1.6), (0, 0, 0.13), 0.03, 0.14),
    (Y, (-0.3, 2.4), (0, 0, 0.12), 0.03, 0.13),
    (Y, (-1.7, 1.7), (0, 0, 0.07), 0.035, 0.12),
]


def words(values):
    return " ".join(f"{value:.6g}" for value in np.ravel(values))


def add_link(robot, name, span, width, mass):
    """A bar from the link's origin along `span`."""
    link, length = SubElement(robot, "link", name=name), np.linalg.norm(span)
    turn = (0, np.arccos(span[2] / length), np.arctan2(span[1], span[0]))
    inertial, collision = SubElement(link, "inertial"), SubElement(link, "collision")
    for part in (inertial, collision):
        SubElement(part, "origin", xyz=words(np.divide(span, 2)), rpy=words(turn))
    across, along = words(mass * (length**2 + width**2) / 12), words(mass * width**2 / 6)
    SubElement(inertial, "mass", value=words(mass))
    SubElement(inertial, "inertia", ixx=across, iyy=across, izz=along, ixy="0", ixz="0", iyz="0")
    SubElement(SubElement(collision, "geometry"), "box", size=words([width, width, length]))


def add_joint(robot, name, kind, parent, child, origin, axis=Z, limits=(0, 0), **motor):
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    SubElement(joint, "origin", xyz=words(origin))
    if kind != "fixed":
        SubElement(joint, "axis", xyz=axis)
        figures = {"lower": limits[0], "upper": limits[1], **motor}
        SubElement(joint, "limit", {key: words(value) for key, value in figures.items()})
    return joint


def chain(rows, height, **motor):
    """Joints j1... move links l1..., and l0 stands on the table."""
    robot, origin = Element("robot", name="made_up"), (0, 0, height)
    add_link(robot, "l0", origin, 1.3 * rows[0][3], rows[0][4])
    for index, (axis, limits, span, width, mass) in enumerate(rows, 1):
        add_link(robot, f"l{index}", span, width, mass)
        ends = f"l{index - 1}", f"l{index}"
        add_joint(robot, f"j{index}", "revolute", *ends, origin, axis, limits, **motor)
        origin = span
    return robot


def six():
    """Drawn stretched out level, with no gripper, and a frame 2 cm past its flange."""
    robot = chain(SIX, 0.1, effort=150, velocity=3.14)
    SubElement(robot, "link", name="l7")
    add_joint(robot, "j7", "fixed", "l6", "l7", (0, 0.11, 0))
    return robot


def seven(mimic=True):
    """Drawn upright, with its elbow past a limit. Two fingers slide, and meet at zero."""
    robot = chain(SEVEN, 0.14, effort=87, velocity=2.2)
    for name, side in (("a", 1), ("b", -1)):
        add_link(robot, name, (0, 0, 0.05), 0.016, 0.03)
        place = (0, side * 0.008, 0.11), f"0 {side} 0", (0, 0.04)
        joint = add_joint(
            robot, f"j{name}", "prismatic", "l7", name, *place, effort=20, velocity=0.2
        )
    if mimic:
        SubElement(joint, "mimic", joint="ja")
    return robot


def four():
    """Small, with no figures for its motors. One joint drives two fingers of two links each."""
    robot = chain(FOUR, 0.04)
    for name, side in (("a", 1), ("b", -1)):
        for index, parent, origin, factor in (
            (1, "l4", (0, side * 0.006, 0.07), -side),
            (2, f"{name}1", (0, 0, 0.03), side),
        ):
            link, limits = f"{name}{index}", sorted((0, 0.9 * factor))
            add_link(robot, link, (0, 0, 0.03), 0.01, 0.008)
            joint = add_joint(robot, f"j{link}", "revolute", parent, link, origin, X, limits)
            if link != "b1":
                # The second link of `a` follows the first, which itself follows another.
                leader, by = ("ja1", -1) if link == "a2" else ("jb1", factor)
                SubElement(joint, "mimic", joint=leader, multiplier=words(by))
    return robot


def scara():
    """Two level links, and a quill that slides down."""
    rows = [(Z, (-2.0, 2.0), (0.25, 0, 0), 0.06, 2.0), (Z, (-2.3, 2.3), (0.2, 0, 0), 0.05, 1.5)]
    robot = chain(rows, 0.35, effort=30, velocity=5)
    add_link(robot, "l3", (0, 0, -0.1), 0.02, 0.4)
    add_joint(
        robot, "j3", "prismatic", "l2", "l3", (0.2, 0, 0), Z, (-0.2, 0), effort=40, velocity=0.8
    )
    return robot


ARMS = {"four": four, "six": six, "seven": seven, "scara": scara}


def write(name, folder="."):
    path = Path(folder, f"{name}.urdf")
    path.write_bytes(tostring(ARMS[name]()))
    return path


if __name__ == "__main__":
    for name in ARMS:
        print(write(name, sys.argv[1]))
