"""An arm's fingers: which joint drives them, which follow it, and where they open and close."""

from collections.abc import Mapping, Sequence

import numpy as np

from sdr_os.api import CoupledJoint, Gripper
from sdr_os.robots.importing.arms import Anatomy, tip, travel
from sdr_os.robots.importing.skeleton import Skeleton
from sdr_os.robots.importing.source import Motor, Source
from sdr_os.robots.notes import listed


def couple_fingers(source: Source, skeleton: Skeleton, arm: Anatomy) -> list[CoupledJoint]:
    """The finger joints that follow another. Each leader is left with a motor, and they without.

    Fingers that are tied in any other way lose their motors too, and so are held.
    """
    names = [skeleton.model.joint(joint).name for joint in arm.finger_joints]
    ties = []
    for each in source.couplings:
        is_linear = len(each.polynomial) > 1 and each.polynomial[1] and not any(each.polynomial[2:])
        if is_linear and len({*each.joints} & {*names}) == 2:
            own, other = (skeleton.rest(skeleton.model.joint(name).id) for name in each.joints)
            shift, factor = each.polynomial[:2]
            ties.append((each.joints[0], each.joints[1], factor, own + shift - factor * other))
    followers, tied = {tie[0] for tie in ties}, {name for tie in ties for name in tie[:2]}
    loose = {name for each in source.couplings for name in each.joints} - tied
    if loose & {*names}:
        for name in names:
            source.motors.pop(name, None)
        source.notes.warnings.append(
            f"the fingers' joints {listed(sorted(loose), 4)} are locked or close a linkage, so the "
            "gripper is left out. Tie each to the driven one, with <mimic> or a joint equality."
        )
        return []
    found: dict[str, CoupledJoint] = {}
    for name in sorted(names, key=lambda name: (name not in source.motors, name in followers)):
        if name in tied and name not in found:
            source.motors.setdefault(name, Motor())
            found |= _following(name, ties)
    for name in found:
        source.motors.pop(name, None)
    return list(found.values())


def find_gripper(
    source: Source, skeleton: Skeleton, arm: Anatomy, coupled: Sequence[CoupledJoint]
) -> Gripper | None:
    """It leaves the skeleton with the fingers closed."""
    model = skeleton.model
    driven = [joint for joint in arm.finger_joints if model.joint(joint).name in source.motors]
    if len(driven) > 1:
        source.notes.warnings.append(
            f"the fingers' joints {listed([model.joint(j).name for j in driven], 4)} have a motor "
            "each, so they make no gripper. Tie them to one, with <mimic> or a joint equality."
        )
    if len(driven) != 1:
        return None
    tips = [(body, skeleton.within(body, tip(skeleton, body))) for body in arm.fingers]

    def gap(position: float) -> float:
        skeleton.pose(with_followers(skeleton, {driven[0]: position}, coupled))
        a, b = (skeleton.origin(body) + skeleton.orientation(body) @ own for body, own in tips)
        return float(np.linalg.norm(a - b))

    positions = np.linspace(*travel(skeleton, driven[0]), 21).tolist()
    widest, closed = max(positions, key=gap), min(positions, key=gap)
    gap(closed)
    fingers = tuple(model.body(body).name for body in arm.fingers)
    return Gripper(joint=model.joint(driven[0]).name, open=widest, closed=closed, fingers=fingers)


def with_followers(
    skeleton: Skeleton, positions: Mapping[int, float], coupled: Sequence[CoupledJoint]
) -> dict[int, float]:
    joint = skeleton.model.joint
    return {**positions} | {
        joint(x.name).id: x.position(positions[joint(x.leader).id]) for x in coupled
    }


def _following(
    leader: str, ties: Sequence[tuple[str, str, float, float]]
) -> dict[str, CoupledJoint]:
    """In a tie the first joint is the second times a factor, plus a shift. Ties may form chains."""
    both_ways = [*ties, *((b, a, 1 / factor, -shift / factor) for a, b, factor, shift in ties)]
    found = {leader: CoupledJoint(name=leader, leader=leader)}
    for _ in ties:
        for name, other, factor, shift in both_ways:
            if (known := found.get(other)) and name not in found:
                multiplier, offset = factor * known.multiplier, factor * known.offset + shift
                found[name] = CoupledJoint(
                    name=name, leader=leader, multiplier=multiplier, offset=offset + 0.0
                )
    del found[leader]
    return found
