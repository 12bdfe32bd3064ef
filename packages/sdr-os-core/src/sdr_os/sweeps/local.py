"""Trials as processes on this machine."""

import logging
import multiprocessing
import signal
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import cycle, islice
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from threading import Event, Thread
from typing import Any

from sdr_os.api import BackendDescriptor, InputError
from sdr_os.config.resolve import in_force, resolve
from sdr_os.config.sources import from_mapping
from sdr_os.config.threads import thread_count
from sdr_os.sweeps.trial import DIED, Trial, attempt
from sdr_os.training.backends import choose_backend, is_accelerator

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.2


class LocalRunner:
    def __init__(self, trials: Sequence[Trial], devices: Sequence[int], jobs: int | None) -> None:
        """`trials` are the whole sweep's, so that those left over get the threads of the rest."""
        requests = {_requests(trial.settings) for trial in trials}
        choices: list[int | None] = [*devices] or [None]
        backends = [_backend(dict(each), device) for each in requests for device in choices]
        cores, most = thread_count(), max(trial.settings.get("threads") or 1 for trial in trials)
        usual = len(devices) or (1 if any(map(is_accelerator, backends)) else max(1, cores // most))
        count = min(jobs or usual, len(trials))
        self._threads = max(1, cores // count)
        self._slots = list(islice(cycle(choices), count))
        logger.info("%d at a time, on %d cores", count, cores)

    def run(self, trials: Sequence[Trial], stop: Event) -> Iterator[tuple[Trial, str | None]]:
        """Each trial as it ends, with what went wrong."""
        waiting, free = deque(trials), list(self._slots)
        running: dict[Any, tuple[Trial, int | None, BaseProcess]] = {}
        try:
            while (waiting or running) and not stop.is_set():
                while waiting and free:
                    trial, slot = waiting.popleft(), free.pop(0)
                    answer, process = _launch(trial, self._machine(trial, slot))
                    running[answer] = trial, slot, process
                for answer in wait(running, POLL_SECONDS):
                    trial, slot, process = running.pop(answer)
                    free.append(slot)
                    yield trial, _collect(answer, process)
        finally:
            # A trial then writes a checkpoint and ends. On Windows, `terminate` would kill it.
            for answer in running:
                answer.close()
            for _, _, process in running.values():
                process.join()

    def _machine(self, trial: Trial, slot: int | None) -> dict[str, int]:
        device = trial.settings.get("device", 0) if slot is None else slot
        return {"device": device, "threads": trial.settings.get("threads") or self._threads}


def _requests(settings: Mapping[str, Any]) -> frozenset[tuple[str, Any]]:
    deciding = ("backend", "device", "learner", "fake_device")
    return frozenset((key, value) for key, value in settings.items() if key in deciding)


def _backend(requests: Mapping[str, Any], device: int | None) -> BackendDescriptor:
    """A device that is missing is one error now, rather than a failure of every trial."""
    layers = [from_mapping(requests, "argument"), from_mapping({"device": device}, "--devices")]
    settings = resolve(in_force(layers))
    try:
        return choose_backend(settings)[0]
    except InputError as error:
        if not device:
            raise
        fix = "List only devices that exist. On a CPU, use --jobs N instead of --devices."
        raise InputError(error.cause, fix) from error


def _launch(trial: Trial, machine: Mapping[str, int]) -> tuple[Any, BaseProcess]:
    # A fresh interpreter, since a GPU's driver survives no fork and serves one device for good.
    context = multiprocessing.get_context("spawn")
    answer, reply = context.Pipe()
    process = context.Process(target=_work, args=(trial, machine, reply))
    with reply:
        process.start()
    return answer, process


def _collect(answer: Any, process: BaseProcess) -> str | None:
    with answer:
        try:
            return answer.recv_bytes().decode(errors="replace") or None
        except EOFError:
            return DIED
        finally:
            process.join()


def _work(trial: Trial, machine: Mapping[str, int], reply: Connection) -> None:
    # Ctrl-C reaches every process of a terminal. Leave it to the sweep, which tells each trial.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_stop_when_closed, args=(reply,), daemon=True).start()
    problem = attempt(trial, machine)
    with suppress(BrokenPipeError):
        reply.send_bytes((problem or "").encode(errors="replace"))


def _stop_when_closed(reply: Connection) -> None:
    """The sweep sends nothing. Its end of the pipe closes when it stops, or is killed."""
    wait([reply])
    signal.raise_signal(signal.SIGTERM)
