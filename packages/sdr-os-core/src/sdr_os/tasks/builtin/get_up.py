"""The task `get-up`: from any way of lying to the standing pose."""

from collections.abc import Callable
from functools import cache, partial

from numpy.typing import ArrayLike

from sdr_os.api import Array, Robot
from sdr_os.tasks import (
    Actions,
    Proportions,
    Reward,
    State,
    Task,
    fallen_poses,
    footholds,
    symmetric,
    terms,
)
from sdr_os.tasks.builtin import skill

FALLS, FALLS_SEED = 384, 2**32
"""No test has that seed."""


@symmetric
def upright(state: State) -> Array:
    """From 0 on the back to 1 on the feet, in step with the angle."""
    xp = state.xp
    sine = xp.sqrt(xp.sum(state.gravity[:, :2] ** 2, axis=1))
    return xp.atan2(sine, state.gravity[:, 2]) / xp.pi


def righted(state: State) -> Array:
    """From 0 at a tilt of 45 degrees to 1 when level. Only then do height and posture count."""
    return state.xp.clip((-state.gravity[:, 2] - 0.7) / 0.3, 0.0, 1.0)


@symmetric
def risen(state: State) -> Array:
    return righted(state) * state.xp.clip(state.height / (0.95 * state.robot.height), 0.0, 1.0)


@symmetric
def legs_below(state: State, stance: ArrayLike) -> Array:
    """1 with each foot on its spot. From the belly, that leads through folded legs."""
    xp, (x, y), (ahead, left) = state.xp, skill.feet_below(state), state.constant(stance)
    distances = xp.sqrt((x - ahead) ** 2 + (y - left) ** 2 + state.foot_height**2)
    return righted(state) * (1 - xp.mean(distances, axis=1) / state.robot.leg_length)


@symmetric
def standing(state: State) -> Array:
    stance = skill.in_stance(state, tolerance=0.15) * skill.feet_down(state)
    return risen(state) * stance * (1 + skill.stillness(state))


@symmetric
def rush(state: State) -> Array:
    """The base's squared speed. There is time to roll over, where a leap would be quicker."""
    return state.xp.sum(state.velocity**2, axis=1)


@symmetric
def flail(state: State, calm: float) -> Array:
    """The squares of how far the joints' speeds exceed `calm`, as shares of it."""
    return state.xp.sum(
        state.xp.clip(state.xp.abs(state.joint_vel) / calm - 1, 0.0, None) ** 2, axis=1
    )


def care(state: State) -> Array:
    """The curriculum, from 0 to 1: first get up at all, and then gently."""
    return state.xp.clip(state.levels["care"] + 1.0 * (risen(state) - 0.8), 0.0, 1.0)


@symmetric
def with_care(state: State, cost: Callable[[State], Array]) -> Array:
    """A robot that is punished in full for its first wild tries learns to lie still."""
    return (0.1 + 0.9 * state.levels["care"]) * cost(state)


def get_up(robot: Robot) -> Task:
    skill.require_four_legs(robot, "get up")
    falls = cache(partial(fallen_poses, robot, FALLS, FALLS_SEED))
    leg = Proportions.of(robot).leg
    return Task(
        name="get-up",
        robot=robot,
        actor=skill.SENSES,
        critic={"truth": skill.truth, "care": lambda state: state.levels["care"][:, None]},
        curricula={"care": care},
        starts={"fallen": lambda state, pose: terms.one_of(state, pose, falls(), share=0.85)},
        rewards={
            "upright": Reward(upright, 4.0),
            "risen": Reward(risen, 3.0),
            "legs_below": Reward(legs_below, 4.0, stance=footholds(robot)[:, :2].T),
            "standing": Reward(standing, 2.0),
            "whirl": Reward(with_care, -0.1 * leg, cost=terms.whirl),
            "rush": Reward(with_care, -4.0 / leg, cost=rush),
            "flail": Reward(with_care, -0.2, cost=partial(flail, calm=3.0 / leg**0.5)),
            "impact": Reward(with_care, -60.0, cost=terms.impact),
            "overload": Reward(terms.overload, -0.5),
            "action_change": Reward(terms.action_change, -0.01),
            "jerk": Reward(terms.jerk, -0.005),
        },
        terminations={},
        randomisation=skill.imperfect(robot),
        actions=Actions(scale=1.5),
        smoothing=0.9,
        collisions="all",
        self_collision=True,
        episode_seconds=3.0,
        metadata={"guards_off": ["tilt"]},
        defaults={
            **skill.DEFAULTS,
            "ppo.gamma": 0.98,
            "ppo.entropy": 0.01,
            "network.initial_std": 1.0,
        },
    )
