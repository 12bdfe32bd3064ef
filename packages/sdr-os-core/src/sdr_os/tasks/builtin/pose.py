"""The task `pose`: hold a height, roll, pitch and yaw, with the feet in place."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sdr_os.api import Array, InputError, Robot
from sdr_os.tasks import (
    Actions,
    Command,
    Proportions,
    Reading,
    Reward,
    State,
    Task,
    can_reach,
    footholds,
    symmetric,
    terms,
)
from sdr_os.tasks.builtin import skill

HEIGHTS, ROLL, PITCH, YAW = (0.6, 1.1), 0.3, 0.4, 0.3
"""Shares of the standing height, and rad either way."""
TOLERANCES = (0.015, 0.05, 0.05, 0.05)
LEAST_REACH = 1 / 3


def wanted(state: State, stance: ArrayLike, tallest: float) -> Array:
    """The command, but no higher than the longest leg allows. Straining for more tips it over."""
    xp, (height, roll, pitch, yaw) = state.xp, state.xp.unstack(state.commands["pose"], axis=1)
    ahead, left = np.abs(stance).max(axis=1).tolist()
    most = tallest - ahead * xp.abs(xp.sin(pitch)) - left * xp.abs(xp.sin(roll))
    return xp.stack([xp.minimum(height, most), roll, pitch, yaw], axis=1)


def errors(state: State, stance: ArrayLike, tallest: float) -> Array:
    """(N, 4) from the commanded pose, in tolerances. The feet's pattern says where yaw is zero."""
    xp, (down_x, down_y, down_z) = state.xp, state.xp.unstack(state.gravity, axis=1)
    roll = xp.atan2(-down_y, -down_z)
    pitch = xp.atan2(down_x, xp.sqrt(down_y**2 + down_z**2))
    (ahead, left), (x, y) = state.constant(stance), skill.feet_below(state)
    yaw = xp.atan2(x @ left - y @ ahead, x @ ahead + y @ left)
    error = xp.stack([state.height, roll, pitch, yaw], axis=1) - wanted(state, stance, tallest)
    height_tolerance = TOLERANCES[0] * Proportions.of(state.robot).leg
    return error / state.constant([height_tolerance, *TOLERANCES[1:]])


@symmetric
def hold_pose(state: State, stance: ArrayLike, tallest: float) -> Array:
    """1 in the pose. It slopes far from there, and steeply near by."""
    xp, squares = state.xp, errors(state, stance, tallest) ** 2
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


def ranges(robot: Robot) -> tuple[tuple[float, float], ...]:
    low, high = HEIGHTS
    return (low * robot.height, high * robot.height), (-ROLL, ROLL), (-PITCH, PITCH), (-YAW, YAW)


def draw(state: State) -> Array:
    """Often a corner of the range, where a robot tips over unless it has been there before."""
    xp, kind, (low, high) = state.xp, state.uniform(1), np.transpose(ranges(state.robot))
    share = xp.clip(state.uniform(4, -1, 1) * xp.where(kind < 0.15, 8.0, 1.2), -1.0, 1.0)
    anywhere = state.constant((high + low) / 2) + share * state.constant((high - low) / 2)
    is_at_rest = (kind > 0.9) | ((kind > 0.6) & (state.uniform(4) < 0.5))
    return xp.where(is_at_rest, state.constant([state.robot.height, 0.0, 0.0, 0.0]), anywhere)


def require_reach(robot: Robot) -> None:
    lowest, highest = np.transpose(ranges(robot))
    share = can_reach(robot, np.random.default_rng(0).uniform(lowest, highest, (200, 4))).mean()
    if share < LEAST_REACH:
        raise InputError(
            f"{robot.name} cannot pose: its legs reach only {share:.0%} of the poses.",
            "Check the joints' limits and the standing pose in its robot.toml.",
        )


def pose(robot: Robot) -> Task:
    skill.require_four_legs(robot, "pose")
    require_reach(robot)
    feet, low = footholds(robot)[:, :2], HEIGHTS[0] * robot.height
    level = np.outer(np.linspace(1, 2, 100) * robot.height, [1, 0, 0, 0])
    tallest = float(level[can_reach(robot, level), 0].max(initial=0) + 0.05 * robot.leg_length)
    legs: dict[str, Any] = {"stance": (feet - feet.mean(axis=0)).T, "tallest": tallest}
    command = Command(
        ranges=ranges(robot),
        rest=(robot.height, 0.0, 0.0, 0.0),
        mirror_signs=(1, -1, 1, -1),
        draw=draw,
        seconds=1.5,
        ramp_seconds=0.5,
    )
    postures = {"sit": [0.8 * robot.height, 0.0, -PITCH, 0.0], "lie": [low, 0.0, 0.0, 0.0]}
    return Task(
        name="pose",
        robot=robot,
        commands={"pose": command},
        actor=(*skill.SENSES, Reading(name="pose", scale=6.0)),
        critic={"truth": skill.truth, "strays": strays, "errors": partial(errors, **legs)},
        rewards={
            "hold_pose": Reward(hold_pose, 16.0, **legs),
            "feet_down": Reward(skill.feet_down, 3.0),
            "slip": Reward(terms.slip, -3.5 / Proportions.of(robot).leg),
            "stray": Reward(stray, -12.0),
            "sway": Reward(sway, -80.0, stance=feet.T),
            "failure": Reward(terms.failure, -30.0),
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
        defaults={
            **skill.DEFAULTS,
            "ppo.gamma": 0.95,
            "ppo.entropy": 0.006,
            "ppo.anneal_after": 250,
            "network.initial_std": 0.5,
        },
    )
