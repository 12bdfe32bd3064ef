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
ZERO = 1e-30
"""Stands for a zero that a file states, where MuJoCo's default is zero too."""
OPEN_CHAIN = "Model each leg as an open chain, with one motor at each joint."


@dataclass(frozen=True)
class Motor:
    """What a file says of a joint's motor. None, or zero where that is the default, is nothing."""

    effort_limit: float = 0.0
    velocity_limit: float = 0.0
    kp: float = 0.0
    kd: float | None = None
    armature: float | None = None
    friction: float | None = None
    damping: float | None = None
    frictionless_by_default: bool = False
    """Its friction and damping are the two zeros that exporters write when they know neither."""
    targets: tuple[float, float] = (-np.inf, np.inf)
    """The positions that it may be asked for."""
    delay: float = 0.0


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
    mesh_folder: str = ""
    """Where the file says that its meshes are, if `mesh_files` do not include that."""
    mesh_files: dict[str, str] = field(default_factory=dict)
    """By the mesh's name in `spec`, its file as the author wrote it."""
    motors: dict[str, Motor] = field(default_factory=dict)
    """By joint, in the file's order. A joint that is not here has no motor."""
    couplings: list[Coupling] = field(default_factory=list)
    exclusions: list[tuple[str, str]] = field(default_factory=list)
    """Bodies that never collide with each other."""
    pose: dict[str, float] = field(default_factory=dict)
    """Joint positions that the file suggests."""
    imus: list[str] = field(default_factory=list)
    """The bodies and sites on which the file puts a gyro."""


def fault(path: Path, element: str, problem: str, fix: str) -> InputError:
    return InputError(f"{path}: {element} {problem}.", fix)
