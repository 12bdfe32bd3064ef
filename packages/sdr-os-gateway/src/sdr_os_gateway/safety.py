"""The safety rules, which decide what a robot is told. They trust no client.

This module needs only the standard library, so a robot's own runtime can hold the same rules.
Its owner calls `step` once for each control step, shows the step's `frame` to the clients, and
passes on what they ask. It must not call from two threads at once.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import Literal

ZERO_AFTER, LATCH_AFTER = 0.2, 2.0
"""Seconds of silence from the driver."""
STALE_AFTER = 0.5
"""The age of a picture, s, beyond which a command that was formed on it is dropped."""
STILL = (0.0, 0.0, 0.0)

StopCause = Literal["button", "silence", "disconnected", "lost", "unarmed"]
Ranges = Mapping[str, Sequence[Sequence[float]]]
"""By input, the lowest and highest value of each element."""


@dataclass(frozen=True)
class DriveCommand:
    velocity: tuple[float, float, float] = STILL
    inputs: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Those that are left out are at rest."""


class InterlockError(Exception):
    """A request that the rules refuse."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause, self.fix = cause, fix


class Interlock:
    def __init__(
        self, ranges: Ranges, period: float, clock: Callable[[], float] = monotonic
    ) -> None:
        """`period` is that of a control step, s."""
        self.ranges, self._period, self._clock = ranges, period, clock
        self.driver: int | None = None
        self.stop: StopCause | None = None
        self.seq = 0
        self.frame = self._latched_after = 0
        """The newest frame, and the last one that did not yet show the newest stop."""
        self._command = DriveCommand()
        self._heard_at = clock()
        self._held = self._let_go = False

    @property
    def seat_free(self) -> bool:
        return self.driver is None or self._silence() >= LATCH_AFTER

    @property
    def must_let_go(self) -> bool:
        """Whether the driver holds a control that does not count yet."""
        return self.driver is not None and self._held and not self._let_go

    def step(self) -> DriveCommand:
        """Begin the next frame, and give what the robot may be told in it."""
        self._watch()
        self.frame += 1
        return self._command

    def take(self, viewer: int) -> None:
        """Sit in the driver's seat, if it is free or its driver has gone silent."""
        self._watch()
        if self.driver == viewer:
            return
        if not self.seat_free:
            raise InterlockError("someone else is driving.", "You can watch, and you can stop it.")
        self.driver, self.seq = viewer, 0
        self._start_afresh()

    def leave(self, viewer: int) -> None:
        self.require_driver(viewer)
        self._watch()
        self.driver, self._command = None, DriveCommand()

    def disconnect(self, viewer: int) -> None:
        if self.driver == viewer:
            self.leave(viewer)
            self.latch("disconnected")

    def latch(self, cause: StopCause) -> None:
        self.stop, self._command = self.stop or cause, DriveCommand()
        self._latched_after = self.frame

    def arm(self, viewer: int, frame: int) -> None:
        """A request that the network has delayed must not clear a stop that came after it."""
        self.require_driver(viewer)
        self._watch()
        if frame <= self._latched_after or not 0 <= self._age(frame) <= LATCH_AFTER:
            raise InterlockError(
                "the stop stays, since that request did not come from an up-to-date frame.",
                "Re-arm again, with the newest frame.",
            )
        self.stop = None
        self._start_afresh()

    def drive(
        self, viewer: int, command: DriveCommand, *, hold: bool, seq: int, frame: int
    ) -> None:
        """`seq` rises with each request, and `frame` is the newest that the driver has seen."""
        if not 0 <= self._age(frame) <= STALE_AFTER:
            return
        self.require_driver(viewer)
        self._watch()
        if seq <= self.seq:
            return
        self._command = DriveCommand()
        self._check_ranges(command)
        self.seq, self._heard_at, self._held = seq, self._clock(), hold
        self._let_go |= not hold
        if hold and self._let_go and not self.stop:
            self._command = command

    def permit(self, viewer: int, frame: int) -> None:
        """Raise unless the viewer may make a request that moves the robot, such as for a jump."""
        self.require_driver(viewer)
        self._watch()
        if self.stop:
            raise InterlockError("the stop is latched.", "Re-arm first.")
        if frame <= self._latched_after or not 0 <= self._age(frame) <= STALE_AFTER:
            raise InterlockError(
                "that request did not come from an up-to-date frame.", "Ask again."
            )

    def distrust(self, viewer: int) -> None:
        """A driver that sends nonsense is not left driving on its last good message."""
        if self.driver == viewer:
            self._command = DriveCommand()

    def require_driver(self, viewer: int) -> None:
        if self.driver != viewer:
            raise InterlockError("only the driver may do that.", "Take the controls first.")

    def await_letting_go(self) -> None:
        """A control that is already held, or stuck, must be let go before it moves the robot."""
        self._command = DriveCommand()
        self._held = self._let_go = False

    def _start_afresh(self) -> None:
        self._heard_at = self._clock()
        self.await_letting_go()

    def _age(self, frame: int) -> float:
        return (self.frame - frame) * self._period

    def _silence(self) -> float:
        return 0.0 if self.driver is None else self._clock() - self._heard_at

    def _watch(self) -> None:
        if self._silence() >= LATCH_AFTER and not self.stop:
            self.latch("silence")
        elif self._silence() >= ZERO_AFTER:
            self._command = DriveCommand()

    def _check_ranges(self, command: DriveCommand) -> None:
        wanted: dict[str, Sequence[float]] = {**command.inputs}
        if command.velocity != STILL:
            wanted["command"] = command.velocity
        if "command" in command.inputs:
            raise InterlockError(
                "the command is not among the further inputs.", "Send it as velocity."
            )
        for name, values in wanted.items():
            spans = self.ranges.get(name)
            if spans is None:
                raise InterlockError(f"this policy takes no '{name[:40]}'.")
            pairs = zip(values, spans, strict=False)
            if len(values) != len(spans) or not all(lo <= x <= hi for x, (lo, hi) in pairs):
                raise InterlockError(f"the {name} is out of range.", f"Keep it within {spans}.")
