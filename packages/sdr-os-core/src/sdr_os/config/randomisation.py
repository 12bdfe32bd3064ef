"""The settings of domain randomisation. Each that is not given is the task's own."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from sdr_os.config.section import Section


def _in_order(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("the lowest comes first")
    return span


_ordered: Any = AfterValidator(_in_order)
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(gt=-1)]
Incline = Annotated[float, Field(ge=0, le=1)]
Offsets = Annotated[tuple[float, float], _ordered]
Factors = Annotated[tuple[Positive, Positive], _ordered]
Amounts = Annotated[tuple[NotNegative, NotNegative], _ordered]


class RandomisationSettings(Section):
    friction: Amounts | None = None
    """Between robot and ground, as `[low, high]`. Each environment draws once from a range."""
    payload: Annotated[tuple[Share, Share], _ordered] | None = None
    """Mass added to the base, as a share of the robot's."""
    delay: Amounts | None = None
    """Until a joint target takes effect, s."""
    joint_drag: Offsets | None = None
    """Factor on the description's joint friction; draws below 0 give none."""
    motor_curve: float | None = Field(default=None, ge=0, le=1)
    """The share of environments whose torque falls with speed."""
    kp: Factors | None = None
    """Factor on the PD stiffness. This and the next five are drawn for each joint."""
    kd: Amounts | None = None
    """Factor on the PD damping."""
    strength: Factors | None = None
    """Factor on the motor's torque and its limit."""
    joint_zero: Offsets | None = None
    """Error of the encoder's zero, rad."""
    armature: Amounts | None = None
    """Factor on the rotor's inertia."""
    link_mass: Factors | None = None
    """Factor on the mass and inertia of the link that the joint moves."""
    centre_of_mass: Offsets | None = None
    """Shift of the base's centre of mass along each axis, m."""
    slope: Annotated[tuple[Incline, Incline], _ordered] | None = None
    """Steepness of the ground, rad, in a random direction."""
    gyro_bias: Offsets | None = None
    """About each axis, rad/s."""
    imu_tilt: Offsets | None = None
    """How far the IMU is mounted askew about each axis, rad."""
    object_mass: Factors | None = None
    """Factor on the mass of the task's objects."""
    object_friction: Factors | None = None
    """Factor on their friction."""
    object_hardness: Factors | None = None
    """Factor on the hardness of their contacts. Its logarithm is drawn evenly."""
    gripper_zero: Offsets | None = None
    """A further error of the gripper's zero, rad. What it holds then seems of another width."""
    noise: dict[str, NotNegative] = Field(default={})
    """Half the width of the uniform noise, by sensor, as in `randomisation.noise.gyro`."""
    push_speed: NotNegative | None = None
    """The largest sudden change of the base's velocity along x and y, m/s."""
    push_seconds: float | None = Field(default=None, gt=0, allow_inf_nan=True)
    """Average time between pushes."""
    start_joints: NotNegative | None = None
    """How far driven joints start from the standing pose, rad."""
    start_passive: NotNegative | None = None
    """How far passive joints start from zero."""
