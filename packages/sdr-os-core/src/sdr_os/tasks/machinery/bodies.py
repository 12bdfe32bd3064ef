"""Named bodies and sites, from the readings of the bodies that carry them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from sdr_os.api import Array, InputError, Readings, Robot
from sdr_os.errors import suggest
from sdr_os.math.rotations import compose, cross, to_world
from sdr_os.sim import Frame, frames


@dataclass(frozen=True)
class Tracked:
    carriers: tuple[str, ...] = ()
    """For `Scene.bodies`."""
    frames: Mapping[str, tuple[int, Frame]] = field(default_factory=dict)
    """By name, each with its carrier's place in that list."""

    @classmethod
    def of(cls, robot: Robot, names: Sequence[str]) -> Self:
        found = dict(zip(names, find_frames(robot, names), strict=True))
        carriers = tuple(dict.fromkeys(frame.body for frame in found.values()))
        return cls(carriers, {name: (carriers.index(x.body), x) for name, x in found.items()})


def find_frames(robot: Robot, names: Sequence[str]) -> list[Frame]:
    if isinstance(names, str):
        raise InputError(f"'{names}' is one name, where a list of bodies belongs.", "Add a comma.")
    known = frames(robot) if names else {}
    for name in [name for name in names if name not in known]:
        raise InputError(f"{robot.name} has no body or site '{name}'.", suggest(name, known))
    return [known[name] for name in names]


class Body:
    """A body or site of N robots. All its vectors are in the world's axes."""

    def __init__(self, state: Any, readings: Readings, carrier: int, frame: Frame) -> None:
        self._state, self._readings, self._carrier, self._frame = state, readings, carrier, frame

    @property
    def position(self) -> Array:
        """(N, 3)"""
        return self._readings.body_pos[:, self._carrier] + self._arm

    def point(self, offset: Sequence[float]) -> Array:
        """(N, 3) where a point is that has this place in the body's own frame."""
        own = self._state.constant([offset])
        return self.position + to_world(self._state.xp, self.orientation, own)

    @property
    def orientation(self) -> Array:
        """(N, 4) `wxyz`."""
        own = self._state.constant([self._frame.quat])
        return compose(self._state.xp, self._readings.body_quat[:, self._carrier], own)

    @property
    def velocity(self) -> Array:
        """(N, 3)"""
        turning = cross(self._state.xp, self.angular_velocity, self._arm)
        return self._readings.body_vel[:, self._carrier] + turning

    @property
    def angular_velocity(self) -> Array:
        """(N, 3)"""
        return self._readings.body_ang_vel[:, self._carrier]

    @property
    def force(self) -> Array:
        """(N,) size of the contact force on the whole link that carries it."""
        return self._readings.body_force[:, self._carrier]

    @property
    def object_force(self) -> Array:
        """(N, O) size of the force between that link and each of the task's `objects`."""
        return self._readings.object_force[:, :, self._carrier]

    @property
    def contact(self) -> Array:
        """(N,) boolean."""
        return self.force > self._state.robot.contact_force

    @property
    def _arm(self) -> Array:
        offset = self._state.constant([self._frame.position])
        return to_world(self._state.xp, self._readings.body_quat[:, self._carrier], offset)
