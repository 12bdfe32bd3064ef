"""From a recorded motion to one that a robot can follow, with a list of what was repaired."""

import numpy as np

from sdr_os.api import InputError, Pose, Robot
from sdr_os.motions import cleaning
from sdr_os.motions.balance import balanced, calmed
from sdr_os.motions.detours import detour
from sdr_os.motions.easing import eased
from sdr_os.motions.feedforward import feedforward
from sdr_os.motions.fitting import fitted, overlaps
from sdr_os.motions.footing import Footing, lower_to_ground, plant
from sdr_os.motions.motion import Motion
from sdr_os.motions.prepared import PreparedMotion
from sdr_os.motions.puppet import (
    JOINTS,
    POSITION,
    QUAT,
    Floats,
    Puppet,
    orientations,
    velocities,
    yaw_of,
    yawed,
)
from sdr_os.sim.self_collision import leg_pairs

LOW = 0.06
"""As a share of the standing height: a part that is this near the ground may be leaning on it."""


def prepare(motion: Motion, robot: Robot, dt: float) -> PreparedMotion:
    if robot.base is None or len(robot.feet) < 2:
        raise InputError(
            f"{robot.name} cannot follow a motion: that takes two legs or more.",
            "`sdr-os robots check` shows what was found in a robot's file.",
        )
    puppet = Puppet(robot)
    frames = cleaning.continuous(np.hstack([motion.base_pos, motion.base_quat, motion.joint_pos]))
    repairs = [f"Resampled it from {motion.fps:g} to {1 / dt:g} frames a second."]
    repairs += cleaning.bridge_leaps(frames, robot, motion.fps)
    given = cleaning.resampled(frames, motion.fps, dt)
    repairs += cleaning.smooth_glitches(frames, robot, motion.fps)
    frames = cleaning.resampled(frames, motion.fps, dt)
    repairs += cleaning.respect_limits(frames, robot)
    repairs += lower_to_ground(frames, puppet, dt)
    repairs += plant(footing := Footing.of(puppet, frames), puppet, dt)
    depth = 100 * overlaps(frames, puppet).max()

    frames, footing, recorded = eased(frames, footing, puppet, dt)
    is_down = puppet.clearances(frames)[1] < LOW * robot.height
    centre = calmed(puppet.centre_of_mass(frames), puppet, dt)
    path = balanced(centre, puppet.angular_momentum(frames, dt), footing, puppet, dt, free=is_down)
    frames = fitted(frames, footing, path, puppet, dt)
    if detour(frames, recorded, puppet, dt):
        frames = fitted(frames, footing, path, puppet, dt)
    targets = feedforward(frames, footing, puppet, dt)

    if depth > 0.1:
        left = 100 * overlaps(frames, puppet).max()
        rest = f" An overlap of {left:.1f} cm is left." if left > 0.1 else ""
        repairs.append(f"Parted limbs that were up to {depth:.1f} cm inside each other.{rest}")
    shift = np.linalg.norm(path - centre, axis=1)[recorded].max()
    before, after = (relative_links(puppet, each) for each in (given, frames[recorded]))
    repairs += [
        f"Bent the knees, and shifted the weight over the feet by up to {100 * shift:.1f} cm.",
        f"Eased in from standing over {recorded.start * dt:.1f} s, "
        f"and out over {(len(frames) - recorded.stop) * dt:.1f} s.",
        f"In all, the bodies moved by {100 * np.linalg.norm(after - before, axis=2).mean():.1f} cm "
        "on average, relative to the base.",
    ]
    frames = _from_origin(frames)
    jacobians = np.array([puppet.foot_jacobians()[:, :3, 3:] for _ in puppet.through(frames)])
    return PreparedMotion(
        poses=_poses(frames, robot, dt),
        recorded=recorded,
        targets=targets,
        foot_pos=Footing.of(puppet, frames).centres,
        stance=footing.stance,
        jacobians=yawed(-yaw_of(orientations(frames))).as_matrix()[:, None] @ jacobians,
        legs=tuple(np.array(robot.joint_names)[puppet.in_legs].tolist()),
        leg_pairs=leg_pairs(robot),
        goes_down=bool(is_down.any()),
        repairs=tuple(repairs),
    )


def relative_links(puppet: Puppet, frames: Floats) -> Floats:
    """(T, links, 3) from the base, and turned by its yaw."""
    offsets = puppet.link_positions(frames) - frames[:, None, POSITION]
    return np.asarray(offsets @ yawed(yaw_of(orientations(frames))).as_matrix())


def link_positions(robot: Robot, poses: Pose) -> dict[str, Floats]:
    puppet = Puppet(robot)
    places = puppet.link_positions(np.hstack([poses.base_pos, poses.base_quat, poses.joint_pos]))
    return {puppet.model.body(link).name: places[:, i] for i, link in enumerate(puppet.links)}


def _from_origin(frames: Floats) -> Floats:
    back, moved = yawed(-yaw_of(orientations(frames[0]))), frames.copy()
    moved[:, POSITION] = back.apply(frames[:, POSITION] - [*frames[0, :2], 0])
    moved[:, QUAT] = (back * orientations(frames)).as_quat(scalar_first=True)
    moved[0, QUAT] *= np.sign(moved[0, 3])
    return cleaning.continuous(moved)


def _poses(frames: Floats, robot: Robot, dt: float) -> Pose:
    speeds, passive = velocities(frames, dt), np.zeros((len(frames), len(robot.passive)))
    speeds[[0, -1]] = 0.0
    return Pose(
        base_pos=frames[:, POSITION],
        base_quat=frames[:, QUAT],
        joint_pos=frames[:, JOINTS],
        passive_pos=passive,
        base_vel=speeds[:, :3],
        gyro=speeds[:, 3:6],
        joint_vel=speeds[:, 6:],
        passive_vel=passive,
    )
