"""The task `track`: play a recorded motion, and then stand.

The targets that the motion needs are worked out beforehand. The actor corrects those of the legs,
to keep the balance.
"""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sdr_os.api import Array, InputError, Pose, Robot
from sdr_os.tasks import (
    SENSOR_NOISE,
    Actions,
    Cue,
    Deviation,
    LastAction,
    Motion,
    PreparedMotion,
    Randomisation,
    Reference,
    Reward,
    State,
    Task,
    base_error,
    link_positions,
    local_gravity,
    prepare_motion,
    terms,
)

logger = logging.getLogger(__name__)

DT = 0.02
AHEAD = (0, 6, 14)
"""Steps to which the actor looks ahead."""
RETRY, RUN_UP = 0.6, (0.4, 2.0)
"""The chance that a failed stretch is tried again, and from how many seconds before the failure."""
DROP = 0.015
"""A robot that is let out of a harness falls this far, m."""
LEAST_MOVE = 2.0
DEFAULTS = {
    "training.envs": 768,
    "training.horizon": 16,
    "training.budget": 150_000_000,
    # Updates scatter, and each scatter is a few falls.
    "training.averaging": 0.993,
    "training.screen_every": 40,
    "training.screen_limit": 1.0,
    "ppo.kl_target": 0.012,
    "ppo.learning_rate": 0.003,
    "ppo.entropy": 0.005,
    "ppo.gamma": 0.98,
    # The critic knows the true errors, and so says more than the noisy steps that follow.
    "ppo.gae_lambda": 0.7,
    "network.actor": [128, 64],
    "network.critic": [128, 64],
    "network.initial_std": 0.8,
    "network.symmetry": False,
    # In steps as short as these, further turns cost much and change little.
    "jit.turns": 2,
}


def row(state: State, table: Array, step: Array = None) -> Array:
    """Each environment's row of a table that has one for each step of the motion."""
    xp, step = state.xp, state.reference_step if step is None else step
    return xp.take(state.constant(table), xp.astype(step, xp.int64), axis=0)


def unturned(xp: Any, quat: Array, vectors: Array) -> Array:
    """Vectors (N, K, 3) in the world, turned back by the yaw of `quat`: all x, all y, all z."""
    w, z = quat[:, :1], quat[:, 3:]
    cos, sin = (w * w - z * z) / (w * w + z * z + 1e-9), 2 * w * z / (w * w + z * z + 1e-9)
    x, y, height = xp.unstack(vectors, axis=2)
    return xp.concat([cos * x + sin * y, cos * y - sin * x, height], axis=1)


def from_base(position: Array, quat: Array, places: Array) -> Array:
    """Host arrays of places (N, K, 3) in the world, from a base and turned back by its yaw."""
    return unturned(np, quat, places - position[:, None]).reshape(len(places), 3, -1).mT


def shapes_of(robot: Robot, poses: Pose) -> dict[str, Array]:
    """For each link, where it is (N, 3) from the base."""
    return {
        name: from_base(poses.base_pos, poses.base_quat, places[:, None])[:, 0]
        for name, places in link_positions(robot, poses).items()
    }


def error_of_standing(robot: Robot, poses: Pose, rows: slice) -> float:
    """How far the links of a robot that stayed in the first pose would be from theirs, cm."""
    offsets = [places[rows] - places[0] for places in shapes_of(robot, poses).values()]
    return float(100 * np.linalg.norm(offsets, axis=2).mean())


class Errors:
    """How far each environment is from the motion, as (N, parts), for a robot 1 m high."""

    def __init__(self, motion: PreparedMotion, robot: Robot) -> None:
        self._poses = poses = motion.poses
        self._size = robot.height
        self.legs = [robot.joint_names.index(name) for name in motion.legs]
        self.down = local_gravity(np, poses.base_quat)
        self.speeds = unturned(np, poses.base_quat, poses.base_vel[:, None])
        self.footholds = unturned(np, poses.base_quat, motion.foot_pos - poses.base_pos[:, None])
        self.lifts = motion.foot_pos[..., 2] - [foot.radius for foot in robot.feet]

    def joints(self, state: State) -> Array:
        return state.joint_pos - state.reference

    def lean(self, state: State) -> Array:
        return state.gravity - row(state, self.down)

    def heading(self, state: State) -> Array:
        """About the angle, while that is small."""
        own, wanted = state.orientation, row(state, self._poses.base_quat)
        (w, x, y, z), (a, b, c, d) = state.xp.unstack(own, axis=1), state.xp.unstack(wanted, axis=1)
        side = state.xp.sign(w * a + x * b + y * c + z * d)
        return (2 * side * (z * a - w * d + y * b - x * c))[:, None]

    def turning(self, state: State) -> Array:
        return (state.gyro - row(state, self._poses.gyro)) * self._size**0.5

    def velocity(self, state: State) -> Array:
        own = unturned(state.xp, state.orientation, state.world_velocity[:, None])
        return (own - row(state, self.speeds)) / self._size**0.5

    def height(self, state: State) -> Array:
        return (state.height[:, None] - row(state, self._poses.base_pos[:, 2:])) / self._size

    def lift(self, state: State) -> Array:
        return (state.foot_height - row(state, self.lifts)) / self._size

    def feet(self, state: State) -> Array:
        own = unturned(state.xp, state.orientation, state.foot_pos - state.position[:, None])
        return (own - row(state, self.footholds)) / self._size

    def footing(self, state: State) -> Array:
        """Of the feet, as seen from the capture point. So a step towards a fall pays at once."""
        carried = self.velocity(state) * state.constant([1, 1, 0]) / 9.81**0.5
        return self.feet(state) - state.xp.repeat(carried, len(state.robot.feet), axis=1)

    def truth(self, state: State) -> Array:
        """For the critic."""
        xp, weight = state.xp, 9.81 * state.robot.mass
        errors = (self.lean, self.heading, self.velocity, self.height, self.lift, self.feet)
        joint_vel = state.joint_vel - row(state, self._poses.joint_vel)
        legs = xp.stack([joint_vel[:, joint] for joint in self.legs], axis=1)
        loads = xp.clip(state.foot_force / weight, 0.0, 1.0)
        return xp.concat([*(x(state) for x in errors), self.turning(state), legs, loads], axis=1)

    def lost(self, state: State) -> Array:
        """(N,) whether the robot is too far from the motion to get back to it."""
        limits = {self.lean: 0.55, self.height: 0.25, self.feet: 0.65}
        nearness = [follow(state, error, limit) for error, limit in limits.items()]
        return state.xp.any(state.xp.stack(nearness, axis=1) < 0.5, axis=1)


def follow(state: State, error: Callable[[State], Array], tolerance: float) -> Array:
    """1 without an error, and a half where its length is `tolerance`."""
    return 1 / (1 + state.xp.sum(error(state) ** 2, axis=1) / tolerance**2)


def next_start(state: State, steps: int) -> Array:
    """Anywhere in the motion; more often at its start, and shortly before a failure."""
    xp, (anywhere, run_up, chance) = state.xp, state.xp.unstack(state.uniform(3), axis=1)
    before = state.reference_step - (RUN_UP[0] + run_up * (RUN_UP[1] - RUN_UP[0])) / DT
    step = xp.where(state.failed & (chance < RETRY), before, anywhere * steps - 1 / DT)
    return xp.floor(xp.clip(step, 0.0, steps - 1.0))


def in_motion(state: State, pose: Pose, poses: Pose) -> Pose:
    """A start: the motion's own state, a little disturbed."""
    step = state.levels["start"]
    lifted = state.xp.where(step[:, None] > 0, 0.003, state.uniform(1, 0.0, DROP))
    at_start = partial(row, state, step=step)
    return replace(
        pose,
        base_pos=(at_start(poses.base_pos[:, 2:]) + lifted) * state.constant([0, 0, 1]),
        base_quat=at_start(poses.base_quat),
        joint_pos=at_start(poses.joint_pos) + state.uniform(len(state.robot.joints), -0.02, 0.02),
        base_vel=at_start(poses.base_vel) + state.uniform(3, -0.1, 0.1),
        gyro=at_start(poses.gyro) + state.uniform(3, -0.2, 0.2),
        joint_vel=at_start(poses.joint_vel),
    )


def cues(motion: PreparedMotion, errors: Errors) -> Array:
    """What the actor is told of the motion in each step."""
    poses, steps = motion.poses, len(motion.targets)
    later = [np.minimum(np.arange(steps) + ahead, steps - 1) for ahead in AHEAD]
    coming = np.hstack([motion.stance, errors.lifts, errors.speeds[:, :2], poses.gyro[:, 2:]])
    parts = np.hstack(
        [poses.joint_pos[:, errors.legs], errors.down[:, :2], *(coming[x] for x in later)]
    )
    # Normalising would blow up a column that hardly changes.
    return parts * (np.ptp(parts, axis=0) > 0.01)


def imperfect(robot: Robot) -> Randomisation:
    """A little wider than the test's conditions, and with errors that those leave out."""
    return Randomisation(
        friction=(0.35, 1.05),
        payload=(-0.03, 0.12),
        delay=(0.0, max(robot.delay, 0.02)),
        joint_drag=(-0.2, 1.4),
        motor_curve=1.0,
        kp=(0.9, 1.1),
        kd=(0.8, 1.2),
        armature=(0.8, 1.5),
        link_mass=(0.92, 1.12),
        joint_zero=(-0.01, 0.01),
        centre_of_mass=(-0.025 * robot.height, 0.025 * robot.height),
        gyro_bias=(-0.02, 0.02),
        imu_tilt=(-0.015, 0.015),
        noise=SENSOR_NOISE,
        push_speed=0.12 * robot.height**0.5,
        push_seconds=3.0,
    )


def listed(values: Array) -> Any:
    return (np.round(values, 4) + 0.0).tolist()


def track(robot: Robot, motion: Motion) -> Task:
    prepared = prepare_motion(motion, robot, DT)
    logger.info("%s", "\n  ".join([f"prepared {motion.name}:", *prepared.repairs]))
    poses, errors, steps = prepared.poses, Errors(prepared, robot), len(prepared.targets)
    if (moved := error_of_standing(robot, poses, prepared.recorded)) < LEAST_MOVE:
        cause = f"{motion.name} is only {moved:.1f} cm from standing still, on average."
        raise InputError(cause, f"A test needs {LEAST_MOVE:g} cm or more to tell the two apart.")
    legs = errors.legs
    reference = Reference(poses=listed(poses.joint_pos), targets=listed(prepared.targets))
    return Task(
        name="track",
        robot=robot,
        actor=(
            Deviation(name="gyro", rows=listed(poses.gyro)),
            Deviation(name="joint_pos", parts=tuple(legs), rows=listed(poses.joint_pos[:, legs])),
            Deviation(name="joint_vel", parts=tuple(legs), rows=listed(poses.joint_vel[:, legs])),
            base_error(prepared, robot),
            LastAction(),
            Cue(rows=listed(cues(prepared, errors))),
        ),
        critic={"truth": errors.truth},
        rewards={
            "joints": Reward(follow, 2.0, error=errors.joints, tolerance=0.4),
            "lean": Reward(follow, 2.0, error=errors.lean, tolerance=0.1),
            "heading": Reward(follow, 1.5, error=errors.heading, tolerance=0.3),
            "turning": Reward(follow, 0.5, error=errors.turning, tolerance=0.9),
            "velocity": Reward(follow, 1.5, error=errors.velocity, tolerance=0.3),
            "footing": Reward(follow, 4.0, error=errors.footing, tolerance=0.15),
            "lift": Reward(follow, 1.0, error=errors.lift, tolerance=0.04),
            "failure": Reward(terms.failure, -200.0),
            "impact": Reward(terms.impact, -1.0),
            "overload": Reward(terms.overload, -1.5),
            "action_change": Reward(terms.action_change, -0.02),
        },
        terminations={"lost": errors.lost},
        curricula={"start": partial(next_start, steps=steps)},
        starts={"in_motion": partial(in_motion, poses=poses)},
        reference_start=lambda state: state.levels["start"],
        actions=Actions(joints=prepared.legs, origin=reference, scale=0.25),
        randomisation=imperfect(robot),
        smoothing=0.6,
        collisions="all" if prepared.goes_down else "feet",
        self_collision=prepared.leg_pairs,
        control_dt=DT,
        # In longer steps, a light foot under a stiff ankle chatters on the ground.
        substeps=4,
        episode_seconds=6.0,
        metadata={
            "start_joint_pos": listed(poses.joint_pos[0]),
            "motion_seconds": round((steps - 1) * DT, 2),
            "motion": {
                "name": motion.name,
                **{x: listed(getattr(poses, x)) for x in ("base_pos", "base_quat", "joint_pos")},
                "recorded": [prepared.recorded.start, prepared.recorded.stop],
                "repairs": list(prepared.repairs),
            },
        },
        defaults={**DEFAULTS, "ppo.anneal_after": 2 * steps},
    )
