"""`sdr-os train` in a new process, watched from outside as a user would time it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sdr_os.api import RunError
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.metrics import Row, read_rows
from sdr_os.runs.receipt import Receipt

POLL_SECONDS = 0.05
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True, kw_only=True)
class Launch:
    """Times are in seconds since just before the process was started."""

    seconds: float
    """Until the passing policy was on disk; without one, until the process ended."""
    receipt: Receipt | None
    """None if the run was stopped."""
    rows: list[Row]
    """Its metrics, with `seconds` on this clock."""
    peak_memory: int
    """Resident bytes."""

    @property
    def passed(self) -> bool:
        return self.receipt is not None and self.receipt.passed

    @property
    def device_memory(self) -> int:
        """Peak bytes; 0 where the device has none of its own, or the run was stopped."""
        return (self.receipt.device.peak_memory or 0) if self.receipt else 0

    @property
    def steps(self) -> int:
        return int(self.rows[-1]["steps"]) if self.rows else 0

    @property
    def summary(self) -> str:
        ending, mib = "passed" if self.passed else "FAILED", self.peak_memory / 2**20
        return (
            f"{ending} {self.seconds:5.0f} s {self.steps / 1e6:5.1f} million steps {mib:5.0f} MiB"
        )


def launch(
    settings: Mapping[str, Any],
    stop: Callable[[RunFolder, float], bool] = lambda *_: False,
    variables: Mapping[str, str] | None = None,
    keep: Path | None = None,
) -> Launch:
    """Train in a throwaway folder, until the run ends or `stop(folder, seconds)` is true.

    A run that finishes is then moved to `keep`, if that is given.
    """
    with TemporaryDirectory(prefix="sdr-os-bench-") as scratch:
        folder, log = RunFolder(Path(scratch, "run")), Path(scratch, "log")
        command = [sys.executable, "-P", "-m", "sdr_os", "train", "--out", str(folder.path)]
        for key, value in settings.items():
            command += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
        with log.open("wb") as output:
            began = time.time()
            process = subprocess.Popen(
                command, stdout=output, stderr=output, env={**os.environ, **(variables or {})}
            )
            stopped, peak = _watch(process, lambda: stop(folder, time.time() - began))
        seconds = time.time() - began
        if not (stopped or folder.receipt.exists()):
            said = "\n  ".join(log.read_text(errors="replace").splitlines()[-3:])
            raise RunError(f"a timed run ended with status {process.returncode}:\n  {said}")
        receipt = Receipt.read(folder.receipt) if folder.receipt.exists() else None
        if receipt and receipt.passed:
            seconds = folder.onnx.stat().st_mtime - began
        rows = _rows(folder, began)
        if keep and receipt:
            shutil.move(folder.path, keep)
        return Launch(seconds=seconds, receipt=receipt, rows=rows, peak_memory=peak)


def _watch(process: subprocess.Popen[bytes], stop: Callable[[], bool]) -> tuple[bool, int]:
    """Whether it had to be stopped, and its peak memory, which only `wait4` tells per child."""
    stopped = False
    try:
        while not (ended := os.wait4(process.pid, 0 if stopped else os.WNOHANG))[0]:
            time.sleep(POLL_SECONDS)
            if stopped := stop():
                # `Popen.kill` polls first, which could reap the child and lose its usage.
                os.kill(process.pid, signal.SIGKILL)
        process.returncode = os.waitstatus_to_exitcode(ended[1])
    finally:
        process.kill()
        process.wait()
    return stopped, ended[2].ru_maxrss * RSS_UNIT


def _rows(folder: RunFolder, began: float) -> list[Row]:
    """A run's own clock misses the interpreter's start. The last row's time on disk tells it."""
    if not (rows := read_rows(folder.metrics)):
        return []
    missed = folder.metrics.stat().st_mtime - began - rows[-1]["seconds"]
    return [row | {"seconds": row["seconds"] + missed} for row in rows]
