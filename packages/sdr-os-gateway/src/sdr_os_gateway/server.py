"""The web server, and the signals that end it."""

import signal
import socket
from types import FrameType

import uvicorn


class Server(uvicorn.Server):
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
