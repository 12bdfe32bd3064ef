"""The queue on disk.

A run's folder must be empty when training begins, so until a job is done it has a ticket in
`.queue/`, beside the runs. The next gateway takes up the tickets that it finds.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from time import time

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from sdr_os.api import InputError
from sdr_os.files import write_whole
from sdr_os_gateway.runs.orders import Resume, Start


class Ticket(BaseModel):
    name: str
    """The run's folder, relative to the folder of runs."""
    order: Start | Resume
    changed_at: float = Field(default_factory=time)
    """When the job was queued, or when it failed."""
    spawned: bool = False
    """Whether its training has ever begun. Until then, a run in its folder is someone else's."""
    failure: str | None = None
    """Why the job ended early. Such a ticket is kept until a person dismisses it."""


class Tickets:
    def __init__(self, runs: Path) -> None:
        self.path = runs / ".queue"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be these runs' only gateway. The system frees the lock if this process dies."""
        with ExitStack() as stack:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.path / ".lock", timeout=0))
            except Timeout:
                raise InputError(
                    f"another gateway is serving {self.path.parent}.",
                    "Use its console, end it first, or choose another --runs.",
                ) from None
            except OSError:
                pass  # Runs that cannot be written can still be watched and driven.
            yield

    def files(self) -> Iterator[Path]:
        return self.path.glob("*.json")

    def log(self, run_id: str) -> Path:
        return self.path / f"{run_id}.log"

    def save(self, run_id: str, ticket: Ticket) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        write_whole(self.path / f"{run_id}.json", ticket.model_dump_json())

    def remove(self, run_id: str) -> None:
        for path in (self.path / f"{run_id}.json", self.log(run_id)):
            with suppress(OSError):
                path.unlink()
