"""The table of `lift`: its cube, where cubes and goals are, and how episodes start."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import InputError, Pose, Robot
from sdr_os.tasks import Box, Grasp, standing_pose
from sdr_os.tasks.builtin import reach

Floats = NDArray[np.float64]

WIDTH, MASS, LOWEST_GOAL = 0.03, 0.03, 0.08
"""m, kg, and m above the table."""
HARDNESS, SOFTENED = 10.0, (0.1, 1.0)
"""A policy that only knew MuJoCo's usual soft contacts would count on the cube's giving way."""
RADII, TURN, RISE = (0.24, 0.7), 1.2, 0.36
"""Where cubes and goals are: how far from the first joint, in arm lengths; how far to each side,
rad; and how far above the lowest goal, in arm lengths."""
AHEAD, ASIDE = (0.25, 0.58), 0.38
"""A rectangle within that, for the exported metadata, in arm lengths."""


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
    openings = grasp.opened + random.random(count) * (robot.gripper.closed - grasp.opened)
    pose.joint_pos[stage == 1, gripper] = openings[stage == 1]
    pose.object_quat[is_held, 0] = grasp.quats(postures[is_held])
    for each in robot.coupled:
        leader = pose.joint_pos[:, robot.joint_names.index(each.leader)]
        pose.passive_pos[:, robot.passive.index(each.name)] = each.position(leader)
    return pose
