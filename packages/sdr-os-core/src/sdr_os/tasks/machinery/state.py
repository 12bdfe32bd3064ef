"""What a term may read."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sdr_os.api import Array, Arrays, InputError, Pose, Readings, Robot, Terrain
from sdr_os.math.rotations import local_gravity, to_local
from sdr_os.tasks.machinery.bodies import Body, Tracked
from sdr_os.tasks.machinery.ground import Ground
from sdr_os.tasks.machinery.pipeline import is_moving

Term = Callable[["State"], Array]
StartTerm = Callable[["State", Pose], Pose]


class State:
    """N environments after a step, for J joints, F feet and O objects, in SI units.

    A term reads these arrays, computes with `xp`, and changes nothing but its own `memory`.
    It uses masks where other code would branch, and never turns an array into a Python number.
    """

    def __init__(
        self,
        robot: Robot,
        readings: Readings,
        arrays: Arrays,
        commands: Mapping[str, Array],
        dt: float,
        terrain: Terrain | None,
        bodies: Tracked | None = None,
        actions: int | None = None,
    ) -> None:
        envs, joints, feet = readings.gyro.shape[0], len(robot.joints), len(robot.feet)
        self._readings, self._arrays, self._bodies = readings, arrays, bodies or Tracked()
        self._ground = Ground(terrain, arrays) if terrain else None
        self._constants: dict[tuple[bytes, tuple[int, ...]], Array] = {}
        self._default = arrays.asarray(robot.per_joint("default"))
        self._foot_radius = arrays.asarray(np.array([foot.radius for foot in robot.feet]))
        self._foot_phase = arrays.asarray(np.array([foot.phase for foot in robot.feet]))
        self.memories: dict[str, Array] = {}
        self.levels: dict[str, Array] = {}
        """(N,) for each of the task's curricula. They start at 0, and outlast episodes."""

        self.xp: Any = arrays.xp
        self.robot = robot
        self.dt = dt
        """Seconds per step."""
        self.time = arrays.zeros(envs)
        """(N,) seconds since the episode began."""
        self.failed = arrays.asarray(np.zeros(envs, dtype=bool))
        """(N,) for rewards and curricula: whether a termination ends the episode in this step."""
        self.commands = commands
        """Every command by name, each (N, parts), on its ramp if it has one."""
        self.position = readings.base_pos
        """(N, 3) of the base, in the world."""
        self.orientation = readings.base_quat
        """(N, 4) of the base, `wxyz`."""
        self.gyro = readings.gyro
        """(N, 3) angular velocity in the base's frame."""
        self.gravity = arrays.zeros(envs, 3)
        """(N, 3) which way is down in the base's frame; on a randomised slope, into the ground."""
        self.velocity = arrays.zeros(envs, 3)
        """(N, 3) of the base, in its own frame."""
        self.world_velocity = readings.base_vel
        """(N, 3) of the base, in the world."""
        self.height = arrays.zeros(envs)
        """(N,) of the base above the ground."""
        self.joint_pos = readings.joint_pos
        """(N, J)"""
        self.joint_vel = readings.joint_vel
        """(N, J)"""
        self.passive_pos = readings.passive_pos
        """(N, passive joints)"""
        self.passive_vel = readings.passive_vel
        """(N, passive joints)"""
        self.torque = readings.torque
        """(N, J)"""
        self.foot_pos = readings.foot_pos
        """(N, F, 3) in the world."""
        self.foot_height = arrays.zeros(envs, feet)
        """(N, F) above the ground."""
        self.foot_force = readings.foot_force
        """(N, F)"""
        self.air_time = arrays.zeros(envs, feet)
        """(N, F) seconds since each foot was last down."""
        self.grounded = readings.grounded
        """(N,) above 0 if anything above the lower legs touched the ground, where it can."""
        self.self_contact = readings.self_contact
        """(N,) above 0 if two of the robot's own parts touched, among those that collide."""
        self.object_pos = readings.object_pos
        """(N, O, 3) the centre of each of the task's `objects`, in the world."""
        self.object_quat = readings.object_quat
        """(N, O, 4) `wxyz`."""
        self.object_vel = readings.object_vel
        """(N, O, 3) in the world."""
        self.object_ang_vel = readings.object_ang_vel
        """(N, O, 3) in the world."""
        self.action = arrays.zeros(envs, actions or joints)
        """(N, actions) as the actor gave it, before smoothing."""
        self.last_action = arrays.zeros(envs, actions or joints)
        """(N, actions)"""
        self.reference = arrays.zeros(envs, joints)
        """(N, J) the pose of the actions' `Reference` in this step; zero without one."""
        self.reference_step = arrays.zeros(envs)
        """(N,) which of its rows that is."""
        self.phase = arrays.zeros(envs)
        """(N,) of the gait clock, from 0 to 1."""
        self.triggered = arrays.zeros(envs)
        """(N,) the value that set off the actor's `Trigger`, while its move lasts; or else 0."""
        self.trigger_time = arrays.zeros(envs)
        """(N,) seconds since then; or else 0."""
        self.alarmed = arrays.zeros(envs, 1)
        """(N, 1) 1.0 while the actor's `Odometry` has it step to catch a shove."""

    @property
    def command(self) -> Array:
        """(N, 3) forward, left and turn."""
        return self.commands["command"]

    @property
    def moving(self) -> Array:
        """(N, 1) 1.0 when told to move or `alarmed`, 0.0 when it should stand."""
        return self.xp.maximum(is_moving(self.xp, self.command), self.alarmed)

    @property
    def joint_offset(self) -> Array:
        """(N, J) from the standing pose."""
        return self.joint_pos - self._default

    @property
    def foot_contact(self) -> Array:
        """(N, F) boolean."""
        return self.foot_force > self.robot.contact_force

    @property
    def swing(self) -> Array:
        """(N, F) what the gait asks of each foot: 1 at the top of its swing, -1 in mid-stance."""
        cycle = (self._foot_phase[:, None] + self.phase).T
        return self.xp.sin(math.tau * cycle) * self.moving

    def body(self, name: str) -> Body:
        """A body, site or foot that is listed in the task's `bodies`."""
        if name not in self._bodies.frames:
            raise InputError(
                f"'{name}' is not tracked.", f"Add it to `bodies`: bodies=({name!r},)."
            )
        return Body(self, self._readings, *self._bodies.frames[name])

    def in_base_frame(self, point: Array) -> Array:
        """A point (N, 3) in the world, as seen from the base."""
        return to_local(self.xp, self.orientation, point - self.position)

    def uniform(self, columns: int, low: Array = 0.0, high: Array = 1.0) -> Array:
        """(N, columns) of new random values. The bounds may be arrays."""
        return self._arrays.uniform(self.gyro.shape[0], columns) * (high - low) + low

    def normal(self, columns: int) -> Array:
        """(N, columns) of new random values, with mean 0 and deviation 1."""
        return self._arrays.normal(self.gyro.shape[0], columns)

    def every(self, seconds: float) -> Array:
        """(N, 1) true at random, once in `seconds` on average."""
        return self.uniform(1) < self.dt / seconds

    def ground(self, points: Array) -> Array:
        """The height (...) of the ground under world points (..., 2 or 3)."""
        return self._ground.under(points) if self._ground else self.xp.zeros_like(points[..., 0])

    def constant(self, values: ArrayLike) -> Array:
        """Fixed host values as an array on the device, copied there only once."""
        host = np.asarray(values, dtype=np.float32)
        key = (host.tobytes(), host.shape)
        if key not in self._constants:
            self._constants[key] = self._arrays.asarray(host)
        return self._constants[key]

    def memory(self, name: str, columns: int) -> Array:
        """(N, columns) to write in place. It is zero when an episode starts, and checkpointed."""
        if name not in self.memories:
            self.memories[name] = self._arrays.zeros(self.gyro.shape[0], columns)
        return self.memories[name]

    def refresh(self) -> None:
        """Bring the derived arrays up to date with the engine's readings, after a step."""
        self._derive()
        self.time[...] += self.dt
        self.air_time[...] = (self.air_time + self.dt) * ~self.foot_contact

    def restart(self, goes_on: Array) -> None:
        """The same after a reset. Where `goes_on` (N, 1) is 0.0, forget the episode that ended."""
        self._derive()
        self.time[...] *= goes_on[:, 0]
        self.failed[...] = self.failed & (goes_on[:, 0] > 0)
        for array in (self.air_time, self.action, self.last_action):
            array[...] = array * goes_on
        for memory in self.memories.values():
            memory[...] = self.xp.where(goes_on > 0, memory, 0.0)

    def _derive(self) -> None:
        xp, readings = self.xp, self._readings
        self.gravity[...] = local_gravity(xp, readings.base_quat)
        self.velocity[...] = to_local(xp, readings.base_quat, readings.base_vel)
        self.height[...] = readings.base_pos[:, 2]
        self.foot_height[...] = self.foot_pos[:, :, 2] - self._foot_radius
        if self._ground:
            self.height[...] -= self.ground(self.position)
            self.foot_height[...] -= self.ground(self.foot_pos)
