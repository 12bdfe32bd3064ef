"""Rough ground: slopes, bumps and stairs, laid along x. Lengths are a Go2's, in metres."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Array, Robot, Terrain
from sdr_os.tasks import Course, Proportions

SLOPE_DEGREES, BUMP_HEIGHT, STAIR_HEIGHT = 15.0, 0.05, 0.08
CELL = 0.04
"""The grid's spacing, which is also the depth of a stair's face."""
STEP_HEIGHT, STEP_CELL = 0.15, 0.075
"""Of stairs with vertical faces, and their grid's spacing."""

Heights = NDArray[np.float64]
"""A strip of ground: (X, 1), or (X, Y) where it varies across."""


def cells(length: float) -> int:
    return round(length / CELL)


def level(length: float, height: float = 0.0) -> Heights:
    return np.full((cells(length), 1), height)


def hill(length: float = 1.6, top: float = 1.0) -> Heights:
    """Up a slope, over a level top, and down again."""
    rise = np.arange(cells(length))[:, None] * CELL * math.tan(math.radians(SLOPE_DEGREES))
    return np.concatenate([rise, level(top, rise[-1, 0]), rise[::-1]])


def stairs(tread: float = 0.32, steps: int = 4, top: float = 1.0) -> Heights:
    """Up a flight of stairs, over a landing, and down again."""
    rise = np.concatenate([level(tread, STAIR_HEIGHT * step) for step in range(1, steps)])
    return np.concatenate([rise, level(top, STAIR_HEIGHT * steps), rise[::-1]])


def bumps(random: np.random.Generator, length: float, columns: int) -> Heights:
    """Blocks 20 cm wide, each of a random height up to the full one."""
    block = cells(0.2)
    heights = random.uniform(0, BUMP_HEIGHT, (cells(length) // block, columns // block + 1))
    return heights.repeat(block, axis=0).repeat(block, axis=1)[:, :columns]


def join(strips: Sequence[Heights], columns: int) -> Heights:
    return np.concatenate([np.broadcast_to(strip, (len(strip), columns)) for strip in strips])


def for_robot(heights: Heights, robot: Robot) -> Terrain:
    """The ground, shrunk for a robot with shorter legs than a Go2's."""
    size = Proportions.of(robot).length
    return Terrain((heights * size).astype(np.float32), CELL * size)


def training_course(robot: Robot, promotion: Callable[..., Array], levels: int = 8) -> Course:
    """Obstacles across x that grow along y, from almost nothing to a little over the test's."""
    margin, span = 7.5, 12.0
    random, columns = np.random.default_rng(0), cells(2 * margin + span)
    obstacles = [stairs(0.28), hill(), stairs(0.36), bumps(random, 2.0, columns), stairs(0.32)]
    strips, spots = [level(margin)], []
    for obstacle in obstacles:
        row = sum(map(len, strips))
        spots.append(row - cells(0.5))
        if obstacle.shape[1] == 1:
            spots.append(row + len(obstacle) // 2)
        strips += [obstacle, level(1.0)]
    lanes = np.linspace(cells(margin), cells(margin + span), levels).astype(int)
    difficulty = np.interp(np.arange(columns), lanes[[0, -1]], [0.15, 1.15])
    terrain = for_robot(join([*strips, level(margin)], columns) * difficulty, robot)
    rows, lanes = np.meshgrid(spots, lanes)
    middle = (np.array(terrain.heights.shape) - 1) / 2
    places = (np.stack([rows, lanes], axis=2) - middle) * terrain.cell
    return Course(terrain, np.dstack([places, terrain.heights[rows, lanes]]), promotion)


def playground(robot: Robot) -> Terrain:
    """Ground to drive on: level around the origin, with each kind of obstacle nearby."""
    columns = cells(12.0)
    ahead = [level(1.5), stairs(), level(1.0), hill(), level(2.0)]
    behind = [level(1.5), bumps(np.random.default_rng(0), 4.0, columns)]
    behind.append(np.zeros((sum(map(len, ahead)) - sum(map(len, behind)), 1)))
    return for_robot(join([*behind[::-1], *ahead], columns), robot)


def flight(height: float, tread: int, steps: int, landing: int) -> Heights:
    """Up `steps` of this height, over a landing and down. Depths are in cells of `STEP_CELL`."""
    rise = height * np.arange(1, steps).repeat(tread)
    return np.array([*rise, *[height * steps] * landing, *rise[::-1]])[:, None]


def with_vertical_faces(heights: Heights, robot: Robot) -> Terrain:
    """The ground in cells of `STEP_CELL`, shrunk for a robot with shorter legs than a Go2's."""
    size = Proportions.of(robot).length
    return Terrain((heights * size).astype(np.float32), STEP_CELL * size, vertical_faces=True)


def stair_playground(robot: Robot) -> Terrain:
    """Ground to drive on: level around the origin, with a flight of full steps ahead."""
    steps, heights = flight(STEP_HEIGHT, tread=4, steps=5, landing=18), np.zeros((180, 180))
    heights[112 : 112 + len(steps), 68:112] = steps
    return with_vertical_faces(heights, robot)
