"""`front` and `imu` in robot.toml, and what the exported file then takes."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import SubElement

import numpy as np
import onnxruntime
import pytest
from scipy.spatial.transform import Rotation

import sdr_os
from sdr_os.policy.controller import OnnxController
from sdr_os.policy.export import to_onnx
from sdr_os.policy.policy import Mounting, Policy
from sdr_os.robots.storage import read_robot, write_robot
from sdr_os_gateway.teleop.simulation import Simulation

from .probing import foot_centres, imported, named, posed
from .quadrupeds import add_joint, save, words


def edit(**values):
    path = Path("out/robot.toml")
    for key, value in values.items():
        path.write_text(
            re.sub(f"(?m)^{key} = .*", f"{key} = {json.dumps(value)}", path.read_text())
        )
    return path


def face_left(urdf):
    SubElement(urdf, "link", name="cad")
    mount = add_joint(urdf, "export", "fixed", "cad", "trunk", (0.3, 0, 0))
    mount.find("origin").set("rpy", words((0, 0, np.pi / 2)))
    return save(urdf, "dog.urdf")


def corner(robot, foot="FL_foot"):
    return np.sign(foot_centres(robot, posed(robot)[1])[foot][:2]).tolist()


def test_a_wrongly_guessed_front_is_corrected_and_stays_so(urdf, check):
    check(face_left(urdf), "--write", "out")
    guessed = imported("out")[0]
    assert (guessed.front, guessed.imu, corner(guessed)) == ("-y", "cad_frame", [-1, -1])
    assert check(edit(front="+y", kp=31), "--write", "again")["stands"]
    robot, notes = imported("again")
    assert (corner(robot), robot.joints[0].kp, notes.repairs) == ([1, 1], 31, [])
    assert [foot.name for foot in robot.feet] == ["FL_foot", "FR_foot", "HL_foot", "HR_foot"]
    assert posed(robot)[1].joint("FL_roll").xanchor[:2] == pytest.approx((0.189, 0.0504))


def test_a_root_link_that_is_the_base_can_face_backwards(urdf, check):
    check(save(urdf, "dog.urdf"), "--write", "out")
    robot = imported(edit(front="-x"))[0]
    assert (robot.base, robot.imu, corner(robot)) == ("trunk_frame", "trunk", [-1, -1])


def test_a_quarter_turn_finds_the_pose_and_the_twins_anew(urdf, check):
    for leg in ("FL", "FR", "HL", "HR"):
        origin = named(urdf, f"{leg}_roll", "origin")
        origin.set("xyz", words(np.array(origin.get("xyz").split(), float) * (1, 4.2, 1)))
    plain = imported(urdf)[0]
    SubElement(urdf, "link", name="cad")
    mount = add_joint(urdf, "export", "fixed", "cad", "trunk", (0, 0, 0))
    mount.find("origin").set("rpy", words((0, 0, np.pi / 2)))
    write_robot(imported(urdf)[0], Path("out"))
    assert imported("out")[0].front == "+x"
    robot = imported(edit(front="+y"))[0]
    assert (robot.joints, robot.feet) == (plain.joints, plain.feet)
    assert check("out")["stands"]


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ('front = "+x"', 'front = "+z"', "not level.\n  Choose +x or +y"),
        ('imu = "trunk"', 'imu = "trunc"', "Did you mean 'trunk'?"),
        ('imu = "trunk"', 'imu = "FL_foot"', "fixed to the base"),
        ("\neffort_limit", "\nefort_limit", "Did you mean 'effort_limit'?"),
        ("\nkp =", "\nkp\xa0=", "non-breaking space"),
        ("format_version = 1", 'format_version = "1"', "without quotes"),
        ('name = "dog"', 'name = ""', "name is empty"),
    ],
)
def test_a_wrong_edit_is_named(urdf, refusal, right, wrong, expected):
    path = write_robot(imported(save(urdf, "dog.urdf"))[0], Path("out"))
    path.write_text(path.read_text().replace(right, wrong), encoding="utf-8")
    assert expected in refusal(path)


def test_an_empty_name_is_no_robot(cli):
    outcome = cli("train", "walk", "--robot", "", "--backend", "cpu")
    assert (outcome.status, "name is empty" in outcome.err) == (2, True)


def test_the_exported_file_takes_readings_in_the_imus_frame(urdf, check, tiny):
    check(face_left(urdf), "--write", "out")
    path = edit(front="+y", imu="cad", imu_rpy=[2.5, 0.3, 0])
    run = sdr_os.train("walk", robot=path, backend="cpu", steps=128, settings=tiny).run
    model = sdr_os.export(run, "dog.onnx").read_bytes()
    policy = Policy.read(run / "policy.safetensors")
    unturned = replace(policy, header=policy.header.model_copy(update={"imu": Mounting()}))
    turned, level = OnnxController(model), OnnxController(to_onnx(unturned))

    # The file's root link has its y forward, so it is turned to the right within the base.
    imu = Rotation.from_euler("z", -np.pi / 2) * Rotation.from_euler("xyz", [2.5, 0.3, 0])
    about = turned.metadata
    assert (about["front"], about["imu_frame"]) == ("+y", "cad")
    assert Rotation.from_quat(about["imu_quat"], scalar_first=True).approx_equal(imu)
    assert about["inputs_at_rest"]["gravity"] == pytest.approx(imu.inv().apply([0, 0, -1]))

    in_base = {"gyro": np.array([[3.0, -2.0, 1.0]]), "gravity": np.array([[0.6, 0.0, -0.8]])}
    feed = {name: [rest] for name, rest in about["inputs_at_rest"].items()}
    feed |= {name: imu.inv().apply(value) for name, value in in_base.items()}
    feed = {name: np.float32(value) for name, value in feed.items()} | {"state": level.start(1)}
    on_the_robot = onnxruntime.InferenceSession(model).run(None, feed)[0]
    assert on_the_robot == pytest.approx(level(in_base, level.start(1))[0], abs=1e-6)
    assert on_the_robot != pytest.approx(level({}, level.start(1))[0], abs=1e-5)

    robot = read_robot(run / "robot" / "robot.toml")
    consoles = [Simulation(robot, controller) for controller in (turned, level)]
    for console in consoles * 10:
        console.step({"command": (0.5, 0.0, 0.3)})
    assert consoles[0].motion().poses == pytest.approx(consoles[1].motion().poses, abs=2e-4)
