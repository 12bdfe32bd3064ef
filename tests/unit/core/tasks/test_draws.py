"""What each random draw gives, over many environments."""

from dataclasses import fields, replace

import numpy as np
import pytest

from sdr_os.config.randomisation import RandomisationSettings
from sdr_os.tasks import Command, Course, Randomisation, local_gravity, standing_pose, terms, walk
from sdr_os.tasks.machinery.commands import uniform_or_at_rest
from sdr_os.tasks.machinery.course import TERRAIN

MANY = 4000


def assert_fills(values, low, high):
    width = high - low
    assert low - 1e-6 <= values.min() < low + 0.02 * width
    assert high + 1e-6 >= values.max() > high - 0.02 * width
    assert values.mean() == pytest.approx((low + high) / 2, abs=0.03 * width)


def test_each_part_of_the_randomisation_is_a_setting():
    assert [each.name for each in fields(Randomisation)] == [*RandomisationSettings.model_fields]


@pytest.mark.parametrize(
    ("name", "columns", "ability"),
    [
        ("friction", (), None),
        ("joint_drag", (), None),
        ("kp", (12,), "gains"),
        ("kd", (12,), "gains"),
        *((name, (12,), name) for name in ("strength", "joint_zero", "armature", "link_mass")),
        ("centre_of_mass", (3,), "centre_of_mass"),
        ("gyro_bias", (3,), None),
        ("imu_tilt", (3,), None),
    ],
)
def test_a_range_is_filled_evenly_and_asks_the_engine_for_no_more(go2, name, columns, ability):
    spread = Randomisation(**{name: (0.5, 0.9)})
    values = getattr(spread.dynamics(go2, MANY, 0), name)
    assert values.shape == (MANY, *columns)
    assert len(np.unique(values)) == values.size
    assert_fills(values, 0.5, 0.9)
    assert spread.needs == {ability} - {None}


def test_payloads_delays_slopes_and_motor_curves(go2):
    spread = Randomisation(payload=(0, 0.2), delay=(0, 0.02), slope=(0.1, 0.3), motor_curve=0.25)
    drawn = spread.dynamics(go2, MANY, 0, physics_step=0.01)
    assert_fills(drawn.payload, 0, 0.2 * go2.mass)
    shares = np.bincount(np.round(drawn.delay / 0.01).astype(int)) / MANY
    assert shares == pytest.approx([1 / 3] * 3, abs=0.03)
    assert_fills(np.arctan(np.hypot(*drawn.slope.T)), 0.1, 0.3)
    assert_fills(np.arctan2(*drawn.slope.T), -np.pi, np.pi)
    assert drawn.motor_curve.mean() == pytest.approx(0.25, abs=0.03)


def test_a_further_range_leaves_the_other_draws_as_they_were(go2):
    few, more = (
        Randomisation(friction=(0, 1), **x).dynamics(go2, 5, 7) for x in ({}, {"kp": (1, 2)})
    )
    assert (
        few.friction.tolist()
        == more.friction.tolist()
        == np.random.default_rng(7).random(5).tolist()
    )


def test_commands_rest_in_part_and_in_whole(state_of):
    command = Command(ranges=((1, 2), (-3, 0)), rest=(5, 6), part_at_rest=0.5, all_at_rest=0.2)
    drawn = uniform_or_at_rest(state_of(MANY), command)
    rests = drawn == (5, 6)
    assert rests.mean(axis=0) == pytest.approx([0.6, 0.6], abs=0.03)
    assert rests.all(axis=1).mean() == pytest.approx(0.4, abs=0.03)
    assert_fills(drawn[~rests[:, 1], 1], -3, 0)


def test_walks_commands_follow_a_changed_range_and_are_often_gentle_or_at_its_end(state_of, go2):
    command = replace(
        walk(go2).commands["command"],
        ranges=((0, 2), (0, 0), (-1, 1)),
        part_at_rest=0,
        all_at_rest=0,
    )
    assert command.draw is None
    forward, left, _ = uniform_or_at_rest(state_of(MANY), command).T
    assert (forward.min() >= 0, forward.max(), left.any()) == (True, 2, False)
    assert np.mean(forward == 2) == pytest.approx(command.bold / 2, abs=0.03)
    assert np.mean(forward < 0.4) > command.gentle + 0.1


def test_pushes_are_level_and_come_as_often_as_asked(state_of):
    (term,) = Randomisation(push_speed=2.0, push_seconds=0.08).disturbances().values()
    pushes = term(state_of(MANY))
    pushed = pushes.any(axis=1)
    assert pushed.mean() == pytest.approx(0.25, abs=0.03)
    assert_fills(pushes[pushed, :2], -2, 2)
    assert not pushes[:, 2].any()


def test_joints_start_around_the_standing_pose_and_inside_their_limits(state_of, go2):
    def start(width):
        (term,) = Randomisation(start_joints=width).starts().values()
        return term(state_of(MANY), standing_pose(go2, MANY)).joint_pos

    assert_fills(start(0.1) - go2.per_joint("default"), -0.1, 0.1)
    ends = np.stack([start(10).min(axis=0), start(10).max(axis=0)], axis=1)
    assert ends == pytest.approx(go2.per_joint("limits"))


def test_a_dropped_robot_may_lie_any_way(state_of, go2):
    pose = terms.dropped(state_of(MANY), standing_pose(go2, MANY), height=0.2)
    assert pose.base_pos[:, 2] == pytest.approx(go2.height + 0.2)
    assert_fills(local_gravity(np, pose.base_quat), -1, 1)
    assert_fills(pose.joint_pos[:, 2], *go2.joints[2].limits)


@pytest.fixture
def course():
    starts = np.array([[(spot, level, 0.1 * level) for spot in range(3)] for level in range(4)])
    return Course(None, starts, promotion=lambda state: state.velocity[:, 0] > 0)


def test_a_level_is_earned_by_a_good_episode_and_lost_by_a_bad_one(state_of, course):
    state = state_of(4, base_vel=np.outer([1, 1, 0, 0], [1, 0, 0]))
    state.levels[TERRAIN], state.failed[1] = np.array([1.0, 1, 2, 0]), True
    assert course.curriculum()(state).tolist() == [2, 0, 1, 0]
    state = state_of(MANY, base_vel=(1, 0, 0))
    state.levels[TERRAIN] = np.full(MANY, 3.0)
    shares = np.bincount(course.curriculum()(state).astype(int)) / MANY
    assert shares == pytest.approx(np.array([1, 3, 5, 7]) / 16, abs=0.03)


def test_a_course_starts_robots_on_their_level_facing_either_way(state_of, go2, course):
    state = state_of(MANY)
    state.levels[TERRAIN] = np.full(MANY, 2.0)
    pose = course.start()(state, standing_pose(go2, MANY))
    wanted = [(spot, 2, 0.2 + go2.height) for spot in range(3)]
    assert np.unique(pose.base_pos, axis=0) == pytest.approx(np.array(wanted))
    heading = 2 * np.arctan2(pose.base_quat[:, 3], pose.base_quat[:, 0])
    assert np.mean(np.cos(heading) > 0) == pytest.approx(0.5, abs=0.03)
    assert_fills(np.arctan(np.tan(heading)), -0.6, 0.6)
