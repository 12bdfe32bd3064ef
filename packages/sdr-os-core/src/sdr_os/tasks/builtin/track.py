"""The task `track`: play a recorded motion, and then stand.

The targets that the motion needs are worked out beforehand. The actor corrects those of the legs
and the waist, to keep the balance.
"""

import logging
import os
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sdr_os.api import Array, Pose, Robot
from sdr_os.tasks import (
    SENSOR_NOISE,
    Actions,
    Cue,
    Deviation,
    HeadingError,
    LastAction,
    Motion,
    PreparedMotion,
    Randomisation,
    Reference,
    Reward,
    State,
    Task,
    heading,
    local_gravity,
    prepare_motion,
    terms,
    to_local,
)

logger = logging.getLogger(__name__)
X = lambda name, default: type(default)(os.environ.get(name, default))

DT = 0.02
RETRY, RUN_UP = 0.6, (0.4, 2.0)
"""The chance that a failed stretch is tried again, and from how many seconds before the failure."""
AHEAD = (0, 6, 14)
"""Steps to which the actor looks ahead."""


def now(state: State, rows: Array, step: Array = None) -> Array:
    """Each environment's row of a table that has one for each step of the motion."""
    xp, step = state.xp, state.reference_step if step is None else step
    return xp.take(state.constant(rows), xp.astype(step, xp.int64), axis=0)


def nearness(state: State, error: Array, tolerance: float) -> Array:
    """1 without an error (N, parts), and a half where its length is `tolerance`."""
    return 1 / (1 + state.xp.sum(error**2, axis=1) / tolerance**2)


def unturned(xp: Any, quat: Array, vectors: Array) -> Array:
    """Vectors (N, K, 3) in the world as (N, 3 K), turned back by the yaw of `quat`."""
    w, z = quat[:, :1], quat[:, 3:]
    cos, sin = (w * w - z * z) / (w * w + z * z + 1e-9), 2 * w * z / (w * w + z * z + 1e-9)
    x, y, height = xp.unstack(vectors, axis=2)
    return xp.concat([cos * x + sin * y, cos * y - sin * x, height], axis=1)


class Errors:
    """How far each environment is from the motion. Each gives (N, parts)."""

    def __init__(self, motion: PreparedMotion, robot: Robot) -> None:
        poses, self._size, self._motion = motion.poses, robot.height, motion
        self.down = local_gravity(np, poses.base_quat)
        self.speeds = unturned(np, poses.base_quat, poses.base_vel[:, None])
        self.footholds = unturned(np, poses.base_quat, motion.foot_pos - poses.base_pos[:, None])
        self.lifts = motion.foot_pos[..., 2] - [foot.radius for foot in robot.feet]

    def joints(self, state: State) -> Array:
        return state.joint_pos - state.reference

    def lean(self, state: State) -> Array:
        return state.gravity - now(state, self.down)

    def heading(self, state: State) -> Array:
        """About the angle, while that is small."""
        own, wanted = state.orientation, now(state, self._motion.poses.base_quat)
        (w, x, y, z), (a, b, c, d) = state.xp.unstack(own, axis=1), state.xp.unstack(wanted, axis=1)
        side = state.xp.sign(w * a + x * b + y * c + z * d)
        return (2 * side * (z * a - w * d + y * b - x * c))[:, None]

    def turning(self, state: State) -> Array:
        return state.gyro - now(state, self._motion.poses.gyro)

    def velocity(self, state: State) -> Array:
        own = unturned(state.xp, state.orientation, state.world_velocity[:, None])
        return (own - now(state, self.speeds)) / self._size**0.5

    def height(self, state: State) -> Array:
        return (state.height[:, None] - now(state, self._motion.poses.base_pos[:, 2:])) / self._size

    def feet(self, state: State) -> Array:
        own = unturned(state.xp, state.orientation, state.foot_pos - state.position[:, None])
        return (own - now(state, self.footholds)) / self._size

    def lift(self, state: State) -> Array:
        return (state.foot_height - now(state, self.lifts)) / self._size


def follow(state: State, error: Any, tolerance: float) -> Array:
    return nearness(state, error(state), tolerance)


def lost(state: State, errors: Errors) -> Array:
    """The robot has fallen, or has left the motion too far to get back."""
    xp, limits = state.xp, {errors.lean: 0.6, errors.height: 0.25, errors.feet: 0.6}
    return xp.any(xp.stack([follow(state, *each) for each in limits.items()], axis=1) < 0.5, axis=1)


def next_start(state: State, steps: int) -> Array:
    """Anywhere in the motion, and more often shortly before where it has just failed."""
    xp, (anywhere, run_up, chance) = state.xp, state.xp.unstack(state.uniform(3), axis=1)
    before = state.reference_step - (RUN_UP[0] + run_up * (RUN_UP[1] - RUN_UP[0])) / DT
    early = 1 / DT
    step = xp.where(state.failed & (chance < RETRY), before, anywhere * steps - early)
    return xp.floor(xp.clip(step, 0.0, steps - 1.0))


def in_motion(state: State, pose: Pose, poses: Pose) -> Pose:
    """A start: the motion's own state, a little disturbed."""
    row = partial(now, state, step=state.levels["start"])
    return replace(
        pose,
        base_pos=row(poses.base_pos * [0, 0, 1] + [0, 0, 0.003]),
        base_quat=row(poses.base_quat),
        joint_pos=row(poses.joint_pos) + state.uniform(len(state.robot.joints), -0.03, 0.03),
        base_vel=row(poses.base_vel) + state.uniform(3, -0.1, 0.1),
        gyro=row(poses.gyro) + state.uniform(3, -0.2, 0.2),
        joint_vel=row(poses.joint_vel),
    )


def cues(motion: PreparedMotion, errors: Errors, acted: list[int]) -> Array:
    """What the actor is told of the motion in each step."""
    poses, steps = motion.poses, len(motion.targets)
    later = [np.minimum(np.arange(steps) + ahead, steps - 1) for ahead in AHEAD]
    coming = np.hstack([motion.stance, errors.lifts, errors.speeds[:, :2], poses.gyro[:, 2:]])
    parts = [poses.joint_pos[:, acted], errors.down[:, :2], *(coming[rows] for rows in later)]
    return np.hstack(parts)


def rows(values: Array) -> Any:
    return np.round(values, 4).tolist()


def track(robot: Robot, motion: Motion) -> Task:
    prepared = prepare_motion(motion, robot, DT)
    logger.info("%s", "\n  ".join([f"prepared {motion.name}:", *prepared.repairs]))
    poses, errors, steps = prepared.poses, Errors(prepared, robot), len(prepared.targets)
    acted = list(range(X("ACT", 15)))
    turn_rates = -np.sum(poses.gyro * errors.down, axis=1, keepdims=True)
    reference = Reference(poses=rows(poses.joint_pos), targets=rows(prepared.targets))
    weights = {
        "joints": (2.0, 0.4), "lean": (2.0, 0.1), "heading": (1.0, 0.25), "turning": (0.5, 1.0),
        "velocity": (1.5, 0.3), "feet": (2.0, 0.1), "lift": (1.0, 0.04),
    }  # fmt: skip
    seen = [errors.lean, errors.heading, errors.velocity, errors.height, errors.feet, errors.lift]
    return Task(
        name="track",
        robot=robot,
        actor=(
            Deviation(name="gyro", rows=rows(poses.gyro), seconds=0.06),
            Deviation(name="gravity", rows=rows(errors.down), seconds=0.1),
            Deviation(
                name="joint_pos", parts=acted, rows=rows(poses.joint_pos[:, acted]), seconds=0.06
            ),
            Deviation(name="joint_vel", parts=acted, rows=rows(poses.joint_vel[:, acted])),
            HeadingError(rows=rows(turn_rates), seconds=10.0),
            LastAction(),
            Cue(rows=rows(cues(prepared, errors, acted))),
        ),
        critic={"errors": lambda state: state.xp.concat([each(state) for each in seen], axis=1)},
        rewards={
            **{
                name: Reward(follow, weight, error=getattr(errors, name), tolerance=tolerance)
                for name, (weight, tolerance) in weights.items()
            },
            "impact": Reward(terms.impact, -1.0),
            "overload": Reward(terms.overload, -0.5),
            "action_change": Reward(terms.action_change, -0.05),
        },
        reward_floor=0.0,
        terminations={"lost": partial(lost, errors=errors)},
        curricula={"start": partial(next_start, steps=steps)},
        starts={"in_motion": partial(in_motion, poses=poses)},
        reference_start=lambda state: state.levels["start"],
        actions=Actions(joints=tuple(robot.joint_names[i] for i in acted), origin=reference),
        randomisation=Randomisation(
            friction=(0.4, 1.2),
            payload=(-0.03, 0.12),
            delay=(0.0, max(robot.delay, 0.02)),
            joint_drag=(-0.2, 1.4),
            motor_curve=1.0,
            kp=(0.9, 1.1),
            kd=(0.8, 1.2),
            armature=(0.8, 1.5),
            joint_zero=(-0.01, 0.01),
            centre_of_mass=(-0.02, 0.02),
            gyro_bias=(-0.02, 0.02),
            imu_tilt=(-0.015, 0.015),
            noise=SENSOR_NOISE,
            push_speed=X("PUSH", 0.25),
            push_seconds=3.0,
        ),
        smoothing=X("SMOOTH", 0.4),
        collisions="all" if prepared.goes_down else "feet",
        self_collision=bool(X("SELF", 1)),
        substeps=X("SUB", 2),
        episode_seconds=6.0,
        metadata={
            "start_joint_pos": rows(poses.joint_pos[0]),
            "motion_seconds": round((steps - 1) * DT, 2),
            "motion": {
                "name": motion.name,
                **{x: rows(getattr(poses, x)) for x in ("base_pos", "base_quat", "joint_pos")},
                "recorded": [prepared.recorded.start, prepared.recorded.stop],
                "repairs": list(prepared.repairs),
            },
        },
        defaults={
            "training.envs": 768,
            "training.horizon": 16,
            "training.budget": 100_000_000,
            "training.averaging": 0.95,
            "training.screen_every": 25,
            "training.screen_limit": 1.0,
            "ppo.kl_target": 0.02,
            "ppo.learning_rate": 0.003,
            "ppo.gamma": 0.97,
            "network.actor": [128, 64],
            "network.critic": [128, 64],
            "network.initial_std": 0.4,
            "network.symmetry": False,
        },
    )
