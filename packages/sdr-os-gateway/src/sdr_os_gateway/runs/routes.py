"""`/api/runs`."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus
from time import monotonic
from typing import Annotated

from fastapi import APIRouter, Query, Response

from sdr_os.files import reading
from sdr_os_gateway.runs.archive import Archive
from sdr_os_gateway.runs.comparison import Comparison, compare
from sdr_os_gateway.runs.orders import Resume, Start
from sdr_os_gateway.runs.pages import CURSOR, MetricsPage, read_page
from sdr_os_gateway.runs.replay import RunReplay, read_replay
from sdr_os_gateway.runs.views import Download, Run, RunDetail

LOOK_INTERVAL = 0.2
BYTES = "application/octet-stream"


def comparison_routes(archive: Archive) -> APIRouter:
    router = APIRouter(tags=["runs"])

    @router.get("/comparison")
    def compare_runs(
        run: Annotated[list[str], Query(min_length=1, max_length=32, description="Runs' ids.")],
    ) -> Comparison:
        """Which of these runs is best, and the settings in which they differ."""
        return compare(archive, run)

    return router


def run_routes(archive: Archive, ending: Callable[[], bool]) -> APIRouter:
    router = APIRouter(prefix="/runs", tags=["runs"])

    @router.get("")
    def list_runs() -> list[Run]:
        """Every run, also those started from the command line. Newest first."""
        return archive.runs()

    @router.post("", status_code=HTTPStatus.ACCEPTED)
    def start_run(order: Start) -> RunDetail:
        """Queue a new training."""
        return archive.start(order)

    @router.get("/{run_id}")
    def get_run(run_id: str) -> RunDetail:
        return archive.run(run_id)

    @router.post("/{run_id}/stop", status_code=HTTPStatus.NO_CONTENT)
    def stop_run(run_id: str) -> None:
        """Stop training at a checkpoint, take a run off the queue, or dismiss a crash."""
        archive.stop(run_id)

    @router.post("/{run_id}/resume", status_code=HTTPStatus.ACCEPTED)
    def resume_run(run_id: str, order: Resume | None = None) -> RunDetail:
        """Queue more training. A run whose task is a Python file is refused."""
        return archive.resume(run_id, order or Resume())

    @router.get("/{run_id}/metrics")
    async def get_metrics(
        run_id: str,
        cursor: Annotated[str, Query(pattern=CURSOR, description="From the page before.")] = "0-0",
        limit: Annotated[int, Query(ge=1, le=2000)] = 500,
        wait: Annotated[float, Query(ge=0, le=20, description="Seconds to wait for a row.")] = 0,
    ) -> MetricsPage:
        """A page of metrics. To follow a run live, ask again with its `cursor` and a `wait`."""
        folder, deadline = await asyncio.to_thread(archive.folder, run_id), monotonic() + wait
        while True:
            page = await asyncio.to_thread(read_page, folder, cursor, limit)
            if page.rows or page.more or ending() or monotonic() >= deadline:
                return page
            await asyncio.sleep(LOOK_INTERVAL)

    return router


def result_routes(archive: Archive) -> APIRouter:
    router = APIRouter(prefix="/runs", tags=["runs"])

    @router.get("/{run_id}/replay")
    def get_replay(run_id: str) -> RunReplay:
        """A trial of a finished run's test, as it was recorded. Nothing is simulated."""
        return read_replay(archive.folder(run_id))

    @router.get(
        "/{run_id}/files/{name}", response_class=Response, responses={200: {"content": {BYTES: {}}}}
    )
    def download(run_id: str, name: Download) -> Response:
        """One of a run's files, always as an attachment: a report's HTML is never shown here."""
        path = archive.file(run_id, name)
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        # Read at once, since training replaces and extends these files.
        with reading(path):
            return Response(path.read_bytes(), media_type=BYTES, headers=headers)

    return router
