"""Training as a queue of subprocesses."""

import logging
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from threading import RLock, Thread
from time import sleep, time
from typing import Literal

from sdr_os.api import InputError
from sdr_os.files import reading
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.receipt import Receipt
from sdr_os_gateway.children import ask_to_stop, start_child
from sdr_os_gateway.refusals import RefusedError
from sdr_os_gateway.runs.orders import Resume, Start
from sdr_os_gateway.runs.shelf import Shelf
from sdr_os_gateway.runs.tickets import Ticket, Tickets
from sdr_os_gateway.runs.typed import without_flags
from sdr_os_gateway.settings import GatewaySettings

logger = logging.getLogger("sdr_os.gateway")

FINISHED = (0, 1)
"""The exit statuses of a training that reached its end: it passed its test, or did not."""
CHECKPOINT_PATIENCE = 60.0
ORPHAN_INTERVAL = 0.5


@dataclass
class Job:
    id: str
    ticket: Ticket
    folder: RunFolder
    process: subprocess.Popen[bytes] | None = None
    stopping: bool = False
    watcher: Thread | None = field(default=None, repr=False)

    @property
    def state(self) -> Literal["queued", "running", "stopping", "crashed"]:
        if self.ticket.failure:
            return "crashed"
        if self.process is None:
            return "queued"
        return "stopping" if self.stopping else "running"


class JobQueue:
    def __init__(self, shelf: Shelf, settings: GatewaySettings) -> None:
        self._shelf, self._settings = shelf, settings
        self._tickets = Tickets(shelf.root)
        self._jobs: dict[str, Job] = {}
        self._orphans = 0
        self._lock = RLock()
        self._closing = False

    def jobs(self) -> dict[str, Job]:
        with self._lock:
            return dict(self._jobs)

    def open(self) -> None:
        """Take up what an earlier gateway left."""
        found = []
        for path in self._tickets.files():
            try:
                with reading(path):
                    found.append(self._job(Ticket.model_validate_json(path.read_bytes())))
            except InputError as error:
                logger.warning("a queued job is skipped: %s", error.cause)
        with self._lock:
            for job in sorted(found, key=lambda job: job.ticket.changed_at):
                if job.ticket.spawned and self._shelf.is_live(job.folder):
                    self._orphans += 1
                    Thread(target=self._outwait, args=(job,), daemon=True).start()
                else:
                    self._jobs[job.id] = job
            self._advance()

    def close(self) -> None:
        """Stop each training at a checkpoint, and keep its ticket."""
        with self._lock:
            self._closing = True
            watchers = []
            for job in self._jobs.values():
                if job.process and job.watcher:
                    _halt(job.process)
                    watchers.append(job.watcher)
        for watcher in watchers:
            # The terminal may be gone.
            with suppress(OSError):
                logger.info("stopping a training; it goes on when you next serve these runs")
            watcher.join()

    def submit(self, name: str, order: Start | Resume) -> str:
        """Queue a job for the folder `name`, and give the run's id."""
        job = self._job(Ticket(name=name, order=order))
        self._arguments(order, job)
        with self._lock:
            active = {each.id for each in self._jobs.values() if each.state != "crashed"}
            if job.id in active or (isinstance(order, Start) and job.folder.path.exists()):
                raise RefusedError(HTTPStatus.CONFLICT, f"the run '{name}' is already there.")
            if len(active) >= self._settings.jobs + self._settings.queue:
                raise RefusedError(
                    HTTPStatus.TOO_MANY_REQUESTS,
                    f"the queue is full, with {len(active)} trainings.",
                    "Wait for one, stop one, or raise SDR_OS_GATEWAY__QUEUE.",
                )
            try:
                self._tickets.save(job.id, job.ticket)
            except OSError as error:
                cause = f"cannot write to {self._tickets.path}: {error.strerror}."
                raise InputError(cause) from error
            self._jobs.pop(job.id, None)
            self._jobs[job.id] = job
            self._advance()
        return job.id

    def stop(self, run_id: str) -> None:
        """Stop a job at a checkpoint, or drop it if it is not running."""
        with self._lock:
            job = self._jobs.get(run_id)
            if job and job.process:
                job.stopping = True
                _halt(job.process)
            elif job:
                self._forget(job)

    def _job(self, ticket: Ticket) -> Job:
        folder = self._shelf.folder_named(ticket.name)
        return Job(self._shelf.id_of(folder), ticket, folder)

    def _arguments(self, order: Start | Resume, job: Job) -> list[str]:
        if isinstance(order, Start):
            return order.arguments(job.folder, self._shelf)
        return order.arguments(job.folder)

    def _advance(self) -> None:
        for job in list(self._jobs.values()):
            running = self._orphans + sum(each.process is not None for each in self._jobs.values())
            if job.state == "queued" and running < self._settings.jobs and not self._closing:
                try:
                    self._spawn(job)
                except (InputError, OSError) as error:
                    self._fail(job, str(error))

    def _spawn(self, job: Job) -> None:
        order = job.ticket.order
        if isinstance(order, Start) and job.folder.config.exists():
            if not job.ticket.spawned:
                raise InputError(
                    f"another run took the name '{job.ticket.name}' while a new one was queued.",
                    "That run is untouched. Dismiss this, and start again under another name.",
                )
            order = Resume()
        command = ["sdr_os", "train", *self._arguments(order, job)]
        job.ticket.spawned = True
        self._tickets.save(job.id, job.ticket)
        with self._tickets.log(job.id).open("wb") as log:
            job.process = start_child(command, log)
        job.watcher = Thread(target=self._watch, args=(job, job.process), daemon=True)
        job.watcher.start()

    def _watch(self, job: Job, process: subprocess.Popen[bytes]) -> None:
        status = process.wait()
        with self._lock:
            job.process = None
            if job.stopping or (status in FINISHED and _is_complete(job)):
                self._forget(job)
            elif not self._closing:
                self._fail(job, self._last_words(job, status))
            self._advance()

    def _outwait(self, job: Job) -> None:
        """A training whose gateway was killed goes on alone, and keeps its turn until it ends."""
        while not self._closing and self._shelf.is_live(job.folder):
            sleep(ORPHAN_INTERVAL)
        with self._lock:
            self._orphans -= 1
            if not self._closing and job.id not in self._jobs:
                self._tickets.remove(job.id)
            self._advance()

    def _last_words(self, job: Job, status: int) -> str:
        path = self._tickets.log(job.id)
        with suppress(OSError):
            log = path.read_text("utf-8", errors="replace")
            _, found, message = f"\n{log}".rpartition("\nerror: ")
            if found:
                return without_flags(message.strip()[:2000])
        return f"training ended with status {status}. Its output is in {path}."

    def _fail(self, job: Job, reason: str) -> None:
        job.ticket.failure, job.ticket.changed_at = reason, time()
        # A full disk may be the very reason.
        with suppress(OSError):
            self._tickets.save(job.id, job.ticket)

    def _forget(self, job: Job) -> None:
        del self._jobs[job.id]
        self._tickets.remove(job.id)


def _is_complete(job: Job) -> bool:
    """A run that passed keeps its receipt while it trains more, so that alone proves nothing."""
    try:
        return Receipt.read(job.folder.receipt).steps >= (job.ticket.order.steps or 0)
    except InputError:
        return False


def _halt(process: subprocess.Popen[bytes]) -> None:
    """Ask for a checkpoint and an end. A training that hangs is killed."""

    def insist() -> None:
        try:
            process.wait(CHECKPOINT_PATIENCE)
        except subprocess.TimeoutExpired:
            process.kill()

    ask_to_stop(process)
    Thread(target=insist, daemon=True).start()
