"""An arm is imported and checked as an arm."""

import re
from pathlib import Path

import mujoco
import numpy as np
import pytest

from sdr_os.api import CoupledJoint, Scene
from sdr_os.plugins.engines import objection
from sdr_os.plugins.registry import installed
from sdr_os.robots.lookup import find_robot
from sdr_os.robots.storage import read_robot
from sdr_os.sim import standing_pose
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks import Arm

from . import arms
from .probing import imported, named
from .quadrupeds import save

LINKS = """<joint name="pan"/><geom size="0.03" pos="0 0 0.05"/>
  <body name="upper" pos="0 0 0.1"><joint name="lift" axis="0 1 0"/>
    <geom type="capsule" size="0.02" fromto="0 0 0 0 0 0.25"/>
    <body name="hand" pos="0 0 0.25"><joint name="elbow" axis="0 1 0"/>
      <geom type="capsule" size="0.02" fromto="0 0 0 0.2 0 0"/><site name="mark" pos="0.25 0 0.01"/>
      <body name="left" pos="0.22 0.006 0"><joint name="left" type="slide" axis="0 1 0"
        range="0.01 0.04" ref="0.01"/>
        <geom type="box" size="0.02 0.005 0.01" pos="0.02 0 0"/></body>
      <body name="right" pos="0.22 -0.006 0"><joint name="right" type="slide" axis="0 1 0"
        range="-0.03 0"/><geom type="box" size="0.02 0.005 0.01" pos="0.02 0 0"/></body>
  </body></body>"""
TIE = '<equality><joint joint1="left" joint2="right" polycoef="0 -1"/></equality>'
MOTORS = "".join(f'<position joint="{name}" kp="80"/>' for name in ("pan", "lift", "elbow"))
TENDON = """<tendon><fixed name="both">
  <joint joint="left" coef="1"/><joint joint="right" coef="-1"/>
  </fixed></tendon><actuator><position tendon="both"/></actuator>"""


def mjcf(extra, place=""):
    Path("arm.xml").write_text(
        f'<mujoco><compiler angle="radian"/><worldbody><body name="foot" {place}>'
        f'<body name="turret">{LINKS}</body></body></worldbody>'
        f"<actuator>{MOTORS}</actuator>{extra}</mujoco>"
    )
    return imported("arm.xml")


@pytest.mark.parametrize(
    ("name", "link", "offset", "gripper", "fingers"),
    [
        ("four", "l4", (0, 0, 0.13), ("jb1", 0.9, 0), ("a2", "b2")),
        ("six", "l6", (0, 0.11, 0), None, None),
        ("seven", "l7", (0, 0, 0.16), ("ja", 0.04, 0), ("a", "b")),
        ("scara", "l3", (0, 0, -0.1), None, None),
    ],
)
def test_tool_and_gripper_are_found_and_survive_writing(
    check, name, link, offset, gripper, fingers
):
    report = check(arms.write(name), "--write", "out")
    robot = read_robot(Path("out/robot.toml"))
    assert (report["ok"], report["warnings"], report["arm"]["tool"]["link"]) == (True, [], link)
    assert robot.tool.offset == pytest.approx(offset, abs=1e-4)
    found = robot.gripper
    assert (found and (found.joint, found.open, found.closed)) == gripper
    assert (found and found.fingers) == fingers
    arm = Arm(robot)
    assert arm.clearance(arm.home) == 1
    assert arm.tool(arm.home)[0, 2] > 0.15 * arm.chain.length
    assert (np.abs(robot.per_joint("limits").T - arm.home) > 0.01).all()


def test_fingers_follow_through_a_chain_of_mimics():
    robot, _ = imported(arms.four())
    factors = {each.name: (each.leader, each.multiplier) for each in robot.coupled}
    assert factors == {"ja1": ("jb1", -1), "ja2": ("jb1", 1), "jb2": ("jb1", -1)}
    scene = Scene(robot=robot, envs=1, control_dt=0.02, substeps=10, exact=True)
    engine, start = MujocoEngine(scene), standing_pose(robot, 1)
    assert start.passive_pos[0] == pytest.approx([0.45 * factors[x][1] for x in robot.passive])
    engine.reset(np.ones(1, bool), start)
    for _ in range(40):
        engine.step(np.c_[start.joint_pos[:, :-1], 0.8])
    assert np.abs(engine.readings.passive_pos[0]) == pytest.approx([0.8] * 3, abs=0.02)
    if jit := installed().engines.get("jit"):
        assert "equality" in objection(jit, scene)


@pytest.mark.parametrize(
    ("drive", "follower"),
    [
        ('<actuator><position joint="left" kp="500"/></actuator>', ("right", "left", -1, 0.01)),
        (TENDON, ("left", "right", -1, 0.01)),
    ],
)
def test_an_equality_couples_fingers_whichever_has_the_motor(drive, follower):
    robot, notes = mjcf(TIE + drive)
    fields = dict(zip(("name", "leader", "multiplier", "offset"), follower, strict=True))
    assert (robot.coupled, notes.warnings) == ((CoupledJoint(**fields),), [])
    assert robot.gripper.joint == follower[1]
    assert robot.tool.offset == (0.25, 0, 0.01), "the maker's own frame is near the fingertips"
    model = MujocoEngine(Scene(robot=robot, envs=1, control_dt=0.02, substeps=2)).model
    data = mujoco.MjData(model)
    data.joint("left").qpos, data.joint("right").qpos = 0.03, -0.02
    mujoco.mj_forward(model, data)
    assert data.efc_pos[0] == pytest.approx(0, abs=1e-12)


def test_fingers_that_make_no_gripper_are_named_and_the_arm_is_kept():
    robot, notes = imported(arms.seven(mimic=False))
    assert (robot.gripper, robot.tool.link) == (None, "l7")
    assert "'ja', 'jb' have a motor each" in notes.warnings[0]
    robot, notes = mjcf('<equality><connect body1="left" body2="right" anchor="0 0 0"/></equality>')
    assert (robot.gripper, set(robot.held)) == (None, {"left", "right"})
    assert "close a linkage" in notes.warnings[0]


def test_goals_are_in_the_root_link_s_frame_wherever_the_file_puts_it():
    plain, (moved, notes) = mjcf(TIE)[0], mjcf(TIE, 'pos="1 2 0.7" euler="0 0 2"')
    assert Arm(moved).chain == Arm(plain).chain
    assert any("'foot' now stands on the table" in repair for repair in notes.repairs)


def test_what_hangs_or_moves_in_one_plane_is_no_arm():
    hanging = arms.chain([(*row[:2], (0, 0, -0.1), *row[3:]) for row in arms.FOUR], 0.02)
    for robot, notes in map(imported, (hanging, arms.chain(arms.FOUR[1:], 0.04))):
        assert robot.tool is None
        assert "has no legs" in notes.warnings[0]
    assert find_robot("cartpole").tool is None


def test_the_check_names_a_motor_that_is_too_weak(check):
    urdf = arms.six()
    named(urdf, "j2", "limit").set("effort", "20")
    report = check(save(urdf, "weak.urdf"), status=1)
    assert "'j2' cannot carry the arm" in report["warnings"][0]


@pytest.mark.parametrize(
    ("key", "value", "status", "words"),
    [
        ("link", '"gripper_lnik"', 2, "gripper_link"),
        ("link", '"base_link"', 2, "moved by no joint"),
        ("joint", '"claw"', 2, "'claw' is no driven joint"),
        ("open", "3.0", 2, "within its joint's limits"),
        ("kp", "1.5", 1, "raise `kp`"),
    ],
)
def test_an_edited_description_is_checked(cli, key, value, status, words):
    assert cli("robots", "check", "so101", "--write", "out").status == 0
    path = Path("out/robot.toml")
    path.write_text(re.sub(f"(?m)^{key} = .*", f"{key} = {value}", path.read_text()))
    outcome = cli("robots", "check", path)
    assert outcome.status == status
    assert words in " ".join((outcome.out + outcome.err).split())


@pytest.mark.parametrize(
    "file", ["so101_new_calib.urdf", pytest.param("so101_new_calib.xml", marks=pytest.mark.slow)]
)
def test_the_built_in_so101_is_the_maker_s(makers_robots, file):
    ours, (makers, notes) = find_robot("so101"), imported(makers_robots / "so101" / file)
    assert not re.search("legs|stand", " ".join(notes.warnings + notes.repairs))
    order = [ours.joint_names.index(name) for name in makers.joint_names]
    assert order == ([5, 4, 3, 2, 1, 0] if file.endswith("urdf") else [0, 1, 2, 3, 4, 5])
    assert makers.mass == pytest.approx(ours.mass, abs=1e-3)
    assert makers.per_joint("limits") == pytest.approx(ours.per_joint("limits")[order], abs=1e-4)
    assert not makers.per_joint("default").any()
    assert (makers.gripper.open, makers.gripper.closed) == pytest.approx((1.745, -0.175), abs=1e-3)
    postures = Arm(ours).postures(200, seed=0)
    assert Arm(makers).tool(postures[:, order]) == pytest.approx(Arm(ours).tool(postures), abs=2e-4)
    assert Arm(makers).clearance(postures[:, order]).min() > 0, "boxes stand in for the meshes"
