"""The safety rules, which decide what the robot is told. They trust no client."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import monotonic

from sdr_os.api import InputError
from sdr_os_gateway.teleop.messages import Drive, StopCause

ZERO_AFTER, LATCH_AFTER = 0.2, 2.0
"""Seconds of silence from the driver."""
STILL = (0.0, 0.0, 0.0)

Ranges = Mapping[str, Sequence[Sequence[float]]]
"""By input, the lowest and highest value of each element."""


@dataclass(frozen=True)
class Wish:
    velocity: tuple[float, float, float] = STILL
    inputs: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Those that are left out are at rest."""


class Interlock:
    def __init__(self, ranges: Ranges, clock: Callable[[], float] = monotonic) -> None:
        self.ranges, self._clock = ranges, clock
        self.driver: int | None = None
        self.stop: StopCause | None = None
        self.seq = 0
        self.frame = self.latched_after = 0
        """The newest frame, and the last one that did not yet show the newest stop."""
        self._wish = Wish()
        self._heard_at = clock()
        self._let_go = False

    def wish(self) -> Wish:
        """What the robot may be told now."""
        self._watch()
        return self._wish

    def take(self, viewer: int) -> None:
        """Sit in the driver's seat, if it is free or its driver has gone silent."""
        self._watch()
        if self.driver == viewer:
            return
        if self.driver is not None and self._silence() < LATCH_AFTER:
            raise InputError("someone else is driving.", "You can watch, and you can stop it.")
        self.driver, self.seq = viewer, 0
        self._start_afresh()

    def leave(self, viewer: int) -> None:
        self.require_driver(viewer)
        self._watch()
        self.driver, self._wish = None, Wish()

    def disconnect(self, viewer: int) -> None:
        if self.driver == viewer:
            self.leave(viewer)
            self.latch("disconnected")

    def latch(self, cause: StopCause) -> None:
        self.stop, self._wish = self.stop or cause, Wish()
        self.latched_after = self.frame

    def arm(self, viewer: int) -> None:
        self.require_driver(viewer)
        self.stop = None
        self._start_afresh()

    def drive(self, viewer: int, message: Drive) -> None:
        self.require_driver(viewer)
        self._watch()
        if message.seq <= self.seq:
            return
        self._check_ranges(message)
        self.seq, self._heard_at = message.seq, self._clock()
        self._let_go |= not message.hold
        if not self.stop:
            held = message.hold and self._let_go
            self._wish = Wish(message.velocity if held else STILL, message.inputs)

    def distrust(self, viewer: int) -> None:
        """A driver that sends nonsense is not left driving on its last good message."""
        if self.driver == viewer:
            self._wish = Wish()

    def require_driver(self, viewer: int) -> None:
        if self.driver != viewer:
            raise InputError("only the driver may do that.", "Take the controls first.")

    def _start_afresh(self) -> None:
        """A control that is already held, or stuck, must be let go before it moves the robot."""
        self._wish, self._heard_at, self._let_go = Wish(), self._clock(), False

    def _silence(self) -> float:
        return 0.0 if self.driver is None else self._clock() - self._heard_at

    def _watch(self) -> None:
        if self._silence() >= LATCH_AFTER and not self.stop:
            self.latch("silence")
        elif self._silence() >= ZERO_AFTER:
            self._wish = Wish()

    def _check_ranges(self, message: Drive) -> None:
        wanted: dict[str, Sequence[float]] = {**message.inputs}
        if message.velocity != STILL:
            wanted["command"] = message.velocity
        if "command" in message.inputs:
            raise InputError("the command is not among the further inputs.", "Send it as velocity.")
        for name, values in wanted.items():
            spans = self.ranges.get(name)
            if spans is None:
                raise InputError(f"this policy takes no '{name[:40]}'.")
            pairs = zip(values, spans, strict=False)
            if len(values) != len(spans) or not all(lo <= x <= hi for x, (lo, hi) in pairs):
                raise InputError(f"the {name} is out of range.", f"Keep it within {spans}.")
