"""`/api/uploads`."""

import asyncio
import subprocess
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from time import monotonic
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.requests import ClientDisconnect

from sdr_os.api import InputError
from sdr_os.files import reading
from sdr_os_gateway.children import start_child
from sdr_os_gateway.refusals import Problem, RefusedError
from sdr_os_gateway.uploads import limits
from sdr_os_gateway.uploads.reports import CHECK_FILE, STANCE_FILE, RobotCheck, Stance, Upload
from sdr_os_gateway.uploads.store import RobotStore, UploadOrder, Workspace
from sdr_os_gateway.uploads.unpacking import check_kind
from sdr_os_gateway.wire import Outgoing

LOOK_INTERVAL = 0.05
FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class Uploads(Outgoing):
    robots: list[Upload]
    most_bytes: int
    most_unpacked_bytes: int
    most_files: int


def upload_routes(store: RobotStore, ending: Callable[[], bool]) -> APIRouter:
    router, turn = APIRouter(prefix="/uploads", tags=["uploads"]), asyncio.Lock()

    @router.get("")
    def list_uploads() -> Uploads:
        return Uploads(
            robots=readable_uploads(store),
            most_bytes=limits.MOST_UPLOAD_BYTES,
            most_unpacked_bytes=limits.MOST_UNPACKED_BYTES,
            most_files=limits.MOST_FILES,
        )

    @router.post(
        "", status_code=HTTPStatus.CREATED, openapi_extra={"requestBody": {"content": FILE}}
    )
    async def upload_robot(order: Annotated[UploadOrder, Query()], request: Request) -> Upload:
        """Check and keep the body: a URDF or an MJCF, alone or zipped with its meshes."""
        check_kind(order.filename)
        if turn.locked():
            cause = "another upload is being checked."
            raise RefusedError(HTTPStatus.TOO_MANY_REQUESTS, cause, "Try again in a moment.")
        async with turn:
            with store.workspace() as workspace:
                with workspace.upload.open("wb") as file:
                    await receive(request, file.write)
                await _inspect(workspace, order, ending)
                return _read(store, store.keep(workspace, order.filename))

    @router.get("/{robot}/stance", response_model=Stance)
    def get_stance(robot: str) -> Response:
        """What a browser needs to draw the robot as it stands."""
        path = store.folder(robot) / STANCE_FILE
        with reading(path):
            return Response(path.read_bytes(), media_type="application/json")

    @router.delete("/{robot}", status_code=HTTPStatus.NO_CONTENT)
    def delete_upload(robot: str) -> None:
        """Runs that have begun keep their own copy."""
        store.remove(robot)

    return router


def readable_uploads(store: RobotStore) -> list[Upload]:
    uploads = []
    for name in store.folders():
        with suppress(InputError):
            uploads.append(_read(store, name))
    return uploads


def _read(store: RobotStore, name: str) -> Upload:
    path = store.folder(name) / CHECK_FILE
    with reading(path):
        return Upload(name=name, **vars(RobotCheck.model_validate_json(path.read_bytes())))


async def receive(request: Request, write: Callable[[bytes], object]) -> None:
    try:
        async with asyncio.timeout(limits.MOST_SECONDS):
            async for chunk in request.stream():
                write(chunk)
    except (TimeoutError, ClientDisconnect):
        cause = f"the upload broke off, or took more than {limits.MOST_SECONDS:g} s."
        raise RefusedError(HTTPStatus.REQUEST_TIMEOUT, cause, "Try again.") from None


async def _inspect(workspace: Workspace, order: UploadOrder, ending: Callable[[], bool]) -> None:
    arguments = [str(workspace.path), order.model_dump_json()]
    child = start_child(
        ["sdr_os_gateway.uploads.inspection", *arguments],
        subprocess.DEVNULL,
        # So that even a child that is killed leaves nothing behind.
        TMPDIR=str(workspace.path),
    )
    deadline = monotonic() + limits.MOST_SECONDS
    try:
        while child.poll() is None and monotonic() < deadline and not ending():
            await asyncio.sleep(LOOK_INTERVAL)
    finally:
        child.kill()
        child.wait()
    if workspace.problem.exists():
        raise InputError(**vars(Problem.model_validate_json(workspace.problem.read_bytes())))
    if child.returncode:
        raise InputError(
            f"the check of {order.filename} crashed, or took more than {limits.MOST_SECONDS:g} s.",
            "To see why, give the file to: sdr-os robots check",
        )
