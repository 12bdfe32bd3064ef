"""Whether a robot is an arm, and where its tool and fingers are: by its build, not its names."""

from dataclasses import dataclass
from itertools import pairwise

import mujoco
import numpy as np

from sdr_os.api import Tool
from sdr_os.robots.importing.legs import PARALLEL, tip_of, unit
from sdr_os.robots.importing.skeleton import Skeleton
from sdr_os.robots.importing.source import Floats, Source

FEWEST_LINKS = 3
LONGEST_FINGER = 0.35
"""As a share of the whole arm's length."""
MOST_DROP = 0.4
"""Of its tip below its root as it is drawn, in arm lengths."""
NEAR = 0.08
"""A frame within this share of the arm's length from its tip is the maker's own tool frame."""


@dataclass(frozen=True)
class Anatomy:
    joints: tuple[int, ...]
    """From the table to the hand."""
    hand: int
    fingers: tuple[int, ...]
    """The two bodies whose tips meet, of which one may be the hand; or none."""
    finger_joints: tuple[int, ...]
    """All beyond the hand."""
    length: float


def find_arm(source: Source, skeleton: Skeleton) -> Anatomy | None:
    """An arm is one chain of three driven links or more, with only short fingers beyond it."""
    model = skeleton.model
    moving = [body for body in skeleton.bodies if model.body_jntnum[body]]
    lines = {body: _line(model, body) for body in moving}
    ends = [body for body in moving if sum(body in line for line in lines.values()) == 1]
    trunk = [body for body in moving if all(body in lines[end] for end in ends)]
    if len(ends) == 1 and len(trunk) > FEWEST_LINKS and _is_jaw(skeleton, *trunk[-2:]):
        trunk.pop()
    joints = [joint for body in trunk for joint in skeleton.joints_of(body)]
    names = {model.joint(joint).name for joint in joints}
    is_coupled = any(names.intersection(each.joints) for each in source.couplings)
    if len(trunk) < FEWEST_LINKS or names - source.motors.keys() or is_coupled:
        return None
    hand, wrist = trunk[-1], skeleton.anchor(joints[-1])
    ends.sort(key=lambda end: -_distance(tip(skeleton, end), wrist))
    path = [*map(skeleton.anchor, joints), tip(skeleton, ends[0])]
    length = sum(_distance(a, b) for a, b in pairwise(path))
    length += sum(float(np.ptp(travel(skeleton, j))) for j in joints if slides(skeleton, j))
    knuckle = next((body for body in moving[len(trunk) :] if body in lines[ends[0]]), None)
    if knuckle and _distance(path[-1], skeleton.origin(knuckle)) > LONGEST_FINGER * length:
        return None
    # A pendulum or a leg on a stand hangs from its root, or moves in one plane.
    drop = -(skeleton.data.xmat[skeleton.root][6:] @ path[-1])
    axes = [skeleton.axis(joint) * (not slides(skeleton, joint)) for joint in joints]
    if drop > MOST_DROP * length or np.abs(axes @ axes[0]).min() > PARALLEL:
        return None
    return Anatomy(
        joints=tuple(joints),
        hand=hand,
        fingers=() if ends == [hand] else tuple(sorted([*ends, hand][:2])),
        finger_joints=tuple(j for body in moving[len(trunk) :] for j in skeleton.joints_of(body)),
        length=length,
    )


def stand_at_origin(source: Source, model: mujoco.MjModel, root: int) -> None:
    """Change `model` so that the world's frame, in which goals are given, is the root link's."""
    link = model.body(root)
    if link.jntnum[0]:
        return
    if link.quat[1:3].round(3).any():
        source.notes.warnings.append(
            f"link '{link.name}' is tilted, so goals are in the axes of the file's world."
        )
    elif link.pos.any() or link.quat[3]:
        link.pos, link.quat = 0.0, (1.0, 0.0, 0.0, 0.0)
        source.notes.repairs.append(
            f"link '{link.name}' now stands on the table at the origin. Goals are in its frame."
        )


def find_tool(skeleton: Skeleton, arm: Anatomy) -> Tool:
    """At the arm's tip, or between the fingertips, which the skeleton must have closed."""
    model, welded = skeleton.model, skeleton.welded_to(arm.hand)
    point = np.mean([tip(skeleton, body) for body in arm.fingers or [arm.hand]], axis=0)
    if not arm.fingers:
        # The face of a stubby flange, not its middle.
        way = unit(point - skeleton.anchor(arm.joints[-1]))
        beyond = [((x.points - point) @ way).max() + x.radius for x in skeleton.shapes(arm.hand)]
        point = point + way * max([0.0, *beyond])
    bare = [body for body in welded[1:] if not model.body_geomnum[body]]
    sites = np.flatnonzero(np.isin(model.site_bodyid, welded))
    marks = [*map(skeleton.origin, bare), *map(skeleton.seen, skeleton.data.site_xpos[sites])]
    mark = min(marks, key=lambda each: _distance(each, point), default=point)
    chosen = mark if _distance(mark, point) < NEAR * arm.length else point
    offset = skeleton.within(arm.hand, chosen).round(6) + 0.0
    return Tool(link=model.body(arm.hand).name, offset=offset.tolist())


def tip(skeleton: Skeleton, body: int) -> Floats:
    return tip_of(skeleton, body, skeleton.anchor(skeleton.joints_of(body)[-1]))


def slides(skeleton: Skeleton, joint: int) -> bool:
    return bool(skeleton.model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE)


def travel(skeleton: Skeleton, joint: int) -> tuple[float, float]:
    """Its limits, but no more than half a turn either way."""
    low, high = skeleton.limits(joint)
    rest = min(max(skeleton.rest(joint), low), high)
    if high - low < 2 * np.pi:
        return low, high
    return max(low, rest - np.pi), min(high, rest + np.pi)


def _line(model: mujoco.MjModel, body: int) -> set[int]:
    """The body and all that it hangs from."""
    return {body} | _line(model, int(model.body_parentid[body])) if body else set()


def _is_jaw(skeleton: Skeleton, hand: int, body: int) -> bool:
    """Whether this last link's tip opens and closes against that of the link before it."""
    joint, fixed = skeleton.joints_of(body)[-1], tip(skeleton, hand)
    own, gaps = skeleton.within(body, tip(skeleton, body)), []
    for position in np.linspace(*travel(skeleton, joint), 21):
        skeleton.pose({joint: position})
        gaps.append(_distance(skeleton.within(body, fixed), own))
    skeleton.pose({})
    size = _distance(tip(skeleton, body), skeleton.anchor(joint))
    return bool(min(gaps) < 0.5 * size and np.ptp(gaps) > 0.3 * size)


def _distance(a: Floats, b: Floats) -> float:
    return float(np.linalg.norm(a - b))
