"""The capsules that stand for a robot's shapes when its own parts collide."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Robot
from sdr_os_jit.physics.capsules import Placed, touch
from sdr_os_jit.physics.model import Capsule

MOST_ABREAST = 3
"""Capsules that lie side by side for one flat shape."""
EDGE = 0.15
"""The radius of a capsule in an edge, as a share of half the box's thickness."""


def colliding_capsules(
    source: mujoco.MjModel, robot: Robot
) -> tuple[tuple[Capsule, ...], tuple[tuple[int, int], ...]]:
    """`Model.capsules` and `Model.capsule_pairs`, for the model's explicit pairs of shapes.

    A capsule may stick out of its shape. Two that overlap in the standing pose are no pair.
    """
    data = mujoco.MjData(source)
    for joint in robot.joints:
        data.joint(joint.name).qpos = joint.default
    mujoco.mj_kinematics(source, data)
    pairs = list(zip(source.pair_geom1.tolist(), source.pair_geom2.tolist(), strict=True))
    capsules: list[Capsule] = []
    of_geom = {}
    for geom in sorted({geom for pair in pairs for geom in pair}):
        own = list(fill(source, geom))
        if source.body(source.geom_bodyid[geom]).name == robot.base:
            own += _edges(source, geom)
        of_geom[geom] = range(len(capsules), len(capsules) + len(own))
        capsules += own
    standing = [_place(each, data) for each in capsules]
    candidates = (sorted(each) for a, b in pairs for each in product(of_geom[a], of_geom[b]))
    apart = {(i, j) for i, j in candidates if touch(standing[i], standing[j])[0] < 0}
    return tuple(capsules), tuple(sorted(apart))


def fill(source: mujoco.MjModel, geom: int) -> Iterator[Capsule]:
    """Capsules as long and, side by side, as wide as the shape's bounding box.

    A sphere or a capsule comes out as it is.
    """
    body, turn = int(source.geom_bodyid[geom]), np.zeros(9)
    mujoco.mju_quat2Mat(turn, source.geom_quat[geom])
    middle, halves = source.geom_aabb[geom].reshape(2, 3)
    middle = source.geom_pos[geom] + turn.reshape(3, 3) @ middle
    order = np.argsort(halves, kind="stable")
    (thin, wide, long), (_, across, along) = halves[order], turn.reshape(3, 3).T[order]
    count = min(MOST_ABREAST, round(wide / max(thin, 1e-9)))
    radius = np.sqrt(thin * wide / count)
    offsets = np.linspace(radius - wide, wide - radius, count) if count > 1 else [0.0]
    half_length, radius = _numbers(np.array([long - radius, radius]))
    for offset in offsets:
        centre = _numbers(middle + offset * across)
        yield Capsule(body - 1 if body else None, centre, _numbers(along), half_length, radius)


def _edges(source: mujoco.MjModel, geom: int) -> Iterator[Capsule]:
    """Thin capsules in a box's four long edges. A thigh can catch on the corner of a trunk."""
    if source.geom_type[geom] != mujoco.mjtGeom.mjGEOM_BOX:
        return
    turn, order = np.zeros(9), np.argsort(source.geom_size[geom], kind="stable")
    mujoco.mju_quat2Mat(turn, source.geom_quat[geom])
    halves, axes = source.geom_size[geom, order], turn.reshape(3, 3).T[order]
    radius = EDGE * halves[0]
    # Their surface goes through the box's corners.
    inner = halves - radius / np.sqrt(3)
    for signs in product((-1, 1), repeat=2):
        centre = _numbers(source.geom_pos[geom] + (signs * inner[:2]) @ axes[:2])
        sizes = _numbers(np.array([inner[2], radius]))
        yield Capsule(int(source.geom_bodyid[geom]) - 1, centre, _numbers(axes[2]), *sizes)


def _place(capsule: Capsule, data: mujoco.MjData) -> Placed:
    body = data.body(0 if capsule.body is None else capsule.body + 1)
    axes = body.xmat.reshape(3, 3)
    centre, axis = (body.xpos + axes @ capsule.centre).tolist(), (axes @ capsule.axis).tolist()
    return Placed(centre, axis, capsule.half_length, capsule.radius)


def _numbers(values: NDArray[Any]) -> tuple[float, ...]:
    return tuple((values.round(12) + 0.0).tolist())
