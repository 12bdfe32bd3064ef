"""What a task gets of a motion. The work is imported only when asked for: SciPy loads slowly."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Pose, Robot, lazy
from sdr_os.motions.motion import Motion

Floats = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class PreparedMotion:
    """T control steps, which begin at the origin facing +x, and begin and end in standing."""

    poses: Pose
    """With T rows."""
    recorded: slice
    """The rows that come from the recording. The others ease in and out."""
    targets: Floats
    """(T, J) at which the motors give the torques that the motion needs."""
    foot_pos: Floats
    """(T, F, 3) the feet's centres."""
    stance: Floats
    """(T, F) from 0 for a foot in the air to 1 for one that stands."""
    jacobians: Floats
    """(T, F, 3, 3 + J) how the base's turns and the joints move each foot, within its yaw."""
    legs: tuple[str, ...]
    """The joints between the base and the feet."""
    leg_pairs: tuple[tuple[str, str], ...]
    """The bodies of two different legs that can collide, for `Task.self_collision`."""
    goes_down: bool
    """Whether anything above the lower legs comes near the ground."""
    repairs: tuple[str, ...]
    """A sentence for each."""


def prepare_motion(motion: Motion, robot: Robot, dt: float = 0.02) -> PreparedMotion:
    """Repair a motion so that the robot can follow it, in control steps of `dt` seconds."""
    prepared: PreparedMotion = lazy("sdr_os.motions.preparation:prepare")(motion, robot, dt)
    return prepared


def link_positions(robot: Robot, poses: Pose) -> dict[str, Floats]:
    """For each body that a joint moves: where it is in the world (N, 3), in each of N poses."""
    return dict(lazy("sdr_os.motions.preparation:link_positions")(robot, poses))
