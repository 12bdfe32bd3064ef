"""The processes in which the gateway has its heavy work done."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

NICENESS = 10


def start_child(
    arguments: Sequence[str], errors: IO[bytes] | int, **variables: str
) -> subprocess.Popen[bytes]:
    """`arguments` follow `python -m`. The child gets none of the gateway's settings."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("SDR_OS_GATEWAY__")}
    # In a group of its own, so that Ctrl-C reaches the gateway alone. Windows needs the flag.
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=errors,
        env=inherited | variables,
        process_group=0,
        creationflags=flags,
    )
    # It may take every core, and must not take the simulations' turn.
    with suppress(AttributeError, OSError):
        os.setpriority(os.PRIO_PROCESS, child.pid, NICENESS)
    return child


def ask_to_stop(child: subprocess.Popen[bytes]) -> None:
    """In a way that leaves it time for a checkpoint. On Windows, `terminate` would kill it."""
    if sys.platform == "win32":
        # This goes through the console, so it fails if the gateway has none.
        with suppress(OSError):
            child.send_signal(signal.CTRL_BREAK_EVENT)
    else:
        child.terminate()
