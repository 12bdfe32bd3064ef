"""A clip from the command line to the task, and into a run that then stands alone."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sdr_os
from sdr_os.plugins.registry import installed
from sdr_os.policy.controller import OnnxController
from sdr_os.replay.clips import Replay
from sdr_os.robots.lookup import find_robot
from sdr_os.robots.storage import read_robot, write_robot

WAVE = Path(__file__).parents[1] / "fixtures" / "motions" / "wave.csv"
QUICK = ["--backend=cpu", "--set=training.envs=16", "--set=training.horizon=8", "--set=threads=1"]
NOTING = """
from dataclasses import replace
from sdr_os.tasks import balance
ROBOT = "cartpole"

def build(robot, motion):
    seen = [motion.name, motion.seconds, motion.joint_pos[0, 0]]
    return replace(balance(robot), metadata={"seen": seen})
"""


def write_clip(path, place=0.1):
    """For a cartpole, which trains in no time."""
    Path(path).write_text(f"0,0,0,0,0,0,1,{place}\n" * 61)


def seen(run):
    return OnnxController.read(Path(run, "policy.onnx")).metadata["seen"]


def said(outcome):
    return " ".join((outcome.out + outcome.err).split())


@pytest.fixture(autouse=True)
def files(isolated):
    Path("task.py").write_text(NOTING)
    write_clip("my sway.csv")


@pytest.mark.slow
def test_a_run_needs_neither_the_file_nor_its_own_first_place(cli):
    flags = ["--motion", "my sway.csv", "--fps=60", "--steps=128", *QUICK]
    outcome = cli("train", "task.py", *flags, "--out=first")
    assert "my sway: 61 frames at 60 frames a second, 1.0 s" in said(outcome)
    assert Path("first/motion/my sway.csv").read_bytes() == Path("my sway.csv").read_bytes()
    assert "motion/my sway.csv" in json.loads(Path("first/receipt.json").read_text())["files"]
    write_clip("my sway.csv", place=0.2)
    shutil.move("first", "moved")

    assert cli("train", "--resume=moved", "--steps=256").status == 0
    assert cli("train", "task.py", "--init-from=moved", *flags[3:], "--out=next").status == 0
    assert cli("train", "--config=moved/config.toml", "--steps=128", "--out=again").status == 0
    assert [seen(run) for run in ("moved", "next", "again")] == [["my sway", 1.0, 0.1]] * 3
    assert "checks" in json.loads(cli("eval", "moved", "--test=moved/task.py", "--json").out)
    assert "cannot change" in said(cli("train", "--resume=moved", "--fps=30"))

    assert cli("train", "task.py", *flags, "--out=edited").status == 0
    compared = said(cli("runs", "compare", "again", "edited"))
    assert "my sway.csv of edited" in compared
    assert "they differ in clip" in compared


def test_a_plugin_s_task_gets_the_clip_that_a_config_file_names(monkeypatch, tiny):
    tasks = installed().tasks
    plain = tasks["balance"]

    def build(robot, motion):
        return replace(plain.build(robot), metadata={"seen": motion.seconds})

    monkeypatch.setitem(tasks, "balance", replace(plain, build=build, takes_motion=True))
    Path("elsewhere").mkdir()
    write_clip("elsewhere/clip.csv")
    Path("elsewhere/own.toml").write_text('task = "balance"\nmotion = "clip.csv"')
    options = {"backend": "cpu", "steps": 128, "settings": tiny}
    assert seen(sdr_os.train(config="elsewhere/own.toml", **options).run) == 2.0
    assert seen(sdr_os.train("balance", motion=Path("my sway.csv"), fps=15, **options).run) == 4.0


@pytest.mark.parametrize("command", ["train", "sweep"])
@pytest.mark.parametrize(
    ("words", "fix"),
    [
        (["track"], "Add --motion FILE.csv"),
        (["task.py"], "Add --motion FILE.csv"),
        (["balance", "--motion", WAVE], "Leave that out, or train track"),
        (["balance", "--fps=60"], "--fps has no use"),
        (["track", "--motion=none.csv"], "none.csv does not exist"),
        (["track", "--motion", WAVE, "--fps=0"], "fps cannot be 0"),
        (["track", "--motion", WAVE, "--robot=g1"], "36 columns, where 19 belong"),
    ],
)
def test_a_motion_that_is_missing_or_of_no_use_is_exit_2(cli, command, words, fix):
    outcome = cli(command, *words, "--backend=cpu")
    assert (outcome.status, Path("runs").exists()) == (2, False)
    assert fix in said(outcome)


def test_a_sweep_tells_clips_apart_by_their_contents():
    from sdr_os.config.sources import from_mapping
    from sdr_os.sweeps.grid import lay_out

    def names():
        axes = {"motion": ["my sway.csv", "other.csv"]}
        trials = lay_out([from_mapping({"task": "task.py"}, "flag")], axes, None, None).trials
        assert all(Path(trial.settings["motion"]).is_absolute() for trial in trials)
        return [trial.name for trial in trials]

    write_clip("other.csv", place=0.2)
    first = names()
    write_clip("other.csv", place=0.3)
    assert [a == b for a, b in zip(first, names(), strict=True)] == [True, False]
    assert first[1].startswith("motion_other-")


def test_an_import_drives_the_joints_that_the_clip_moves(cli, makers_robots):
    from sdr_os.config.settings import RobotFileSettings

    urdf, built_in = str(makers_robots / "g1" / "g1_29dof.urdf"), find_robot("g1-29")
    options = RobotFileSettings(skip_missing_meshes=True)
    legs, whole = find_robot(urdf, options, moved=12), find_robot(urdf, options, moved=29)
    assert (whole.joint_names, whole.held) == (built_in.joint_names, {})
    assert whole.joints[:12] == legs.joints
    ratios = whole.per_joint("kp")[12:] / built_in.per_joint("kp")[12:]
    assert ratios.min() > 0.3
    assert ratios.max() < 3
    write_robot(legs, Path("legs"))
    assert "--all-joints" in said(cli("train", "track", "--robot=legs", "--motion", WAVE, *QUICK))


@pytest.mark.slow
def test_a_file_derives_from_track_and_its_run_is_replayed_with_the_ghost(cli):
    source = "from sdr_os.tasks import track\ndef build(robot, motion): return track(robot, motion)"
    Path("task.py").write_text(source)
    shutil.copy(WAVE, "wave.csv")
    outcome = cli("train", "task.py", "--motion=wave.csv", "--steps=128", "--out=run", *QUICK)
    assert outcome.status == 0
    assert "30 frames a second (the default of --fps), 2.0 s" in said(outcome)
    Path("wave.csv").unlink()
    about = OnnxController.read(Path("run/policy.onnx")).metadata
    (clip,) = Replay.read(
        Path("run/replay.safetensors"), read_robot(Path("run/robot/robot.toml"))
    ).clips
    wanted = np.array(about["motion"]["joint_pos"])
    assert clip.ghost["joint_pos"][: len(wanted) - 1] == pytest.approx(wanted[1:], abs=1e-6)
    assert 'stroke="#33d9ff"' in Path("run/report.html").read_text()
    assert "body error" in cli("eval", "run", "--test=track").out
    assert cli("video", "run", "--out=run.gif", "--size=160x90", "--stored").status == 0
    assert cli("export", "run", "--out=run.onnx").status == 0
