"""The ground in a MuJoCo model: a plane, a height field, or boxes on a plane."""

from collections.abc import Iterator
from itertools import pairwise

import mujoco
import numpy as np
from numpy.typing import NDArray

from sdr_os.api import InputError, Terrain

GROUND = "sdr_os/ground"
"""The name of the plane or the height field, and how the name of each box starts."""
MOST_BOXES = 2000


def add_ground(spec: mujoco.MjSpec, terrain: Terrain | None) -> None:
    ground = _add_shape(spec, GROUND)
    ground.type, ground.size = mujoco.mjtGeom.mjGEOM_PLANE, (0, 0, 1)
    if terrain is None:
        return
    heights = terrain.heights
    ground.pos = (0, 0, heights.min())
    if terrain.vertical_faces:
        for index, (lowest, highest) in enumerate(_boxes(terrain)):
            box = _add_shape(spec, f"{GROUND}_{index}")
            box.type = mujoco.mjtGeom.mjGEOM_BOX
            box.pos, box.size = (lowest + highest) / 2, (highest - lowest) / 2
        return
    half_x, half_y = (np.array(heights.shape) - 1) * terrain.cell / 2
    size = (half_x, half_y, max(float(np.ptp(heights)), 1e-6), 1.0)
    field = spec.add_hfield(name=GROUND, nrow=heights.shape[1], ncol=heights.shape[0], size=size)
    field.userdata = heights.T.ravel()
    ground.type, ground.hfieldname = mujoco.mjtGeom.mjGEOM_HFIELD, GROUND


def ground_shapes(model: mujoco.MjModel) -> list[int]:
    return [geom for geom in range(model.ngeom) if model.geom(geom).name.startswith(GROUND)]


def _add_shape(spec: mujoco.MjSpec, name: str) -> mujoco.MjsGeom:
    # Priority makes the ground's friction the contact's, whatever the robot's shapes say.
    return spec.worldbody.add_geom(name=name, contype=0, conaffinity=1, priority=100)


def _boxes(terrain: Terrain) -> list[NDArray[np.float64]]:
    """The opposite corners (2, 3) of a box for each raised rectangle of one height."""
    heights, boxes = terrain.heights, []
    floor, middle = heights.min(), np.array(heights.shape) / 2
    for row, end_row in _runs(heights):
        for column, end_column in _runs(heights[row, :, None]):
            if heights[row, column] > floor:
                corners = ([[row, column], [end_row, end_column]] - middle) * terrain.cell
                boxes.append(np.c_[corners, [floor - 1, heights[row, column]]])
        if len(boxes) > MOST_BOXES:
            raise InputError(
                f"the terrain's vertical faces take over {MOST_BOXES} boxes.",
                "Give it larger level areas, or leave out vertical_faces.",
            )
    return boxes


def _runs(rows: NDArray[np.float32]) -> Iterator[tuple[int, int]]:
    """Where each run of equal rows starts and ends."""
    changes = np.flatnonzero((rows[1:] != rows[:-1]).any(axis=1)) + 1
    return pairwise([0, *changes.tolist(), len(rows)])
