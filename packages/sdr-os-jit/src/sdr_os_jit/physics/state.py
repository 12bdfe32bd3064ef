"""What differs between environments. Each field is a list of floats, or rows of memory."""

from dataclasses import dataclass
from typing import Any, TypeAlias

Values: TypeAlias = Any


@dataclass(frozen=True)
class State:
    """All that carries over from one step to the next. Joints are in the model's order."""

    base_pos: Values
    base_quat: Values
    base_vel: Values
    gyro: Values
    pos: Values
    vel: Values
    slipping: Values
    """Which way dry friction pushes each joint at its full strength; 0 while the joint sticks."""
    released: Values
    """For each joint's limit, and then for each edge of each contact's friction pyramid: 1 if it
    is touched but does not push. The solver starts from the last step's answer."""
    targets: Values
    """The latest joint targets, newest first."""
    object_pos: Values = ()
    object_quat: Values = ()
    object_vel: Values = ()
    object_gyro: Values = ()
    """Of the free box, as the base's four are. Without one they are empty."""


@dataclass(frozen=True)
class Parameters:
    """An environment's dynamics."""

    gravity: Values
    friction: Values
    mass: Values
    centre: Values
    inertia: Values
    """Three principal moments for each body, as `centre` has three coordinates."""
    body_weight: Values
    joint_weight: Values
    """The masses that scale the softness of constraints: 1 over MuJoCo's `invweight0`."""
    armature: Values
    dry_friction: Values
    damping: Values
    implicit: Values
    """1, or 0 to keep to explicit damping in a model that could be implicit."""
    kp: Values
    kd: Values
    effort: Values
    zero: Values
    """These four have a value for each driven joint."""
    motor_curve: Values
    delay: Values
    """In whole control steps, and in physics steps beyond those."""
    object_friction: Values = ()
    object_impedances: Values = ()
    """The first two of MuJoCo's `solimp`, for the free box's contacts."""
