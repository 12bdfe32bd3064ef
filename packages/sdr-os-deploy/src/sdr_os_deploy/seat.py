"""Which command source drives: the first to ask for motion, for as long as it goes on asking."""

from collections.abc import Mapping, Sequence

import numpy as np

Commands = Mapping[str, Sequence[float]]
"""By the name of a policy's input, such as `command`. One that is left out is at rest."""

QUIET_AFTER = 0.5
"""s for which a command counts, unless its source says otherwise."""
KEPT_FOR = 1.0
"""s. A driver that pauses does not at once lose the robot to another source."""


class Seat:
    def __init__(self) -> None:
        self.vacate()

    def vacate(self) -> None:
        self._source: str | None = None
        self._commands: Commands = {}
        self._valid_until = self._kept_until = -np.inf

    def source(self, now: float) -> str | None:
        return self._source if now < self._kept_until else None

    def commands(self, now: float) -> Commands:
        return self._commands if now < self._valid_until else {}

    def offer(self, source: str, commands: Commands, now: float, lasts: float) -> bool:
        """Whether it counts. A velocity of zero claims nothing, and nonsense is taken for that."""
        if self.source(now) not in (None, source):
            return False
        sound = all(np.isfinite(values).all() for values in commands.values())
        self._commands = {
            name: tuple(map(float, values))
            for name, values in commands.items()
            if sound and (name != "command" or any(values))
        }
        self._valid_until = now + lasts
        if self._commands:
            self._source, self._kept_until = source, self._valid_until + KEPT_FOR
        return True
