"""Everything that can be done with runs, by id."""

from datetime import datetime
from http import HTTPStatus
from itertools import count
from pathlib import Path

from sdr_os.plugins.registry import installed
from sdr_os.runs.folder import RunFolder, as_name
from sdr_os_gateway.refusals import RefusedError
from sdr_os_gateway.runs.jobs import JobQueue
from sdr_os_gateway.runs.orders import Resume, Start
from sdr_os_gateway.runs.shelf import Shelf, own_file
from sdr_os_gateway.runs.views import ACTIVE, Download, Run, RunDetail, detail, overview
from sdr_os_gateway.settings import GatewaySettings


class Archive:
    def __init__(self, root: Path, settings: GatewaySettings) -> None:
        self.shelf = Shelf(root)
        self.queue = JobQueue(self.shelf, settings)

    def runs(self) -> list[Run]:
        """Newest first."""
        jobs = self.queue.jobs()
        folders = self.shelf.folders() | {job.id: job.folder for job in jobs.values()}
        runs = [overview(self.shelf, folder, jobs.get(key)) for key, folder in folders.items()]
        return sorted(runs, key=lambda run: -run.started.timestamp() if run.started else 0)

    def folder(self, run_id: str) -> RunFolder:
        """That of a queued run does not exist yet."""
        job = self.queue.jobs().get(run_id)
        return job.folder if job else self.shelf.folder(run_id)

    def run(self, run_id: str) -> RunDetail:
        folder = self.folder(run_id)
        return detail(overview(self.shelf, folder, self.queue.jobs().get(run_id)), folder)

    def file(self, run_id: str, name: Download) -> Path:
        folder = self.folder(run_id)
        if not own_file(folder, folder.path / name):
            raise RefusedError(HTTPStatus.NOT_FOUND, f"this run has no {name}.")
        return folder.path / name

    def start(self, order: Start) -> RunDetail:
        order.check(self.shelf)
        return self.run(self.queue.submit(order.name or self._free_name(order), order))

    def resume(self, run_id: str, order: Resume) -> RunDetail:
        folder, run = self.folder(run_id), self.run(run_id)
        if run.status in (*ACTIVE, "damaged"):
            raise RefusedError(HTTPStatus.CONFLICT, f"this run is {run.status}.", run.problem)
        if not folder.config.exists():
            raise RefusedError(
                HTTPStatus.CONFLICT,
                "this run crashed before it began, so there is nothing to resume.",
                "Mend the cause, and start it again.",
            )
        # A run that passed may have been stopped on its way to more steps.
        planned = run.settings.get("training.steps", "")
        steps = order.steps or (int(planned) if planned.isdecimal() else 0)
        if run.result and (steps <= run.steps or not (order.steps or run.result.passed)):
            raise RefusedError(
                HTTPStatus.CONFLICT,
                f"this run has finished, after {run.steps:,} steps.",
                "Give a larger number of steps to go on to.",
            )
        return self.run(self.queue.submit(self.shelf.name_of(folder), order))

    def stop(self, run_id: str) -> None:
        run = self.run(run_id)
        if run.status == "running" and not run.has_job:
            raise RefusedError(
                HTTPStatus.CONFLICT,
                "this gateway did not start that training.",
                "Press Ctrl-C where it runs, or send it SIGTERM.",
            )
        self.queue.stop(run_id)

    def _free_name(self, order: Start) -> str:
        robot = order.robot or installed().tasks[order.task].robot
        clip = [self.shelf.motions.file(order.motion).stem] if order.motion else []
        label = as_name("-".join([order.task, *clip, robot]))
        stem = f"{label}-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
        taken = {job.ticket.name for job in self.queue.jobs().values()}
        names = (stem if attempt == 1 else f"{stem}-{attempt}" for attempt in count(1))
        return next(n for n in names if n not in taken and not (self.shelf.root / n).exists())
