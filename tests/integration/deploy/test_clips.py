"""A tracked clip on a G1's 29 motors, judged by the maker's simulator and by the double."""

import os
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from sdr_os_deploy.policy import OnnxPolicy

pytestmark = pytest.mark.slow

SMALL = Path(__file__).parents[2] / "fixtures" / "policies" / "g1-29-track.onnx"
POLICY = Path(os.environ.get("DEPLOY_CLIP", SMALL)).absolute()


def plays(log, about):
    """For each time that the clip was played, the measured joints (steps, J) at its steps."""
    from sdr_os_deploy.log.reader import read_log

    rows = list(read_log(log)[1])
    readings = [(at, each["joint_pos"]) for topic, at, each in rows if topic == "/reading"]
    times = np.array([at for at, _ in readings])
    joints = np.array([[each[name] for name in about["joints"]] for _, each in readings])
    statuses = [(at, each.get("played", 0)) for topic, at, each in rows if topic == "/status"]
    starts = [at - now for (_, was), (at, now) in pairwise(statuses) if was < 1 <= now]
    offsets = np.arange(len(about["motion"]["joint_pos"])) * about["control_dt"]
    return [joints[np.searchsorted(times, start + offsets)] for start in starts]


def test_it_plays_the_clip_stands_and_plays_it_again(judge, launch):
    about, robot = OnnxPolicy(POLICY).metadata, judge("g1-29")
    place = ["--robot", "unitree-g1", "--interface", "lo", "--domain", 1]
    program = launch(POLICY, *place, "--log", "clip.mcap")
    program.expect("passive")
    program.say("stand", "run")
    program.expect("policy: playing")
    robot.open_harness()
    began = robot.now()
    for again in (True, False):
        program.say("run")
        program.expect("in the middle of its clip")
        time.sleep(about["motion_seconds"] - 1)
        program.expect("the clip has ended")
        time.sleep(1)
        if again:
            program.say("run")
            program.expect("policy: playing")
    ended = robot.now()
    assert program.end() == 0
    report = robot.finish()
    faults = ("bad_crc", "bad_header", "not_finite", "beyond_limit")
    assert {name: report[name] for name in faults} == dict.fromkeys(faults, 0)
    samples = [each for each in report["series"] if began + 0.1 < each["t"] < ended]
    heights = np.array(about["motion"]["base_pos"])[:, 2]
    assert min(each["position"][2] for each in samples) > heights.min() - 0.1
    assert min(each["kp"][0] for each in samples) > 0, "all 29 motors are driven"
    assert samples[-1]["tilt"] < 0.1
    assert report["series"][-1]["kp"] == [0, 0]

    wanted = np.array(about["motion"]["joint_pos"])
    still = np.abs(wanted - wanted[0]).mean()
    errors = [np.abs(each - wanted) for each in plays(Path("clip.mcap"), about)]
    print(f"joints are off by {[x.mean().round(3) for x in errors]} rad; still, by {still:.3f}")
    print(f"the worst by {[x.max().round(2) for x in errors]} rad")
    assert len(errors) == 2
    assert max(each.mean() for each in errors) < 0.4 * still
