"""The web server, the signals that end it, and the clients that it drops."""

import asyncio
import signal
import socket
from time import monotonic
from types import FrameType

import uvicorn

from sdr_os_gateway.connections import Sweeper, drop_unread

FAREWELL_PATIENCE = 1.0
"""Seconds that a client has to read its last bytes when the gateway ends."""


class Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self._sweeper = Sweeper()

    async def on_tick(self, counter: int) -> bool:
        self._sweeper.sweep(self.server_state.connections, monotonic())
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn would cancel the tasks that wait for such clients, with a traceback for each."""
        loop = asyncio.get_running_loop()
        loop.call_later(FAREWELL_PATIENCE, drop_unread, self.server_state.connections)
        await super().shutdown(sockets)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        """A closed terminal ends it as SIGTERM does, unless it was started under `nohup`."""
        hangup = getattr(signal, "SIGHUP", None)
        if hangup is None or signal.getsignal(hangup) == signal.SIG_IGN:
            return super().run(sockets)
        previous = signal.signal(hangup, self.handle_exit)
        try:
            return super().run(sockets)
        finally:
            signal.signal(hangup, previous)

    def handle_exit(self, _number: int, _frame: FrameType | None) -> None:
        """In uvicorn's own, a second Ctrl-C skips the orderly stop of the trainings."""
        self.should_exit = True
