"""Running the blocks that go with a `Reference`, in any array library."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sdr_os.api import Array, InputError, Robot
from sdr_os.math.rotations import local_gravity
from sdr_os.motions.prepared import PreparedMotion
from sdr_os.tasks.machinery.interface import BaseError, Cue, Deviation, PolicyInterface

Following = Cue | Deviation | BaseError


class Follower:
    def __init__(
        self,
        block: Following,
        interface: PolicyInterface,
        xp: Any,
        constant: Callable[[Any], Array],
    ) -> None:
        self._block, self._xp, self._rows = block, xp, constant(np.array(block.rows))
        self.size = 0
        """Of its memory."""
        if isinstance(block, Deviation):
            rest = np.array(interface.inputs[block.name])
            picking = np.eye(len(rest))[:, list(block.parts or range(len(rest)))]
            self._rest, self._picking = constant(rest), constant(picking)
        if isinstance(block, BaseError):
            self._estimator = _Estimator(block, interface, xp, constant)
            self.size = interface.width(block) - 1

    def advance(
        self, offsets: Mapping[str, Array], step: Array, memory: Array
    ) -> tuple[Array, list[Array]]:
        """What the actor sees in this `step` (N, 1) of the reference, and the new memory if any."""
        xp, block = self._xp, self._block
        row = xp.take(self._rows, xp.astype(xp.reshape(step, (-1,)), xp.int64), axis=0)
        if isinstance(block, Deviation):
            return (offsets[block.name] + self._rest) @ self._picking - row, []
        if isinstance(block, BaseError):
            return self._estimator.advance(offsets, row, memory)
        return row, []


class _Estimator:
    """A complementary filter for the base's turn, and leg odometry for its velocity.

    Both are linear about the reference. The memory is the rotation vector from the reference to
    the base, the feet's errors, and the two averages of the velocity's.
    """

    def __init__(
        self,
        block: BaseError,
        interface: PolicyInterface,
        xp: Any,
        constant: Callable[[Any], Array],
    ) -> None:
        self._block, self._dt, self._xp = block, interface.control_dt, xp
        feet, causes = block.feet, 3 + len(block.joints)
        edges = np.cumsum([0, 3, 3, len(block.joints), feet, 3 * feet * causes]).tolist()
        self._fields = list(map(slice, edges, edges[1:]))
        self._level = constant(np.array(interface.inputs["gravity"]))
        self._standing = constant(np.array(interface.inputs["joint_pos"]))
        self._picking = constant(np.eye(len(interface.default_targets))[:, list(block.joints)])
        # An exported graph has only matrices, so products with constants stand in for reshaping.
        self._tiling = constant(np.tile(np.eye(causes), 3 * feet))
        self._summing = constant(np.repeat(np.eye(3 * feet), causes, axis=0))
        self._to_axes = constant(np.repeat(np.eye(feet), 3, axis=1))
        self._over_feet = constant(np.tile(np.eye(3), (feet, 1)))
        self._next = constant(np.roll(np.eye(3), 1, axis=0))

    def advance(
        self, offsets: Mapping[str, Array], row: Array, memory: Array
    ) -> tuple[Array, list[Array]]:
        xp, dt, block, end = self._xp, self._dt, self._block, 3 + 3 * self._block.feet
        down, gyro, pose, stance, jacobian = (row[:, columns] for columns in self._fields)
        turn, feet_before = memory[:, 0:3], memory[:, 3:end]
        quick, slow = memory[:, end : end + 3], memory[:, end + 3 : end + 6]

        turning = offsets["gyro"] - gyro
        turn = turn + (turning - self._cross(gyro, turn)) * dt
        twist = xp.sum(turn * down, axis=1, keepdims=True)
        lean, measured = turn - down * twist, self._cross(offsets["gravity"] + self._level, down)
        lean = lean + (measured - lean) * (dt / block.lean_seconds)
        twist = twist * (1 - dt / block.heading_seconds)

        def moves_feet(turn: Array, joints: Array) -> Array:
            return (jacobian * (xp.concat([turn, joints], axis=1) @ self._tiling)) @ self._summing

        joints = (offsets["joint_pos"] + self._standing) @ self._picking - pose
        feet = moves_feet(lean, joints)
        twisting = down * xp.sum(turning * down, axis=1, keepdims=True)
        speeds = (feet - feet_before) / dt + moves_feet(twisting, joints * 0.0)
        velocity = (speeds * (stance @ self._to_axes)) @ self._over_feet * -1.0
        quick = quick + (velocity - quick) * (dt / block.speed_seconds[0])
        slow = slow + (quick - slow) * (dt / block.speed_seconds[1])
        seen = xp.concat([lean, twist * -1.0, feet, quick, slow], axis=1)
        return seen, [lean + down * twist, feet, quick, slow]

    def _cross(self, a: Array, b: Array) -> Array:
        return (a * (b @ self._next) - (a @ self._next) * b) @ self._next


def check_follower(block: Following, steps: int, inputs: Mapping[str, tuple[float, ...]]) -> None:
    """`steps` are those of the reference, and `inputs` all that the actor could read."""
    kind, columns = type(block).__name__, len(block.rows[0]) if block.rows else 1
    if isinstance(block, BaseError) and not {*block.SENSORS} <= inputs.keys():
        raise InputError(f"a BaseError needs a robot that measures {', '.join(block.SENSORS)}.")
    if isinstance(block, Deviation) and block.name in inputs:
        parts = range(len(inputs[block.name]))
        columns = len(block.parts or parts)
        if not {*(block.parts or ())} <= {*parts}:
            raise InputError(f"'{block.name}' has only the parts 0 to {parts[-1]}.")
    if len(block.rows) != steps or any(len(row) != columns for row in block.rows):
        fix = "It needs one for each step of the Reference."
        raise InputError(f"the rows of a {kind} do not have the shape ({steps}, {columns}).", fix)


def base_error(motion: PreparedMotion, robot: Robot) -> BaseError:
    """For an actor whose `Reference` is this motion."""
    poses, joints = motion.poses, [robot.joint_names.index(name) for name in motion.legs]
    jacobians = motion.jacobians[..., [0, 1, 2, *(3 + joint for joint in joints)]]
    fields = [
        local_gravity(np, poses.base_quat),
        poses.gyro,
        poses.joint_pos[:, joints],
        motion.stance / motion.stance.sum(axis=1, keepdims=True).clip(min=0.5),
        jacobians.reshape(len(jacobians), -1),
    ]
    rows = np.hstack(fields).round(4) + 0.0
    return BaseError(rows=rows.tolist(), joints=tuple(joints), feet=len(robot.feet))
