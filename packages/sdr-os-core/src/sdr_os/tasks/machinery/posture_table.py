"""Choosing, for each cell of a grid over an arm's workspace, a posture that touches nothing."""

from itertools import product

import numpy as np

from sdr_os.tasks.machinery.arm import CLEAR, Arm, Floats
from sdr_os.tasks.machinery.guide import refined
from sdr_os.tasks.machinery.interface import InverseKinematics

CELLS = 26
"""Along the longest side of the workspace."""
SAMPLES, TURNS = 6000, 10
LOOSENESS = (0.01, 0.04, 0.15, 0.5)
"""One search starts from each: how far from a cell its first posture may have the tool, in arm
lengths, for being a radian nearer to home."""
SAFE = 0.35
"""The least clearance of any posture that is asked for, and of the way to it from home."""
SPEED, FASTEST = 0.7, 4.0
"""The setpoint moves at this share of each motor's top speed, and at no more than so many rad/s."""
CORNERS = np.array([*product((0, 1), repeat=3)])


def speeds(arm: Arm) -> Floats:
    """(K,) the most at which the setpoint moves each joint of the chain."""
    return np.minimum(SPEED * arm.robot.per_joint("velocity_limit")[arm.chain.joints], FASTEST)


def inverse_kinematics(arm: Arm, name: str) -> InverseKinematics:
    """The block that takes the tool of `arm` to the input `name`."""
    samples = np.vstack([arm.home, arm.postures(SAMPLES, seed=1_000_003)])
    points = arm.tool(samples)
    cell = round(float(np.ptp(points, axis=0).max()) / (CELLS - 1), 4)
    corner = np.r_[points.min(axis=0)[:2] - cell / 2, max(arm.lowest, points[:, 2].min() - cell)]
    corner = corner.round(4)
    shape = ((points.max(axis=0) - corner) / cell + 1.25).astype(int)
    centres = corner + (np.indices(shape).reshape(3, -1).T + 0.5) * cell
    near = centres[np.linalg.norm(centres - points[_nearest(centres, points)], axis=1) < 2 * cell]
    angles, kept = _best_postures(arm, samples[:, arm.chain.joints], points, near, cell)
    boxes = _safe_boxes(arm, angles, kept, cell)
    return InverseKinematics(
        name=name,
        chain=arm.chain,
        speeds=speeds(arm).round(3).tolist(),
        corner=corner.tolist(),
        cell=cell,
        shape=shape.tolist(),
        cells=_nearest(centres, kept).tolist(),
        rows=np.hstack([boxes.reshape(-1, 6).round(4), angles]).tolist(),
    )


def _nearest(points: Floats, others: Floats, penalties: Floats | float = 0.0) -> np.ndarray:
    """For each point, which of the others has the least squared distance plus penalty."""
    own = (np.sum(others**2, axis=1) + penalties).astype(np.float32)
    twice = -2 * others.T.astype(np.float32)
    parts = np.array_split(points.astype(np.float32), 1 + len(points) // 256)
    return np.concatenate([(part @ twice + own).argmin(axis=1) for part in parts])


def _best_postures(
    arm: Arm, samples: Floats, points: Floats, centres: Floats, cell: float
) -> tuple[Floats, Floats]:
    """The chain's angles for each cell that the tool can get into, and those cells' centres."""
    home, length = arm.home[arm.chain.joints], arm.chain.length
    effort = np.sum((samples - home) ** 2, axis=1)
    starts = [samples[_nearest(centres, points, effort * (x * length) ** 2)] for x in LOOSENESS]
    # Where a cell's middle is inside the arm or the table, only a sample as it is will do.
    found = np.stack([*(_towards(arm, each, centres) for each in starts), starts[0]]).round(3)
    postures = arm.posed(found.reshape(-1, len(home)))
    misses = np.abs(arm.tool(postures).reshape(len(found), -1, 3) - centres).max(axis=2) / cell
    costs = np.sum((found - home) ** 2, axis=2)
    costs += [400 * _shortfall(arm, each, centres, cell) for each in found]
    limits = np.transpose([link.limits for link in arm.chain.links])
    slack = np.minimum(found - limits[0], limits[1] - found) / np.ptp(limits, axis=0)
    costs += 2 * np.sum((1 - slack / 0.04).clip(0), axis=2)
    costs[misses > 0.9] = np.inf
    costs[-1] += 10
    # Collisions are costly to find, so a posture is looked at only while it is its cell's best.
    cells, is_checked = np.arange(len(centres)), np.isinf(costs)
    while not is_checked[best := costs.argmin(axis=0), cells].all():
        chosen = tuple(each[~is_checked[best, cells]] for each in (best, cells))
        costs[chosen] += _crowding(arm, found[chosen])
        is_checked[chosen] = True
    is_reached = np.isfinite(costs[best, cells])
    return found[best, cells][is_reached], centres[is_reached]


def _towards(arm: Arm, angles: Floats, goals: Floats) -> Floats:
    """Joints that the goal leaves free drift home, so that neighbouring cells get like postures."""
    kinematics, home = arm.kinematics, arm.home[arm.chain.joints]
    for turn in range(TURNS):
        frames = kinematics.frames(angles)
        jacobian, drift = kinematics.jacobian(frames), (home - angles) * 0.25 * (turn < TURNS - 3)
        error = goals - frames[-1].origin - np.einsum("ink,nk->ni", jacobian, drift)
        angles = kinematics.limited(angles + drift + kinematics.change(jacobian, error))
    return angles


def _shortfall(arm: Arm, angles: Floats, centres: Floats, cell: float) -> Floats:
    """The mean square, in cells, by which each posture is refined short of goals in its cell."""
    goals = (centres[:, None] + 0.7 * cell * (CORNERS[[0, 3, 5, 6]] - 0.5)).reshape(-1, 3)
    reached = arm.tool(arm.posed(refined(arm.kinematics, angles.repeat(4, axis=0), goals)))
    return np.asarray(np.sum((reached - goals) ** 2, axis=1).reshape(-1, 4).mean(1) / cell**2)


def _crowding(arm: Arm, angles: Floats) -> Floats:
    """A cost for little room in each posture; infinite if it, or the way from home, is unsafe."""
    postures = arm.posed(angles)
    least = own = arm.clearance(postures)
    for share in (0.85, 0.65, 0.4):
        least = np.minimum(least, arm.clearance(arm.home + share * (postures - arm.home)))
    return np.where(least < SAFE, np.inf, 10 * (1 - own) + 10 * (least < CLEAR))


def _safe_boxes(arm: Arm, angles: Floats, centres: Floats, cell: float) -> Floats:
    """(cells, 2, 3): the part of each cell to whose corners its posture can safely be refined."""
    anchors = arm.tool(arm.posed(angles))
    boxes = centres[:, None] + np.array([[-cell / 2], [cell / 2]])
    doubtful = np.arange(len(boxes))
    for _ in range(10):
        corners = boxes[doubtful][:, CORNERS, np.arange(3)].reshape(-1, 3)
        reached = refined(arm.kinematics, angles[doubtful].repeat(8, axis=0), corners)
        unsafe = arm.clearance(arm.posed(reached)).reshape(-1, 8) < SAFE
        doubtful, unsafe = doubtful[unsafe.any(axis=1)], unsafe[unsafe.any(axis=1)]
        # The side with most unsafe corners, and most room to give, moves towards the tool.
        room = anchors[doubtful, None] - boxes[doubtful]
        blame = np.stack([unsafe @ (1 - CORNERS), unsafe @ CORNERS], axis=1)
        blame = blame * np.sqrt((room * [[1], [-1]]).clip(0))
        side, axis = np.divmod(blame.reshape(-1, 6).argmax(axis=1), 3)
        boxes[doubtful, side, axis] += 0.45 * room[np.arange(len(room)), side, axis]
    boxes[doubtful] = anchors[doubtful, None]
    return np.asarray(boxes)
