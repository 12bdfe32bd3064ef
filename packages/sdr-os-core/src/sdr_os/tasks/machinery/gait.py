"""A gait from the legs' geometry and dynamics, for the actor to correct.

The feet get smooth paths, and share the weight in turns. The joint targets are those with which
the PD law would follow that: they run ahead by the delay, and add what inertia, damping and load
take. So a foot lands on time and gently, with light legs or heavy ones.
"""

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Foot, Robot
from sdr_os.robots.guesses import GRAVITY
from sdr_os.robots.proportions import Proportions
from sdr_os.tasks.machinery.interface import Gait
from sdr_os.tasks.machinery.legs import Legs

Floats = NDArray[np.float64]

SAMPLES, HARMONICS = 64, 2
SWING = 0.44
"""The share of a cycle for which a foot is in the air. The middle of that is at a quarter."""
HANDOVER = 0.5
"""How gradually a foot takes up its load and gives it back."""
LEAD_SECONDS = 0.014
OVERREACH, OVERLOAD = 1.05, 1.6
"""Soft legs give, and two harmonics round the peaks off. So strides and loads are overstated."""
WIDEN, WIDEN_IF_SLOW = 0.2, 3.0
"""Standing feet are this share further apart. Slow legs, which cannot step under a shove, walk so
too: by up to half this many times as much."""


def gait(robot: Robot, lift: float, hz: float, feedback: tuple[float, ...] = ()) -> Gait:
    """Feet that rise by `lift` m in turn, and stride as far as the command takes.

    `hz` is the rate of the actor's `Clock`. `feedback` has a gain for each column of the actor's
    `Odometry`, by which that is added to the command.
    """
    legs = Legs(robot)
    cycles = (np.arange(SAMPLES) / SAMPLES + np.c_[[foot.phase for foot in robot.feet]]) % 1
    paths = [_path(legs, *each, lift, hz) for each in zip(robot.feet, cycles, strict=True)]
    angles, rates = _series(np.sum(paths, axis=0)), 2j * np.pi * hz * np.c_[: HARMONICS + 1]
    damping = robot.per_joint("kd") + robot.per_joint("damping")
    torques = rates * damping * angles + rates**2 * (angles @ legs.inertia())
    targets = angles + torques / robot.per_joint("kp")
    sags = [legs.sag(foot, GRAVITY * robot.mass * OVERLOAD) for foot in robot.feet]
    targets[0] -= _series(_extra_loads(cycles).T @ sags)
    targets *= np.exp(rates * LEAD_SECONDS)
    waves, means = targets[:, 1:], targets[:, :1]
    rows = np.concatenate([-2 * waves.imag, 2 * waves.real, means.real], axis=1)
    wider = sum(legs.move(foot, [0, WIDEN * legs.place(foot)[1], 0]) for foot in robot.feet)
    rows[0, -1] += WIDEN_IF_SLOW * (1 - Proportions.of(robot).agility) * wider
    actions = np.vstack([*rows, wider]) / robot.per_joint("action_scale")
    return Gait(harmonics=HARMONICS, actions=actions.round(4).tolist(), feedback=feedback)


def _series(samples: Floats) -> NDArray[np.complex128]:
    return np.fft.rfft(samples, axis=-2)[..., : HARMONICS + 1, :] / SAMPLES


def _extra_loads(cycles: Floats) -> Floats:
    """(feet, samples): each foot's share of the weight, less its share when standing."""
    depth = np.cos(np.pi * SWING) - np.cos(2 * np.pi * (cycles - 0.25))
    bearing = np.clip(depth / HANDOVER, 0, 1) + 1e-6
    return np.asarray(bearing / bearing.sum(axis=0) - 1 / len(cycles))


def _path(legs: Legs, foot: Foot, cycle: Floats, lift: float, hz: float) -> Floats:
    """(4, samples, J) joint offsets: for the lift, and per unit of forward, left and turn."""
    since_lift_off = (cycle - 0.25 + SWING / 2) % 1
    swung = np.minimum(since_lift_off / SWING, 1.0)
    # The foot moves with the ground all the time, and in its swing gains a whole cycle's way.
    ahead = (swung**2 * (3 - 2 * swung) - since_lift_off - (1 - SWING) / 2) / hz * OVERREACH
    x, y, _ = legs.place(foot)
    offsets = [np.outer(np.sin(np.pi * swung) ** 1.8, legs.move(foot, [0, 0, lift]))]
    for way in ([1, 0, 0], [0, 1, 0], [-y, x, 0]):
        stride = legs.stride(foot, way)
        # A large round foot gains ground by rolling.
        gain = np.linalg.norm(legs.rolling(foot) @ stride) / np.linalg.norm(way)
        offsets.append(np.outer(ahead, stride / max(1.0, float(gain))))
    return np.array(offsets)
