"""What a URDF states is kept with its meaning, or listed with its value, or refused."""

from pathlib import Path
from xml.etree.ElementTree import SubElement, fromstring, tostring

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sdr_os.robots.importing import pipeline

from .probing import add_mesh, imported, named
from .quadrupeds import add_joint, add_link, save, words
from .wedges import put_mesh


def joint_of(robot, name):
    return robot.joints[robot.joint_names.index(name)]


@pytest.mark.parametrize("quat", [(0, -0.70710678, 0, 0.70710678), (0.1, -0.5, 0.7, 0.3)])
def test_an_origin_may_be_a_quaternion(urdf, quat):
    mast = add_link(urdf, "mast", 0.5, (0.3, 0.02, 0.05), (0.15, 0, 0))
    mount = add_joint(urdf, "mount", "fixed", "trunk", "mast", (0, 0, 0.04))
    for origin in (*mast.iter("origin"), mount.find("origin")):
        origin.set("quat_xyzw", words(quat))
    model = mujoco.MjModel.from_xml_path(str(imported(urdf)[0].model))
    data, turn = mujoco.MjData(model), Rotation.from_quat(quat)
    mujoco.mj_kinematics(model, data)
    assert data.body("mast").xipos == pytest.approx(np.add(turn.apply([0.15, 0, 0]), (0, 0, 0.04)))
    twice = (turn * turn).as_matrix()
    assert data.geom("mast_shape_0").xmat == pytest.approx(twice.ravel(), abs=1e-9)
    slender_axis = data.body("mast").ximat.reshape(3, 3)[:, model.body("mast").inertia.argmin()]
    assert abs(slender_axis @ twice[:, 0]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("<origin xyz", "<origin xzy", "link 'trunk' has <origin xzy=\"0 0 0\">"),
        ("<origin xyz", "<origin XYZ", "Did you mean 'xyz'?"),
        ("<origin ", "<orgin ", "Did you mean 'origin'?"),
        ("inertial>", "intertial>", "Did you mean 'inertial'?"),
        ("effort=", "efort=", "Did you mean 'effort'?"),
        ("ixy=", "iyx=", "Did you mean 'ixy'?"),
        ("<axis ", "<axes ", "Did you mean 'axis'?"),
        ('"revolute"', '"revolut"', "Did you mean 'revolute'?"),
        ("<origin xyz", '<origin rpy="1 0 0" quat_xyzw="0 0 0 1" xyz', "both rpy and quat_xyzw"),
        ("<origin xyz", '<origin quat_xyzw="0 0 0 0" xyz', "quat_xyzw of zeros"),
        ('lower="-0.8" upper="0.8"', 'lower="0.1" upper="0.1"', "<limit> of 0.1 to 0.1"),
    ],
)
def test_a_slip_is_refused_by_name(urdf, refusal, right, wrong, expected):
    Path("dog.urdf").write_text(tostring(urdf, encoding="unicode").replace(right, wrong))
    assert expected in refusal("dog.urdf")


EXTENSIONS = """<robot xmlns:drake="http://drake.mit.edu">
<gazebo reference="FL_foot"><mu1>0.6</mu1></gazebo>
<transmission name="box"><joint name="FL_knee"/><joint name="FL_hip"/><actuator name="m">
<mechanicalReduction>9</mechanicalReduction><drake:rotor_inertia value="1e-4"/></actuator>
</transmission><ros2_control><joint name="FL_knee"><param name="kp">40</param></joint>
</ros2_control><mujoco><option timestep="0.004"/></mujoco></robot>"""


def test_extensions_load_and_their_figures_are_listed(urdf):
    plain = imported(urdf)[0]
    urdf.extend(fromstring(EXTENSIONS))
    knee = named(urdf, "FL_knee")
    knee.find("limit").set("acceleration", "80")
    SubElement(knee, "dynamics", rotor="0.02")
    SubElement(knee, "origin", xyz="0 0 7")
    robot, notes = imported(urdf)
    assert robot.joints == plain.joints
    remarks = "\n".join(notes.repairs + notes.warnings)
    figures = ["mu1 0.6", "mechanicalReduction 9", "rotor_inertia 1e-4", "kp 40", "timestep 0.004"]
    figures += ["acceleration 80", 'rotor="0.02"', "xyz 0 0 7", "'box' shares its motors"]
    assert [figure for figure in figures if figure not in remarks] == []


def test_zeros_and_soft_limits(urdf):
    SubElement(named(urdf, "FL_hip"), "dynamics", damping="0", friction="0.3")
    SubElement(named(urdf, "FR_hip"), "dynamics", damping="0", friction="0")
    SubElement(named(urdf, "FL_knee"), "safety_controller", soft_lower_limit="-2.5", k_velocity="7")
    named(urdf, "HL_roll", "limit").attrib |= {"lower": "0", "upper": "0"}
    robot, notes = imported(urdf)
    assert (joint_of(robot, "FL_hip").damping, joint_of(robot, "FL_hip").friction) == (0, 0.3)
    assert joint_of(robot, "FR_hip").friction == 0.197
    assert joint_of(robot, "FL_knee").limits == (-2.5, -0.5)
    remarks = [
        "(0 is now 0.197)",
        "-2.7 to -0.5 is now -2.5 to -0.5",
        "k_velocity 7",
        "0 to 0 of 'HL_roll'",
    ]
    assert [remark for remark in remarks if remark not in "\n".join(notes.repairs)] == []


def test_a_joint_with_one_position_is_held_there(urdf):
    add_link(urdf, "head", 0.1, [0.03] * 3, (0, 0, 0))
    neck = add_joint(urdf, "neck", "revolute", "trunk", "head", (0.2, 0, 0))
    SubElement(neck, "limit", lower="0.4", upper="0.4")
    SubElement(neck, "mimic", joint="FL_hipp")
    robot, notes = imported(urdf)
    assert robot.held == {"neck": 0.4}
    assert "Did you mean 'FL_hip'?" in notes.warnings[0]


def test_the_compilers_mesh_folder_and_masses_are_kept(urdf):
    put_mesh("cad/hull.stl", kind="stl_ascii")
    add_mesh(urdf, "trunk", "package://dog/hull.stl")
    compiler = SubElement(SubElement(urdf, "mujoco"), "compiler", meshdir="cad", boundmass="0.1")
    robot, notes = imported(urdf)
    assert robot.mass == pytest.approx(15 + 4 * (0.1 - 0.045))
    assert notes.repairs == ["text STL meshes are converted to binary STL."]
    compiler.attrib |= {"boundmass": "0", "inertiafromgeom": "true"}
    foot = mujoco.MjModel.from_xml_path(str(imported(urdf)[0].model)).body("FL_foot")
    assert foot.mass[0] == pytest.approx(1000 * 4 / 3 * np.pi * 0.021**3)


@pytest.mark.parametrize("mass", ["0", "0.001"])
def test_a_massless_trunk_is_named(urdf, mass):
    named(urdf, "trunk", "inertial/mass").set("value", mass)
    warning = imported(urdf)[1].warnings[0]
    assert f"link 'trunk', has next to no mass: {mass} of the robot's 7.5 kg" in warning
    assert "`mass` in its <inertial>" in warning


def test_too_many_shapes_and_an_unread_encoding_are_named(urdf, refusal, monkeypatch):
    monkeypatch.setattr(pipeline, "MOST_SHAPES", 16)
    assert "more than 16 shapes" in refusal(save(urdf, "dog.urdf"))
    urdf.set("name", "机器狗")
    Path("dog.urdf").write_bytes(tostring(urdf, encoding="gbk"))
    assert "in an encoding that is not read" in refusal("dog.urdf")
