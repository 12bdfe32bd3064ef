from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sdr_os.api import InputError
from sdr_os.motions import cleaning
from sdr_os.motions.fitting import overlaps
from sdr_os.motions.footing import Footing
from sdr_os.motions.puppet import Puppet
from sdr_os.robots.storage import read_builtin
from sdr_os.tasks import Motion, prepare_motion

FPS, FRAMES = 30, 46
TIMES = np.arange(FRAMES) / FPS
ROBOT = read_builtin("g1-29")


def clip(lift=0.0, yaw=0.0, place=(0.0, 0.0), **joints):
    """Standing, but for these joints."""
    pos = np.tile(ROBOT.per_joint("default"), (FRAMES, 1))
    for name, values in joints.items():
        pos[:, ROBOT.joint_names.index(f"{name}_joint")] = values
    base = np.tile([*place, ROBOT.height], (FRAMES, 1))
    base[:, 2] += lift
    quat = np.tile([np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)], (FRAMES, 1))
    return Motion("made", FPS, base, quat, pos)


def frames_of(prepared):
    return np.hstack([prepared.poses.base_pos, prepared.poses.base_quat, prepared.poses.joint_pos])


def joint(prepared, name):
    return prepared.poses.joint_pos[prepared.recorded, ROBOT.joint_names.index(f"{name}_joint")]


def says(prepared, words):
    return any(words in repair for repair in prepared.repairs)


@pytest.fixture(scope="module")
def puppet():
    return Puppet(ROBOT)


@pytest.fixture(scope="module")
def plain():
    return prepare_motion(clip(left_elbow=np.sin(4 * TIMES)), ROBOT)


@pytest.fixture(scope="module")
def astride():
    """Floating, on tilted soles, and with the feet far apart."""
    spread = {"left_hip_roll": 0.2, "right_hip_roll": -0.2}
    return prepare_motion(clip(lift=0.03, left_ankle_pitch=0.0, **spread), ROBOT)


def test_a_sound_clip_is_only_resampled_balanced_and_eased(plain):
    assert [repair.split()[0] for repair in plain.repairs] == ["Resampled", "Bent", "Eased", "In"]
    expected = np.sin(4 * 0.02 * np.arange(76))
    assert joint(plain, "left_elbow")[8:-8] == pytest.approx(expected[8:-8], abs=0.02)


def test_it_begins_and_ends_standing_still(astride, puppet):
    frames = frames_of(astride)
    assert frames[0] == pytest.approx(puppet.standing, abs=1e-6)
    assert frames[-1, 2:] == pytest.approx(puppet.standing[2:], abs=1e-6)
    assert np.abs(astride.poses.joint_vel).max() < 5


def test_where_a_clip_starts_and_faces_makes_no_difference(plain):
    moved = clip(yaw=3.0, place=(4, -7), left_elbow=np.sin(4 * TIMES))
    flipped = replace(moved, base_quat=moved.base_quat * np.c_[(-1) ** np.arange(FRAMES)])
    other = prepare_motion(flipped, ROBOT)
    assert frames_of(other) == pytest.approx(frames_of(plain), abs=1e-3)
    assert other.jacobians == pytest.approx(plain.jacobians, abs=1e-3)


def test_standing_soles_are_level_on_the_ground(astride, puppet):
    corners = Footing.of(puppet, frames_of(astride)).corners(puppet)
    assert np.abs(corners[astride.recorded, ..., 2]).max() < 0.002
    assert says(astride, "Put it on the ground")
    assert says(astride, "Planted")


def test_the_feet_step_into_place_one_at_a_time_and_do_not_slide(astride):
    assert astride.stance.max(axis=1).min() > 0.99
    assert astride.foot_pos[..., 2].max(axis=0) == pytest.approx(0.039, abs=0.005)
    moves = np.linalg.norm(np.diff(astride.foot_pos, axis=0), axis=2)
    assert moves[(astride.stance[1:] > 0.99) & (astride.stance[:-1] > 0.99)].max() < 0.002


def test_the_weight_is_over_the_foot_that_stands(puppet):
    raised = prepare_motion(clip(left_hip_pitch=-0.9, left_knee=1.4), ROBOT)
    middle = (raised.recorded.start + raised.recorded.stop) // 2
    centre = puppet.centre_of_mass(frames_of(raised))[middle]
    assert raised.stance[middle] == pytest.approx([0, 1])
    assert centre[1] == pytest.approx(raised.foot_pos[middle, 1, 1], abs=0.02)


def test_a_straight_leg_that_is_raised_goes_with_the_weight():
    aside = prepare_motion(clip(left_hip_roll=1.3, left_knee=0.0), ROBOT)
    assert joint(aside, "left_hip_roll")[38] == pytest.approx(1.3, abs=0.1)
    for name in ("left_knee", "waist_roll"):
        assert joint(aside, name)[38] == pytest.approx(0.0, abs=0.1)


def test_a_jump_stays_a_jump():
    flight = (0.2 - 9.81 / 2 * (TIMES - 0.75) ** 2).clip(0)
    jump = prepare_motion(clip(lift=0.02 + flight), ROBOT)
    assert jump.foot_pos[..., 2].max() == pytest.approx(0.2, abs=0.02)
    assert jump.stance.max(axis=1).min() < 0.01


def test_glitches_and_limits_are_mended_and_listed():
    spike, leap = 0.9 + 1.1 * (np.arange(FRAMES) == 20), np.where(TIMES > 1, 1.5, -1.5)
    mended = prepare_motion(clip(left_elbow=spike, left_wrist_roll=leap, right_elbow=2.5), ROBOT)
    assert joint(mended, "left_elbow") == pytest.approx(0.9, abs=0.01)
    assert np.abs(np.diff(joint(mended, "left_wrist_roll"))).max() / 0.02 < 0.6 * 37
    assert joint(mended, "right_elbow").max() <= 2.0944
    assert says(mended, "90 rad/s, in left_wrist_roll_joint")
    assert says(mended, "right_elbow_joint went 0.41 rad past")


@pytest.mark.parametrize("rows", [slice(0, 3), slice(20, 21), slice(20, 23)])
@pytest.mark.parametrize(
    ("part", "wrong"), [("base_pos", [0.5, 0, 0]), ("base_quat", [0, 0, 0, 1])]
)
def test_a_leap_of_the_root_is_bridged_and_listed(plain, rows, part, wrong):
    motion = clip(left_elbow=np.sin(4 * TIMES))
    getattr(motion, part)[rows] = wrong
    mended = prepare_motion(motion, ROBOT)
    assert frames_of(mended) == pytest.approx(frames_of(plain), abs=1e-6)
    assert says(mended, f"leaps of the root in {rows.stop - rows.start} of the frames")


def test_real_moves_at_a_low_rate_are_no_glitches():
    hop = (0.2 - 9.81 / 2 * (3 * TIMES - 2) ** 2).clip(0)
    sparse = prepare_motion(replace(clip(hop, left_elbow=np.sin(27 * TIMES)), fps=10), ROBOT)
    assert not says(sparse, "Bridged")
    assert not says(sparse, "Smoothed")
    assert np.ptp(joint(sparse, "left_elbow")) > 1.9


def test_spreading_a_jump_at_a_high_rate_takes_few_turns(monkeypatch):
    frames, turns, smooth = np.zeros((2000, 36)), count(), cleaning.gaussian_filter1d
    frames[1000:, 26] = 3.0

    def counted(*arguments, **options):
        assert next(turns) < 300
        return smooth(*arguments, **options)

    monkeypatch.setattr(cleaning, "gaussian_filter1d", counted)
    assert cleaning.smooth_glitches(frames, ROBOT, 1000)
    assert np.diff(frames[:, 26]).max() <= 0.6 * 37 / 1000


@pytest.mark.parametrize(("length", "fps"), [(2, 5), (2, 1000), (3, 30)])
def test_the_shortest_clips_are_prepared(length, fps):
    whole = clip(left_elbow=np.sin(4 * TIMES))
    parts = (whole.base_pos, whole.base_quat, whole.joint_pos)
    short = prepare_motion(Motion("short", fps, *(each[:length] for each in parts)), ROBOT)
    assert np.isfinite(short.targets).all()
    assert np.abs(short.poses.joint_vel).max() < 5


def test_an_arm_inside_the_body_is_moved_out(puppet):
    parted = prepare_motion(inside := clip(left_shoulder_yaw=-1.5, left_elbow=0.0), ROBOT)
    assert says(parted, "Parted limbs")
    given = np.hstack([inside.base_pos, inside.base_quat, inside.joint_pos])
    assert overlaps(frames_of(parted), puppet).max() < overlaps(given, puppet).max() / 5


def test_easing_takes_an_arm_around_the_body(puppet):
    behind = prepare_motion(clip(left_shoulder_yaw=-1.4, left_elbow=0.0), ROBOT)
    assert overlaps(frames_of(behind), puppet).max() < 0.001
    assert frames_of(behind)[0] == pytest.approx(puppet.standing, abs=1e-6)
    assert np.abs(behind.poses.joint_vel).max() < 5


def test_the_targets_carry_the_weight_of_an_arm(puppet):
    held = prepare_motion(clip(left_shoulder_pitch=-1.5), ROBOT)
    row, column = held.recorded.start + 38, ROBOT.joint_names.index("left_shoulder_pitch_joint")
    puppet.take(frames_of(held)[row])
    arm = puppet.model.body("left_shoulder_pitch_link").id
    lever = puppet.data.subtree_com[arm] - puppet.data.xanchor[1 + column]
    weight = [0, 0, -9.81 * puppet.model.body_subtreemass[arm]]
    torque = (held.targets - held.poses.joint_pos)[row, column] * ROBOT.joints[column].kp
    assert torque == pytest.approx(
        -np.cross(lever, weight) @ puppet.data.xaxis[1 + column], rel=0.02
    )


def test_a_clip_that_lies_down_is_put_on_its_back():
    turn = Rotation.from_euler("y", -np.pi / 2).as_quat(scalar_first=True)
    lying = prepare_motion(replace(clip(), base_quat=np.tile(turn, (FRAMES, 1))), ROBOT)
    assert lying.goes_down
    assert lying.poses.base_pos[lying.recorded, 2].max() < 0.15


def test_a_robot_without_legs_is_refused():
    with pytest.raises(InputError, match="two legs or more"):
        prepare_motion(clip(), read_builtin("cartpole"))
