"""`/api/runtimes`."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from pydantic import ValidationError
from starlette.websockets import WebSocketDisconnected

from sdr_os.api import InputError
from sdr_os_deploy.driver import State
from sdr_os_gateway.connections import PATIENCE
from sdr_os_gateway.rate import RateLimit
from sdr_os_gateway.refusals import invalid
from sdr_os_gateway.runs.archive import Archive
from sdr_os_gateway.runtimes.figure import find_figure
from sdr_os_gateway.runtimes.messages import Introduction, Report
from sdr_os_gateway.runtimes.session import RuntimeSession
from sdr_os_gateway.teleop.messages import MOST_PER_SECOND
from sdr_os_gateway.teleop.sessions import Sessions
from sdr_os_gateway.wire import Outgoing

GONE = (WebSocketDisconnect, WebSocketDisconnected, RuntimeError, TimeoutError)
LONGEST_REASON = 120
"""Bytes, for which the frame that closes a WebSocket has room."""


class RuntimeInfo(Outgoing):
    id: str
    session: str
    robot: str
    driver: str
    real: bool
    tasks: list[str]
    state: State | None


def runtime_routes(sessions: Sessions, archive: Archive) -> APIRouter:
    router = APIRouter(prefix="/runtimes", tags=["sessions"])

    @router.get("")
    async def list_runtimes() -> list[RuntimeInfo]:
        """The robots whose `sdr-os-deploy --console` has called. Each has a session."""
        return [_info(each) for each in sessions.all() if isinstance(each, RuntimeSession)]

    @router.websocket("/link")
    async def runtime_link(socket: WebSocket) -> None:
        await socket.accept()
        problem = None
        try:
            said = Introduction.model_validate_json(await asyncio.wait_for(_next(socket), PATIENCE))
            figure = await asyncio.to_thread(find_figure, archive, said.robot, said.joints)
            await _serve(socket, sessions.admit(RuntimeSession(said, figure)))
        except ValidationError as error:
            problem = invalid(error.errors()).cause
        except InputError as error:
            problem = error.cause
        except GONE:
            pass
        code = status.WS_1008_POLICY_VIOLATION if problem else status.WS_1000_NORMAL_CLOSURE
        with suppress(*GONE):
            await socket.close(code, ascii(problem or "")[1:-1][:LONGEST_REASON])

    return router


async def _serve(socket: WebSocket, session: RuntimeSession) -> None:
    async def talk() -> None:
        with suppress(*GONE):
            await socket.send_json({"type": "welcome"})
            while message := await session.outbox.get():
                await socket.send_json(message)
            await socket.close()

    talker, rate = asyncio.create_task(talk()), RateLimit(MOST_PER_SECOND)
    try:
        while not session.ended:
            report = Report.model_validate_json(await _next(socket))
            if not rate.admit():
                raise InputError(f"more than {MOST_PER_SECOND} messages a second.")
            session.hear(report)
    finally:
        session.end()
        talker.cancel()


async def _next(socket: WebSocket) -> str | bytes:
    event = await socket.receive()
    if event["type"] != "websocket.receive":
        raise WebSocketDisconnect
    return event.get("text") or event.get("bytes") or ""


def _info(session: RuntimeSession) -> RuntimeInfo:
    said = session.introduction
    return RuntimeInfo(
        id=said.id,
        session=session.id,
        robot=said.robot,
        driver=said.driver,
        real=said.real,
        tasks=[policy.task for policy in said.policies],
        state=session.latest.state if session.latest else None,
    )
