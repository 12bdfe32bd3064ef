"""The task `lift`: pick a cube up from the table, and hold it at a goal.

Rewards pay for one stage after another: getting the open fingers around the cube from above,
closing them, and carrying it. Episodes start in every stage, so that all are learnt at once.
"""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from sdr_os.api import Array, Robot
from sdr_os.tasks import (
    Actions,
    Command,
    FromTool,
    Grasp,
    LastAction,
    Randomisation,
    Reading,
    Reward,
    Sensor,
    State,
    Task,
    terms,
    to_world,
)
from sdr_os.tasks.builtin import reach
from sdr_os.tasks.builtin.lift_table import (
    LOWEST_GOAL,
    RISE,
    SOFTENED,
    WIDTH,
    in_every_stage,
    workspace,
)

NOISE, BIAS = 0.005 * 3**0.5, 0.005
"""Half widths of the errors in the cube's position, m. The first has a deviation of 5 mm."""
TOUCH, FIRM, CRUSH = 0.2, 3.0, 12.0
"""Forces of a finger on the cube, N."""
ACTION_SCALE = 0.1
"""rad from where a joint is. So an action sets its speed, or the force of a finger on the cube."""
STRONGEST_ACTION = 21.0
"""The most force that an action of 1 may ask of the fingers, N. Those that slide move in metres."""
STARTS = 4000


def cube(state: State) -> Array:
    return state.object_pos[:, 0]


def size(state: State, vectors: Array) -> Array:
    return state.xp.sqrt(state.xp.sum(vectors**2, axis=1))


def within(far: Array) -> Array:
    """1 at 0, falling off steeply over a distance of 1, and gently beyond."""
    return (1 / (1 + far**2) + 1 / (1 + far / 5)) / 2


def forces(state: State) -> Array:
    """(N, 2) of each finger on the cube."""
    assert state.robot.gripper is not None
    fingers = state.robot.gripper.fingers[:2]
    return state.xp.concat([state.body(name).object_force for name in fingers], axis=1)


def astray(state: State, grasp: Grasp) -> Array:
    """(N, 3) from midway between the fingers to the cube."""
    first, second = (state.body(pad.link).point(pad.offset) for pad in grasp.pads)
    return cube(state) - (first + second) / 2


def gripped(state: State) -> Array:
    """Up to 1 while both fingers press firmly on the cube."""
    return state.xp.sqrt(state.xp.clip(state.xp.min(forces(state), axis=1) / FIRM, 0.0, 1.0))


def held(state: State, grasp: Grasp) -> Array:
    """The same, and less if they have it by an edge."""
    off_centre = size(state, astray(state, grasp)) / (0.7 * WIDTH)
    return gripped(state) * state.xp.clip(1.3 - off_centre, 0.0, 1.0)


def around(state: State, grasp: Grasp) -> Array:
    """1 with the cube between the fingers. The way there leads down a funnel over it."""
    xp, way = state.xp, astray(state, grasp)
    aside = size(state, way[:, :2])
    height = xp.clip(3 * (aside - WIDTH / 4), 0.0, 1.7 * WIDTH)
    return within(xp.sqrt(aside**2 + (way[:, 2] + height) ** 2) / (WIDTH / 3))


def fingers(state: State, grasp: Grasp) -> Array:
    """1 with the fingers open, or closed if the cube is between them."""
    xp, robot = state.xp, state.robot
    assert robot.gripper is not None
    position = state.joint_pos[:, robot.joint_names.index(robot.gripper.joint)]
    opening = (position - grasp.holding) / (grasp.opened - grasp.holding)
    inside = xp.clip(2 - size(state, astray(state, grasp)) / (0.3 * WIDTH), 0.0, 1.0)
    return (1 - inside) * (1 - xp.abs(opening - 1)) + inside * (2 - xp.clip(opening, 0.0, None))


def poised(state: State, grasp: Grasp, root: complex, side: float) -> Array:
    """0 with the fingers square to the way from the arm's `root`, and down until they grip.

    `side` is 1 to have the second finger on the left, or -1.
    """
    xp, hand = state.xp, state.body(grasp.arm.tool_link)
    approach, across = (
        to_world(xp, hand.orientation, state.constant([x])) for x in (grasp.approach, grasp.across)
    )
    x, y = xp.unstack(hand.position[:, :2] - state.constant([root.real, root.imag]), axis=1)
    square = side * (x * across[:, 1] - y * across[:, 0]) / xp.sqrt(x * x + y * y + 1e-6)
    return (square - 1) - (1 + approach[:, 2]) * (1 - gripped(state))


def distance(state: State) -> Array:
    return size(state, state.commands["goal"] - cube(state))


def carried(state: State, grasp: Grasp) -> Array:
    """1 with the cube held at the goal."""
    raised = state.xp.clip((cube(state)[:, 2] - WIDTH / 2) / WIDTH, 0.0, 1.0)
    near = state.xp.clip(1 - distance(state) / grasp.arm.chain.length, 0.0, 1.0)
    return held(state, grasp) * (0.2 * raised + near + within(distance(state) / (0.6 * WIDTH))) / 2


def crushing(state: State) -> Array:
    return state.xp.clip(state.xp.max(forces(state), axis=1) / CRUSH - 1, 0.0, 2.0)


def action_scales(grasp: Grasp) -> dict[str, float]:
    robot = grasp.arm.robot
    assert robot.gripper is not None
    gripper = robot.joints[robot.joint_names.index(robot.gripper.joint)]
    gentle = min(ACTION_SCALE, STRONGEST_ACTION * abs(grasp.lever) / gripper.kp)
    return dict.fromkeys(robot.joint_names, ACTION_SCALE) | {gripper.name: gentle}


def slamming(state: State, grasp: Grasp) -> Array:
    """Asking the fingers to close harder than the cube may be gripped. They would hit it so."""
    robot = state.robot
    assert robot.gripper is not None
    index = robot.joint_names.index(robot.gripper.joint)
    closing = -state.action[:, index] * action_scales(grasp)[robot.gripper.joint]
    force = closing * robot.joints[index].kp / grasp.lever
    return state.xp.clip(force / CRUSH - 1, 0.0, 4.0) ** 2


def knocking(state: State) -> Array:
    """The cube's speed while it is not gripped."""
    return (1 - gripped(state)) * state.xp.clip(size(state, state.object_vel[:, 0]), 0.0, 1.0)


def haste(state: State) -> Array:
    return state.xp.sum(state.joint_vel**2, axis=1)


def truth(state: State, grasp: Grasp) -> Array:
    """For the critic."""
    xp, way = state.xp, astray(state, grasp)
    flat = [held(state, grasp), around(state, grasp), carried(state, grasp), distance(state)]
    parts = [xp.clip(way, -WIDTH, WIDTH), cube(state), xp.clip(forces(state), 0.0, CRUSH)]
    return xp.concat([*parts, xp.stack(flat, axis=1)], axis=1)


def imperfect(grasp: Grasp) -> Randomisation:
    """A real cube can jam askew, up to its diagonal. One in soft contacts always turns square. So
    the gripper's reading is made to vary as much, or the actor would wait for that turn."""
    low, high = sorted(WIDTH * share / grasp.lever for share in (1 - 2**0.5, 0.1))
    return replace(
        reach.imperfect(grasp.arm.robot),
        gripper_zero=(round(low, 4), round(high, 4)),
        object_mass=(0.3, 3.5),
        object_friction=(0.45, 1.3),
        object_hardness=SOFTENED,
    )


def lift(robot: Robot) -> Task:
    space, random = workspace(robot), np.random.default_rng(1_000_001)
    grasp, goals = space.grasp, space.points(STARTS, random, lifted=True)
    assert robot.tool is not None
    heights = (LOWEST_GOAL, LOWEST_GOAL + RISE * abs(space.ahead))
    goal = Command(
        ranges=space.ranges(heights),
        rest=(*space.cube.place, round(float(np.mean(heights)), 3)),
        draw=partial(reach.one_row, rows=goals),
    )
    seen = Sensor(
        term=cube,
        rest=space.cube.at_rest,
        noise=NOISE,
        bias=BIAS,
        meaning="the cube's centre in the frame of the root link, m",
    )
    across = complex(*grasp.axes(space.ready[None])[1][0, :2]) / space.ahead
    senses = [Reading(name=name) for name in reach.NOISE if name in robot.sensors]
    ways = [
        FromTool(name=name, chain=grasp.arm.chain, within=most)
        for name, most in product(("object_pos", "goal"), (None, WIDTH))
    ]
    return Task(
        name="lift",
        robot=robot,
        objects=(space.cube,),
        commands={"goal": goal},
        sensors={"object_pos": seen},
        actor=(*senses, Reading(name="object_pos"), LastAction(), *ways),
        critic={"truth": partial(truth, grasp=grasp)},
        rewards={
            "around": Reward(around, 6.0, grasp=grasp),
            "fingers": Reward(fingers, 1.0, grasp=grasp),
            "poised": Reward(
                poised, 1.5, grasp=grasp, root=space.centre, side=float(np.sign(across.imag))
            ),
            "held": Reward(held, 1.0, grasp=grasp),
            "carried": Reward(carried, 12.0, grasp=grasp),
            "collided": Reward(reach.collided, -15.0),
            "crushing": Reward(crushing, -10.0),
            "slamming": Reward(slamming, -2.0, grasp=grasp),
            "knocking": Reward(knocking, -20.0),
            "haste": Reward(haste, -0.08),
            "action_change": Reward(terms.action_change, -0.05),
        },
        terminations={},
        metrics={"distance": distance},
        starts={"stage": partial(terms.one_of, poses=in_every_stage(space, goals, random))},
        randomisation=imperfect(grasp),
        actions=Actions(origin="present", scale=action_scales(grasp)),
        smoothing=0.6,
        bodies=(robot.tool.link, *(pad.link for pad in grasp.pads)),
        collisions="all",
        self_collision=True,
        episode_seconds=4.0,
        substeps=reach.substeps(robot),
        metadata={
            "tool": robot.tool.model_dump(mode="json"),
            "object_ranges": space.ranges((WIDTH / 2, WIDTH / 2)),
        },
        defaults={
            "training.envs": 512,
            "training.horizon": 24,
            "training.budget": 40_000_000,
            "training.screen_every": 50,
            "training.screen_limit": 1.0,
            "training.averaging": 0.95,
            "ppo.gamma": 0.98,
            "ppo.kl_target": 0.012,
            "ppo.anneal_after": 250,
            "ppo.entropy": 0.001,
            "ppo.learning_rate": 0.003,
            "network.actor": [128, 64],
            "network.critic": [128, 64],
            "network.initial_std": 0.6,
        },
    )
