"""How a robot comes to lie after a fall."""

from dataclasses import replace

import numpy as np

from sdr_os.api import Dynamics, Pose, Robot, Scene
from sdr_os.robots.proportions import Proportions
from sdr_os.sim import standing_pose
from sdr_os.sim.mujoco_engine import MujocoEngine

HEIGHT, SECONDS = 0.5, 1.6
"""For a Go2."""
TICK, SUBSTEPS = 0.1, 25


def fallen_poses(robot: Robot, count: int, seed: int, threads: int = 1) -> Pose:
    """Drop robots from 0.5 m, in random orientations and joint positions, and let them settle.

    Every other one has limp motors, and the rest hold their joints. Lengths scale with the legs.
    """
    random, leg = np.random.default_rng(seed), Proportions.of(robot).leg
    limits = robot.per_joint("limits").T.clip(
        *(robot.per_joint("default") + np.c_[[-np.pi, np.pi]])
    )
    turns = random.normal(size=(count, 4))
    start = replace(
        standing_pose(robot, count),
        base_pos=np.tile([0.0, 0.0, HEIGHT * leg], (count, 1)),
        base_quat=turns / np.linalg.norm(turns, axis=1, keepdims=True),
        joint_pos=random.uniform(limits[0], limits[1], (count, len(robot.joints))),
    )
    scene = Scene(
        robot=robot,
        envs=count,
        control_dt=TICK,
        substeps=SUBSTEPS,
        collisions="all",
        self_collision=True,
        threads=threads,
    )
    engine = MujocoEngine(scene)
    engine.set_dynamics(replace(Dynamics.nominal(count), kp=np.c_[np.arange(count) % 2] * 1.0))
    engine.reset(np.ones(count, dtype=bool), start)
    for _ in range(round(SECONDS * leg**0.5 / TICK)):
        engine.step(start.joint_pos)
    lying = Pose(**{name: getattr(engine.readings, name) for name in vars(start)})
    lying.base_pos[:, :2] = 0.0
    return lying
