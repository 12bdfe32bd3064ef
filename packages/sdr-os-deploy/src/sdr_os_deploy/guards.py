"""What ends in damping. The runtime looks at every reading, and at its own clock."""

from collections.abc import Collection, Sequence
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
OFF_CLIP, OFF_CLIP_SECONDS = 1.2, 0.5
"""rad from its clip, for so long: a knee that has buckled or an arm that is caught, not a step."""
OPTIONAL = ("tilt", "joint_speed", "temperature", "off_clip")
"""Those that a skill may switch off. Without the others, nothing is in control."""

Guard = Literal[
    "stale",
    "non_finite",
    "tilt",
    "joint_speed",
    "temperature",
    "off_clip",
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

    def outranks(self, earlier: "Trip") -> bool:
        """The first fault is the one to tell, but getting up clears a fall without a reset."""
        hides = earlier.guard == "tilt" and self.guard != "tilt"
        return self.fault and (hides or not earlier.fault)


def arrays(reading: Reading) -> dict[str, Floats]:
    """What it measured, by the name of the field or the sensor."""
    named = {name: each for name, each in vars(reading).items() if isinstance(each, np.ndarray)}
    return {**named, **reading.sensors}


def unsound(reading: Reading, needed: Collection[str] = ()) -> Trip | None:
    """Without one of `needed`, a policy would take the robot to be level and at rest."""
    measured = arrays(reading)
    for name in needed:
        if name not in measured:
            return Trip("stale", f"the robot's readings no longer hold its {name}")
    if not np.isfinite(np.concatenate(list(measured.values()), axis=None)).all():
        name = next(name for name, each in measured.items() if not np.isfinite(each).all())
        return Trip("non_finite", f"the robot's {name} is not a number")
    if reading.quat is not None and not 0.8 < reading.quat @ reading.quat < 1.2:
        return Trip("non_finite", "the IMU's quaternion is not of unit length")
    return None


def beyond_limits(
    reading: Reading, joints: Joints, level: Floats, off: Collection[str] = ()
) -> Trip | None:
    """`level` is the gravity that the IMU should read: a level robot's, or that of its clip."""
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


class ClipWatch:
    """A robot can sink to its knees, or be held fast, without tilting."""

    def __init__(self) -> None:
        self._seconds: Floats | float = 0.0

    def step(self, errors: Floats | None, names: Sequence[str], dt: float) -> Trip | None:
        """`errors` are each joint's distance from the clip; None while there is none to keep to."""
        if errors is None:
            self._seconds = 0.0
            return None
        self._seconds = seconds = np.where(np.abs(errors) > OFF_CLIP, self._seconds + dt, 0.0)
        if seconds[worst := int(seconds.argmax())] < OFF_CLIP_SECONDS:
            return None
        return Trip("off_clip", f"{names[worst]} is {abs(errors[worst]):.1f} rad from the clip")
