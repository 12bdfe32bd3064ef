"""Commands: the inputs that a person sets, and that training draws."""

from dataclasses import dataclass

import numpy as np

from sdr_os.api import Array, InputError
from sdr_os.tasks.machinery.interface import Ramp
from sdr_os.tasks.machinery.state import State, Term

EASING = 0.25
"""The time constant of a ramp's end, as a share of its length. A robot lags behind its command,
and has to go on stepping until it has slowed down too."""
GENTLE, BOLD = 0.2, 2.0
"""Factors on how far a command is from rest."""


@dataclass(frozen=True, kw_only=True)
class Command:
    """An input that a person sets on the robot, and that training draws at random."""

    ranges: tuple[tuple[float, float], ...]
    rest: tuple[float, ...]
    """Its value when nothing is asked, which tests use for commands that they do not know."""
    mirror_signs: tuple[int, ...] | None = None
    """What each part is multiplied by in the mirror image; None if it has none."""
    part_at_rest: float = 0.25
    """The chance that a part is drawn at rest."""
    all_at_rest: float = 0.1
    gentle: float = 0.0
    """The chance that it is drawn five times closer to rest."""
    bold: float = 0.0
    """The chance that it is drawn twice as far from rest, which is often the end of the range."""
    seconds: float = 4.0
    """How long one lasts, on average. Each episode starts with a new one."""
    ramp_seconds: float = 0.0
    """It changes no faster than from rest to the end of its range in this time, and eases into
    its new value. The exported graph applies this too."""
    draw: Term | None = None
    """Gives new values (N, parts). By default they are uniform in `ranges`, or at rest."""

    def __post_init__(self) -> None:
        parts = np.shape(self.rest)
        signs = self.rest if self.mirror_signs is None else self.mirror_signs
        if len(parts) != 1 or np.shape(self.ranges) != (*parts, 2) or np.shape(signs) != parts:
            raise InputError(
                "a Command's ranges, rest and mirror_signs must each have one entry for each part.",
                "For one part, write ranges=((low, high),) and rest=(value,).",
            )

    def ramp(self, dt: float) -> Ramp:
        """For steps of `dt` seconds."""
        spans = zip(self.ranges, self.rest, strict=True)
        reach = [max(rest - low, high - rest, 0.01) for (low, high), rest in spans]
        pace = dt / self.ramp_seconds
        return Ramp(share=min(1.0, pace / EASING), most=tuple(each * pace for each in reach))


def uniform_or_at_rest(state: State, command: Command) -> Array:
    parts, (low, high) = len(command.rest), state.constant(np.transpose(command.ranges))
    rests = state.uniform(parts) < command.part_at_rest
    rests = rests | (state.uniform(1) < command.all_at_rest)
    xp, rest, drawn = state.xp, state.constant(command.rest), state.uniform(parts, low, high)
    if command.gentle or command.bold:
        kind = state.uniform(1)
        gain = xp.where(kind < command.gentle, GENTLE, xp.where(kind > 1 - command.bold, BOLD, 1.0))
        drawn = xp.minimum(xp.maximum(rest + gain * (drawn - rest), low), high)
    return xp.where(rests, rest, drawn)
