"""The processes in which the gateway has its heavy work done."""

import os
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
    # In a group of its own, so that Ctrl-C reaches the gateway alone.
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=errors,
        env=inherited | variables,
        process_group=0,
    )
    # It may take every core, and must not take the simulations' turn.
    with suppress(AttributeError, OSError):
        os.setpriority(os.PRIO_PROCESS, child.pid, NICENESS)
    return child
