"""The robot's own remote, with the buttons that Unitree's examples use."""

from collections.abc import Iterator
from contextlib import contextmanager

from sdr_os_deploy.driver import MotorCommand, Reading
from sdr_os_deploy.runtime import Runtime
from sdr_os_deploy.sources import obey, skill_words, steer

NAME = "remote"
DEAD_ZONE = 0.1
LASTS = 0.1
STOPS = ({"L2", "B"}, {"select"})
CHORDS = {("L2", "A"): "stand", ("L2", "up"): "stand", ("start",): "run", ("L2", "Y"): "reset"}
SKILL_BUTTONS = ("A", "B", "X", "Y", "up", "right", "down", "left")
"""With R1."""


def stops(reading: Reading) -> bool:
    return reading.remote is not None and any(chord <= reading.remote.buttons for chord in STOPS)


@contextmanager
def remote(runtime: Runtime) -> Iterator[None]:
    skills = zip(SKILL_BUTTONS, skill_words(runtime), strict=False)
    chords = CHORDS | {("R1", button): word for button, word in skills}
    before: frozenset[str] | None = None
    centred = False

    def observe(reading: Reading | None, _: MotorCommand | None) -> None:
        nonlocal before, centred
        if not reading or not reading.remote:
            return
        buttons, sticks = reading.remote.buttons, reading.remote.sticks
        if stops(reading):
            runtime.stop(NAME)
        elif before is not None and buttons != before:
            for chord, word in chords.items():
                if buttons.issuperset(chord) and not before.issuperset(chord):
                    obey(runtime, NAME, word)
        before = buttons
        shares = [_beyond_dead_zone(stick) for stick in sticks]
        # A stick that is held or stuck when the robot becomes ready must be let go to count.
        centred = runtime.takes_commands and (centred or not any(shares))
        if centred:
            steer(runtime, NAME, shares, LASTS)

    runtime.observers.append(observe)
    yield


def _beyond_dead_zone(stick: float) -> float:
    if not DEAD_ZONE < abs(stick) < 1 + DEAD_ZONE:
        return 0.0
    return (stick - (DEAD_ZONE if stick > 0 else -DEAD_ZONE)) / (1 - DEAD_ZONE)
