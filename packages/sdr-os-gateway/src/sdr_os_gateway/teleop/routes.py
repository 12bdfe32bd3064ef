"""`/api/sessions` and `/api/skill-sets`."""

from contextlib import suppress
from http import HTTPStatus
from typing import Self

from fastapi import APIRouter, Response, WebSocket, WebSocketDisconnect, status

from sdr_os_gateway.gauges import Gauges
from sdr_os_gateway.refusals import RefusedError
from sdr_os_gateway.safety import StopCause
from sdr_os_gateway.settings import GatewaySettings
from sdr_os_gateway.teleop.link import SESSION_ENDED, Link
from sdr_os_gateway.teleop.messages import Count
from sdr_os_gateway.teleop.session import Session, Subject
from sdr_os_gateway.teleop.sessions import Sessions
from sdr_os_gateway.teleop.skill_sets import SkillSet
from sdr_os_gateway.teleop.stage import Stage
from sdr_os_gateway.wire import Incoming, Outgoing

PROTOCOL = "sdr-os.v1"
CLOSINGS = {
    HTTPStatus.NOT_FOUND: SESSION_ENDED,
    HTTPStatus.TOO_MANY_REQUESTS: status.WS_1013_TRY_AGAIN_LATER,
}


class NewSession(Incoming):
    run: str
    """A run's id."""
    checkpoint: Count | None = None
    """By default the run's best policy, or else its newest whole checkpoint."""


class SessionInfo(Outgoing):
    id: str
    subject: Subject
    run: str
    """The id of the run, the set of skills or the runtime."""
    checkpoint: int | None
    viewers: int
    has_driver: bool
    stop: StopCause | None

    @classmethod
    def of(cls, session: Session) -> Self:
        return cls(
            id=session.id,
            subject=session.subject,
            run=session.run_id,
            checkpoint=session.checkpoint,
            viewers=len(session.viewers),
            has_driver=session.interlock.driver is not None,
            stop=session.interlock.stop,
        )


def skill_routes(sessions: Sessions) -> APIRouter:
    router = APIRouter(prefix="/skill-sets", tags=["sessions"])

    @router.get("")
    def list_skill_sets() -> list[SkillSet]:
        """For each robot that has passed two tasks or more, the newest passed run of each."""
        return sessions.skill_sets()

    @router.post("/{set_id}/session")
    async def open_skill_session(set_id: str) -> SessionInfo:
        """Find or start the simulation in which those skills are driven as one."""
        return SessionInfo.of(await sessions.open_skills(set_id))

    return router


def session_routes(sessions: Sessions, settings: GatewaySettings, gauges: Gauges) -> APIRouter:
    router = APIRouter(prefix="/sessions", tags=["sessions"])

    @router.get("")
    async def list_sessions() -> list[SessionInfo]:
        return [SessionInfo.of(session) for session in sessions.all()]

    @router.post("")
    async def open_session(wanted: NewSession) -> SessionInfo:
        """Find or start a run's simulation. Its WebSocket is `/api/sessions/{session_id}/link`."""
        return SessionInfo.of(await sessions.open(wanted.run, wanted.checkpoint))

    @router.get("/{session_id}/stage", response_model=Stage)
    async def get_stage(session_id: str) -> Response:
        return Response(sessions.find(session_id).stage, media_type="application/json")

    @router.post("/{session_id}/stop", status_code=HTTPStatus.NO_CONTENT)
    async def stop_session(session_id: str) -> None:
        """Latch the stop."""
        sessions.find(session_id).stop()

    @router.delete("/{session_id}", status_code=HTTPStatus.NO_CONTENT)
    async def end_session(session_id: str) -> None:
        sessions.find(session_id).end()

    @router.websocket("/{session_id}/link")
    async def link(socket: WebSocket, session_id: str) -> None:
        # Accepted first, since a browser learns nothing from a refused handshake.
        await socket.accept(PROTOCOL if PROTOCOL in socket.scope["subprotocols"] else None)
        try:
            session = sessions.find(session_id)
            sessions.require_room(settings.viewers)
        except RefusedError as error:
            code, reason = CLOSINGS[error.status], error.cause
        else:
            with session.watching() as viewer:
                code, reason = await Link(socket, session, viewer, settings, gauges).serve()
        # The client may have closed it first.
        with suppress(RuntimeError, WebSocketDisconnect):
            await socket.close(code, reason)

    return router
