"""From an arm's repaired model to its description. Guesses go by what each joint carries."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from sdr_os.robots import guesses
from sdr_os.robots.guesses import Build
from sdr_os.robots.importing.arms import Anatomy, find_tool, slides, travel
from sdr_os.robots.importing.grippers import couple_fingers, find_gripper, with_followers
from sdr_os.robots.importing.home import find_home
from sdr_os.robots.importing.joints import describe_joints, short
from sdr_os.robots.importing.skeleton import Skeleton
from sdr_os.robots.importing.source import Source
from sdr_os.robots.importing.stance import Positions
from sdr_os.robots.notes import joined, listed

SAG = 0.02
"""Of a joint whose gain is not stated, with the arm stretched out: rad, or arm lengths."""
ROTOR_RATE = 40.0
"""rad/s at which that gain would swing the rotor alone, as in a geared servo."""
LIGHTEST_LOAD = 0.15
"""A wrist's motor is guessed as if it carried at least this share of the greatest load."""


def describe_arm(
    source: Source, skeleton: Skeleton, arm: Anatomy, build: Build, rest: Positions
) -> dict[str, object]:
    """The fields of its `Robot`. `rest` has every joint where the file draws it."""
    model = skeleton.model
    coupled = couple_fingers(source, skeleton, arm)
    gripper = find_gripper(source, skeleton, arm, coupled)
    tool = find_tool(skeleton, arm)
    if gripper and arm.hand not in arm.fingers:
        # Closed fingers would count as the arm touching itself.
        rest = rest | {model.joint(gripper.joint).id: (gripper.open + gripper.closed) / 2}
    home = find_home(source, skeleton, arm, tool, with_followers(skeleton, rest, coupled))
    skeleton.pose(home)
    names = {joint: model.joint(joint).name for joint in home}
    driven = {joint: home[joint] for joint in home if names[joint] in source.motors}
    _complete_motors(source, skeleton, arm, build, list(driven))
    passive = [each.name for each in coupled]
    held = {name: home[j] for j, name in names.items() if j not in driven and name not in passive}
    if held:
        source.notes.repairs.append(
            f"joints that are not driven hold their pose: {listed([*held])}."
        )
    links = [x for x in dict.fromkeys(skeleton.carrier.values()) if _is_only_drawn(skeleton, x)]
    if links:
        source.notes.warnings.append(
            f"links {listed([model.body(body).name for body in links], 4)} are drawn but have no "
            "collision shape, so nothing keeps the arm from hitting them."
        )
    return {
        "joints": describe_joints(source, skeleton, [], driven, build),
        "passive": passive,
        "coupled": coupled,
        "held": held,
        "tool": tool,
        "gripper": gripper,
    }


def _is_only_drawn(skeleton: Skeleton, link: int) -> bool:
    return bool(
        skeleton.model.body_geomnum[skeleton.welded_to(link)].any() > len(skeleton.shapes(link))
    )


def _complete_motors(
    source: Source, skeleton: Skeleton, arm: Anatomy, build: Build, driven: list[int]
) -> None:
    heaviest = max(_load(skeleton, joint) for joint in driven)
    motors, estimated = {}, defaultdict(list)
    for joint in driven:
        name, lever, speed = skeleton.model.joint(joint).name, 1.0, min(5, 3 / arm.length**0.5)
        if slides(skeleton, joint):
            span = float(np.ptp(travel(skeleton, joint)))
            lever, speed = float(np.clip(2 * span, 0.3 * arm.length, arm.length)), 2 * span
        motor, load = source.motors[name], max(_load(skeleton, joint), LIGHTEST_LOAD * heaviest)
        kp, effort = load / SAG / lever**2, min(3 * load / lever, 4 * build.leverage)
        if not guesses.is_real_effort(build, motor.effort_limit):
            motor = replace(motor, effort_limit=short(effort))
            estimated["effort_limit"].append(f"'{name}' {motor.effort_limit:g}")
        if not guesses.is_real_velocity(motor.velocity_limit):
            motor = replace(motor, velocity_limit=short(speed))
            estimated["velocity_limit"].append(f"'{name}' {motor.velocity_limit:g}")
        kp = min(kp, motor.effort_limit / (SAG * lever), motor.kp or kp)
        guessed = {"armature": kp / ROTOR_RATE**2, "friction": kp * lever / 1000}
        guessed |= {"damping": kp / 250, "kd": 0.045 * (motor.kp or kp)}
        missing: dict[str, Any] = {
            key: short(x) for key, x in guessed.items() if getattr(motor, key) is None
        }
        motors[name] = replace(
            motor, kp=motor.kp or short(kp), frictionless_by_default=False, **missing
        )
    source.motors = {name: motors[name] for name in source.motors if name in motors}
    for key, figures in estimated.items():
        source.notes.repairs.append(
            f"joints had no `{key}`, or a placeholder; it is estimated from the arm's size: "
            f"{joined(figures)}. Correct it in robot.toml."
        )


def _load(skeleton: Skeleton, joint: int) -> float:
    """The torque of all that a joint carries, with the arm stretched out level, N m."""
    model, first = skeleton.model, int(skeleton.model.jnt_bodyid[joint])
    paths = {first: [skeleton.anchor(joint)]}
    for body in skeleton.bodies:
        if (before := paths.get(model.body_parentid[body])) is not None:
            paths[body] = [*before, *map(skeleton.anchor, skeleton.joints_of(body))]
    moments = (
        model.body_mass[body] * np.linalg.norm(b - a)
        for body, path in paths.items()
        for a, b in pairwise([*path, skeleton.centre_of_mass([body])])
    )
    return float(guesses.GRAVITY * sum(moments))
