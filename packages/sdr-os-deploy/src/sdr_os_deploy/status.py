"""What the runtime shows of itself: plain values that any thread may keep."""

from dataclasses import dataclass

from sdr_os_deploy.driver import State
from sdr_os_deploy.guards import Trip
from sdr_os_deploy.seat import Commands
from sdr_os_deploy.skills import SkillStatus


@dataclass(frozen=True)
class Status:
    state: State
    standing: bool
    """In the state stand, whether the ramp has ended."""
    real: bool
    trip: Trip | None
    """Why it is in damping."""
    skills: SkillStatus | None
    """In the state policy."""
    source: str | None
    """The command source that drives."""
    commands: Commands
    reading_age: float
    """s. The rest is from the newest reading whose values are all numbers."""
    battery: float | None
    """From 0 to 1."""
    temperatures: dict[str, float]
    """°C by joint; empty if the robot has no such sensors."""
    joint_pos: dict[str, float]
    """Of every motor, rad."""
    base_quat: tuple[float, ...] | None
    """The base's orientation, `wxyz`. A robot does not measure where it is."""
