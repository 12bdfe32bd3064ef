"""What is found from geometry alone, over generated robots."""

from dataclasses import replace
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdr_os.evaluation.drop import drop_test
from sdr_os.robots.lookup import find_robot
from sdr_os.robots.proportions import Proportions
from sdr_os.tasks.builtin.basic_test import COMMANDS

from .probing import foot_centres, imported, named, posed
from .quadrupeds import LEGS, PARTS, Quadruped, add_joint, add_link, words

quadrupeds = st.builds(Quadruped.drawn, st.integers(0, 10**6))


def add_chain(urdf, prefix, origin, axes, step):
    parent = "trunk"
    for index, axis in enumerate(axes):
        link = add_link(urdf, f"{prefix}{index}", 0.1, [0.03] * 3, step).get("name")
        joint = add_joint(
            urdf, f"{link}_joint", "revolute", parent, link, step if index else origin
        )
        SubElement(joint, "axis", xyz=axis)
        SubElement(joint, "limit", lower="-2.5", upper="2.5", effort="20", velocity="20")
        parent = link


@settings(max_examples=8)
@given(quadrupeds)
def test_a_generated_quadruped_stands_on_its_feet(quadruped):
    robot, notes = imported(quadruped.urdf())
    assert [foot.name for foot in robot.feet] == [quadruped.name("foot", leg) for leg in LEGS]
    assert [foot.phase for foot in robot.feet] == [0, 0.5, 0.5, 0]
    assert robot.mass == pytest.approx(quadruped.mass, rel=1e-6)
    assert robot.leg_length == pytest.approx(quadruped.leg_length, abs=1e-4)
    assert (notes.repairs, notes.warnings) == ([], [])
    heights = [centre[2] for centre in foot_centres(robot, posed(robot)[1]).values()]
    assert heights == pytest.approx([0.05 * quadruped.leg_length] * 4, abs=2e-4)
    assert drop_test(robot).stands
    lowest, highest = np.transpose(robot.command_range)
    asked = np.multiply(COMMANDS, Proportions.of(robot).command)
    assert ((lowest <= asked) & (asked <= highest)).all()


@settings(max_examples=8)
@given(quadrupeds)
def test_mirrored_joints_give_mirrored_feet(quadruped):
    robot, _ = imported(quadruped.urdf())
    offsets = np.random.default_rng(0).uniform(-0.4, 0.4, 12)
    feet = foot_centres(robot, posed(robot, offsets)[1])
    mirrored = foot_centres(robot, posed(robot, offsets @ robot.joint_mirror())[1])
    for foot in robot.feet:
        assert mirrored[foot.mirror] == pytest.approx(feet[foot.name] * [1, -1, 1], abs=1e-6)


@settings(max_examples=5)
@given(quadrupeds)
def test_names_order_and_axis_signs_change_nothing(quadruped):
    plain = replace(quadruped, scramble=None)
    expected = {joint.name: joint for joint in imported(plain.urdf())[0].joints}
    tree = quadruped.urdf()
    robot, _ = imported(tree)
    assert robot.joint_names == [
        each.get("name") for each in tree.findall("joint[@type='revolute']")
    ]
    for leg in LEGS:
        for part in PARTS:
            joint = robot.joints[robot.joint_names.index(quadruped.name(part, leg))]
            twin = expected[plain.name(part, leg)]
            assert joint.default == pytest.approx(
                quadruped.sign(part, leg) * twin.default, abs=2e-4
            )
            assert (joint.kp, joint.kd, joint.sideways) == (twin.kp, twin.kd, part == "roll")


@pytest.mark.parametrize("knees", [(-1, -1), (1, 1), (-1, 1), (1, -1)])
def test_knees_point_the_way_that_their_limits_allow(knees):
    robot, _ = imported(Quadruped(knees=knees).urdf())
    data = posed(robot)[1]
    ahead = [
        data.joint(f"{leg}_knee").xanchor - data.joint(f"{leg}_hip").xanchor for leg in ("FL", "HR")
    ]
    assert tuple(np.sign(each[0]) for each in ahead) == knees


@pytest.mark.parametrize("rpy", [(-np.pi / 2, 0, 0), (0, 0, np.pi / 2), (0, np.pi / 2, 0)])
def test_a_base_with_other_axes_is_turned_upright(urdf, rpy):
    plain, _ = imported(urdf)
    SubElement(urdf, "link", name="cad")
    add_joint(urdf, "export", "fixed", "cad", "trunk", (0, 0, 0)).find("origin").set(
        "rpy", words(rpy)
    )
    robot, notes = imported(urdf)
    assert "the base is turned" in notes.repairs[0]
    assert (robot.height, len(robot.feet)) == (pytest.approx(plain.height, abs=1e-3), 4)
    assert robot.joint_mirror() is not None
    assert drop_test(robot).stands


@pytest.mark.parametrize("splay", [0.2, np.pi / 2])
def test_legs_that_are_drawn_splayed_stand_under_the_hips(urdf, splay):
    plain, _ = imported(urdf)
    for leg in LEGS:
        roll = named(urdf, Quadruped().name("roll", leg))
        roll.set("type", "continuous")
        roll.find("origin").set("rpy", words([leg[1] * splay, 0, 0]))
    robot, _ = imported(urdf)
    assert robot.height == plain.height
    assert robot.per_joint("default")[::3] == pytest.approx([-splay, splay] * 2, abs=1e-4)


def test_an_arm_and_a_tail_hold_their_pose(urdf):
    add_chain(urdf, "arm", (0.1, 0, 0.06), ["0 0 1", "0 1 0", "0 1 0"], (0, 0, 0.25))
    add_chain(urdf, "tail", (-0.2, 0, 0), ["0 0 1", "0 1 0"], (-0.1, 0, 0))
    named(urdf, "arm1_joint", "limit").set("lower", "0.3")
    robot, _ = imported(urdf)
    assert (len(robot.joints), len(robot.held), robot.held["arm1_joint"]) == (12, 5, 0.3)
    model, data = posed(robot)
    assert (model.nq, model.nbody) == (7 + 12, 1 + 1 + 12)
    assert data.geom("arm1_shape_0").xpos[0] == pytest.approx(0.1 + 0.25 * np.sin(0.3))


def test_a_rod_beside_a_leg_does_not_cut_the_leg_short(urdf):
    for leg in ("FL", "FR", "HL", "HR"):
        add_link(urdf, f"{leg}_rod", 0.01, [0.01] * 3, (0, 0, 0))
        add_joint(urdf, f"{leg}_rotor", "continuous", f"{leg}_roll_link", f"{leg}_rod", (0, 0, 0))
    robot, _ = imported(urdf)
    assert (len(robot.joints), len(robot.held)) == (12, 4)


@pytest.mark.parametrize("scale", [0.4, 1.3])
def test_a_biped_of_any_size_stands_on_flat_feet(scale):
    tree = ElementTree.parse(find_robot("g1").model).getroot()
    powers = {"pos": 1, "size": 1, "fromto": 1, "mass": 3, "diaginertia": 5, "fullinertia": 5}
    for element in tree.iter():
        for key in powers.keys() & element.attrib.keys():
            element.set(
                key, words(np.array(element.get(key).split(), float) * scale ** powers[key])
            )
    robot, _ = imported(tree)
    data = posed(robot)[1]
    assert [data.body(foot.body).xmat[8] for foot in robot.feet] == pytest.approx([1, 1])
    assert robot.per_joint("sideways").tolist() == [0, 1, 1, 0, 0, 1] * 2
    assert drop_test(robot).stands


def test_six_sprawling_legs_stand_as_two_tripods(urdf):
    urdf[:] = [named(urdf, "trunk")]
    named(urdf, "trunk", "inertial/mass").set("value", "1")
    for row, side in ((row, side) for row in (1, 0, -1) for side in (1, -1)):
        axes = ["0 0 1", "1 0 0", "1 0 0"]
        add_chain(
            urdf, f"leg{row}{side}_", (0.15 * row, 0.06 * side, -0.04), axes, (0, 0.1 * side, 0)
        )
    robot, _ = imported(urdf)
    assert [foot.phase for foot in robot.feet] == [0, 0.5, 0.5, 0, 0, 0.5]
    assert robot.base == "trunk"
    assert not any(joint.sideways for joint in robot.joints)
    assert drop_test(robot).stands


def test_legs_that_cannot_swing_sideways_are_not_asked_to(urdf):
    for leg in LEGS:
        named(urdf, Quadruped().name("roll", leg)).set("type", "fixed")
    robot, _ = imported(urdf)
    assert (len(robot.joints), robot.command_range[1]) == (8, (0, 0))


def test_unlike_sides_turn_symmetry_off(urdf):
    named(urdf, "FL_knee", "origin").set("xyz", "0 0 -0.24")
    robot, notes = imported(urdf)
    assert len(robot.feet) == 4
    assert robot.joint_mirror() is None
    assert "'FL_knee', 'FR_knee' are not mirror images" in notes.warnings[0]


def test_a_robot_without_legs_is_refused_by_walk(urdf, cli, check):
    urdf[:] = [named(urdf, "trunk")]
    add_chain(urdf, "arm", (0, 0, 0.1), ["0 0 1", "0 1 0"], (0, 0, 0.3))
    assert imported(urdf)[0].base is None
    assert "has no legs" in check("robot.urdf", status=1)["warnings"][0]
    outcome = cli("train", "walk", "--robot", "robot.urdf", "--backend", "cpu")
    assert outcome.status == 2
    assert "robot.urdf has no legs" in outcome.err
    assert "cannot walk" in outcome.err
