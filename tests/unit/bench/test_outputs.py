import shutil
from pathlib import Path

import pytest

from sdr_os.robots.storage import BUILTIN

OWN = ["--backend", "cpu", "--task", "task.py", "--robot", "robot"]


@pytest.fixture(autouse=True)
def nothing_is_measured(monkeypatch):
    for name in ("measure.measure", "revisions.compare_revisions", "targets.walk.time_to_walk"):
        monkeypatch.setattr(f"sdr_os_bench.{name}", None)


@pytest.mark.parametrize("output", ["task.py", "robot/robot.toml", "new/../robot/robot.xml"])
@pytest.mark.parametrize("command", [["run"], ["compare", ".", "--git"], ["target", "walk"]])
def test_a_task_or_a_robot_is_never_overwritten(cli, command, output):
    Path("task.py").write_text("BASE = 'balance'\ndef derive(task): return task")
    shutil.copytree(BUILTIN / "cartpole", "robot")
    ran = cli("bench", *command, *OWN, "--output", output)
    assert (ran.status, "it is an input" in ran.err) == (2, True)


def test_a_compared_file_is_never_overwritten(cli, benchmark_file):
    files = benchmark_file(), "--baseline", benchmark_file("old.json")
    ran = cli("bench", "compare", *files, "--output", "old.json")
    assert (ran.status, "it is an input" in ran.err) == (2, True)


def test_two_outputs_cannot_share_a_file(cli, benchmark_file, tmp_path):
    compare = "compare", benchmark_file(), "--baseline", benchmark_file(), "--summary"
    for command in (compare, ("target", "walk", "--backend", "cpu", "--plot")):
        ran = cli("bench", *command, tmp_path / "out", "--output", "out")
        assert (ran.status, "another output" in " ".join(ran.err.split())) == (2, True)


@pytest.mark.parametrize("output", ["", ".", "new/", "folder", "x" * 252])
def test_a_name_that_cannot_be_written_is_refused_before_measuring(cli, tmp_path, output):
    (tmp_path / "folder").mkdir()
    assert cli("bench", "run", "--backend", "cpu", "--output", output).status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]
