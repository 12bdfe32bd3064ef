"""Starting workers, and having them take turns."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from time import perf_counter
from typing import IO, Any, cast

from sdr_os.api import InputError, RunError
from sdr_os_bench.cases import Overrides

WORKERS = ("sdr_os_bench.worker", "sdr_os.bench.worker")
"""The worker's module today, and in the revisions whose core held the benchmarks."""
FEWEST_TURNS = 4
LAST_LINES = 4
"""Of a traceback, these hold the place and the error."""


@dataclass(frozen=True)
class Job:
    case: str
    settings: Overrides
    label: str = "installed"
    sources: Sequence[Path] = ()
    """Folders whose packages take the place of the installed ones."""
    slowdown: float = 0.0
    """For trying the gate: the share by which every sample is made longer."""


def search_path(sources: Sequence[Path]) -> str:
    """A PYTHONPATH in which these folders' packages come first."""
    return os.pathsep.join([*map(str, sources), *filter(None, [os.environ.get("PYTHONPATH")])])


def worker_in(sources: Sequence[Path]) -> str | None:
    """The module of these folders' own worker. Ours would not fit another revision's core."""
    for module in WORKERS:
        if any((source / f"{module.replace('.', '/')}.py").is_file() for source in sources):
            return module
    return None


class Worker:
    def __init__(self, job: Job) -> None:
        self._name = f"the revision {job.label}" if job.sources else ""
        self._log = TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", worker_in(job.sources) or WORKERS[0]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            bufsize=1,
            env=os.environ | {"PYTHONPATH": search_path(job.sources)},
        )
        self._orders = cast(IO[str], self._process.stdin)
        self._replies = cast(IO[str], self._process.stdout)
        self.send({"case": job.case, "settings": dict(job.settings), "slowdown": job.slowdown})

    def send(self, order: Any) -> None:
        # That a worker has died is found, with its status, on waiting for its answer.
        with suppress(BrokenPipeError):
            print(json.dumps(order), file=self._orders)

    def receive(self) -> Any:
        if not (line := self._replies.readline()):
            status, said = self._process.wait(), self._take_log().splitlines()[-LAST_LINES:]
            name = self._name or "a benchmark's worker"
            raise RunError("\n  ".join([f"{name} ended with status {status}.", *said]))
        reply = json.loads(line)
        if "answer" not in reply:
            kind = InputError if reply["status"] == InputError.exit_status else RunError
            raise kind(": ".join(filter(None, [self._name, reply["cause"]])), reply["fix"])
        return reply["answer"]

    def ask(self, request: str) -> Any:
        self.send(request)
        return self.receive()

    def close(self) -> None:
        """It holds nothing worth an orderly exit, which takes a framework half a second."""
        self._process.kill()
        self._process.communicate()
        with self._log:
            # A crash is told by `receive`, and only the first.
            if "Traceback" not in (log := self._take_log()):
                sys.stderr.write(log)

    def _take_log(self) -> str:
        """What the process printed, once it has ended."""
        self._log.seek(0)
        text = self._log.read()
        self._log.truncate(0)
        return text


@contextmanager
def started(*jobs: Job) -> Iterator[list[Worker]]:
    """Warm workers, which wait without using the CPU. They load side by side."""
    with ExitStack() as stack:
        workers = []
        for job in jobs:
            workers.append(Worker(job))
            stack.callback(workers[-1].close)
        for worker in workers:
            worker.receive()
        # Thread pools spin while they wait, so two at once take far longer than one after another.
        for worker in workers:
            worker.ask("warm up")
        yield workers


def take_turns(workers: Sequence[Worker], seconds: float) -> list[list[float]]:
    """Each worker's samples, taken in strict rotation so that all meet the same drift."""
    turns: list[list[float]] = []
    began = perf_counter()
    while len(turns) < FEWEST_TURNS or perf_counter() - began < seconds:
        turns.append([worker.ask("sample") for worker in workers])
    return [list(column) for column in zip(*turns, strict=True)]
