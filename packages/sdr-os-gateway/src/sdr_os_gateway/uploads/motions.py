"""`/api/motions`: uploaded clips, which are kept in `.motions/` beside the runs."""

import asyncio
import hashlib
import re
import shutil
from http import HTTPStatus
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request

from sdr_os.api import InputError
from sdr_os.files import write_whole
from sdr_os.motions.files import joint_count
from sdr_os_gateway.refusals import RefusedError
from sdr_os_gateway.uploads.limits import MOST_MOTIONS
from sdr_os_gateway.uploads.routes import FILE, receive
from sdr_os_gateway.uploads.store import FileName
from sdr_os_gateway.wire import Outgoing


class UploadedMotion(Outgoing):
    id: str
    """What a new run takes as its `motion`."""
    name: str
    joints: int


class MotionStore:
    """The oldest make way for new ones. A run that has begun has its own copy."""

    def __init__(self, runs: Path) -> None:
        self._path = runs.absolute() / ".motions"

    def file(self, motion: str) -> Path:
        """Requests look a clip up here, so they have no way to spell a path."""
        for file in self._files():
            if file.parent.name == motion:
                return file
        raise RefusedError(HTTPStatus.NOT_FOUND, "there is no such clip.", "Upload it again.")

    def keep(self, filename: str, content: bytes) -> UploadedMotion:
        """Whether it suits a robot shows only when a run names both."""
        name = re.sub(r"[^\w -]+", "_", Path(filename).stem)[:60] + ".csv"
        if not (joints := joint_count(content, Path(name))):
            raise InputError(
                f"{name} holds no clip.",
                "A row is one frame: the root's position and quaternion, and then the joints.",
            )
        folder = self._path / hashlib.sha256(name.encode() + content).hexdigest()[:12]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            write_whole(folder / name, content)
            for old in sorted(self._files(), key=lambda x: x.stat().st_mtime)[:-MOST_MOTIONS]:
                shutil.rmtree(old.parent)
        except OSError as error:
            raise InputError(f"cannot write to {self._path}: {error.strerror}.") from error
        return UploadedMotion(id=folder.name, name=name, joints=joints)

    def _files(self) -> list[Path]:
        return list(self._path.glob("*/*.csv"))


def motion_routes(store: MotionStore) -> APIRouter:
    router, turn = APIRouter(prefix="/motions", tags=["uploads"]), asyncio.Lock()

    @router.post(
        "", status_code=HTTPStatus.CREATED, openapi_extra={"requestBody": {"content": FILE}}
    )
    async def upload_motion(
        filename: Annotated[FileName, Query()], request: Request
    ) -> UploadedMotion:
        """Keep the body, a clip's CSV file, for a new run to follow."""
        async with turn:
            content = bytearray()
            await receive(request, content.extend)
            return await asyncio.to_thread(store.keep, filename, bytes(content))

    return router
