"""Every figure that is guessed for an imported robot.

They are a Go2's, carried over by physical similarity: torques grow with weight times leg length,
and times with the square root of leg length.
"""

import math
from dataclasses import dataclass, replace

from sdr_os.api.engine import EXACT_STEP
from sdr_os.robots.proportions import GO2_LEG_LENGTH

GO2_MASS = 15.019
GO2_COMMANDS = (1.2, 0.6, 1.2)
GRAVITY = 9.81
SPIN_UP = 0.006
"""Seconds, at full torque. A Go2's motors take 0.013."""


@dataclass(frozen=True)
class Build:
    """What the guesses go by."""

    mass: float
    leg_length: float
    legs: int
    share: float = 1.0
    """Of a leg's torques, for a joint with a smaller motor."""

    @property
    def biped(self) -> bool:
        return self.legs == 2

    @property
    def torque(self) -> float:
        """Factor on a Go2's torques."""
        share = 1.6 if self.biped else 4 / max(self.legs, 4)
        return self.share * share * self.mass * self.leg_length / (GO2_MASS * GO2_LEG_LENGTH)

    @property
    def time(self) -> float:
        """Factor on a Go2's durations."""
        return float((self.leg_length / GO2_LEG_LENGTH) ** 0.5)

    @property
    def leverage(self) -> float:
        """The whole weight at the end of a level leg, N m."""
        return self.mass * GRAVITY * self.leg_length


def extension(legs: int) -> float:
    """How far a standing leg is stretched, as a share of its straight length."""
    return 0.97 if legs == 2 else 0.73


def foot_lead(legs: int) -> float:
    """How far the feet stand from under the weight towards the knees, as a share of leg length.

    Knees sag, which moves the weight. Without this a Go2 sinks back onto its hind shanks.
    """
    return -0.022 if legs == 2 else 0.09


def gait_hz(build: Build) -> float:
    """A brisk gait, since a robot can only catch itself with its next step."""
    return min(10.0, (2.4 if build.biped else 2.5) / build.time)


def gearing(build: Build, effort: float, velocity: float) -> float:
    """Factor on the rotor's inertia, for a leg's motor that is slow for its strength.

    Such a servo has a long gear train, and takes `SPIN_UP` or more to reach its top speed.
    """
    if not (build.legs and is_real_effort(build, effort) and is_real_velocity(velocity)):
        return 1.0
    factor = SPIN_UP * effort / velocity / armature(build)
    return factor if factor > 2 else 1.0


def kp(build: Build, holds_balance: bool, gearing: float = 1.0) -> float:
    """A biped's ankles must be stiffer than the inverted pendulum above them, or it topples."""
    if holds_balance:
        return 1.25 * build.leverage
    return 25.0 * build.torque * max(smallness(build), min(3.0, math.sqrt(gearing)))


def upper_body(build: Build, effort: float) -> Build:
    """For a joint of the waist or an arm, whose rotor and friction go by its motor's torque."""
    share = effort / effort_limit(build) if is_real_effort(build, effort) else 1.0
    return replace(build, share=min(1.0, share))


def upper_kp(build: Build, load: float) -> float:
    """It sags by 1/8 rad under `load`, N m, unless its motor is too weak or strong for that."""
    return min(max(8 * load, 1.5 * effort_limit(build)), 4 * effort_limit(build))


def smallness(build: Build) -> float:
    """Factor on the stiffness of legs shorter than a Go2's.

    Delay does not shrink with the robot, so a small one must hold more of a trip by its joints.
    """
    return min(1.5, max(1.0, build.time**-4)) if build.legs else 1.0


def kd(build: Build, kp: float, gearing: float = 1.0) -> float:
    return 0.02 * build.time * kp * min(2.0, math.cbrt(gearing))


def armature(build: Build) -> float:
    return 0.01 * build.torque * build.time**2


def least_armature(kp: float, kd: float) -> float:
    """Twice what keeps the walk test's explicit PD law stable on a weightless link."""
    return kd * EXACT_STEP + kp * EXACT_STEP**2 / 2


def friction(build: Build) -> float:
    return 0.2 * build.torque


def damping(build: Build) -> float:
    return 0.1 * build.torque * build.time


def effort_limit(build: Build) -> float:
    return 23.7 * build.torque


def velocity_limit(build: Build) -> float:
    return 30.0 / build.time


def action_scale(build: Build, kp: float) -> float:
    """An action asks the same torque of a stiffer joint, by moving its target less."""
    return (0.5 if build.biped else 0.6) * min(1.0, 25.0 * build.torque / kp)


def is_real_effort(build: Build, effort: float) -> bool:
    """Makers' motors reach 0.2 to 1.2 times the leverage."""
    return 0 < effort < 5 * build.leverage


def is_real_velocity(velocity: float) -> bool:
    return 0 < velocity < 100
