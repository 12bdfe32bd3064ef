"""What is refused, with exit status 2, before any motor moves."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sdr_os_deploy import checks
from sdr_os_deploy.cli import parsers
from sdr_os_deploy.drivers import find_driver, installed
from sdr_os_deploy.errors import RefusedError
from sdr_os_deploy.policy import OnnxPolicy

ROOT = Path(__file__).parents[3]
WALK, G1 = (ROOT / "tests" / "fixtures" / "policies" / f"{x}-walk.onnx" for x in ("go2", "g1"))


def shifted(example):
    example["outputs"]["joint_targets"][0][3] += 0.01
    return example


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"example": shifted}, "does not give its own `example`"),
        ({"verdict": {"passed": False}}, "--allow-failed"),
        ({"format_version": 2}, "a later release"),
        ({"robot": "a1"}, "another robot, 'a1'"),
        ({"position_limits": [[-3, 3]] * 12}, "moves from -3.00 to 3.00"),
        ({"held_joints": {"neck": 0}}, "lacks the joint neck"),
        ({"kp": [float("nan")] * 12}, "`kp` is not valid"),
        ({"start_joint_pos": [0]}, "`start_joint_pos` is not valid"),
        ({"guards_off": ["stale"]}, "which no skill can"),
        ({"input_ranges": {}}, "needs the input 'command'"),
    ],
)
def test_a_file_that_is_not_fit(refusal, edited, changes, said):
    assert said in refusal(edited(**changes))


def test_a_file_for_another_robot(refusal):
    assert "is for another robot, 'g1'" in refusal(G1)


@pytest.mark.parametrize("content", [b"", b"<html>", WALK.read_bytes()[:5000]], ids=len)
def test_a_damaged_file(refusal, content):
    Path("policy.onnx").write_bytes(content)
    assert "damaged" in refusal(".")


def test_files_that_do_not_go_together(refusal, edited):
    assert "two policies" in refusal(WALK, WALK)
    assert "differ in their `control_dt`" in refusal(WALK, edited(task="run", control_dt=0.01))
    assert "alone" in refusal(WALK, edited(task="dance", start_joint_pos=[0, 1.5, -2.5] * 4))


def test_the_flag_lets_a_failed_file_through_with_a_warning(edited, caplog):
    checks.check_file(OnnxPolicy(edited(verdict={"passed": False})), allow_failed=True)
    assert "failed its test" in caplog.text


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"joint_pos": np.array([0, 78.0, -150.0] * 4 + [0])}, "RR_thigh_joint reads 78.00 rad"),
        ({"joint_pos": np.zeros(12)}, "array of 13 numbers"),
        ({"joint_vel": np.full(13, np.nan)}, "not a number"),
        ({"quat": np.zeros(4)}, "unit length"),
        ({"quat": None}, "needs the input 'gravity'"),
        ({"gyro": np.array([0, 0, 40.0])}, "the gyro reads 40"),
    ],
)
def test_a_reading_that_is_not_plausible(refusal, changes, said):
    assert said in refusal(WALK, changes=changes)


def test_a_driver_s_figures(refusal, bench):
    *legs, tail = bench().driver.motors
    assert "two motors" in refusal(WALK, motors=[*legs, legs[0]])
    assert "figures for tail" in refusal(WALK, motors=[*legs, replace(tail, limits=(1, -1))])


def test_another_controller_that_keeps_the_motors(refusal):
    def keep():
        raise RefusedError("it is taken.")

    assert "it is taken" in refusal(WALK, take_control=keep)


def test_drivers_are_plugins_or_files():
    assert {"sim", "unitree-g1", "unitree-go2"} <= set(installed())
    assert len(find_driver(f"{ROOT}/examples/pup_driver.py:Pup").motors) == 12
    for name, said in {"go2": "Choose from", f"{ROOT}/examples/pup_driver.py:PORT": "no"}.items():
        with pytest.raises(RefusedError, match=said):
            find_driver(name)


def test_it_loads_nothing_heavy():
    script = f"""import sys, pathlib, sdr_os_deploy.conformance, sdr_os_deploy.wiring
sdr_os_deploy.policy.OnnxPolicy(pathlib.Path({str(WALK)!r}))
print(sorted({{"sdr_os", "torch", "mujoco", "scipy", "cyclonedds", "mcap"}} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_the_manual_has_every_option():
    page = (ROOT / "docs" / "runtime.md").read_text(encoding="utf-8")
    usage = " ".join(parser.format_usage() for _, parser in parsers().values())
    options = {word.strip("[]") for word in usage.split() if word.lstrip("[").startswith("--")}
    assert {option for option in options if f"`{option}" not in page} == {"--version"}
