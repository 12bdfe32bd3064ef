"""All that the author of a driver needs. Units are SI, and quaternions are `wxyz`."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sdr_os_deploy.errors import RefusedError

__all__ = ["Driver", "Motor", "MotorCommand", "Options", "Reading", "RefusedError", "Remote"]

Floats = NDArray[np.float64]
State = Literal["passive", "stand", "policy", "damping"]


@dataclass(frozen=True)
class Motor:
    name: str
    """Of its joint in the URDF or MJCF, which also gives the joint's zero and sign."""
    limits: tuple[float, float]
    """Lowest and highest position, rad."""
    effort_limit: float
    """N m."""
    velocity_limit: float
    """rad/s."""
    kp: float
    """Stiffness for standing up and for holding still, N m/rad."""
    kd: float
    """Damping for the same, and all that is left in the state damping, N m s/rad."""
    hold: float | None = None
    """Where to hold it if the policy's file does not name it. By default, where it is."""
    landmark: tuple[float, str] | None = None
    """For the wiring check: an angle that a person can find by eye, and how it looks."""
    positive: str = ""
    """For the wiring check: the motion that makes the angle grow, such as "bend the knee"."""


@dataclass(frozen=True)
class Remote:
    """The robot's own gamepad."""

    sticks: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Forward, left and turn left, each from -1 to 1."""
    buttons: frozenset[str] = frozenset()
    """Those that are down, of: A B X Y up right down left L1 L2 R1 R2 start select."""


@dataclass(frozen=True)
class Reading:
    """One measurement. Joints are in the order of `Driver.motors`. None is "not measured"."""

    joint_pos: Floats
    joint_vel: Floats
    quat: Floats | None = None
    """The IMU's orientation in a world whose z is up."""
    gyro: Floats | None = None
    """In the IMU's frame, rad/s."""
    temperatures: Floats | None = None
    """Of each motor's casing, °C."""
    winding_temperatures: Floats | None = None
    battery: float | None = None
    """Its charge, from 0 to 1."""
    remote: Remote | None = None
    sensors: Mapping[str, Floats] = field(default_factory=dict)
    """Further inputs of a policy, such as `height_scan`, by name."""


@dataclass(frozen=True)
class MotorCommand:
    """Each motor applies `kp * (target - q) - kd * dq` in its own fast loop, until the next one."""

    targets: Floats
    kp: Floats
    kd: Floats
    state: State


@dataclass(frozen=True)
class Options:
    """What the command line says about the robot."""

    interface: str | None = None
    """`--interface`: the only network interface that a driver may use."""
    domain: int = 0
    release: bool = False
    """`--release`: the person allows the maker's own controller to be switched off."""
    model: str | None = None
    """The robot to simulate, as `sdr-os train --robot` takes it."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """Of the first policy, with any further keys of the others."""
    clock: Callable[[], float] = time.monotonic


class Driver(ABC):
    """One robot. It raises `RefusedError` for whatever a person can mend."""

    robot: str | None = None
    """A word that the robot's name in a policy's file must contain, if there is one."""
    real = True
    motors: Sequence[Motor] = ()
    """Set by the time that `__init__` returns. `connect` may drop those that this robot lacks."""

    def __init__(self, options: Options) -> None:
        self.options = options

    def connect(self) -> None:  # noqa: B027
        """Open the link. Nothing may move."""

    @abstractmethod
    def read(self) -> Reading | None:
        """The newest measurement, or None if there is no new one. It may wait up to 10 ms."""

    def take_control(self) -> None:  # noqa: B027
        """Called once, after every other check: see that no other controller has the motors."""

    @abstractmethod
    def write(self, command: MotorCommand) -> None:
        """It must not wait. If the loop hangs, another thread calls it, perhaps during `read`."""

    def close(self) -> None:  # noqa: B027
        """Called last, even if `connect` failed."""
