"""What each term computes, against figures that are worked out from its description."""

from math import cos, exp, pi, radians, sin

import numpy as np
import pytest

from sdr_os.api import Terrain
from sdr_os.tasks import terms
from sdr_os.tasks.builtin import balance

LEFT = (cos(pi / 4), 0, 0, sin(pi / 4))
"""Facing along +y."""
RAMP = Terrain((0.5 * np.arange(-200, 201) * 0.01)[:, None].repeat(401, 1).astype("f4"), 0.01)
"""It rises by 0.5 along x."""


def pitched(degrees):
    return cos(radians(degrees) / 2), 0, sin(radians(degrees) / 2), 0


@pytest.mark.parametrize(
    ("term", "given", "wanted"),
    [
        (terms.linear_error, {"base_vel": (0.3, 0.4, 9)}, 0.5),
        (terms.linear_error, {"base_vel": (0, 1, 0), "base_quat": LEFT, "command": (1, 0, 5)}, 0),
        (terms.turn_error, {"gyro": (7, 7, 0.2), "command": (1, 1, 0.5)}, 0.3),
        (terms.track_velocity, {"command": (0.5, 0, 0)}, exp(-1)),
        (terms.track_turn_rate, {"gyro": (0, 0, 1)}, exp(-4)),
        (terms.bounce, {"base_vel": (5, 5, -3)}, 9),
        (terms.wobble, {"gyro": (1, 2, 9)}, 5),
        (terms.whirl, {"gyro": (1, 2, 3)}, 14),
        (terms.yaw, {"base_quat": LEFT}, pi / 2),
        (terms.impact, {"base_vel": (0, 0, -5 * 9.81 * 0.02)}, 3),
        (terms.impact, {"base_vel": (0, 0, 9.81 * 0.02)}, 0),
        (terms.overload, {"torque": [-23.7] + [1] * 11}, 0.3),
        (terms.self_contact, {"self_contact": 1}, True),
        (terms.tilt, {"base_quat": pitched(30)}, 0.25),
        (terms.tilt, {"base_quat": LEFT}, 0),
        (terms.alive, {}, 1),
        (terms.fallen, {"base_quat": pitched(48)}, False),
        (terms.fallen, {"base_quat": pitched(52)}, True),
        (terms.fallen, {"base_pos": (0, 0, 0.16)}, True),
        (terms.fallen, {"base_pos": (0, 0, 0.17)}, False),
        (terms.fallen, {"base_pos": (1, 0, 0.6), "terrain": RAMP}, True),
        (terms.belly, {}, 0),
    ],
)
def test_a_term_of_the_base(state_of, term, given, wanted):
    assert term(state_of(**given)).tolist() == pytest.approx([wanted], abs=1e-5)


def test_the_terms_of_joints_and_actions(state_of, go2):
    angles = go2.per_joint("default") + np.eye(12)[1] * 0.3 - np.eye(12)[2] * 0.4
    standing, walking = (state_of(joint_pos=angles, command=(x, 0, 0)) for x in (0, 0.1))
    assert terms.posture(standing, weights=np.arange(12)) == pytest.approx(0.09 + 2 * 0.16)
    assert (terms.fidget(standing), terms.fidget(walking)) == (pytest.approx(0.25), 0)
    standing.action[0, :2], standing.last_action[0, :2] = (1, 2), (-1, 3)
    assert terms.action_change(standing) == 5


def test_the_gait_s_terms_ask_only_the_swinging_feet_to_rise(state_of, go2):
    state = state_of(command=(1, 0, 0))
    state.phase[...] = 0.25
    swings = np.array([foot.phase == 0 for foot in go2.feet])
    assert state.swing[0] == pytest.approx(np.where(swings, 1, -1))
    assert terms.follow_gait(state, lift=0.1, tolerance=0.2) == pytest.approx(exp(-0.5))
    assert terms.scuff(state) == pytest.approx(2)
    state.foot_height[0] = 0.1 * swings
    assert (terms.follow_gait(state, lift=0.1), terms.scuff(state)) == pytest.approx((1, 0))
    assert terms.scuff(state, clearance=0.4) == pytest.approx(1.5)


def test_keeping_pace_forgives_a_swing_and_not_a_lasting_error(state_of):
    swinging, late = state_of(), state_of(command=(0.25, 0, 0))
    for step in range(200):
        swinging.velocity[0, 0] = 0.25 * (-1) ** step
        scores = terms.keep_pace(swinging), terms.keep_pace(late)
    assert scores[0] > 0.99
    assert scores[1] == pytest.approx((2 * exp(-1) + 1) / 3)


def test_keeping_up_counts_the_whole_episode(state_of):
    state = state_of(command=(1, 0, 0), base_vel=(1, 0, 0))
    assert all(terms.keeps_up(state) for _ in range(10))
    state.velocity[...] = 0
    assert [bool(terms.keeps_up(state)[0]) for _ in range(8)] == [True] * 6 + [False] * 2


def test_the_belly_is_charged_for_the_end_that_nears_the_ground(state_of, go2):
    nose = 0.5 * 0.8 * go2.leg_length / go2.height
    assert terms.belly(state_of(terrain=RAMP)) == pytest.approx(nose - 0.15, abs=0.02)


def test_the_ground_nearby_lies_along_the_command_in_the_world(state_of, go2):
    along = terms.ground_nearby(state_of(command=(0, -1, 0), base_quat=LEFT, terrain=RAMP))
    rises = np.array([-0.5, 0.4, 0.7, 1.0, 1.4]) * go2.leg_length / 1.1 * 0.5
    assert along[0] == pytest.approx(rises, abs=0.005)
    assert not terms.ground_nearby(state_of(command=(1, 0, 0), base_quat=LEFT, terrain=RAMP)).any()


def test_a_height_scan_turns_with_the_yaw_alone(state_of):
    points, place = [(0, 0), (0.4, 0), (0, 0.4)], {"base_pos": (1, 0, 1), "terrain": RAMP}
    for quat, wanted in ((LEFT, (0.5, 0.5, 0.7)), (pitched(40), (0.5, 0.3, 0.5))):
        scan = terms.height_scan(state_of(base_quat=quat, **place), points)
        assert scan[0] == pytest.approx(wanted, abs=0.005)


def test_air_time_counts_from_the_last_touch(state_of, go2):
    state = state_of(foot_force=np.array([0, 0.9, 1.1, 50]) * go2.contact_force)
    state.refresh()
    assert state.foot_contact[0].tolist() == [False, False, True, True]
    assert state.air_time[0] == pytest.approx([0.04, 0.04, 0, 0])


def test_the_terms_of_balance(state_of, go2):
    state = state_of(envs=3, joint_pos=go2.per_joint("default") + np.c_[[0.7, -1.6, 0]])
    state.passive_pos = np.c_[[0.2, 0, -0.7]]
    assert balance.upright(state)[:2] == pytest.approx([exp(-1), 1])
    assert balance.centred(state)[::2] == pytest.approx([exp(-1), 1])
    assert balance.toppled(state).tolist() == [False, True, True]


def test_a_lasting_error_of_one_tolerance_halves_that_part_of_hold_pace(state_of):
    state = state_of(base_vel=(0.3, 0, 0), command=(0.2, 0, 0))
    rewards = [terms.hold_pace(state, linear=0.1, seconds=0.1).item() for _ in range(50)]
    assert rewards[0] > 0.98
    assert rewards[-1] == pytest.approx(2.5 / 3, abs=1e-3)


def test_only_feet_that_sink_near_the_ground_stamp(state_of):
    state = state_of()
    state.foot_height = np.array([[0.03, 0.07, 0.0, 0.0]], "f4")
    terms.stamp(state)
    state.foot_height = np.array([[0.01, 0.05, 0.01, 0.0]], "f4")
    assert terms.stamp(state).item() == pytest.approx(1.0, abs=1e-4)


def test_a_robot_is_restless_only_while_it_catches_itself(state_of):
    walking, shoved = state_of(command=(1, 0, 0)), state_of()
    shoved.alarmed[...] = 1
    assert (terms.restless(walking).item(), terms.restless(shoved).item()) == (0, 1)


def test_crowding_is_measured_over_the_ground(state_of):
    feet = [(0, 0, 0), (0.03, 0.04, 0.5), (1, 0, 0), (1, 1, 0)]
    assert terms.crowding(state_of(foot_pos=feet), distance=0.2).item() == pytest.approx(0.75)


def test_slip_is_the_feet_s_speed_and_ignores_where_an_episode_starts(state_of):
    state = state_of(foot_pos=(5, 5, 0))
    assert terms.slip(state) == 0
    state.time[...], state.foot_pos[0, :2] = 0.04, (5.03, 5.04, 1)
    assert terms.slip(state) == pytest.approx(2 * 0.05 / 0.02, rel=1e-3)
