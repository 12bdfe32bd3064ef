"""A policy that plays a clip: its end, playing it again, and the guards that go by the clip."""

from pathlib import Path

import numpy as np
import pytest

from sdr_os_deploy.errors import RefusedError

WALK = Path(__file__).parents[2] / "fixtures" / "policies" / "go2-walk.onnx"
SECONDS, STEPS = 4.0, 201
STANDING = np.array([0.0, 0.88, -1.5] * 4)


def pitched(angle):
    return np.array([np.cos(angle / 2), 0, np.sin(angle / 2), 0])


@pytest.fixture
def clip(edited):
    """A Go2's policy, which only stands, with a clip that leans so far at its middle."""

    def make(lean=0.0, joints=STANDING, **changes):
        quats = [pitched(each).tolist() for each in lean * np.sin(np.linspace(0, np.pi, STEPS))]
        motion = {"name": "bow", "base_quat": quats, "joint_pos": [joints.tolist()] * STEPS}
        return edited(
            task="track", input_ranges={}, motion=motion, motion_seconds=SECONDS, **changes
        )

    return make


@pytest.fixture
def playing(bench):
    def start(*files):
        robot = bench(*files).start()
        robot.driver.changes["joint_pos"] = np.append(STANDING, 0.5)
        return robot

    return start


def played(robot):
    return robot.runtime.status.skills.played


def test_it_cannot_be_broken_off_then_stands_and_plays_again_once_still(playing, clip):
    robot = playing(clip())
    for request in (robot.runtime.start_policy, robot.runtime.stand):
        with pytest.raises(RefusedError, match="middle of its clip"):
            request()
    robot.wait(SECONDS + 1)
    assert (robot.runtime.state, played(robot)) == ("policy", SECONDS)
    robot.runtime.stand()
    robot.driver.changes["gyro"] = np.ones(3)
    robot.wait(1)
    assert played(robot) == SECONDS
    robot.runtime.start_policy()
    robot.wait(1)
    assert (played(robot), robot.runtime.status.skills.waiting) == (SECONDS, True)
    del robot.driver.changes["gyro"]
    robot.wait(1)
    assert 0 < played(robot) < 1


def test_a_request_to_play_again_does_not_outlive_its_patience_or_a_stop(playing, clip):
    robot = playing(clip())
    robot.wait(SECONDS)
    for give_up in (robot.runtime.cancel, lambda: robot.wait(7)):
        robot.driver.changes["gyro"] = np.ones(3)
        robot.wait(0.2)
        robot.runtime.start_policy()
        give_up()
        del robot.driver.changes["gyro"]
        robot.wait(1)
        assert played(robot) == SECONDS
    assert "did not stand still" in robot.runtime.status.skills.note


def test_a_gait_hands_over_to_it_and_takes_over_at_its_end(playing, clip):
    robot = playing(WALK, clip())
    robot.runtime.choose("track")
    robot.wait(SECONDS)
    assert robot.runtime.status.skills.skill == "track"
    robot.wait(1.5)
    assert (robot.runtime.status.skills.skill, played(robot)) == ("walk", None)


@pytest.mark.parametrize(("leans", "guard"), [(True, None), (False, "tilt")])
def test_tilt_counts_from_the_clip_s_lean(playing, clip, leans, guard):
    robot = playing(clip(lean=1.5))
    while robot.runtime.state == "policy" and played(robot) < SECONDS:
        robot.driver.changes["quat"] = pitched(
            leans * 1.5 * np.sin(np.pi * played(robot) / SECONDS)
        )
        robot.wait(0.1)
    assert (robot.runtime.trip and robot.runtime.trip.guard) == guard


def test_a_joint_that_stays_far_from_the_clip_ends_in_damping(playing, clip):
    far = STANDING + 1.5 * np.eye(12)[1]
    robot = playing(clip(joints=far))
    assert robot.runtime.state == "policy"
    robot.wait(0.5)
    assert robot.damps
    assert robot.runtime.trip.cause == "FL_thigh_joint is 1.5 rad from the clip"
    robot = playing(clip(joints=far, guards_off=["off_clip"]))
    robot.wait(1)
    assert robot.runtime.state == "policy"


def test_a_damaged_clip_is_refused(refusal, clip):
    assert "the clip of 'track' is damaged" in refusal(clip(joints=STANDING[:5]))
