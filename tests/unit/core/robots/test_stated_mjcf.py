"""What an MJCF states is kept with its meaning, or listed with its value, or refused."""

import re
from pathlib import Path

import mujoco
import pytest

from .probing import imported, posed
from .wedges import put_mesh

DOG = (Path(__file__).parent / "dog.xml").read_text()
"""4 kg, without actuators. Each joint has an armature of 0.002."""
JOINTS = re.findall(r'<joint name="(\w+)"', DOG)
KNEE = "front_left_knee"


def dog(actuators="<motor/>", joint="", extra=""):
    """Each joint gets the `actuators` and the attributes `joint`."""
    each = (re.sub(r"<(\w+)", rf'<\1 joint="{name}"', actuators) for name in JOINTS)
    text = DOG.replace("<joint name", f"<joint {joint} name")
    ending = f"<actuator>{''.join(each)}</actuator>{extra}</mujoco>"
    Path("dog.xml").write_text(text.replace("</mujoco>", ending), encoding="utf-8")
    return "dog.xml"


def knee_of(robot):
    return robot.joints[robot.joint_names.index(KNEE)]


DC = 'motorconst="0.5" resistance="2"'
KEPT = [
    (f'<dcmotor {DC} ctrlrange="-12 12"/>', "", {"effort_limit": 3, "velocity_limit": 24}),
    (
        f'<dcmotor {DC} ctrlrange="-12 12" gear="-2"/>',
        "",
        {"effort_limit": 6, "velocity_limit": 12},
    ),
    (f'<dcmotor {DC} ctrlrange="-12 12" saturation="0 4 0"/>', "", {"effort_limit": 2}),
    ('<dcmotor nominal="12 4 20"/>', "", {"effort_limit": 4, "velocity_limit": 20}),
    (
        f'<dcmotor {DC} input="pos vel" controller="9 0 0.3 0 0 16"/>',
        "",
        {"kp": 9, "kd": 0.3, "effort_limit": 4, "velocity_limit": 32},
    ),
    ('<pid kp="8" kv="0.2" forcerange="-5 5"/>', "", {"kp": 8, "kd": 0.2, "effort_limit": 5}),
    ('<position armature="0.01" damping="0.05"/>', "", {"armature": 0.012, "damping": 0.05}),
    (
        '<position kp="2" kv="0.05" gear="2" forcerange="-3 3" armature="0.01" damping="0.05"/>',
        'damping="0.1"',
        {"kp": 8, "kd": 0.2, "effort_limit": 6, "armature": 0.042, "damping": 0.3},
    ),
    ('<motor gear="9" ctrlrange="-1 1"/>', 'actuatorfrcrange="-4 4"', {"effort_limit": 4}),
    ('<motor ctrlrange="-2 2"/><motor ctrlrange="-3 3"/>', "", {"effort_limit": 5}),
    (
        '<position kp="8"/><velocity kv="0.2"/>',
        'actuatorfrcrange="-4 4"',
        {"kp": 8, "kd": 0.2, "effort_limit": 4},
    ),
    (
        '<position kp="1" kv="0"/>',
        'damping="0" frictionloss="0.0" armature="0"',
        {"kd": 0, "damping": 0, "friction": 0, "armature": 0},
    ),
    ('<general gainprm="8" biastype="affine" biasprm="0 -8 0"/>', "", {"kp": 8, "kd": 0}),
]


@pytest.mark.parametrize(("actuators", "joint", "figures"), KEPT)
def test_a_motors_figures_are_kept(actuators, joint, figures):
    knee = knee_of(imported(dog(actuators, joint))[0])
    assert {key: getattr(knee, key) for key in figures} == pytest.approx(figures, abs=1e-12)


@pytest.mark.parametrize(
    ("actuators", "joint", "remarks"),
    [
        (
            '<pid kp="8" ki="3" slewmax="7" velrange="-9 9" forcerange="-5 3"/>',
            'damping="0.1 0.02" margin="0.03" actuatorgravcomp="true"',
            [
                "ki of 3 is now 0",
                "slewmax of 7 is now 0",
                "'vel', from -9 to 9",
                "-5 to 3 is now 3 either way",
                "without a usable `kd`; that is estimated (0 is now 0.13)",
                "0.02 and 0, are now 0",
                'margin="0.03", actuatorgravcomp="true"',
            ],
        ),
        (
            f'<dcmotor {DC} inductance="0 0.004" cogging="0.1 6 0" '
            'thermal="3 5" lugre="90 1 1 2 1"/>',
            "",
            [
                "constant of 0.004 is",
                "torque of 0.1 is",
                "resistance of 3 is",
                "stiffness of 90 is",
            ],
        ),
        (
            '<position timeconst="0.05" forcerange="-900 900"/>',
            'damping="-1"',
            ["time constant of 0.05 is now 0", "(900 is now 4.15)", "(-1 is now 0.0142)"],
        ),
        ('<intvelocity kp="8" ctrlrange="-3 3" actrange="-3 3"/>', "", ["a rate from -3 to 3"]),
        ('<position kp="0"/><motor gear="0"/>', "", ["a gain of 0 holds no", "a gear of 0"]),
        (f"<dcmotor {DC}/>", "", ["0.5 N m/A and 2 ohm set no limit"]),
        ('<damper kv="2" ctrlrange="0 1"/>', "", ["gaintype 'affine'"]),
    ],
)
def test_what_a_motor_loses_is_listed_with_its_value(actuators, joint, remarks):
    repairs = "\n".join(imported(dog(actuators, joint))[1].repairs)
    assert [remark for remark in remarks if remark not in repairs] == []


def test_defaults_groups_delays_and_control_ranges():
    extra = """<default><default class="servo"><position kp="2" kv="0" gear="2" ctrlrange="-4 4"
    delay="0.03" nsample="20"/></default></default><option actuatorgroupdisable="3"/>"""
    actuators = '<position class="servo"/><position kp="50" group="3"/>'
    robot, notes = imported(dog(actuators, extra=extra))
    knee = knee_of(robot)
    assert (knee.kp, knee.kd, knee.limits, robot.delay) == (8, 0, (-2, -0.5), 0.03)
    assert "-2.7 to -0.5 is now -2 to -0.5" in "".join(notes.repairs)


def test_springs_references_and_the_compilers_masses_are_kept():
    put_mesh("parts/badge.stl")
    extra = '<compiler settotalmass="6" meshdir="parts"/><asset><mesh file="badge.stl"/></asset>'
    path = Path(dog(joint='stiffness="0.3" springref="-0.6" ref="0.1"', extra=extra))
    badge = '<freejoint/><geom type="mesh" mesh="badge"/><body name="lamp" gravcomp="0.5"/>'
    path.write_text(path.read_text().replace("<freejoint/>", badge))
    robot, notes = imported(path)
    model = posed(robot)[0]
    knee = model.joint(KNEE)
    assert (model.jnt_stiffness[knee.id], knee.qpos_spring[0], knee.qpos0[0]) == (0.3, -0.6, 0.1)
    assert robot.mass == pytest.approx(6)
    assert mujoco.MjModel.from_xml_path(str(robot.model)).body("lamp").mass == 0
    assert 'gravcomp="0.5"' in notes.repairs[0]
    Path("parts/badge.stl").unlink()
    assert "lack the mass" in imported(path, skip_missing_meshes=True)[1].warnings[-1]


def test_a_weld_a_thruster_and_a_turned_imu_are_named():
    extra = """<equality><weld name="stand" body1="trunk"/></equality><sensor><gyro site="chip"/>
    </sensor><actuator><motor name="fan" site="chip"/></actuator>"""
    path = Path(dog(extra=extra))
    site = '<freejoint/><site name="chip" quat="0 1 0 0"/>'
    path.write_text(path.read_text().replace("<freejoint/>", site))
    notes = imported(path)[1]
    assert "'fan': they act on no hinge" in notes.repairs[0]
    assert "equality 'stand'" in notes.repairs[1]
    assert 'set `imu = "chip"`' in notes.warnings[0]


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({"actuators": "<positon/>"}, "Did you mean 'position'?"),
        ({"joint": 'dampng="1"'}, "Did you mean 'damping'?"),
        ({"extra": '<contact><exclude bodi1="trunk"/></contact>'}, "Did you mean 'body1'?"),
        ({"extra": f'<equality><joint name="lock" joint1="{KNEE}"/></equality>'}, "'lock'"),
        ({"joint": '\xa0damping="1"'}, "non-breaking space"),
    ],
)
def test_what_cannot_be_read_is_named(refusal, parts, expected):
    assert expected in refusal(dog(**parts))


def test_any_space_may_stand_between_numbers():
    assert knee_of(imported(dog('<motor ctrlrange="-4\xa04"/>'))[0]).effort_limit == 4
