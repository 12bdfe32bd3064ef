"""An arm's home pose: near to how its file draws it, but bent, and clear of table and self."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, product

import mujoco
import numpy as np

from sdr_os.api import Tool
from sdr_os.robots.importing.arms import Anatomy, slides, travel
from sdr_os.robots.importing.skeleton import Skeleton
from sdr_os.robots.importing.source import Floats, Source
from sdr_os.robots.importing.stance import Positions
from sdr_os.robots.notes import joined

GAP = 0.03
"""To the table and between parts, as a share of the arm's length."""
HEIGHTS, LEAST_AGILITY = (0.15, 0.75), 0.12
"""In arm lengths: the tool's, and how far a radian moves it in the direction that is hardest."""
SLACK = 0.1
"""To each limit, as a share of the joint's travel."""
TURNS = np.radians([30, -30, 60, -60, 90, -90])
MOST_TRIES, SAMPLES = 8000, 100


def find_home(
    source: Source, skeleton: Skeleton, arm: Anatomy, tool: Tool, rest: Positions
) -> Positions:
    """`rest` has every joint as it is drawn. The file's first keyframe comes before that."""
    names, judge = [skeleton.model.joint(j).name for j in arm.joints], _Judge(skeleton, arm, rest)
    drawn = np.array([source.pose.get(n, rest[j]) for n, j in zip(names, arm.joints, strict=True)])
    chosen, best = drawn.clip(*judge.limits), -1
    for angles in _candidates(skeleton, arm, drawn, judge.limits):
        if (merit := judge.merit(angles, tool)) > best:
            chosen, best = angles, merit
        if merit == 4 or (merit == 3 and np.array_equal(angles, drawn)):
            break
    changes = zip(names, drawn, chosen, strict=True)
    if moved := [f"'{name}' {a:.3g} is now {b:.3g}" for name, a, b in changes if abs(a - b) > 1e-3]:
        source.notes.repairs.append(
            "the home pose is bent, away from the limits, the table and the arm itself: "
            f"{joined(moved)}. Correct `default` in robot.toml."
        )
    return rest | dict(zip(arm.joints, chosen.tolist(), strict=True))


def _candidates(
    skeleton: Skeleton, arm: Anatomy, drawn: Floats, limits: Floats
) -> Iterator[Floats]:
    """Those first that turn the fewest joints by the least."""
    spans = np.ptp(limits, axis=0)
    low, high = limits + np.outer([SLACK, -SLACK], spans)
    yield (start := drawn.clip(low, high))
    units = np.where([slides(skeleton, joint) for joint in arm.joints], spans / np.pi, 1.0)
    changes = []
    for count in (1, 2, 3):
        for joints in combinations(range(min(len(drawn), 7)), count):
            block = np.zeros((len(TURNS) ** count, len(drawn)))
            block[:, joints] = list(product(TURNS, repeat=count))
            changes.append(block)
    turns = np.vstack(changes)
    found = start + units * turns[np.abs(turns).sum(axis=1).round(6).argsort(kind="stable")]
    yield from found[((found >= low) & (found <= high)).all(axis=1)][:MOST_TRIES]


class _Judge:
    def __init__(self, skeleton: Skeleton, arm: Anatomy, rest: Positions) -> None:
        self._skeleton, self._arm, self._rest = skeleton, arm, rest
        self.limits = np.transpose([travel(skeleton, joint) for joint in arm.joints])
        model, (low, high) = skeleton.model, self.limits
        self._solid = np.flatnonzero((model.geom_contype > 0) & (model.geom_bodyid > 0))
        self._corners = (
            np.array([*product((-1, 1), repeat=3)]) * model.geom_aabb[self._solid, None, 3:]
        )
        self._corners += model.geom_aabb[self._solid, None, :3]
        self._depths = np.zeros(model.nbody, dtype=int)
        for body in skeleton.bodies:
            self._depths[body] = self._depths[model.body_parentid[body]] + bool(
                model.body_jntnum[body]
            )
        model.geom_margin[:] = model.body_margin[:] = GAP * arm.length / 2
        # What is close in most poses, as a shoulder is to the table, says nothing of this one.
        samples = np.random.default_rng(0).uniform(low, high, (SAMPLES, len(low)))
        counts = Counter[tuple[int, ...]]()
        for angles in samples:
            self._pose(angles)
            counts.update(self._close_pairs())
        self._usual = {pair for pair, count in counts.items() if count > 0.7 * SAMPLES}

    def merit(self, angles: Floats, tool: Tool) -> int:
        """A point for each in turn: nothing is close, the tool can move every way, the elbow is
        up, and the tool is ahead."""
        model, data, length = self._skeleton.model, self._skeleton.data, self._arm.length
        self._pose(angles)
        if self._close_pairs() - self._usual:
            return 0
        hand, jacobian = data.body(self._arm.hand), np.zeros((3, model.nv))
        point = hand.xpos + hand.xmat.reshape(3, 3) @ tool.offset
        mujoco.mj_comPos(model, data)
        mujoco.mj_jac(model, data, jacobian, None, point, hand.id)
        is_agile = np.linalg.svd(jacobian, compute_uv=False)[-1] > LEAST_AGILITY * length
        if not (is_agile and HEIGHTS[0] < point[2] / length < HEIGHTS[1]):
            return 1
        anchors = data.xanchor[list(self._arm.joints)] / length
        is_out = np.linalg.norm(anchors - anchors[0], axis=1) > 0.3
        if anchors[is_out, 2].min(initial=1) < 0.3 or anchors[:, 2].max() < 0.9 * point[2] / length:
            return 2
        return 3 + int(point[0] > max(abs(point[1]), 0.25 * length))

    def _pose(self, angles: Floats) -> None:
        self._skeleton.pose(self._rest | dict(zip(self._arm.joints, angles, strict=True)))

    def _close_pairs(self) -> set[tuple[int, ...]]:
        """Of shapes. One that is near the table makes a pair by itself."""
        model, data = self._skeleton.model, self._skeleton.data
        mujoco.mj_collision(model, data)
        upward = data.geom_xmat[self._solid, 6:, None]
        heights = (self._corners @ upward).min(axis=(1, 2)) + data.geom_xpos[self._solid, 2]
        low = self._solid[heights < GAP * self._arm.length]
        # Links with only one other between them are built close, and count only if they touch.
        apart = np.ptp(self._depths[model.geom_bodyid[data.contact.geom]], axis=1)
        pairs = data.contact.geom[((data.contact.dist < 0) & (apart != 1)) | (apart > 2)]
        return {*map(tuple, pairs.tolist()), *zip(low.tolist(), strict=True)}
