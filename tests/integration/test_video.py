"""`sdr-os video`, and the replay that training leaves."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageSequence

import sdr_os
from sdr_os.api import Check, Verdict
from sdr_os.evaluation.replays import with_replay
from sdr_os.replay.clips import Replay
from sdr_os.replay.encoding import write_video
from sdr_os.robots.storage import read_robot

ROOT = Path(__file__).parents[2]
SMALL = ("--size", "160x90", "--seconds", 0.4)
TEST = """
from dataclasses import replace
import numpy as np
from sdr_os.api import Check, Verdict
from sdr_os.tasks import *
open("executed", "w").close()

def test(exam):
    run_trials(exam, Trials(seconds=0.4, start=standing_pose(exam.robot, 3)))
    return Verdict([Check("miss", "", 2, 1)], worst_trial=1)
"""
BUILD = """
ROBOT = "cartpole"
def build(robot):
    return replace(balance(robot), name="mine")
"""


def frames_of(path):
    """The frames, and how long they last together in ms."""
    with Image.open(path) as video:
        frames = [each.convert("RGB") for each in ImageSequence.Iterator(video)]
    return np.array(frames, dtype=int), sum(each.info["duration"] for each in frames)


def stored(run):
    return Replay.read(run / "replay.safetensors", read_robot(run / "robot/robot.toml"))


@pytest.mark.parametrize("name", ["a.webp", "new folder/a.GIF"])
def test_a_video_moves_in_real_time_and_needs_no_program(cli, balance_run, monkeypatch, name):
    monkeypatch.setenv("PATH", "")
    outcome = cli("video", balance_run, "--out", name, *SMALL)
    assert (outcome.status, "did not pass" in outcome.err) == (0, True)
    frames, duration = frames_of(name)
    assert (frames.shape, duration) == ((10, 90, 160, 3), 400)
    below_the_caption = frames[:, 28:]
    assert np.abs(below_the_caption[-1] - below_the_caption[0]).max() > 40


def test_a_run_of_the_first_release_is_drawn_without_a_display_or_opengl():
    run = shutil.copytree(ROOT / "tests/fixtures/runs/0.1/balance", "old")
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["OpenGL", "glfw", "torch"]))
import sdr_os
sdr_os.video({run!r}, "a.webp", seconds=0.2, size=(160, 90))
"""
    bare = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    subprocess.run([sys.executable, "-c", program], env=bare, check=True)
    assert frames_of("a.webp")[1] == 200


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="ffmpeg is not installed")
def test_an_mp4_has_every_frame(cli, balance_run):
    assert cli("video", balance_run, "--stored", "--out", "-a:b.mp4", *SMALL).status == 0
    command = ["ffprobe", "-of", "json", "-show_streams", "file:-a:b.mp4"]
    (stream,) = json.loads(subprocess.check_output(command))["streams"]
    assert (stream["width"], stream["nb_frames"], float(stream["duration"])) == (160, "10", 0.4)


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for ffmpeg is a shell script")
def test_an_ffmpeg_that_fails_is_quoted_and_the_earlier_video_is_kept(
    cli, balance_run, monkeypatch
):
    Path("ffmpeg").write_text("#!/bin/sh\necho no such encoder >&2\nexit 1\n")
    Path("ffmpeg").chmod(0o755)
    Path("a.mp4").write_text("earlier")
    monkeypatch.setenv("PATH", str(Path.cwd()))
    outcome = cli("video", balance_run, "--stored", "--out", "a.mp4", *SMALL)
    assert (outcome.status, "no such encoder" in outcome.err) == (3, True)
    assert [path.read_text() for path in Path().glob("*.mp4*")] == ["earlier"]


def test_an_interrupted_video_leaves_nothing(tmp_path):
    def pictures():
        yield Image.new("RGB", (90, 90))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_video(Path("a.webp"), pictures(), 5, 25)
    assert not list(tmp_path.iterdir())


def test_bad_input_is_exit_2_and_leaves_nothing(cli, balance_run, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    for arguments, message in {
        ("--out", "a.avi"): "does not end in .webp, .gif or .mp4",
        ("--out", "a.mp4"): "needs the program ffmpeg",
        ("--out", "runs/balance/config.toml/a.gif"): "is not a folder",
        ("--out", "a" * 300 + ".gif"): "cannot write",
        ("--size", "big"): "is not a size",
        ("--size", "9x9"): "from 90 to 1920",
        ("--seconds", "nan"): "at most 120 seconds",
        ("--trial", 0): "Choose from 1 to 8",
        ("--trial", 9, "--stored"): "lacks trial 9",
        ("--stored", "--test", "balance"): "Drop --stored or --test",
    }.items():
        outcome = cli("video", balance_run, "--out", "a.gif", *arguments)
        assert (outcome.status, message in " ".join(outcome.err.split())) == (2, True), outcome.err
    (balance_run / "replay.safetensors").write_text("spoilt")
    assert "damaged" in cli("video", balance_run, "--out", "a.gif", "--stored").err
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]


def test_a_run_s_own_file_is_executed_only_if_it_is_named(cli, tiny, balance_run):
    Path("mine.py").write_text(TEST + BUILD)
    sdr_os.train("mine.py", backend="cpu", out="run", steps=1, settings=tiny)
    Path("executed").unlink()
    assert stored(Path("run")).clips[0].trial == 1
    outcome = cli("video", "run", "--out", "stored.gif", *SMALL)
    assert outcome.status == 0
    assert "sdr-os video run --out stored.gif --test run/task.py" in " ".join(outcome.err.split())
    assert not Path("executed").exists()
    assert cli("video", "run", "--out", "again.gif", "--test", "run/task.py", *SMALL).status == 0
    Path("executed").unlink()
    assert np.array_equal(frames_of("again.gif")[0], frames_of("stored.gif")[0])

    shutil.copy(balance_run / "receipt.json", "run")
    outcome = cli("video", "run", "--out", "a.gif")
    assert (outcome.status, "never run unasked" in outcome.err) == (2, True)
    assert not Path("executed").exists()


def test_the_report_replays_a_trial_in_which_the_pole_fell(balance_run):
    clip = stored(balance_run).clips[0]
    trace = sdr_os.evaluate(balance_run).trace
    assert trace["lean"][:, clip.trial].max() > 0.6
    assert clip.poses["passive_pos"] == pytest.approx(trace["passive_pos"][:, clip.trial])
    report = (balance_run / "report.html").read_text()
    svg = ElementTree.fromstring(re.search(r'<svg class="replay".*?</svg>', report, re.DOTALL)[0])
    assert svg.get("aria-label") == f"A replay of trial {clip.trial + 1} of 8, the worst"
    outlines = [each.get("values").split(";") for each in svg.findall("defs/path/animate")]
    assert max(len(set(each)) for each in outlines) > 20


@pytest.mark.slow
def test_a_replay_on_rough_ground_keeps_that_ground_and_a_lane_that_failed(walk_run):
    verdict = sdr_os.evaluate(walk_run, test="walk-rough")
    Replay.of(verdict, "walk-rough", 0.02).write(walk_run / "replay.safetensors")
    replay = stored(walk_run)
    assert np.array_equal(replay.terrain.heights, verdict.terrain.heights)
    assert np.ptp(replay.terrain.heights) > 0.1
    lane = replay.clips[0].trial * len(verdict.checks) // replay.header.trials
    assert verdict.checks[lane].value == min(check.value for check in verdict.checks)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"worst_trial": 2}, "from 0 to 1"),
        ({"worst_trial": 0.5}, "whole number"),
        ({"terrain": np.zeros((4, 4))}, "must be a Terrain"),
        ({"recording": {"joint_pos": np.zeros(3)}}, "with the poses"),
    ],
)
def test_a_verdict_that_could_not_be_replayed_is_refused(stored_runs, given, message):
    widths = {"base_pos": 3, "base_quat": 4, "joint_pos": 1, "passive_pos": 1}
    trace = {name: np.zeros((5, 2, width)) for name, width in widths.items()}
    robot = read_robot(stored_runs("balance") / "robot/robot.toml")
    with pytest.raises(sdr_os.InputError, match=message):
        with_replay(Verdict([Check("miss", "", 0, 1)], trace, **given), robot, [])


@pytest.mark.slow
def test_the_picture_of_the_skills_takes_only_runs_that_pass(balance_run):
    sdr_os.train("balance", backend="cpu", out="runs/good", settings={"threads": 1})
    script = [sys.executable, ROOT / "scripts/skills_picture.py", "runs", "--out", "a.webp"]
    subprocess.run([*script, "--skills", "good", "good=2"], check=True)
    frames, duration = frames_of("a.webp")
    assert (frames.shape[1:], duration) == ((160, 402, 3), 6000)
    refused = subprocess.run(
        [*script, "--skills", balance_run.name], capture_output=True, text=True
    )
    assert (refused.returncode, "does not pass" in refused.stderr) == (1, True)
