"""A robot file after reading, whatever its format."""

from dataclasses import dataclass, field
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import NDArray

from sdr_os.errors import InputError
from sdr_os.robots.notes import Notes

Floats = NDArray[np.float64]

LARGEST = 10.0
"""No length in a robot is above this many metres."""
OPEN_CHAIN = "Model each leg as an open chain, with one motor at each joint."


@dataclass(frozen=True)
class Motor:
    """What a file says of a joint's motor. Zero stands for nothing."""

    effort_limit: float = 0.0
    velocity_limit: float = 0.0
    kp: float = 0.0
    kd: float = 0.0


@dataclass(frozen=True)
class Coupling:
    """Joints that cannot move on their own."""

    label: str
    joints: tuple[str, ...]
    polynomial: tuple[float, ...] = ()
    """Where known, the first joint's position in powers of the second's, lowest first."""


@dataclass
class Source:
    path: Path
    spec: mujoco.MjSpec
    notes: Notes
    mesh_files: dict[str, str] = field(default_factory=dict)
    """By the mesh's name in `spec`, its file as the author wrote it."""
    motors: dict[str, Motor] = field(default_factory=dict)
    """By joint, in the file's order. A joint that is not here has no motor."""
    couplings: list[Coupling] = field(default_factory=list)
    exclusions: list[tuple[str, str]] = field(default_factory=list)
    """Bodies that never collide with each other."""
    pose: dict[str, float] = field(default_factory=dict)
    """Joint positions that the file suggests."""


def fault(path: Path, element: str, problem: str, fix: str) -> InputError:
    return InputError(f"{path}: {element} {problem}.", fix)
