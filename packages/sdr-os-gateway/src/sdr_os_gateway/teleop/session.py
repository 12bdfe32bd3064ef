"""Something that is driven, and those who watch it."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from threading import Event, Lock
from time import monotonic
from typing import Any, ClassVar, Literal

from sdr_os.api import InputError
from sdr_os_gateway.safety import DriveCommand, Interlock, Ranges
from sdr_os_gateway.teleop.messages import Action, Ask, Drive, Operate
from sdr_os_gateway.teleop.stage import Stage
from sdr_os_gateway.teleop.viewer import Viewer

JOINING_TIME = 5.0
"""For this long after a client asks for a session, s, it is kept for that client."""

Subject = Literal["run", "skills", "runtime"]


class Session(ABC):
    """Its methods belong to the event loop. Every use of the interlock takes the lock."""

    subject: ClassVar[Subject]
    farewell: ClassVar[str] = "that simulation has ended."

    def __init__(self, run_id: str, stage: Stage, ranges: Ranges) -> None:
        self.id, self.run_id = secrets.token_hex(6), run_id
        self.stage = stage.model_dump_json()
        self.viewers: dict[int, Viewer] = {}
        self.interlock = Interlock(ranges, stage.control_dt)
        self._watched_at, self._kept_until = monotonic(), 0.0
        self._numbers = count(1)
        self._lock = Lock()
        self._ended = Event()

    @property
    def checkpoint(self) -> int | None:
        return None

    @property
    def ended(self) -> bool:
        return self._ended.is_set()

    @property
    def abandoned(self) -> bool:
        return not self.viewers and monotonic() >= self._kept_until

    def expect_viewer(self) -> None:
        self._watched_at, self._kept_until = monotonic(), monotonic() + JOINING_TIME

    def end(self) -> None:
        self._ended.set()
        for viewer in self.viewers.values():
            viewer.end()

    @contextmanager
    def watching(self) -> Iterator[Viewer]:
        viewer = Viewer(next(self._numbers))
        self.viewers[viewer.number], self._kept_until = viewer, 0.0
        if self.ended:
            viewer.end()
        try:
            yield viewer
        finally:
            del self.viewers[viewer.number]
            with self._lock:
                self.interlock.disconnect(viewer.number)

    def drive(self, viewer: int, message: Drive) -> None:
        command = DriveCommand(message.velocity, message.inputs)
        with self._lock:
            self.interlock.drive(
                viewer, command, hold=message.hold, seq=message.seq, frame=message.frame
            )

    def depart(self, viewer: int) -> None:
        """The viewer goes on purpose, so its going latches nothing."""
        with self._lock:
            if self.interlock.driver == viewer:
                self.interlock.leave(viewer)

    def distrust(self, viewer: int) -> None:
        with self._lock:
            self.interlock.distrust(viewer)

    def stop(self) -> None:
        with self._lock:
            self.interlock.latch("button")

    def act(self, viewer: int, action: Action) -> None:
        if action.type == "stop":
            self.stop()
            return
        with self._lock:
            match action.type:
                case "take":
                    self.interlock.take(viewer)
                case "leave":
                    self.interlock.leave(viewer)
                case "arm":
                    self.interlock.arm(viewer, action.frame)
                case _:
                    self.interlock.require_driver(viewer)
                    self._meddle(action)

    def ask(self, viewer: int, request: Ask) -> None:
        with self._lock:
            self.interlock.permit(viewer, request.frame)
        self._ask(request)

    def operate(self, viewer: int, request: Operate) -> None:  # noqa: ARG002
        raise InputError(f"'{request.type}' is for a robot that sdr-os-deploy runs.")

    async def load(self, viewer: int, checkpoint: int | None) -> None:  # noqa: ARG002
        raise InputError("only a single run's simulation has checkpoints to choose from.")

    @abstractmethod
    def _meddle(self, action: Action) -> None:
        """Push, topple, place, pause, play or reset, for the driver."""

    @abstractmethod
    def _ask(self, request: Ask) -> None:
        """Pass on a request that the interlock has permitted."""

    def _next_command(self) -> tuple[DriveCommand, dict[str, Any]]:
        """Begin a frame. Gives what the robot may be told, and the frame's fields on the seat."""
        names = ("frame", "seq", "driver", "stop", "must_let_go", "seat_free")
        with self._lock:
            command = self.interlock.step()
            seat = {name: getattr(self.interlock, name) for name in names}
        return command, seat | {"viewers": len(self.viewers)}

    def _publish(self, frame: int, text: str) -> None:
        for viewer in self.viewers.values():
            viewer.show(frame, text)
