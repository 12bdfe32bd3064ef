"""All that tasks and engines know of a robot. Units are SI; the base looks along +x, +z up."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from sdr_os.config.settings import Section, Span

Sensor = Literal["gyro", "gravity", "joint_pos", "joint_vel", "passive_pos", "passive_vel"]
LONGEST_DELAY = 0.1


class Joint(Section):
    """A driven joint. Its motor applies `clip(kp * (target - q) - kd * dq, +-effort_limit)`."""

    name: str
    default: float
    """Position in the standing pose, rad."""
    limits: tuple[float, float]
    """Lowest and highest position, rad."""
    kp: float = Field(gt=0)
    """Stiffness, N m/rad."""
    kd: float = Field(ge=0)
    """Damping of the controller, N m s/rad."""
    effort_limit: float = Field(gt=0)
    """Highest torque, N m."""
    velocity_limit: float = Field(gt=0)
    """Speed at which the motor has no torque left, rad/s. It has all of it up to half of this."""
    armature: float = Field(default=0.0, ge=0)
    """The rotor's inertia as felt at the joint, kg m^2."""
    friction: float = Field(default=0.0, ge=0)
    """The gearbox's dry friction, N m."""
    damping: float = Field(default=0.0, ge=0)
    """The gearbox's viscous friction, N m s/rad."""
    action_scale: float = Field(gt=0)
    """How far an action of 1 moves the target, rad."""
    mirror: str | None = None
    """The joint that does the same on the other side."""
    mirror_sign: Literal[-1, 1] = 1
    """-1 when the mirrored motion turns that joint the other way."""
    sideways: bool = False
    """Swings the leg sideways or twists it, so it stays near its default in a straight walk."""


class Foot(Section):
    name: str
    body: str
    """The body that carries the foot."""
    geoms: tuple[str, ...] = Field(min_length=1)
    """The named shapes of that body that are meant to touch the ground."""
    position: tuple[float, float, float]
    """The foot's centre in the body's frame, m."""
    radius: float = Field(ge=0)
    """Height of that centre when the foot is on the ground, m."""
    phase: float = Field(ge=0, lt=1)
    """When in the gait cycle the foot swings: feet of equal phase swing together."""
    lower_leg: tuple[str, ...]
    """Bodies below the knee, which may brush the ground."""
    mirror: str | None = None
    """The foot on the other side."""


class Tool(Section):
    link: str
    """The body that carries it."""
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Its point in that body's frame, m."""


class Gripper(Section):
    joint: str
    """The driven joint that opens and closes it."""
    open: float
    """That joint's position with the fingers furthest apart."""
    closed: float
    """And with the fingers together."""
    fingers: tuple[str, ...] = Field(min_length=2)
    """The bodies that hold an object between them. One may be the hand itself."""


class CoupledJoint(Section):
    name: str
    """One of the `passive` joints."""
    leader: str
    """The driven joint that it follows."""
    multiplier: float = 1.0
    offset: float = 0.0
    """Its position is the leader's times `multiplier`, plus this."""

    def position(self, leader: Any) -> Any:
        """Where it is when its leader is there: a number, or an array."""
        return leader * self.multiplier + self.offset


class Robot(Section):
    """A robot's description, as stored in `robot.toml`."""

    format_version: int = 1
    name: str
    model: Path
    """The repaired MJCF: the robot alone, without floor, motors or sensors."""
    base: str | None = None
    """The body with the free joint; None for a robot that is fixed to the world."""
    front: Literal["+x", "-x", "+y", "-y", "+z", "-z"] | None = None
    """The axis of the robot file's root link that looks forward. The base is turned to match."""
    imu: str | None = None
    """The link or site in whose axes the exported policy takes gyro and gravity; or the base's."""
    imu_rpy: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Roll, pitch and yaw of the sensor within that frame, as in a URDF's origin, rad."""
    mass: float = Field(gt=0)
    """Total mass, kg."""
    height: float = Field(default=0.0, ge=0)
    """Height of the base in the standing pose, with the feet just touching, m."""
    leg_length: float = Field(default=0.0, ge=0)
    """From hip to foot with the leg straight, m."""
    gait_hz: float = Field(default=0.0, ge=0, le=10)
    """Gait cycles per second."""
    command_range: tuple[Span, Span, Span] = ((0, 0), (0, 0), (0, 0))
    """Lowest and highest forward (m/s), left (m/s) and turn (rad/s) command."""
    delay: float = Field(default=0.02, ge=0, le=LONGEST_DELAY)
    """The longest time from a joint target being computed to its taking effect, s."""
    sensors: tuple[Sensor, ...] = ("gyro", "gravity", "joint_pos", "joint_vel")
    """What the robot measures. The policy gets these and no more."""
    joints: tuple[Joint, ...] = Field(min_length=1)
    """The driven joints, in the order that every array uses."""
    passive: tuple[str, ...] = ()
    """Joints without a motor."""
    held: dict[str, float] = Field(default_factory=dict)
    """Joints that keep one position, such as a humanoid's arms, rad."""
    feet: tuple[Foot, ...] = ()
    tool: Tool | None = None
    """The point that an arm moves to its goals. A robot without one is no arm."""
    gripper: Gripper | None = None
    """An arm's, if it has one."""
    coupled: tuple[CoupledJoint, ...] = ()
    """Joints that move with another, such as a gripper's second finger."""

    @model_validator(mode="after")
    def _check_joints(self) -> Self:
        by_name = {joint.name: joint for joint in self.joints}
        if len(by_name) < len(self.joints):
            raise ValueError("a joint is listed twice")
        for joint in self.joints:
            if not joint.limits[0] <= joint.default <= joint.limits[1]:
                raise ValueError(f"the default of joint '{joint.name}' is outside its limits")
            twin = by_name.get(joint.mirror or "")
            mutual = twin and (twin.mirror, twin.mirror_sign) == (joint.name, joint.mirror_sign)
            if joint.mirror and not mutual:
                raise ValueError(
                    f"joints '{joint.name}' and '{joint.mirror}' must mirror each other"
                )
        return self

    @model_validator(mode="after")
    def _check_gripper(self) -> Self:
        limits = {joint.name: joint.limits for joint in self.joints}
        if gripper := self.gripper:
            if gripper.joint not in limits:
                raise ValueError(f"the gripper's joint '{gripper.joint}' is no driven joint")
            low, high = limits[gripper.joint]
            if not (low <= gripper.open <= high and low <= gripper.closed <= high):
                raise ValueError("the gripper's open and closed must be within its joint's limits")
        for each in self.coupled:
            if each.name not in self.passive or each.leader not in limits:
                raise ValueError(
                    f"the coupled '{each.name}' must be passive, and its leader driven"
                )
        return self

    @property
    def joint_names(self) -> list[str]:
        return [joint.name for joint in self.joints]

    @property
    def lower_legs(self) -> list[str]:
        """The bodies that may touch the ground: each foot's own, and the others below its knee."""
        return [name for foot in self.feet for name in (foot.body, *foot.lower_leg)]

    @property
    def contact_force(self) -> float:
        """From which a foot or a body counts as touching, N: a hundredth of the robot's weight."""
        return 0.01 * 9.81 * self.mass

    def per_joint(self, field: str) -> NDArray[np.float64]:
        """One field of every joint, such as "kp", as an array in joint order."""
        return np.array([getattr(joint, field) for joint in self.joints], dtype=np.float64)

    def joint_mirror(self) -> NDArray[np.float64] | None:
        """The matrix M with `offsets @ M` the mirror image; None if a joint has no twin."""
        matrix = np.zeros((len(self.joints), len(self.joints)))
        for row, joint in enumerate(self.joints):
            if joint.mirror is None:
                return None
            matrix[row, self.joint_names.index(joint.mirror)] = joint.mirror_sign
        return matrix
