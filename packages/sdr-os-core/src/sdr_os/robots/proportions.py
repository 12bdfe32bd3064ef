"""How figures that were set for a Go2 carry over to other legs."""

from dataclasses import dataclass
from typing import Self

from sdr_os.api import Robot

GO2_LEG_LENGTH = 0.426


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

    @classmethod
    def of(cls, robot: Robot) -> Self:
        leg, pace = robot.leg_length / GO2_LEG_LENGTH, 0.5 if len(robot.feet) == 2 else 1.0
        return cls(leg=leg, length=min(1.0, leg), speed=min(1.0, leg) ** 0.5, pace=pace)

    @property
    def command(self) -> tuple[float, float, float]:
        """For forward, left and turn commands."""
        return self.speed * self.pace, self.speed * self.pace, self.pace
