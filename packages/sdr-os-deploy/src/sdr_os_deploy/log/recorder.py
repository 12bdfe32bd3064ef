"""The loop's side of the log. Nothing here waits until the loop has ended."""

import logging
import marshal
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from sdr_os_deploy.driver import MotorCommand, Reading
from sdr_os_deploy.errors import RefusedError, needing
from sdr_os_deploy.log import COMMAND, READING, STATUS
from sdr_os_deploy.runtime import Runtime

logger = logging.getLogger(__name__)

LARGEST_BACKLOG = 4 * 2**20
"""Bytes, or over ten seconds. While the writer is further behind, ticks are left out."""
STATUS_PERIOD = 0.05
BULKY = ("example", "motion")
"""The parts of a policy's metadata that a log leaves out."""
PATIENCE = 10.0
"""s, for the writer to finish."""


@contextmanager
def recording(runtime: Runtime, path: Path) -> Iterator[None]:
    with needing("sdr-os-deploy[log]", "--log"):
        import_module("mcap")
    try:
        file = path.open("xb")
    except FileExistsError:
        raise RefusedError(f"{path} exists.", "Give the log another name.") from None
    except OSError as error:
        raise RefusedError(f"cannot write {path}: {error.strerror}.") from None
    with file:
        command = [sys.executable, "-m", "sdr_os_deploy.log.writer"]
        # Ctrl-C does not reach another session, and `-m` would import from the user's folder.
        writer = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=file,
            cwd="/",
            start_new_session=True,
            # Otherwise glibc keeps the chunks' buffers on the heap, which then grows in steps.
            env=os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536"},
        )
    assert writer.stdin
    recorder = Recorder(runtime, writer.stdin.fileno())
    runtime.observers.append(recorder.observe)
    try:
        yield
    finally:
        runtime.observers.remove(recorder.observe)
        recorder.drain()
        writer.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            writer.wait(PATIENCE)
        if not recorder.ticks:
            path.unlink(missing_ok=True)


class Recorder:
    """Sends the writer what the log is about, and then a topic, a time and a message at a time."""

    def __init__(self, runtime: Runtime, pipe: int) -> None:
        os.set_blocking(pipe, False)
        self.ticks = self._left_out = 0
        self._runtime, self._pipe, self._open = runtime, pipe, True
        self._clock = runtime.driver.options.clock
        self._epoch, self._status_due = time.time() - self._clock(), -np.inf
        self._shown: object = None
        about = {
            "motors": [motor.name for motor in runtime.driver.motors],
            "model": runtime.driver.options.model,
            "real": runtime.driver.real,
            "policies": [
                {key: value for key, value in policy.metadata.items() if key not in BULKY}
                for policy in runtime.skills.policies.values()
            ],
        }
        self._backlog = bytearray(marshal.dumps(about))

    def observe(self, reading: Reading | None, command: MotorCommand | None) -> None:
        self.ticks += 1
        if not self._open:
            return
        if len(self._backlog) > LARGEST_BACKLOG:
            if not self._left_out:
                logger.warning("the disk is too slow, so the log will have gaps.")
            self._left_out += 1
        else:
            now = self._clock()
            for topic, message in self._messages(reading, command, now):
                self._backlog += marshal.dumps((topic, int(1e9 * (self._epoch + now)), message))
        self._send()

    def drain(self) -> None:
        deadline = time.monotonic() + PATIENCE
        while self._open and self._backlog and time.monotonic() < deadline:
            self._send()
            time.sleep(0.001)
        if self._left_out:
            logger.warning("the log lacks %d of %d ticks.", self._left_out, self.ticks)

    def _send(self) -> None:
        try:
            del self._backlog[: os.write(self._pipe, self._backlog)]
        except BlockingIOError:
            pass
        except OSError:
            self._open = False
            logger.warning("the log has stopped. The robot goes on.")

    def _messages(
        self, reading: Reading | None, command: MotorCommand | None, now: float
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        if reading:
            battery = None if reading.battery is None else float(reading.battery)
            sensors = _lists(reading.sensors)
            yield READING, {**_lists(vars(reading)), "battery": battery, "sensors": sensors}
        if command:
            yield COMMAND, {**_lists(vars(command)), "state": command.state}
        shown = self._runtime.state, self._runtime.trip
        if now >= self._status_due or shown != self._shown:
            self._shown, self._status_due = shown, now + STATUS_PERIOD
            status = self._runtime.status
            message = {
                "state": status.state,
                "skill": status.skills and status.skills.skill,
                "played": status.skills and status.skills.played,
                "source": status.source,
                "guard": status.trip and status.trip.guard,
                "cause": status.trip and status.trip.cause,
                "commands": dict(status.commands),
            }
            yield STATUS, message


def _lists(values: Any) -> dict[str, list[float]]:
    return {name: each.tolist() for name, each in values.items() if isinstance(each, np.ndarray)}
