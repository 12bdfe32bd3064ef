"""One client's connection to a session: a WebSocket, and perhaps a data channel beside it."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from fastapi import WebSocket, WebSocketDisconnect, status
from pydantic import ValidationError
from starlette.websockets import WebSocketDisconnected

from sdr_os.api import InputError
from sdr_os_gateway.gauges import Gauges
from sdr_os_gateway.rate import RateLimit
from sdr_os_gateway.refusals import invalid
from sdr_os_gateway.safety import InterlockError
from sdr_os_gateway.settings import GatewaySettings
from sdr_os_gateway.teleop import messages
from sdr_os_gateway.teleop.messages import MOST_PER_SECOND, ClientMessage
from sdr_os_gateway.teleop.session import Session
from sdr_os_gateway.teleop.viewer import Viewer
from sdr_os_gateway.wire import MOST_BYTES, Outgoing

if TYPE_CHECKING:
    from sdr_os_gateway.teleop.webrtc import Channel

MOST_REPLIES = 16
"""Waiting to be sent. A client that does not read its refusals is given no more."""
SESSION_ENDED = 4404
FAREWELLS = (status.WS_1001_GOING_AWAY, 4001)
"""What a browser closes with when its page is left, and what the console closes with."""


class Link:
    def __init__(
        self,
        socket: WebSocket,
        session: Session,
        viewer: Viewer,
        settings: GatewaySettings,
        gauges: Gauges,
    ) -> None:
        self._socket, self._session, self._viewer = socket, session, viewer
        self._settings, self._gauges = settings, gauges
        self._rate = RateLimit(MOST_PER_SECOND)
        self._replies: asyncio.Queue[Outgoing] = asyncio.Queue(MOST_REPLIES)
        self._slow_work: asyncio.Queue[messages.Load | messages.Offer] = asyncio.Queue(2)
        self._channel: Channel | None = None
        self._over_channel = False
        self._closing: asyncio.Future[tuple[int, str]] = asyncio.Future()

    async def serve(self) -> tuple[int, str]:
        """Until either side is done. Gives the code and the reason to close the socket with."""
        settings = self._settings
        self._reply(
            messages.Hello(
                viewer=self._viewer.number,
                webrtc=bool(settings.webrtc),
                stun_servers=settings.stun_servers,
            )
        )
        duties = (self._send_replies(), self._send_frames(), self._listen(), self._work())
        tasks = [asyncio.create_task(self._close_after(duty)) for duty in duties]
        try:
            return await self._closing
        finally:
            for task in tasks:
                task.cancel()
            if self._channel:
                await self._channel.close()

    async def _close_after(self, duty: Coroutine[Any, Any, None]) -> None:
        try:
            await duty
        except (WebSocketDisconnect, WebSocketDisconnected):
            # A send failed. The listener has yet to hear the client's last words, and why it went.
            await asyncio.wait([self._closing])
        finally:
            self._close(status.WS_1000_NORMAL_CLOSURE, "")

    def _close(self, code: int, reason: str) -> None:
        if not self._closing.done():
            self._closing.set_result((code, reason))

    async def _send_replies(self) -> None:
        while True:
            await self._socket.send_text((await self._replies.get()).model_dump_json())

    async def _send_frames(self) -> None:
        while frame := await self._viewer.next_frame():
            if self._channel and self._over_channel:
                self._channel.send(frame)
            else:
                await self._socket.send_text(frame)
        self._close(SESSION_ENDED, self._session.farewell)

    async def _listen(self) -> None:
        while (event := await self._socket.receive())["type"] == "websocket.receive":
            self._receive(event.get("text") or event.get("bytes") or "", over_channel=False)
        if event.get("code") in FAREWELLS:
            self._session.depart(self._viewer.number)

    async def _work(self) -> None:
        """What takes time is done here, so that it holds up no stop and no heartbeat."""
        while True:
            message = await self._slow_work.get()
            try:
                if isinstance(message, messages.Load):
                    await self._session.load(self._viewer.number, message.checkpoint)
                else:
                    self._reply(messages.Answer(sdp=await self._open_channel(message.sdp)))
            except (InputError, InterlockError) as error:
                self._refuse(error)

    def _receive(self, data: str | bytes, over_channel: bool) -> None:
        if self._closing.done():
            return
        if len(data) > MOST_BYTES:
            self._close(status.WS_1009_MESSAGE_TOO_BIG, f"a message is over {MOST_BYTES} bytes.")
        elif not self._rate.admit():
            self._close(
                status.WS_1008_POLICY_VIOLATION, f"more than {MOST_PER_SECOND} messages a second."
            )
        else:
            try:
                self._handle(_parse(data), over_channel)
            except (InputError, InterlockError) as error:
                self._session.distrust(self._viewer.number)
                self._refuse(error)

    def _handle(self, message: ClientMessage, over_channel: bool) -> None:
        match message.root:
            case messages.Drive() as drive:
                self._session.drive(self._viewer.number, drive)
            case messages.Seen(frame=frame):
                self._use_channel(over_channel)
                self._viewer.seen(frame)
            case messages.Action() as action:
                self._session.act(self._viewer.number, action)
            case messages.Ask() as request:
                self._session.ask(self._viewer.number, request)
            case messages.Operate() as request:
                self._session.operate(self._viewer.number, request)
            case slow:
                if self._slow_work.full():
                    raise InputError("the requests before this one are still being done.")
                self._slow_work.put_nowait(slow)

    def _use_channel(self, wanted: bool) -> None:
        """Frames go the way that reports come, so the client decides when to fall back."""
        if self._over_channel and not wanted:
            self._viewer.forget_unseen()
        self._over_channel = wanted

    async def _open_channel(self, offer: str) -> str:
        if not self._settings.webrtc:
            raise InputError("this gateway does not offer WebRTC.", "Stay on the WebSocket.")
        if self._channel:
            raise InputError("this link already has its data channel.")
        channel: Channel = resolve_name("sdr_os_gateway.teleop.webrtc:Channel")(
            self._settings.stun_servers,
            on_message=lambda data: self._receive(data, over_channel=True),
            on_close=lambda: self._use_channel(False),
        )
        self._channel = channel
        return await channel.answer(offer)

    def _refuse(self, error: InputError | InterlockError) -> None:
        self._gauges.refusals.inc()
        self._reply(messages.Refusal(cause=error.cause, fix=error.fix))

    def _reply(self, message: Outgoing) -> None:
        with suppress(asyncio.QueueFull):
            self._replies.put_nowait(message)


def _parse(data: str | bytes) -> ClientMessage:
    try:
        return ClientMessage.model_validate_json(data)
    except ValidationError as error:
        raise invalid(error.errors()) from error
