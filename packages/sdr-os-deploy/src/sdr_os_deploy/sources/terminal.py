"""Standard input: keys at a terminal, or else one word a line. Its end is that of the program."""

import logging
import os
import re
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sdr_os_deploy.guards import Trip
from sdr_os_deploy.runtime import Runtime
from sdr_os_deploy.sources import SKILL, in_background, obey, skill_words, steer

logger = logging.getLogger(__name__)

NAME = "terminal"
WORDS = {"u": "stand", "r": "run", " ": "damp", "\x1b": "damp", "c": "reset"}
MOVES = {
    **dict.fromkeys(("w", "\x1b[a"), (1, 0, 0)),
    **dict.fromkeys(("s", "\x1b[b"), (-1, 0, 0)),
    **dict.fromkeys(("q", "\x1b[d"), (0, 0, 1)),
    **dict.fromkeys(("e", "\x1b[c"), (0, 0, -1)),
    "a": (0, 1, 0),
    "d": (0, -1, 0),
}
KEY = re.compile(r"\x1b\[[0-9;]*[a-z~]|\x1bo[p-s]|.", re.DOTALL)
HELD_FOR = 0.6
"""s. A terminal says nothing when a key is let go, and waits about 0.5 s before it repeats one."""
LONGEST_LINE = 200


@contextmanager
def terminal(runtime: Runtime, descriptor: int = 0) -> Iterator[None]:
    if not os.isatty(descriptor):
        in_background(runtime, NAME, lambda: _read_words(runtime, descriptor))
        yield
        return
    settings = termios.tcgetattr(descriptor)
    # This also drops what was typed while the program started, which must not move the robot.
    tty.setcbreak(descriptor, termios.TCSAFLUSH)
    names = [word.removeprefix(SKILL) for word in skill_words(runtime)[:9]]
    skills = [f"{number} {name}" for number, name in enumerate(names, 1)]
    logger.info("Keys: u stand up, r run, SPACE damp, c reset a guard, x exit.")
    logger.info("Hold w s a d to move and q e to turn; + and - set the speed.")
    if skills[1:]:
        logger.info("Skills: %s.", ", ".join(skills))
    in_background(runtime, NAME, lambda: _read_keys(runtime, descriptor))
    try:
        yield
    finally:
        with suppress(termios.error):  # the terminal may have hung up
            termios.tcsetattr(descriptor, termios.TCSANOW, settings)


def _chunks(runtime: Runtime, descriptor: int) -> Iterator[str]:
    # Python cannot shut down while a thread waits inside `sys.stdin`.
    with suppress(OSError):
        while chunk := os.read(descriptor, 4096):
            yield chunk.decode(errors="replace")
    runtime.end(Trip("stop", "the input has ended"))


def _read_words(runtime: Runtime, descriptor: int) -> None:
    rest = ""
    for chunk in _chunks(runtime, descriptor):
        *lines, rest = re.split("[\r\n]", rest[:LONGEST_LINE] + chunk)
        for word in filter(None, (line.strip("\ufeff \t") for line in lines)):
            obey(runtime, NAME, word if word in runtime.skills.modes else word.lower())


def _read_keys(runtime: Runtime, descriptor: int) -> None:
    words = WORDS | {str(number): word for number, word in enumerate(skill_words(runtime), 1)}
    tenths = 4
    for chunk in _chunks(runtime, descriptor):
        for key in KEY.findall(chunk.lower()):
            if key in MOVES:
                steer(runtime, NAME, [sign * tenths / 10 for sign in MOVES[key]], HELD_FOR)
            elif key in words:
                obey(runtime, NAME, words[key])
            elif key in ("+", "=", "-"):
                tenths = max(1, min(10, tenths + (-1 if key == "-" else 1)))
                logger.info("Speed: %d%% of the policy's range.", 10 * tenths)
            elif key in ("x", "\x04"):
                runtime.end()
