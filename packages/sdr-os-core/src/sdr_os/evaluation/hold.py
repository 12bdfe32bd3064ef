"""An arm's check: does it hold its home pose, carry its own weight, and work its gripper?"""

from collections.abc import Iterator
from dataclasses import dataclass

import mujoco
import numpy as np

from sdr_os.api import InputError, Robot, Scene
from sdr_os.robots.notes import listed
from sdr_os.sim import standing_pose
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks import Arm

STEP, STEPS = 0.02, 100
MOST_SAG, MOST_SPEED = 0.15, 0.3
"""The tool's, as a share of the arm's length; and any joint's over the last half second, rad/s."""
POSTURES, MOST_TOO_HEAVY = 200, 0.05


@dataclass(frozen=True)
class Hold:
    reach: float
    """The furthest that the tool gets from the first joint, m."""
    sag: float
    """Of the tool in the home pose, under the motors' gains alone, m."""
    problems: list[str]


def hold_test(robot: Robot) -> Hold:
    """In the physics of a task's test, with the gripper at home, closed and open."""
    arm = Arm(robot)
    scene = Scene(robot=robot, envs=3, control_dt=STEP, substeps=10, exact=True)
    engine, start = MujocoEngine(scene), standing_pose(robot, 3)
    engine.reset(np.ones(3, dtype=bool), start)
    targets, readings = start.joint_pos.copy(), engine.readings
    if gripper := robot.gripper:
        targets[1:, robot.joint_names.index(gripper.joint)] = gripper.closed, gripper.open
    speeds, is_down, has_diverged = [], False, False
    for _ in range(STEPS):
        engine.step(targets)
        speeds.append(np.abs(readings.joint_vel[0]))
        is_down |= bool(readings.grounded[0])
        has_diverged |= bool(readings.diverged.any())
    sag = float(np.linalg.norm(arm.tool(readings.joint_pos[0]) - arm.tool(arm.home)))
    shakes = np.max(speeds[-STEPS // 4 :], axis=0) > MOST_SPEED
    problems = list(_weak_joints(arm, engine.model))
    if has_diverged:
        problems.append("the simulation blew up: raise `armature`, or lower `kp` and `kd`.")
    elif is_down:
        problems.append("it touches the table in its home pose: change `default`, or raise `kp`.")
    elif sag > MOST_SAG * arm.chain.length:
        problems.append(f"its tool sags by {100 * sag:.0f} cm in its home pose: raise `kp`.")
    elif shakes.any():
        problems.append(f"{_named(robot, shakes)} keep shaking: check `kd` and `armature`.")
    elif gripper:
        column = robot.joint_names.index(gripper.joint)
        left = np.abs(readings.joint_pos - targets)[1:, column].max()
        if left > 0.2 * abs(gripper.open - gripper.closed):
            problems.append("its gripper does not open and close: check its `kp` and limits.")
    return Hold(arm.chain.length, sag, problems)


def _weak_joints(arm: Arm, model: mujoco.MjModel) -> Iterator[str]:
    robot, data = arm.robot, mujoco.MjData(model)
    try:
        postures = arm.postures(POSTURES, seed=0)
    except InputError as error:
        yield f"{error.cause} {error.fix}"
        return
    joints, loads = [model.joint(name).id for name in robot.joint_names], []
    for posture in postures:
        data.qpos[model.jnt_qposadr[joints]] = posture
        mujoco.mj_forward(model, data)
        loads.append(np.abs(data.qfrc_bias[model.jnt_dofadr[joints]]))
    shares = np.mean(loads > robot.per_joint("effort_limit")[None], axis=0)
    if shares.max() > MOST_TOO_HEAVY:
        yield (
            f"{_named(robot, shares > MOST_TOO_HEAVY)} cannot carry the arm in up to "
            f"{shares.max():.0%} of its postures: check `effort_limit` and the masses."
        )


def _named(robot: Robot, mask: np.ndarray) -> str:
    return f"joints {listed([robot.joint_names[j] for j in np.flatnonzero(mask)], 4)}"
