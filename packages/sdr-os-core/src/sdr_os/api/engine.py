"""Batched physics. N is the number of environments, J of joints and F of feet.

Units are SI, quaternions are `wxyz`, and joints and feet come in the robot's order.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from sdr_os.api.device import Array, Arrays, Tensors
from sdr_os.api.robot import Robot

EXACT_STEP = 0.002
"""The physics step of every test, s."""
WILDEST_STATE = 1e4
"""A speed from which a simulation counts as diverged. Its square would swamp the learner."""


@dataclass(frozen=True)
class Terrain:
    """Ground heights on a square grid that is centred on the origin."""

    heights: NDArray[np.float32]
    """(X, Y), m."""
    cell: float
    """Distance between grid points, m."""


@dataclass(frozen=True, kw_only=True)
class Scene:
    """What an engine is asked to build: N copies of a robot on the ground."""

    robot: Robot
    envs: int
    control_dt: float
    """Time that one `step` covers, s."""
    substeps: int
    """Physics steps within it."""
    exact: bool = False
    """For tests: every collision shape, an explicit PD law and a converged solver.

    Otherwise only the feet collide, and the engine may take any shortcut that still trains.
    """
    terrain: Terrain | None = None
    """None for a level plane at height 0."""
    threads: int = 1
    """CPU threads that the engine may use."""


@dataclass(frozen=True, kw_only=True)
class Dynamics:
    """How each environment differs from the description. Host arrays of shape (N,)."""

    friction: NDArray[np.float64]
    """Between robot and ground."""
    payload: NDArray[np.float64]
    """Mass added at the base's centre of mass, kg."""
    delay: NDArray[np.float64]
    """Until a target takes effect, s; rounded to a physics step."""
    joint_drag: NDArray[np.float64]
    """Factor on each joint's dry and viscous friction."""
    motor_curve: NDArray[np.bool_]
    """True where torque falls with speed, False for the plain torque clip."""

    @classmethod
    def nominal(cls, envs: int) -> Self:
        """What an engine starts with: ideal motors and joints, and a friction of 0.8."""
        return cls(
            friction=np.full(envs, 0.8),
            payload=np.zeros(envs),
            delay=np.zeros(envs),
            joint_drag=np.zeros(envs),
            motor_curve=np.zeros(envs, dtype=bool),
        )


@dataclass(frozen=True, kw_only=True)
class Pose:
    """Where environments start, at rest. A robot without a base ignores the first two."""

    base_pos: Array
    """(N, 3)"""
    base_quat: Array
    """(N, 4)"""
    joint_pos: Array
    """(N, J)"""
    passive_pos: Array
    """(N, passive joints)"""


@dataclass(frozen=True, kw_only=True)
class Readings:
    """The simulated state, as float32 buffers that the engine owns and overwrites in place.

    Torques, feet and contacts may be one physics step old, and a reset need not refresh them.
    """

    base_pos: Array
    """(N, 3) in the world."""
    base_quat: Array
    """(N, 4)"""
    base_vel: Array
    """(N, 3) linear velocity of the base's origin, in the world."""
    gyro: Array
    """(N, 3) angular velocity in the base's frame."""
    joint_pos: Array
    """(N, J)"""
    joint_vel: Array
    """(N, J)"""
    passive_pos: Array
    """(N, passive joints)"""
    passive_vel: Array
    """(N, passive joints)"""
    torque: Array
    """(N, J) that the motors apply."""
    foot_pos: Array
    """(N, F, 3) centres in the world."""
    foot_force: Array
    """(N, F) size of the contact force on each foot."""
    grounded: Array
    """(N,) above 0 if anything above the lower legs touched the ground; exact scenes only."""
    diverged: Array
    """(N,) above 0 if the last step blew up. The other readings are then finite but void."""

    @classmethod
    def allocate(cls, scene: Scene, arrays: Arrays) -> Self:
        robot, envs, zeros = scene.robot, scene.envs, arrays.zeros
        readings = cls(
            base_pos=zeros(envs, 3),
            base_quat=zeros(envs, 4),
            base_vel=zeros(envs, 3),
            gyro=zeros(envs, 3),
            joint_pos=zeros(envs, len(robot.joints)),
            joint_vel=zeros(envs, len(robot.joints)),
            passive_pos=zeros(envs, len(robot.passive)),
            passive_vel=zeros(envs, len(robot.passive)),
            torque=zeros(envs, len(robot.joints)),
            foot_pos=zeros(envs, len(robot.feet), 3),
            foot_force=zeros(envs, len(robot.feet)),
            grounded=zeros(envs),
            diverged=zeros(envs),
        )
        readings.base_quat[:, 0] = 1.0
        return readings


class Engine(Protocol):
    """N independent simulations. Arguments belong to the caller: copy what you keep."""

    arrays: Arrays
    """The library and device of every array that goes in or comes out."""
    readings: Readings

    def set_dynamics(self, dynamics: Dynamics) -> None:
        """Change the physical parameters. Resets keep them."""

    def reset(self, mask: Array, pose: Pose) -> None:
        """Put environments where the boolean `mask` (N,) is true at rest in `pose`.

        Their targets become `pose.joint_pos`. The others are not disturbed.
        """

    def step(self, targets: Array) -> None:
        """Advance by `control_dt` towards the joint targets (N, J).

        A diverged environment raises nothing. It is flagged, and the caller resets it.
        """

    def push(self, velocity: Array) -> None:
        """Add a world-frame velocity (N, 3) to each base, before the next step."""

    def state(self) -> Tensors:
        """All that `load_state` needs, apart from the dynamics."""

    def load_state(self, state: Tensors) -> None:
        """Continue from `state`, so that the next step gives what it would have given then."""
