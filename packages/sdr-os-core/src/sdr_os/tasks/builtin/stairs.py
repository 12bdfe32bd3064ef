"""The task `stairs`: `walk`, with a scan of the ground, up and down steps with vertical faces."""

from dataclasses import replace
from functools import partial

import numpy as np

from sdr_os.api import Array, Robot
from sdr_os.tasks import (
    Clock,
    Course,
    Proportions,
    Reward,
    Sensor,
    State,
    Task,
    gait,
    odometry,
    symmetric,
    terms,
    terrain,
)
from sdr_os.tasks.builtin import skill
from sdr_os.tasks.builtin.walk import MANY_LEGS, walk

AHEAD, LEFT = np.arange(-4, 8) * 0.08, (0.14, -0.14)
"""Where a Go2's scan measures, m. That is along the tracks of its feet."""
SCAN_NOISE = 0.02
TEMPO, LIFT = 0.9, 0.14
LEVELS = 8


def near_feet(state: State, distance: float) -> Array:
    """(N, F): the highest ground under each foot, or `distance` m ahead of it or behind it."""
    xp, yaw = state.xp, terms.yaw(state)
    way = distance * xp.stack([xp.cos(yaw), xp.sin(yaw)], axis=1)[:, None, :]
    feet = state.foot_pos[:, :, :2]
    return xp.maximum(
        state.ground(feet), xp.maximum(state.ground(feet + way), state.ground(feet - way))
    )


@symmetric
def step_over(state: State, distance: float, clearance: float) -> Array:
    """How far swinging feet stay below `clearance` above the ground near by, as a share of it."""
    xp, wanted = state.xp, state.xp.clip(state.swing, 0.0, None)
    above = state.foot_height + state.ground(state.foot_pos) - near_feet(state, distance)
    return xp.sum(wanted**2 * xp.clip(1 - above / clearance, 0.0, None), axis=1)


@symmetric
def stumble(state: State, distance: float) -> Array:
    """How many feet are within `distance` m of a step's face."""
    faces = near_feet(state, distance) > state.foot_pos[:, :, 2]
    return state.xp.sum(state.xp.astype(faces, state.xp.float32), axis=1)


@symmetric
def follow_slope(state: State) -> Array:
    """1 when the base lies along the stairs and as high above them as it stands."""
    xp, robot = state.xp, state.robot
    ahead = np.linspace(0.2, 1.0, 5) * robot.leg_length
    scan = terms.height_scan(state, np.c_[[*ahead, *-ahead], np.zeros(10)])
    front, rear = xp.mean(scan[:, :5], axis=1), xp.mean(scan[:, 5:], axis=1)
    pitch_error = state.gravity[:, 0] - (front - rear) / (2 * ahead.mean())
    height_error = (front + rear) / (2 * robot.height) - 1
    return (1 / (1 + (pitch_error / 0.2) ** 2) + 1 / (1 + (height_error / 0.15) ** 2)) / 2


def course(robot: Robot) -> Course:
    """Flights across x, whose steps grow along y from very low to a little over the test's."""
    lane, gap, margin = 48, 22, 60
    flights = [terrain.flight(1.0, tread, steps=4, landing=gap) for tread in (4, 5, 4)]
    strips, spots = [np.zeros((margin, 1))], []
    for flight in flights:
        row = sum(map(len, strips))
        spots += [row - gap // 2, row + len(flight) // 2]
        strips += [flight, np.zeros((gap, 1))]
    steps = terrain.STEP_HEIGHT * np.linspace(0.2, 1.1, LEVELS)
    heights = np.concatenate([*strips, np.zeros((margin, 1))]) * steps.repeat(lane)
    ground = terrain.with_vertical_faces(heights, robot)
    rows, lanes = np.meshgrid([margin // 2, *spots], np.arange(LEVELS) * lane + lane // 2)
    places = (np.stack([rows, lanes], axis=2) - (np.array(heights.shape) - 1) / 2) * ground.cell
    return Course(ground, np.dstack([places, ground.heights[rows, lanes]]), terms.keeps_up)


def stairs(robot: Robot) -> Task:
    skill.require_four_legs(robot, "climb stairs")
    task, size = walk(robot), Proportions.of(robot)
    hz, lift = TEMPO * robot.gait_hz, LIFT * size.length
    points = (size.leg * np.array([(x, y) for x in AHEAD for y in LEFT])).round(3).tolist()
    scan = Sensor(
        term=partial(terms.height_scan, points=points),
        rest=(robot.height,) * len(points),
        noise=SCAN_NOISE * size.length,
        meaning="The base's height above the ground at each of scan_points, m",
        mirror_order=tuple(index ^ 1 for index in range(len(points))),
    )
    (_, forward), (right, left), turn = robot.command_range
    ranges = ((-forward / 4, forward * 2 / 3), (right / 2, left / 2), turn)

    def mostly_forward(state: State) -> Array:
        xp, (kind, speed) = state.xp, state.xp.unstack(state.uniform(2), axis=1)
        anyhow = state.uniform(3, *state.constant(np.transpose(ranges))) * (state.uniform(3) > 0.4)
        ahead = (0.35 + 0.65 * speed[:, None]) * state.constant([ranges[0][1], 0.0, 0.0])
        ahead = ahead + anyhow * state.constant([0.0, 0.2, 0.15])
        return xp.where(kind[:, None] < 0.62, ahead, anyhow * (kind[:, None] < 0.86))

    command = replace(
        task.commands["command"],
        ranges=ranges,
        draw=mostly_forward,
        seconds=5.0,
    )
    task = task.with_sensor("height_scan", scan).with_rewards(
        step_over=Reward(step_over, -1.5, distance=0.1 * size.length, clearance=0.05 * size.length),
        stumble=Reward(stumble, -1.0, distance=0.04 * size.length),
        follow_slope=Reward(follow_slope, 2.0),
        at_ease=Reward(skill.at_ease, 5.0),
        self_contact=Reward(terms.self_contact, -2.0),
        impact=Reward(terms.impact, -1.0),
        overload=Reward(terms.overload, -0.5),
    )
    return replace(
        task.reweighted(
            follow_gait=0,
            scuff=0,
            tilt=0,
            stamp=-0.5,
            hold_pace=2.0,
            fidget=-2.0,
            jerk=-0.05,
            failure=-300.0,
        ),
        name="stairs",
        commands={"command": command},
        actor=tuple(Clock(hz=hz) if isinstance(block, Clock) else block for block in task.actor),
        stepping=gait(robot, lift, hz, MANY_LEGS.feedback),
        odometry=odometry(robot, skill.ALARM_SPEED),
        self_collision=True,
        course=course(robot),
        randomisation=replace(skill.imperfect(robot), push_speed=0.4 * size.speed),
        episode_seconds=6.0,
        metadata={"scan_points": points},
        defaults={
            **task.defaults,
            **skill.DEFAULTS,
            "network.actor": [128, 64],
            "training.screen_every": 50,
        },
    )
