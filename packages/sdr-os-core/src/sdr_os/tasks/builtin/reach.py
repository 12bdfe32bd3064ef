"""The task `reach`: bring an arm's tool to a goal, and hold it there.

Inverse kinematics plans the way. The actor learns what the servos need to follow that plan, since
they lag, sag under the arm's weight, and differ from one arm to the next.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Array, InputError, Pose, Robot
from sdr_os.tasks import (
    Actions,
    Arm,
    Command,
    LastAction,
    Randomisation,
    Reading,
    Reward,
    State,
    Task,
    inverse_kinematics,
    terms,
)

NOISE = {"joint_pos": 0.002, "joint_vel": 0.15}
"""Half widths. A hobby servo's encoder has steps of 0.0015 rad."""
POSTURES = 4000
"""From which training draws its goals and starts."""


def tool(state: State) -> Array:
    """(N, 3) where the tool is."""
    assert state.robot.tool is not None
    return state.body(state.robot.tool.link).point(state.robot.tool.offset)


def miss(state: State) -> Array:
    """(N, 3) from the tool to the goal."""
    return state.commands["goal"] - tool(state)


def distance(state: State) -> Array:
    return state.xp.sqrt(state.xp.sum(miss(state) ** 2, axis=1))


def at_goal(state: State, tolerance: float = 0.005) -> Array:
    """1 with the tool at the goal. It slopes far from there, and steeply within `tolerance` m."""
    far = distance(state) / tolerance
    return (1 / (1 + far**2) + 1 / (1 + far / 4)) / 2


def nearness(state: State) -> Array:
    """For the critic: the last centimetres to the goal, and how far it is at all."""
    xp, far = state.xp, distance(state)[:, None]
    return xp.concat([xp.clip(miss(state), -0.03, 0.03), far, at_goal(state)[:, None]], axis=1)


def collided(state: State) -> Array:
    """With the table, or with itself."""
    return state.grounded + state.self_contact > 0


def one_row(state: State, rows: NDArray[np.float64]) -> Array:
    xp, place = state.xp, state.uniform(1, 0.0, len(rows) - 1e-3)[:, 0]
    return xp.take(state.constant(rows), xp.astype(place, xp.int64), axis=0)


def anywhere(state: State, pose: Pose, postures: NDArray[np.float64]) -> Pose:
    """Half of the episodes start at home."""
    drawn = state.xp.where(state.uniform(1) < 0.5, one_row(state, postures), pose.joint_pos)
    return replace(pose, joint_pos=drawn)


def imperfect(robot: Robot) -> Randomisation:
    """A little wider than the test's conditions."""
    return Randomisation(
        delay=(0.0, min(0.1, max(robot.delay, 0.02) + 0.01)),
        joint_drag=(0.0, 3.0),
        motor_curve=1.0,
        kp=(0.7, 1.3),
        kd=(0.7, 1.3),
        strength=(0.85, 1.05),
        joint_zero=(-0.003, 0.003),
        armature=(0.8, 1.2),
        link_mass=(0.85, 1.35),
        noise=NOISE,
    )


def require_arm(robot: Robot) -> Arm:
    arm = Arm(robot)
    if (count := len(arm.chain.links)) < 3:
        raise InputError(
            f"{robot.name} cannot reach: that takes three joints to the tool, not {count}.",
            "`sdr-os robots check` shows where the tool is.",
        )
    if "joint_pos" not in robot.sensors:
        raise InputError(
            f"{robot.name} cannot reach without measuring joint_pos.",
            "`sensors` in its robot.toml lists what it measures.",
        )
    return arm


def substeps(robot: Robot) -> int:
    """Stiff servos on light rotors need shorter steps than 10 ms."""
    rates = np.sqrt(robot.per_joint("kp") / robot.per_joint("armature").clip(1e-9))
    return min(4, max(2, math.ceil(0.02 * rates.max())))


def reach(robot: Robot) -> Task:
    arm = require_arm(robot)
    assert robot.tool is not None
    plan, postures = inverse_kinematics(arm, "goal"), arm.postures(POSTURES, seed=1_000_001)
    goal = Command(
        ranges=plan.ranges,
        rest=tuple(arm.tool(arm.home)[0].round(4).tolist()),
        draw=partial(one_row, rows=arm.tool(postures)),
        seconds=3.0,
    )
    senses = [Reading(name=name) for name in NOISE if name in robot.sensors]
    return Task(
        name="reach",
        robot=robot,
        commands={"goal": goal},
        actor=(*senses, LastAction(), plan),
        critic={"nearness": nearness},
        rewards={
            "at_goal": Reward(at_goal, 10.0),
            "failure": Reward(terms.failure, -50.0),
            "action_change": Reward(terms.action_change, -0.1),
        },
        terminations={"collided": collided},
        metrics={"distance": distance},
        starts={"anywhere": partial(anywhere, postures=postures)},
        randomisation=imperfect(robot),
        actions=Actions(joints=tuple(robot.joint_names[j] for j in arm.chain.joints), scale=0.04),
        smoothing=0.7,
        bodies=(robot.tool.link,),
        collisions="all",
        self_collision=True,
        episode_seconds=8.0,
        substeps=substeps(robot),
        metadata={"tool": robot.tool.model_dump(mode="json")},
        defaults={
            "training.envs": 512,
            "training.horizon": 16,
            "training.budget": 10_000_000,
            "training.screen_every": 15,
            "training.averaging": 0.9,
            "ppo.gamma": 0.9,
            "ppo.learning_rate": 0.003,
            "ppo.entropy": 0.0,
            "network.initial_std": 0.4,
        },
    )
