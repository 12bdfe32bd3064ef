"""What shows that a clip's numbers mean something else: other units, another order, a gap."""

from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sdr_os.api import Robot
from sdr_os.motions.motion import Motion
from sdr_os.robots.model import load_model

SAMPLED_FRAMES = 200
REACH = 3
"""A frame is compared with this many on either side."""
JOINT_JUMPS, BASE_JUMP = {0.5: 0.02, 0.75: 0.25}, 0.08
"""A jump moves half of the joints that far, rad, or a quarter of them further; or the base, in
standing heights. In four retargeted dances, glitches and all, no step came to half of that."""
BASE_TURN = 0.4
"""Or it turns the base by this much, rad."""

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Fault:
    cause: str
    fix: str
    frame: int | None = None


def first_fault(motion: Motion, robot: Robot) -> Fault | None:
    checks = (_lengths, _angles, _quaternion_order, _jump)
    return next((fault for check in checks if (fault := check(motion, robot))), None)


def _lengths(motion: Motion, robot: Robot) -> Fault | None:
    height = float(np.quantile(motion.base_pos[:, 2], 0.9))
    if not robot.height or height < 10 * robot.height:
        return None
    unit, factor = ("millimetres", 1000) if height > 250 * robot.height else ("centimetres", 100)
    return Fault(
        f"the root is {height:.4g} high, and {robot.name} stands {robot.height:.2f} m high, "
        f"so lengths seem to be in {unit}.",
        f"Write them in metres: divide the first three columns by {factor:,}.",
    )


def _angles(motion: Motion, robot: Robot) -> Fault | None:
    """A clip may well pass a limit, which is repaired, but not by half a turn."""
    limits, angles = robot.per_joint("limits"), motion.joint_pos
    wild = np.abs(angles) > np.abs(limits).max(axis=1) + np.pi
    if not wild.any():
        return None
    frame, joint = map(int, np.argwhere(wild)[0])
    cause = (
        f"{robot.joint_names[joint]} is {angles[frame, joint]:.4g}, and its range is "
        f"{limits[joint, 0]:.2f} to {limits[joint, 1]:.2f} rad"
    )
    if wild.any(axis=1).mean() > 0.25 and wild.any(axis=0).sum() > 1:
        fix = "Write them in radians: multiply the joints' columns by 0.0174533."
        return Fault(f"{cause}, so angles seem to be in degrees.", fix, frame)
    return Fault(f"{cause}.", "Mend that number. Angles are in radians, not degrees.", frame)


def _quaternion_order(motion: Motion, robot: Robot) -> Fault | None:
    """Either order gives some orientation, even an upright one. Only one puts the feet down."""
    if not (robot.base and robot.feet):
        return None
    chosen = slice(None, None, 1 + len(motion.joint_pos) // SAMPLED_FRAMES)
    model, quats = load_model(robot).compile(), motion.base_quat[chosen]
    given, other = (
        _footing(model, robot, motion.base_pos[chosen], each, motion.joint_pos[chosen])
        for each in (quats, np.roll(quats, -1, axis=1))
    )
    if other > min(0.7 * given, given - 0.03):
        return None
    return Fault(
        "the quaternion seems to be in the order w, x, y, z: only so do the feet meet the ground.",
        "Write it as x, y, z, w: move column 4 to after column 7.",
    )


def _footing(
    model: mujoco.MjModel, robot: Robot, positions: Floats, quats: Floats, angles: Floats
) -> float:
    """How far the best placed foot is from flat on the ground, in rad and leg lengths."""
    data, feet = mujoco.MjData(model), [model.body(foot.body).id for foot in robot.feet]
    places = [model.joint(name).qposadr[0] for name in robot.joint_names]

    def posed(position: Floats, quat: Floats, joint_pos: Floats) -> tuple[Floats, Floats]:
        """Each foot's height, and the world's up in its frame."""
        data.qpos[:3], data.qpos[3:7], data.qpos[places] = position, quat, joint_pos
        mujoco.mj_kinematics(model, data)
        return data.xpos[feet, 2], data.xmat[feet, 6:]

    level, up = posed(np.array([0, 0, robot.height]), np.eye(4)[0], robot.per_joint("default"))
    misfits = []
    for pose in zip(positions, quats, angles, strict=True):
        heights, ups = posed(*pose)
        tilts = np.arccos((ups * up).sum(axis=1).clip(-1, 1))
        misfits.append((tilts + np.abs(heights - level) / (robot.leg_length or 1.0)).min())
    return float(np.mean(misfits))


def _jump(motion: Motion, robot: Robot) -> Fault | None:
    """Missing frames move the whole body at once, and for good. A glitch takes a few joints."""
    sudden = _sudden(motion.joint_pos)
    joints = np.max([np.quantile(sudden, x, axis=1) / most for x, most in JOINT_JUMPS.items()], 0)
    base = np.linalg.norm(_sudden(motion.base_pos), axis=1) / (BASE_JUMP * (robot.height or 1.0))
    quats = motion.base_quat
    # These products do not change with a quaternion's sign. A turn moves them 0.7 of its angle.
    products = (quats[:, :, None] * quats[:, None]).reshape(len(quats), -1)
    base = np.maximum(base, np.linalg.norm(_sudden(products), axis=1) * 2**0.5 / BASE_TURN)
    # A retargeting often takes its first frames to converge.
    for step in REACH + np.flatnonzero(np.maximum(joints, base)[REACH:] > 1)[:1]:
        moved = np.linalg.norm(motion.base_pos[step + 1] - motion.base_pos[step])
        swung = 2 * np.arccos(min(1.0, abs(quats[step + 1] @ quats[step])))
        turned = np.abs(motion.joint_pos[step + 1] - motion.joint_pos[step]).max()
        return Fault(
            f"there is a gap. The whole body jumps from the frame before: the root by "
            f"{moved:.2f} m and {swung:.2f} rad, and joints by up to {turned:.2f} rad.",
            "Frames seem to be missing there. Put them back, or cut the clip at that line.",
            int(step) + 1,
        )
    return None


def _sudden(values: Floats) -> Floats:
    """(T - 1, K): how much of each step is neither like the steps around it, nor undone by them."""
    steps = np.diff(values, axis=0)
    padded = np.pad(steps, ((REACH, REACH), (0, 0)), "reflect")
    around = np.delete(sliding_window_view(padded, 2 * REACH + 1, axis=0), REACH, axis=2)
    return np.asarray(np.maximum(np.abs(steps) - np.abs(around).max(axis=2), 0))
