"""Where a clip's ghost goes, and how it is stored and drawn."""

from pathlib import Path

import numpy as np
import pytest

from sdr_os.api import Verdict
from sdr_os.replay.clips import LONGEST_TRIAL, Replay
from sdr_os.replay.frames import Frames
from sdr_os.replay.ghost import Ghost
from sdr_os.robots.lookup import find_robot

DT, G1 = 0.02, find_robot("g1-29")


def walking(steps, yaw=0.0, speed=1.0):
    way = speed * DT * np.arange(steps)[:, None] * [np.cos(yaw), np.sin(yaw), 0]
    return {
        "base_pos": way + np.array([0, 0, G1.height]),
        "base_quat": np.tile([np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)], (steps, 1)),
        "joint_pos": np.tile(G1.per_joint("default"), (steps, 1)),
    }


def replay_of(poses, metadata):
    poses = poses | {"passive_pos": poses["joint_pos"][:, :0]}
    verdict = Verdict((), recording={name: x[:, None] for name, x in poses.items()}, worst_trial=0)
    return Replay.of(verdict, "track", DT, metadata=metadata)


def test_it_keeps_to_a_robot_that_drifts_and_does_not_fall_with_it():
    robot = walking(1000, yaw=2.0, speed=0.9)
    robot["base_pos"][:, 2] = 0.2
    ghost = Ghost.of({"motion": walking(1001)}, 29, DT).beside(robot)
    apart = np.linalg.norm((ghost["base_pos"] - robot["base_pos"])[:, :2], axis=1)
    assert 0.05 < apart[-1] == pytest.approx(apart.max(), abs=1e-3)
    assert apart.max() < 0.15
    assert ghost["base_quat"] == pytest.approx(robot["base_quat"])
    assert (ghost["base_pos"][:, 2] == G1.height).all()


@pytest.mark.parametrize(
    "motion", [None, "wave", {"name": "wave"}, walking(3) | {"joint_pos": [[0]]}]
)
def test_other_metadata_of_that_name_gives_no_ghost(motion):
    assert Ghost.of({"motion": motion}, 29, DT) is None


def test_a_long_clip_is_stored_whole_with_its_ghost():
    poses = walking(2000)
    assert replay_of(poses, {}).seconds == LONGEST_TRIAL
    replay_of(poses, {"motion": walking(1900)}).write(Path("replay.safetensors"))
    stored = Replay.read(Path("replay.safetensors"), G1)
    assert stored.seconds == 40
    assert stored.part([], 1).clips[0].ghost["base_pos"] == pytest.approx(poses["base_pos"][:50])


def test_its_raised_arms_show_beside_the_robot():
    motion = walking(3)
    motion["joint_pos"][:, G1.joint_names.index("left_shoulder_roll_joint")] = 1.6
    plain, haunted = (
        np.asarray(next(iter(Frames(replay_of(walking(2), {"motion": x}), G1, (320, 180)))), int)
        for x in (walking(3), motion)
    )
    red, _, blue = (haunted - plain)[np.abs(haunted - plain).sum(axis=2) > 30].T
    assert np.count_nonzero(blue - red > 20) > 40
