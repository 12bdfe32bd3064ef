"""The task `jump`: stand, and when asked, jump that high and land on the spot."""

from sdr_os.api import Array, InputError, Robot
from sdr_os.tasks import (
    Actions,
    Command,
    Proportions,
    Reward,
    State,
    Task,
    Trigger,
    highest_jump,
    symmetric,
    terms,
)
from sdr_os.tasks.builtin import skill

HEIGHTS = (0.10, 0.25)
"""Of a Go2's jumps, m."""
PUSH, FLIGHT, APEX, LANDED, OVER = 0.3, 0.42, 0.7, 1.0, 1.6
"""Seconds after the request, for a Go2."""
CROUCH = 0.55


def heights(robot: Robot) -> tuple[float, float]:
    length = Proportions.of(robot).length
    return HEIGHTS[0] * length, HEIGHTS[1] * length


def moment(state: State) -> Array:
    """How far the jump has come, in a Go2's seconds. While the robot is to stand, it is over."""
    time = state.trigger_time / Proportions.of(state.robot).leg ** 0.5
    return state.xp.where(state.triggered > 0, time, OVER)


def between(state: State, start: float, end: float) -> Array:
    return state.xp.astype((moment(state) > start) & (moment(state) <= end), state.xp.float32)


@symmetric
def crouch(state: State) -> Array:
    """1 when the base sinks smoothly, to be low when the push begins."""
    wanted = 1 - (1 - CROUCH) * state.xp.sin(moment(state) / PUSH * state.xp.pi / 2) ** 2
    error = state.xp.abs(state.height / state.robot.height - wanted)
    return between(state, 0, PUSH) * (1 - 2 * error)


@symmetric
def reach_apex(state: State, tolerance: float) -> Array:
    """Up to 2 when the base has risen as high as was asked, or is on its way there."""
    xp, peak = state.xp, state.memory("peak", 1)
    peak[:, 0] = xp.maximum(peak[:, 0], state.height) * between(state, PUSH, LANDED)
    coasting = state.height + xp.clip(state.world_velocity[:, 2], 0.0, None) ** 2 / (2 * 9.81)
    error = xp.maximum(peak[:, 0], coasting) - state.robot.height - state.triggered
    score = 1 - xp.abs(error) / state.robot.height + 1 / (1 + (error / tolerance) ** 2)
    return between(state, FLIGHT, LANDED) * score


@symmetric
def airborne(state: State, clearance: float) -> Array:
    """Without this, a low jump is only a stretch."""
    lowest = state.xp.min(state.foot_height, axis=1)
    return between(state, FLIGHT, APEX) * state.xp.clip(lowest / clearance, 0.0, 1.0)


@symmetric
def hop(state: State, clearance: float) -> Array:
    """The feet's height before the push and after the landing. One request is one take-off."""
    xp, is_down = state.xp, between(state, 0, PUSH) + between(state, LANDED, OVER)
    return is_down * xp.mean(xp.clip(state.foot_height / clearance, 0.0, 1.0), axis=1)


@symmetric
def standing(state: State) -> Array:
    level = 1 / (1 + ((state.height / state.robot.height - 1) / 0.05) ** 2)
    rest = skill.feet_down(state) * (level + skill.in_stance(state, 0.15) + skill.stillness(state))
    return between(state, LANDED, OVER) * rest


@symmetric
def drift(state: State) -> Array:
    """The base's speed along the ground."""
    return state.xp.sqrt(state.xp.sum(state.world_velocity[:, :2] ** 2, axis=1))


def jump(robot: Robot) -> Task:
    skill.require_four_legs(robot, "jump")
    (low, high), size = heights(robot), Proportions.of(robot)
    if (most := highest_jump(robot)) < high:
        raise InputError(
            f"{robot.name} cannot jump {100 * high:.0f} cm: its motors could lift it "
            f"{100 * max(most, 0):.0f} cm at best.",
            "Check `effort_limit`, `velocity_limit` and `kp` in its robot.toml.",
        )

    def draw(state: State) -> Array:
        height = state.xp.clip(state.uniform(1, 0.85 * low, 1.1 * high), low, high)
        return state.xp.where(state.uniform(1) < 0.5, height, 0.0)

    seconds = round(OVER * size.leg**0.5, 2)
    return Task(
        name="jump",
        robot=robot,
        commands={
            "jump": Command(
                ranges=((0.0, high),), rest=(0.0,), mirror_signs=(1,), seconds=0.4, draw=draw
            )
        },
        actor=(*skill.SENSES, Trigger(name="jump", seconds=seconds)),
        critic={"truth": skill.truth, "peak": lambda state: state.memory("peak", 1)},
        rewards={
            "crouch": Reward(crouch, 5.0),
            "reach_apex": Reward(reach_apex, 6.0, tolerance=0.03 * size.length),
            "airborne": Reward(airborne, 3.0, clearance=0.04 * size.length),
            "hop": Reward(hop, -4.0, clearance=0.01 * size.length),
            "standing": Reward(standing, 1.5),
            "alive": Reward(terms.alive, 2.0),
            "drift": Reward(drift, -3.0 / size.speed),
            "tilt": Reward(terms.tilt, -15.0),
            "whirl": Reward(terms.whirl, -0.1),
            "impact": Reward(terms.impact, -1.0, gentle=3.5),
            "overload": Reward(terms.overload, -0.5),
            "action_change": Reward(terms.action_change, -0.02),
            "jerk": Reward(terms.jerk, -0.01),
        },
        terminations={"fallen": skill.toppled},
        randomisation=skill.imperfect(robot),
        actions=Actions(scale=0.6),
        smoothing=0.5,
        collisions="all",
        episode_seconds=6.0,
        metadata={"jump_heights": [low, high], "jump_seconds": seconds},
        defaults={**skill.DEFAULTS, "ppo.gamma": 0.97, "network.initial_std": 0.5},
    )
