"""Wheels, slow servos, tilted soles and placeholder inertias."""

from xml.etree.ElementTree import Element, SubElement

import numpy as np
import pytest

from .probing import imported, named, posed
from .quadrupeds import LEGS, Quadruped, add_joint, add_link


def with_speed(urdf, speed):
    for limit in urdf.iter("limit"):
        limit.set("velocity", str(speed))
    return urdf


def test_wheels_are_locked_and_listed(urdf):
    for leg in LEGS:
        axle = named(urdf, Quadruped().name("ankle", leg))
        axle.set("type", "continuous")
        SubElement(axle, "axis", xyz="0 1 0")
        SubElement(axle, "limit", effort="10", velocity="40")
    robot, notes = imported(urdf)
    assert (len(robot.joints), len(robot.feet), len(robot.held)) == (12, 4, 4)
    assert any("wheels are locked" in line and "FL_ankle" in line for line in notes.repairs)


def test_slower_motors_get_a_slower_gait_and_narrower_commands():
    small = Quadruped(mass=0.6, leg_length=0.12)
    (quick, none), (slow, listed), (_, warned) = (
        imported(with_speed(small.urdf(), speed)) for speed in (60, 6, 1.5)
    )
    assert slow.gait_hz < quick.gait_hz
    assert 0 < slow.command_range[0][1] < 6 * 0.12 < 2 * quick.command_range[0][1]
    assert (slow.per_joint("armature") > 2 * quick.per_joint("armature")).all()
    said = [" ".join(each.repairs + each.warnings) for each in (none, listed, warned)]
    assert ["motors' speeds limit" in each for each in said] == [False, True, True]
    assert ["too slow for any gait" in each for each in said] == [False, False, True]


@pytest.mark.parametrize(("length", "factor"), [(0.6, 1), (0.426, 1), (0.388, 1.205), (0.25, 1.5)])
def test_short_legs_are_stiffer_than_a_scaled_go2s(length, factor):
    robot, _ = imported(Quadruped(mass=8, leg_length=length).urdf())
    scaled = 25 * (8 / 15.019) * (length / 0.426)
    assert robot.per_joint("kp") == pytest.approx(factor * scaled, rel=0.01)


def test_an_inertia_far_too_large_for_its_link_is_replaced_and_listed(urdf):
    named(urdf, "FL_knee_link", "inertial/inertia").attrib.update(ixx="1", iyy="1", izz="1")
    robot, notes = imported(urdf)
    assert posed(robot)[0].body("FL_knee_link").inertia.max() < 0.01
    assert any("'FL_knee_link' had the inertia of something far" in x for x in notes.repairs)


@pytest.mark.parametrize("degrees", [0, 10, -10])
def test_a_biped_stands_on_level_soles_however_they_are_drawn(degrees):
    urdf = Element("robot", name="biped")
    add_link(urdf, "trunk", 10, np.array([0.15, 0.25, 0.3]), (0, 0, 0.1))
    for side, y in (("l", 0.1), ("r", -0.1)):
        parent = "trunk"
        for part, axis, origin, sides, centre, limits in (
            ("roll", "1 0 0", (0, y, -0.08), (0.04, 0.04, 0.04), (0, 0, 0), (-0.5, 0.5)),
            ("hip", "0 1 0", (0, 0, 0), (0.04, 0.04, 0.2), (0, 0, -0.15), (-2, 1)),
            ("knee", "0 1 0", (0, 0, -0.3), (0.04, 0.04, 0.2), (0, 0, -0.15), (0, 2.3)),
            ("ankle", "0 1 0", (0, 0, -0.3), (0.2, 0.08, 0.02), (0.02, 0, -0.05), (-0.9, 0.9)),
        ):
            add_link(urdf, f"{side}_{part}_link", 0.8, np.array(sides), centre)
            joint = add_joint(
                urdf, f"{side}_{part}", "revolute", parent, urdf[-1].get("name"), origin
            )
            SubElement(joint, "axis", xyz=axis)
            lower, upper = map(str, limits)
            SubElement(joint, "limit", lower=lower, upper=upper, effort="60", velocity="20")
            parent = f"{side}_{part}_link"
        named(urdf, parent, "collision/origin").set("rpy", f"0 {np.radians(degrees)} 0")
    robot, _ = imported(urdf)
    data = posed(robot)[1]
    for foot in robot.feet:
        assert data.geom(foot.geoms[0]).xmat[6] == pytest.approx(0, abs=np.radians(1))
