"""The task `get-up`: from any way of lying to the standing pose."""

from functools import cache, partial

from sdr_os.api import Array, Robot
from sdr_os.tasks import Actions, Proportions, Reward, State, Task, fallen_poses, symmetric, terms
from sdr_os.tasks.builtin import skill

FALLS, FALLS_SEED = 256, 2**32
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
def legs_below(state: State) -> Array:
    """Wide enough to lead a leg back from above the robot's back."""
    xp = state.xp
    return righted(state) * (1 - xp.mean(xp.abs(state.joint_offset), axis=1))


@symmetric
def standing(state: State) -> Array:
    stance = skill.in_stance(state, tolerance=0.15) * skill.feet_down(state)
    return risen(state) * stance * (1 + skill.stillness(state))


@symmetric
def rush(state: State) -> Array:
    """The base's squared speed. There is time to roll over, where a leap would be quicker."""
    return state.xp.sum(state.velocity**2, axis=1)


def get_up(robot: Robot) -> Task:
    skill.require_four_legs(robot, "get up")
    falls = cache(partial(fallen_poses, robot, FALLS, FALLS_SEED))
    return Task(
        name="get-up",
        robot=robot,
        actor=skill.SENSES,
        critic={"truth": skill.truth},
        starts={"fallen": lambda state, pose: terms.one_of(state, pose, falls(), share=0.85)},
        rewards={
            "upright": Reward(upright, 4.0),
            "risen": Reward(risen, 1.5),
            "legs_below": Reward(legs_below, 2.0),
            "standing": Reward(standing, 2.0),
            "whirl": Reward(terms.whirl, -0.02),
            "rush": Reward(rush, -1.0 / Proportions.of(robot).leg),
            "impact": Reward(terms.impact, -12.0),
            "overload": Reward(terms.overload, -0.5),
            "action_change": Reward(terms.action_change, -0.01),
            "jerk": Reward(terms.jerk, -0.005),
        },
        terminations={},
        randomisation=skill.imperfect(robot),
        actions=Actions(scale=0.6, origin="present"),
        smoothing=0.6,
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
