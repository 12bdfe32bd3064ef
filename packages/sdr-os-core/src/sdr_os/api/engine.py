"""Batched physics, for N environments with J joints, F feet, B bodies and O objects each.

Units are SI, quaternions are `wxyz`, and joints and feet come in the robot's order.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from sdr_os.api.device import Array, Arrays, Tensors
from sdr_os.api.robot import Robot
from sdr_os.errors import InputError

EXACT_STEP = 0.002
"""The physics step of every test, s."""
WILDEST_STATE = 1e4
"""A speed from which a simulation counts as diverged. Its square would swamp the learner."""

Ability = Literal[
    "collisions",
    "self_collision",
    "bodies",
    "velocities",
    "gains",
    "strength",
    "joint_zero",
    "armature",
    "link_mass",
    "centre_of_mass",
    "slope",
    "vertical_faces",
    "objects",
]
"""What only some engines can do: the velocities of a `Pose`, and the fields of `Scene`, `Terrain`
and `Dynamics` with these names. "gains" stands for `kp` and `kd`, and "bodies" also promises that a
reset renews the readings of feet, bodies, torques and contacts. "objects" includes all fields whose
names start with `object_`."""


@dataclass(frozen=True)
class Terrain:
    """Ground heights on a square grid that is centred on the origin."""

    heights: NDArray[np.float32]
    """(X, Y), m."""
    cell: float
    """Distance between grid points, m."""
    vertical_faces: bool = False
    """Each height is the level top of a square column around its grid point, as stairs are.
    Otherwise the ground slopes from one point to the next."""


@dataclass(frozen=True, kw_only=True)
class Box:
    """A free object of even density. It meets the ground, other objects and all of the robot."""

    size: tuple[float, float, float]
    """The lengths of its edges, m."""
    mass: float
    friction: float = 1.0
    """Between it and whatever it touches."""
    hardness: float = 1.0
    """Of those contacts, against MuJoCo's usual. Harder ones give way and creep so much less."""
    place: tuple[float, float] = (0.0, 0.0)
    """Where it lies on the ground, unless a start puts it elsewhere."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            given, shape = np.asarray(value), {"size": (3,), "place": (2,)}.get(name, ())
            is_finite = given.dtype.kind in "iuf" and np.isfinite(given).all()
            if given.shape != shape or not is_finite or (name != "place" and given.min() <= 0):
                wanted = f"{shape[0]} numbers" if shape else "one number"
                fix = f"Give {wanted}{'' if name == 'place' else ' above 0'}."
                raise InputError(f"a Box's {name} is {value!r}.", fix)

    @property
    def at_rest(self) -> tuple[float, float, float]:
        """Its centre, when it lies in its place on level ground."""
        return (*self.place, self.size[2] / 2)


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
    """For tests: an explicit PD law and a converged solver.

    Otherwise the engine may take any shortcut that still trains.
    """
    collisions: Literal["feet", "all"] | None = None
    """Which shapes touch the ground. By default all in an exact scene, and else the feet."""
    self_collision: bool | tuple[tuple[str, str], ...] = False
    """Which of the robot's own parts collide with each other, whatever `collisions` says.

    True for all but parent and child and the model's exclusions; or else only these pairs of
    bodies, by name. Shapes that already overlap in the standing pose never collide.
    """
    bodies: tuple[str, ...] = ()
    """The bodies that the readings report on, by their names in the model."""
    objects: tuple[Box, ...] = ()
    terrain: Terrain | None = None
    """None for a level plane at height 0."""
    threads: int = 1
    """CPU threads that the engine may use."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The engine's own settings. Any that is missing has its default."""

    @property
    def all_shapes_collide(self) -> bool:
        return self.exact if self.collisions is None else self.collisions == "all"

    @property
    def needs(self) -> frozenset[Ability]:
        """What an engine must be able to do, to build this."""
        uses: dict[Ability, bool] = {
            "collisions": self.all_shapes_collide != self.exact,
            "self_collision": bool(self.self_collision),
            "bodies": bool(self.bodies),
            "objects": bool(self.objects),
            "vertical_faces": bool(self.terrain and self.terrain.vertical_faces),
        }
        return frozenset(name for name, used in uses.items() if used)


_unit, _zero = partial(np.ones, (1, 1)), partial(np.zeros, (1, 1))


@dataclass(frozen=True, kw_only=True)
class Dynamics:
    """How each environment differs from the description, in host arrays.

    The first five have the shape (N,). The others need only broadcast to their shapes, and by
    default change nothing.
    """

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
    kp: NDArray[np.float64] = field(default_factory=_unit)
    """(N, J) factor on the controller's stiffness."""
    kd: NDArray[np.float64] = field(default_factory=_unit)
    """(N, J) factor on the controller's damping."""
    strength: NDArray[np.float64] = field(default_factory=_unit)
    """(N, J) factor on the motor's torque, and so on its limit too."""
    joint_zero: NDArray[np.float64] = field(default_factory=_zero)
    """(N, J) where a joint really is when its encoder reads 0, rad. Targets miss by as much."""
    armature: NDArray[np.float64] = field(default_factory=_unit)
    """(N, J) factor on the rotor's inertia."""
    link_mass: NDArray[np.float64] = field(default_factory=_unit)
    """(N, J) factor on the mass and inertia of the link that each joint moves."""
    centre_of_mass: NDArray[np.float64] = field(default_factory=_zero)
    """(N, 3) how far the base's has moved, in the base's frame, m."""
    slope: NDArray[np.float64] = field(default_factory=_zero)
    """(N, 2) how the ground rises along x and y, m/m. The world's axes stay with the ground, so
    it is gravity that leans."""
    gyro_bias: NDArray[np.float64] = field(default_factory=_zero)
    """(N, 3) added to what the gyro measures, rad/s. Like `imu_tilt` it changes no motion, so
    engines leave it to `sdr_os.sim.Sensors`."""
    imu_tilt: NDArray[np.float64] = field(default_factory=_zero)
    """(N, 3) the rotation vector by which the inertial sensor is mounted askew, rad."""
    object_mass: NDArray[np.float64] = field(default_factory=_unit)
    """(N, O) factor on each object's mass and inertia."""
    object_friction: NDArray[np.float64] = field(default_factory=_unit)
    """(N, O) factor on each object's friction."""
    object_hardness: NDArray[np.float64] = field(default_factory=_unit)
    """(N, O) factor on the hardness of each object's contacts."""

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
    """How environments start, by default at rest. A robot without a base ignores the base's.

    Each field means what the reading of its name means.
    """

    base_pos: Array
    """(N, 3)"""
    base_quat: Array
    """(N, 4)"""
    joint_pos: Array
    """(N, J)"""
    passive_pos: Array
    """(N, passive joints)"""
    base_vel: Array = 0.0
    """(N, 3); this and the rest may also be one number for all."""
    gyro: Array = 0.0
    """(N, 3)"""
    joint_vel: Array = 0.0
    """(N, J)"""
    passive_vel: Array = 0.0
    """(N, passive joints)"""
    object_pos: Array = 0.0
    """(N, O, 3); a scene with objects needs this and the next."""
    object_quat: Array = 0.0
    """(N, O, 4)"""
    object_vel: Array = 0.0
    """(N, O, 3)"""
    object_ang_vel: Array = 0.0
    """(N, O, 3)"""


@dataclass(frozen=True, kw_only=True)
class Readings:
    """The simulated state, as float32 buffers that the engine owns and overwrites in place.

    After a step, torques, feet, bodies and contacts may be one physics step old. `Engine.reset`
    says what they are after a reset. All are the truth; `sdr_os.sim.Sensors` gives what an
    imperfect robot would measure.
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
    """(N, F) size of the ground's force on each foot."""
    grounded: Array
    """(N,) above 0 if anything above the lower legs touched the ground, if all shapes collide."""
    diverged: Array
    """(N,) above 0 if the last step blew up. The other readings are then finite but void."""
    body_pos: Array = None
    """(N, B, 3) origins of `Scene.bodies` in the world. An engine that lacks the ability "bodies"
    may leave this and the other readings of bodies at None."""
    body_quat: Array = None
    """(N, B, 4)"""
    body_vel: Array = None
    """(N, B, 3) linear velocity of each origin, in the world."""
    body_ang_vel: Array = None
    """(N, B, 3) angular velocity, in the world."""
    body_force: Array = None
    """(N, B) size of the contact force on each body, from all that it touches."""
    self_contact: Array = None
    """(N,) above 0 if two of the robot's own parts touched during the step. An engine that lacks
    the ability "self_collision" may leave it at None."""
    object_pos: Array = None
    """(N, O, 3) centres of `Scene.objects` in the world. An engine that lacks the ability "objects"
    may leave this and the other readings of objects at None."""
    object_quat: Array = None
    """(N, O, 4)"""
    object_vel: Array = None
    """(N, O, 3) in the world."""
    object_ang_vel: Array = None
    """(N, O, 3) in the world."""
    object_force: Array = None
    """(N, O, B) size of the force between each object and each of `Scene.bodies`."""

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
            body_pos=zeros(envs, len(scene.bodies), 3),
            body_quat=zeros(envs, len(scene.bodies), 4),
            body_vel=zeros(envs, len(scene.bodies), 3),
            body_ang_vel=zeros(envs, len(scene.bodies), 3),
            body_force=zeros(envs, len(scene.bodies)),
            self_contact=zeros(envs),
            object_pos=zeros(envs, len(scene.objects), 3),
            object_quat=zeros(envs, len(scene.objects), 4),
            object_vel=zeros(envs, len(scene.objects), 3),
            object_ang_vel=zeros(envs, len(scene.objects), 3),
            object_force=zeros(envs, len(scene.objects), len(scene.bodies)),
        )
        readings.base_quat[:, 0] = readings.body_quat[:, :, 0] = 1.0
        readings.object_quat[:, :, 0] = 1.0
        return readings

    def on_host(self, arrays: Arrays) -> dict[str, NDArray[Any]]:
        """A copy of each reading that the engine has, by name."""
        return {name: arrays.to_numpy(x) for name, x in vars(self).items() if x is not None}


class Engine(Protocol):
    """N independent simulations. Arguments belong to the caller: copy what you keep."""

    arrays: Arrays
    """The library and device of every array that goes in or comes out."""
    readings: Readings

    def set_dynamics(self, dynamics: Dynamics) -> None:
        """Change the physical parameters. Resets keep them."""

    def reset(self, mask: Array, pose: Pose) -> None:
        """Put environments where the boolean `mask` (N,) is true in `pose`.

        Their targets become `pose.joint_pos`, and base, joints and objects read as in the pose.
        With the ability "bodies", so does the motion of the feet and the bodies, while torques,
        forces, `grounded` and `self_contact` are zero. Without it, these may stay as they were.
        The other environments, and their readings, are not disturbed.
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
        """Continue from `state`, so that the next step gives what it would have given then.

        Until that step, only the readings of base, joints and objects need be up to date.
        """
