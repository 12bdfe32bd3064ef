"""Playing a scripted gait, in any array library."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sdr_os.api import Array
from sdr_os.tasks.machinery.interface import Gait, Stepping

Constant = Callable[[Any], Array]
Pattern = Callable[[Array, Array, Array, Array | None], Array]
"""From the phase, the command, whether to step, and any odometry, to what is added to actions."""


def pattern_for(script: Stepping | Gait, xp: Any, constant: Constant) -> Pattern:
    if isinstance(script, Gait):
        return _series(script, xp, constant)
    return _waves(script, xp, constant)


def _waves(stepping: Stepping, xp: Any, constant: Constant) -> Pattern:
    lift_phases = constant(np.array([stepping.lift_phases]))
    stride_phases = constant(np.array([stepping.stride_phases]))
    actions = constant(np.array(stepping.actions))

    def play(phase: Array, command: Array, moving: Array, _errors: Array | None) -> Array:
        wave = xp.sin((phase + lift_phases) * math.tau)
        lift = (xp.abs(wave) + wave) * (moving * 0.5)
        cycle = phase + stride_phases
        # From -1 at lift-off to 1 at touch-down and back, at a steady speed.
        stride = xp.abs(cycle - xp.floor(cycle) - 0.5) * -4.0 + 1.0
        strides = [stride * command[:, part : part + 1] for part in range(3)]
        return xp.concat([lift, *strides, moving, 1.0 - moving], axis=1) @ actions

    return play


def _series(gait: Gait, xp: Any, constant: Constant) -> Pattern:
    rates = constant(np.arange(1, gait.harmonics + 1)[None] * math.tau)
    actions, gains = constant(np.array(gait.actions)), np.reshape(gait.feedback, (-1, 1))
    feedback = constant(gains * np.tile(np.eye(3), (len(gains) // 3, 1))) if len(gains) else None

    def play(phase: Array, command: Array, moving: Array, errors: Array | None) -> Array:
        if errors is not None and feedback is not None:
            command = command + errors @ feedback
        angles = phase * rates
        waves = xp.concat([xp.sin(angles) * moving, xp.cos(angles) * moving, moving], axis=1)
        forward, left, turn = (command[:, part : part + 1] for part in range(3))
        strides = [waves * each for each in (forward, left, turn)]
        return xp.concat([waves, *strides, 1.0 - moving], axis=1) @ actions

    return play
