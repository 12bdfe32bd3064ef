"""What a file says of how its robot is controlled: target ranges, delays and a starting pose."""

from collections import defaultdict

import mujoco
import numpy as np

from sdr_os.api import Joint
from sdr_os.api.robot import LONGEST_DELAY
from sdr_os.robots.importing.source import Source
from sdr_os.robots.notes import joined, listed


def narrow_ranges(source: Source, model: mujoco.MjModel) -> None:
    """Change `model` so that no joint's range goes beyond what its motor may be asked for."""
    narrowed, apart = defaultdict(list), defaultdict(list)
    for name, motor in source.motors.items():
        joint = model.joint(name)
        old = joint.range if joint.limited else np.array([-np.inf, np.inf])
        new = np.clip(motor.targets, *old)
        if np.allclose(new, old, rtol=0, atol=1e-3):
            continue
        if new[0] < new[1] and np.isfinite(new).all():
            narrowed["{:.4g} to {:.4g} is now {:.4g} to {:.4g}".format(*old, *new)].append(name)
            joint.range, joint.limited = new, True
        else:
            apart["{:.4g} to {:.4g}".format(*motor.targets)].append(name)
    for change, names in narrowed.items():
        source.notes.repairs.append(
            f"joints {listed(names)} keep to their soft limits or control range: {change}. "
            "Correct `limits` in robot.toml."
        )
    for span, names in apart.items():
        source.notes.repairs.append(
            f"joints {listed(names)} had soft limits or a control range of {span}, "
            "which makes no range and is left out."
        )


def stated_delay(source: Source) -> dict[str, float]:
    """The robot's `delay`, if its motors have one."""
    delays = sorted({motor.delay for motor in source.motors.values()})
    if not delays[-1]:
        return {}
    delay = min(delays[-1], LONGEST_DELAY)
    if delays != [delay]:
        source.notes.repairs.append(
            f"the motors' delays of {joined([f'{each:g}' for each in delays])} s are now "
            f"{delay:g} s at most, for all. Correct `delay` in robot.toml."
        )
    return {"delay": delay}


def list_other_pose(source: Source, joints: list[Joint], held: dict[str, float]) -> None:
    pose = {joint.name: joint.default for joint in joints} | held
    if moved := [
        f"'{name}' {old:.3g} is now {pose[name]:.3g}"
        for name, old in source.pose.items()
        if abs(pose.get(name, old) - old) > 1e-3
    ]:
        source.notes.repairs.append(
            f"the first keyframe only says which way the knees bend: {joined(moved)}. "
            "Correct `default` and `held` in robot.toml."
        )
