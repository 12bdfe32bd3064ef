"""What the actor can measure: the robot's own sensors, and those that a task adds."""

from dataclasses import dataclass

import numpy as np

from sdr_os.api import Array, InputError, Robot
from sdr_os.tasks.machinery.state import State, Term

SENSOR_NOISE = {"gyro": 0.2, "gravity": 0.05, "joint_pos": 0.01, "joint_vel": 1.5}
"""Half the width of the uniform noise on a legged robot's sensors."""


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """A further input of the exported policy. In simulation a term stands in for the device."""

    term: Term
    """Gives the true value (N, parts)."""
    rest: tuple[float, ...]
    """Its value for a robot that stands on level ground. The actor sees the difference."""
    meaning: str = ""
    """For whoever feeds the policy on a robot. It goes in the exported metadata."""
    noise: float = 0.0
    """Half the width of the uniform noise, in tests; and in training, unless the randomisation
    has one for this name."""
    bias: float = 0.0
    """Half the width of a uniform error that lasts for a whole episode or trial."""
    mirror_signs: tuple[int, ...] | None = None
    """What each part is multiplied by in the mirror image."""
    mirror_order: tuple[int, ...] | None = None
    """Which part each becomes in the mirror image. With neither of these it has none."""

    def __post_init__(self) -> None:
        if np.ndim(self.rest) != 1 or not len(self.rest):
            raise InputError("a Sensor's rest must have one number for each part.", "Write (0.0,).")
        parts = list(range(len(self.rest)))
        signs, order = (parts if x is None else x for x in (self.mirror_signs, self.mirror_order))
        if np.shape(signs) != (len(parts),) or np.sort(order).tolist() != parts:
            raise InputError(
                "a Sensor's mirror_signs and mirror_order must each have one entry for each part.",
                f"mirror_order holds each number from 0 to {parts[-1]} once.",
            )

    def biased(self, name: str) -> Term:
        """Its `term` with the bias, which is kept in the state's memory."""

        def term(state: State) -> Array:
            bias = state.memory(f"bias of {name}", len(self.rest))
            drawn = state.uniform(len(self.rest), -self.bias, self.bias)
            bias[...] = state.xp.where(state.time[:, None] > 0, bias, drawn)
            return self.term(state) + bias

        return term if self.bias else self.term


def at_rest(robot: Robot) -> dict[str, tuple[float, ...]]:
    """What each of the robot's own sensors reads while it stands."""
    values = {
        "gyro": (0.0, 0.0, 0.0),
        "gravity": (0.0, 0.0, -1.0),
        "joint_pos": tuple(joint.default for joint in robot.joints),
        "joint_vel": (0.0,) * len(robot.joints),
        "passive_pos": (0.0,) * len(robot.passive),
        "passive_vel": (0.0,) * len(robot.passive),
    }
    return {name: values[name] for name in robot.sensors}
