"""The task `lift`: pick a cube up from the table, and hold it at a goal.

Rewards pay for one stage after another: getting the open fingers around the cube from above,
closing them, and carrying it. Episodes start in every stage, so that all are learnt at once.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Array, InputError, Pose, Robot
from sdr_os.tasks import (
    Actions,
    Box,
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
    standing_pose,
    terms,
    to_world,
)
from sdr_os.tasks.builtin import reach

Floats = NDArray[np.float64]

WIDTH, MASS, LOWEST_GOAL = 0.03, 0.03, 0.08
"""m, kg, and m above the table."""
HARDNESS, SOFTENED = 10.0, (0.1, 1.0)
"""A policy that only knew MuJoCo's usual soft contacts would count on the cube's giving way."""
NOISE, BIAS = 0.005 * 3**0.5, 0.005
"""Half widths of the errors in the cube's position, m. The first has a deviation of 5 mm."""
RADII, TURN, RISE = (0.24, 0.7), 1.2, 0.36
"""Where cubes and goals are: how far from the first joint, in arm lengths; how far to each side,
rad; and how far above the lowest goal, in arm lengths."""
AHEAD, ASIDE = (0.25, 0.58), 0.38
"""A rectangle within that, for the exported metadata, in arm lengths."""
TOUCH, FIRM, CRUSH = 0.2, 3.0, 12.0
"""Forces of a finger on the cube, N."""
ACTION_SCALE = 0.1
"""rad from where a joint is. So an action sets its speed, or the force of a finger on the cube."""
STARTS = 4000


@dataclass(frozen=True)
class Workspace:
    """The part of the table in front of an arm, and the air above it."""

    grasp: Grasp
    centre: complex
    """The first joint's place, as x + iy."""
    ahead: complex
    """Along x or y, and an arm's length long."""
    ready: Floats
    """The posture in which it takes a cube from the middle."""

    def points(self, count: int, random: np.random.Generator, *, lifted: bool) -> Floats:
        """(N, 3) for the cube's centre, at which the arm can hold it."""
        arm, found = self.grasp.arm, np.empty((0, 3))
        for _ in range(5):
            turns = np.exp(1j * random.uniform(-TURN, TURN, count))
            places = self.centre + self.ahead * random.uniform(*RADII, count) * turns
            rises = LOWEST_GOAL + random.uniform(0, RISE * abs(self.ahead), count)
            drawn = np.c_[places.real, places.imag, rises if lifted else np.full(count, WIDTH / 2)]
            misses = np.linalg.norm(arm.tool(self.postures(drawn)) - drawn, axis=1)
            if len(found := np.vstack([found, drawn[misses < WIDTH / 10]])) >= count:
                return found[:count]
        raise InputError(
            f"{arm.robot.name} cannot get its fingers to most of the table in front of it.",
            "Check the joints' limits, and that the root link stands upright on z = 0.",
        )

    def postures(self, points: Floats) -> Floats:
        return self.grasp.postures(points, self.ready)

    def ranges(self, heights: tuple[float, float]) -> tuple[tuple[float, float], ...]:
        corners = self.centre + self.ahead * (np.array(AHEAD) + 1j * np.array([-ASIDE, ASIDE]))
        spans = np.sort([corners.real, corners.imag, heights]).round(3)
        return tuple((low, high) for low, high in spans.tolist())

    @property
    def cube(self) -> Box:
        middle = np.round(self.centre + self.ahead * np.mean(RADII), 3)
        place = (float(middle.real), float(middle.imag))
        return Box(size=(WIDTH,) * 3, mass=MASS, hardness=HARDNESS, place=place)


def workspace(robot: Robot) -> Workspace:
    reach.require_arm(robot)
    grasp = Grasp.of(robot, WIDTH)
    arm, centre = grasp.arm, complex(*grasp.arm.chain.links[0].placement[3][:2])
    facing = complex(*arm.tool(arm.home)[0, :2]) - centre
    ahead = arm.chain.length * max((1, 1j, -1, -1j), key=lambda way: round((facing / way).real, 2))
    space = Workspace(grasp, centre, ahead, arm.home)
    starts = arm.home + np.random.default_rng(0).normal(0, 0.5, (32, len(arm.home)))
    middle = np.tile(space.cube.at_rest, (len(starts), 1))
    found = grasp.postures(middle, starts)
    costs = np.linalg.norm(arm.tool(found) - middle, axis=1) / WIDTH + grasp.axes(found)[0][:, 2]
    costs += 0.01 * np.linalg.norm(found - arm.home, axis=1)
    return replace(space, ready=found[costs.argmin()])


def on_the_table(space: Workspace, count: int, random: np.random.Generator) -> Pose:
    """The arm is at home, and the cube lies anywhere, turned any way."""
    pose = standing_pose(space.grasp.arm.robot, count, objects=(space.cube,))
    pose.object_pos[:, 0] = space.points(count, random, lifted=False)
    halves = random.uniform(0, np.pi, count)
    pose.object_quat[:, 0, 0], pose.object_quat[:, 0, 3] = np.cos(halves), np.sin(halves)
    return pose


def in_every_stage(space: Workspace, goals: Floats, random: np.random.Generator) -> Pose:
    """Starts: at home, on the way to the cube, over or around it, and holding it."""
    grasp, pose = space.grasp, on_the_table(space, len(goals), random)
    robot, cubes, count = grasp.arm.robot, pose.object_pos[:, 0], len(goals)
    assert robot.gripper is not None
    stage = random.choice(4, count, p=[0.3, 0.2, 0.35, 0.15])
    is_held, gripper = stage == 3, robot.joint_names.index(robot.gripper.joint)
    rise = random.random((count, 1)) ** 2
    cubes[is_held] += (rise * (goals - cubes))[is_held]
    points = cubes + (stage == 2)[:, None] * (
        rise * ([0, 0, 3 * WIDTH] + random.normal(0, WIDTH / 2, (count, 3)) * [1, 1, 0])
        - grasp.axes(space.postures(cubes))[1] * WIDTH / 2
    )
    points[stage == 1] = goals[stage == 1]
    postures = space.postures(points)
    postures[:, gripper] = np.where(is_held, grasp.holding, grasp.opened)
    share = np.where(stage == 1, random.random(count), stage > 0)[:, None]
    pose.joint_pos[...] += share * (postures - pose.joint_pos)
    # As if it had just lost the cube, the hand may be closed.
    openings = random.uniform(*sorted((robot.gripper.closed, grasp.opened)), count)
    pose.joint_pos[stage == 1, gripper] = openings[stage == 1]
    pose.object_quat[is_held, 0] = grasp.quats(postures[is_held])
    for each in robot.coupled:
        leader = pose.joint_pos[:, robot.joint_names.index(each.leader)]
        pose.passive_pos[:, robot.passive.index(each.name)] = each.position(leader)
    return pose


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


def poised(state: State, grasp: Grasp, wanted: Floats) -> Array:
    """0 with the fingers down, and turned against the arm as `wanted` is with the arm along x."""
    xp, hand = state.xp, state.body(grasp.arm.tool_link)
    approach, across = (
        to_world(xp, hand.orientation, state.constant([x])) for x in (grasp.approach, grasp.across)
    )
    x, y = xp.unstack(hand.position[:, :2] - state.constant(wanted[0]), axis=1)
    square = wanted[1][0] * (x * across[:, 1] - y * across[:, 0]) / xp.sqrt(x * x + y * y + 1e-6)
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


def slamming(state: State, grasp: Grasp) -> Array:
    """Asking the fingers to close harder than the cube may be gripped. They would hit it so."""
    robot = state.robot
    assert robot.gripper is not None
    index = robot.joint_names.index(robot.gripper.joint)
    force = -state.action[:, index] * ACTION_SCALE * robot.joints[index].kp / grasp.lever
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
    wanted = np.array([[space.centre.real, space.centre.imag], [np.sign(across.imag), 0]])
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
            "poised": Reward(poised, 1.5, grasp=grasp, wanted=wanted),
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
        actions=Actions(origin="present", scale=ACTION_SCALE),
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
