"""Command sources. Each is a context manager that takes the runtime and makes requests of it.

One that looks at readings, or that can poll without waiting, joins `Runtime.observers`. One that
has to wait takes a thread of its own, and runs it with `in_background`.
"""

import logging
import threading
from collections.abc import Callable, Sequence

from sdr_os_deploy.errors import RefusedError
from sdr_os_deploy.guards import Trip
from sdr_os_deploy.runtime import Runtime
from sdr_os_deploy.skills import STAND

logger = logging.getLogger(__name__)

REQUESTS = ("stand", "run", "damp", "reset")
SKILL = "skill:"
"""Before the name of a skill that is called like a request, as the task `run` is."""


def obey(runtime: Runtime, source: str, word: str) -> None:
    """A refusal is told to the person, and is no error."""
    actions = (runtime.stand, runtime.start_policy, lambda: runtime.stop(source), runtime.reset)
    requests: dict[str, Callable[[], None]] = dict(zip(REQUESTS, actions, strict=True))
    try:
        if word == "run" and word in runtime.skills.modes and runtime.takes_commands:
            # To change gait here would make a second press of `start` a request for speed.
            fix = f"For the task `run`, use its key, its button or the word {SKILL}run."
            raise RefusedError("a policy is running.", fix)
        if word in requests:
            requests[word]()
        elif word.removeprefix(SKILL) in runtime.skills.modes:
            runtime.choose(word.removeprefix(SKILL))
        else:
            words = ", ".join([*requests, *skill_words(runtime)])
            raise RefusedError("there is no such word.", f"Choose from: {words}.")
    except RefusedError as error:
        logger.warning("%s is refused: %s", repr(word[:40]), f"{error.cause} {error.fix}".strip())


def skill_words(runtime: Runtime) -> list[str]:
    """The modes that keys and buttons choose by number."""
    modes = (mode for mode in runtime.skills.modes if mode != STAND)
    return [mode if mode not in REQUESTS else SKILL + mode for mode in modes]


def steer(runtime: Runtime, source: str, shares: Sequence[float], lasts: float) -> None:
    """Forward, left and turn, each from -1 to 1 of what the running policy takes."""
    if ranges := runtime.skills.metadata["input_ranges"].get("command"):
        spans = zip(shares, ranges, strict=False)
        velocity = [share * (high if share > 0 else -low) for share, (low, high) in spans]
        runtime.drive(source, {"command": velocity}, lasts)


def in_background(runtime: Runtime, source: str, work: Callable[[], None]) -> None:
    """A source that has failed can no longer stop the robot, so its failure ends the program."""

    def guarded() -> None:
        try:
            work()
        except BaseException as error:
            runtime.end(Trip("exception", f"the {source} failed: {error!r}"))

    threading.Thread(target=guarded, name=source, daemon=True).start()
