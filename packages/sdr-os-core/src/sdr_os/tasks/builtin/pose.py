"""The task `pose`: hold a height, roll, pitch and yaw, with the feet in place."""

from functools import partial

from numpy.typing import ArrayLike

from sdr_os.api import Array, Robot
from sdr_os.tasks import (
    Actions,
    Command,
    Proportions,
    Reading,
    Reward,
    State,
    Task,
    footholds,
    symmetric,
    terms,
)
from sdr_os.tasks.builtin import skill

HEIGHTS, ROLL, PITCH, YAW = (0.6, 1.1), 0.3, 0.4, 0.3
"""Shares of the standing height, and rad either way."""
TOLERANCES = (0.015, 0.05, 0.05, 0.05)


def errors(state: State, stance: ArrayLike) -> Array:
    """(N, 4) from the commanded pose, in tolerances. The feet's pattern says where yaw is zero."""
    xp, (down_x, down_y, down_z) = state.xp, state.xp.unstack(state.gravity, axis=1)
    roll = xp.atan2(-down_y, -down_z)
    pitch = xp.atan2(down_x, xp.sqrt(down_y**2 + down_z**2))
    (ahead, left), (x, y) = state.constant(stance), skill.feet_below(state)
    yaw = xp.atan2(x @ left - y @ ahead, x @ ahead + y @ left)
    error = xp.stack([state.height, roll, pitch, yaw], axis=1) - state.commands["pose"]
    height_tolerance = TOLERANCES[0] * Proportions.of(state.robot).leg
    return error / state.constant([height_tolerance, *TOLERANCES[1:]])


@symmetric
def hold_pose(state: State, stance: ArrayLike) -> Array:
    """1 in the pose. It slopes far from there, and steeply near by."""
    xp, squares = state.xp, errors(state, stance) ** 2
    return xp.mean(1 / (1 + squares / 16) + 1 / (1 + 2 * squares), axis=1) / 2


def strays(state: State) -> Array:
    """(N, F): how far each foot is from where it began the episode, in leg lengths."""
    xp, spots = state.xp, state.memory("spots", 3 * len(state.robot.feet))
    now = xp.reshape(state.foot_pos, spots.shape)
    spots[...] = xp.where(state.time[:, None] < 0.2, now, spots)
    moved = xp.reshape(now - spots, state.foot_pos.shape)
    return xp.sqrt(xp.sum(moved**2, axis=2)) / state.robot.leg_length


@symmetric
def stray(state: State, free: float = 0.04) -> Array:
    """Round feet roll a little, which is `free`."""
    return state.xp.sum(state.xp.clip(strays(state) - free, 0.0, 0.2), axis=1)


@symmetric
def sway(state: State, stance: ArrayLike) -> Array:
    """The square of how far the base is from above its place among the feet, in leg lengths."""
    xp, (x, y), (ahead, left) = state.xp, skill.feet_below(state), state.constant(stance)
    return (xp.mean(x - ahead, axis=1) ** 2 + xp.mean(y - left, axis=1) ** 2) / (
        state.robot.leg_length**2
    )


def pose(robot: Robot) -> Task:
    skill.require_four_legs(robot, "pose")
    feet, (low, high) = footholds(robot)[:, :2], (share * robot.height for share in HEIGHTS)
    stance = (feet - feet.mean(axis=0)).T
    command = Command(
        ranges=((low, high), (-ROLL, ROLL), (-PITCH, PITCH), (-YAW, YAW)),
        rest=(robot.height, 0.0, 0.0, 0.0),
        mirror_signs=(1, -1, 1, -1),
        part_at_rest=0.2,
        bold=0.2,
        seconds=1.5,
        ramp_seconds=0.5,
    )
    postures = {"sit": [0.8 * robot.height, 0.0, -PITCH, 0.0], "lie": [low, 0.0, 0.0, 0.0]}
    return Task(
        name="pose",
        robot=robot,
        commands={"pose": command},
        actor=(*skill.SENSES, Reading(name="pose", scale=6.0)),
        critic={"truth": skill.truth, "strays": strays, "errors": partial(errors, stance=stance)},
        rewards={
            "hold_pose": Reward(hold_pose, 8.0, stance=stance),
            "feet_down": Reward(skill.feet_down, 3.0),
            "slip": Reward(terms.slip, -6.0 / Proportions.of(robot).leg),
            "stray": Reward(stray, -20.0),
            "sway": Reward(sway, -20.0, stance=feet.T),
            "self_contact": Reward(terms.self_contact, -2.0),
            "overload": Reward(terms.overload, -0.5),
            "action_change": Reward(terms.action_change, -0.05),
            "jerk": Reward(terms.jerk, -0.02),
        },
        terminations={"fallen": skill.toppled},
        randomisation=skill.imperfect(robot),
        actions=Actions(scale=0.4),
        smoothing=0.7,
        collisions="all",
        episode_seconds=6.0,
        metadata={"postures": postures},
        defaults={**skill.DEFAULTS, "ppo.gamma": 0.95, "network.initial_std": 0.4},
    )
