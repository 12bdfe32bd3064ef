"""How figures that were set for a Go2 carry over to other legs."""

from dataclasses import dataclass
from typing import Self

from sdr_os.api import Robot

GO2_LEG_LENGTH = 0.426
SWING = 0.3
"""About how fast legs can walk, over their length times their motors' top speed."""


@dataclass(frozen=True)
class Proportions:
    """Factors on a Go2's figures. Longer legs are held to the same figures as the Go2."""

    leg: float
    """The length of the legs."""
    length: float
    """For distances: `leg`, and at most 1."""
    speed: float
    """For limits on linear speed: the square root of `length`, as pendulums scale."""
    pace: float
    """For the speeds that are asked of the robot: a half for bipeds."""
    agility: float = 1.0
    """Below 1, down to a half, for motors that are too slow to swing a leg at 1.2 m/s."""

    @classmethod
    def of(cls, robot: Robot) -> Self:
        leg, pace = robot.leg_length / GO2_LEG_LENGTH, 0.5 if len(robot.feet) == 2 else 1.0
        length = min(1.0, leg)
        top_speed = SWING * robot.leg_length * float(robot.per_joint("velocity_limit").min())
        agility = min(1.0, max(0.5, top_speed / max(1.2 * length**0.5 * pace, 1e-9)))
        return cls(leg=leg, length=length, speed=length**0.5, pace=pace, agility=agility)

    @property
    def command(self) -> tuple[float, float, float]:
        """For forward, left and turn commands."""
        return self.speed * self.pace, self.speed * self.pace, self.pace
