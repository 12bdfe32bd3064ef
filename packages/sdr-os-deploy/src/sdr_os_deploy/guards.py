"""What ends in damping. The runtime looks at every reading, and at its own clock."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sdr_os_deploy.driver import Floats, Reading
from sdr_os_deploy.joints import Joints
from sdr_os_deploy.rotations import angle_between, gravity
from sdr_os_deploy.skills import FALLEN_TILT

STALE_AFTER = OVERRUN_AFTER = 0.075
"""s. With one more tick to notice it, damping is sent within 100 ms."""
OVERSPEED = 1.25
"""Times `velocity_limit`, at which a motor has no torque left but the ground may still push it."""
HOTTEST_CASING, HOTTEST_WINDING = 85.0, 120.0
OPTIONAL = ("tilt", "joint_speed", "temperature")
"""Those that a skill may switch off. Without the others, nothing is in control."""

Guard = Literal[
    "stale",
    "non_finite",
    "tilt",
    "joint_speed",
    "temperature",
    "overrun",
    "exception",
    "stop",
    "signal",
]


@dataclass(frozen=True)
class Trip:
    guard: Guard
    cause: str

    @property
    def fault(self) -> bool:
        """Whether something went wrong, as against someone having asked."""
        return self.guard not in ("stop", "signal")


def not_numbers(reading: Reading) -> Trip | None:
    for name, values in {**vars(reading), **reading.sensors}.items():
        if isinstance(values, np.ndarray) and not np.isfinite(values).all():
            return Trip("non_finite", f"the robot's {name} is not a number")
    if reading.quat is not None and not 0.8 < reading.quat @ reading.quat < 1.2:
        return Trip("non_finite", "the IMU's quaternion is not of unit length")
    return None


def beyond_limits(
    reading: Reading, joints: Joints, level: Floats, off: Collection[str] = ()
) -> Trip | None:
    """`level` is the gravity that the IMU of a level robot reads."""
    if reading.quat is not None and "tilt" not in off:
        tilt = angle_between(gravity(reading.quat), level)
        if tilt > FALLEN_TILT:
            return Trip("tilt", f"the robot is tilted by {np.degrees(tilt):.0f} degrees")
    limits: tuple[tuple[Guard, Floats | None, Floats | float, str], ...] = (
        ("joint_speed", np.abs(reading.joint_vel), OVERSPEED * joints.velocity_limit, "rad/s"),
        ("temperature", reading.temperatures, HOTTEST_CASING, "°C"),
        ("temperature", reading.winding_temperatures, HOTTEST_WINDING, "°C in its winding"),
    )
    for guard, values, limit, unit in limits:
        if values is not None and guard not in off and (values > limit).any():
            worst = int(np.argmax(values / limit))
            return Trip(guard, f"{joints.names[worst]} is at {values[worst]:.0f} {unit}")
    return None
