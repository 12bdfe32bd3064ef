import re
import shlex
import shutil
from pathlib import Path

from sdr_os.api import CoupledJoint, Foot, Gripper, Joint, Robot, Tool

ROOT = Path(__file__).parents[4]


def test_the_tutorials_commands_run(cli, tiny):
    shutil.copytree(ROOT / "examples" / "robots", "examples/robots")
    page = (ROOT / "docs" / "your-robot.md").read_text()
    commands = re.findall(r"(?m)^sdr-os (.*)", page)
    brief = [
        "--backend=cpu",
        "--steps=128",
        *(f"--set={key}={value}" for key, value in tiny.items()),
    ]
    outcomes = [cli(*shlex.split(line), *brief * line.startswith("train")) for line in commands]
    assert [outcome.status for outcome in outcomes] == [0] * 5
    shown = re.search(r"```text\n(.*?)```", page, re.DOTALL)[1]
    for line in shown.splitlines():
        assert line == "..." or line.split() in map(str.split, outcomes[0].out.splitlines())
    assert Path("pup.onnx").exists()


def test_every_key_of_a_description_is_documented():
    page = (ROOT / "docs" / "robot-files.md").read_text()
    keys = {
        key
        for section in (Robot, Joint, Foot, Tool, Gripper, CoupledJoint)
        for key in section.model_fields
    }
    assert {key for key in keys if f"`{key}`" not in page} == set()
