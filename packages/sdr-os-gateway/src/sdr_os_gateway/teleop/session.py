"""A simulation that keeps real time on a thread of its own, and those who watch it."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from queue import SimpleQueue
from threading import Event, Lock, Thread
from time import monotonic

from sdr_os.api import InputError
from sdr_os.runs.folder import RunFolder
from sdr_os_gateway.gauges import Gauges
from sdr_os_gateway.teleop.interlock import LATCH_AFTER, Interlock
from sdr_os_gateway.teleop.messages import Action, Drive, Frame
from sdr_os_gateway.teleop.simulation import Simulation, load_controller
from sdr_os_gateway.teleop.stage import describe
from sdr_os_gateway.teleop.viewer import Viewer

logger = logging.getLogger("sdr_os.gateway")

STALE_AFTER = 0.5
"""The age of a picture, s, beyond which a command that was formed on it is dropped."""
UNWATCHED_LIFE = 60.0
JOINING_TIME = 5.0
"""For this long after a client asks for a session, s, it is kept for that client."""
MOST_LAG = 0.1
"""Further behind the clock than this, s, the simulation gives up the time instead of racing."""


class Session:
    """Its methods belong to the event loop. The thread has the simulation to itself."""

    def __init__(
        self,
        run_id: str,
        folder: RunFolder,
        simulation: Simulation,
        checkpoint: int | None,
        gauges: Gauges,
    ) -> None:
        self.id, self.run_id = secrets.token_hex(6), run_id
        self.stage = describe(simulation).model_dump_json()
        self.viewers: dict[int, Viewer] = {}
        self.checkpoint = checkpoint
        self.interlock = Interlock(simulation.controller.metadata["input_ranges"])
        self._folder, self._simulation, self._gauges = folder, simulation, gauges
        self._paused, self._watched_at, self._kept_until = False, monotonic(), 0.0
        self._numbers = count(1)
        self._chores: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._lock = Lock()
        self._ended = Event()

    @property
    def ended(self) -> bool:
        return self._ended.is_set()

    @property
    def abandoned(self) -> bool:
        return not self.viewers and monotonic() >= self._kept_until

    def expect_viewer(self) -> None:
        self._watched_at, self._kept_until = monotonic(), monotonic() + JOINING_TIME

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread = Thread(target=self._run, name=f"session-{self.id}", daemon=True)
        self._thread.start()

    def end(self) -> None:
        """Waits for the step that is under way, at most."""
        self._ended.set()
        self._thread.join()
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
        if 0 <= self._age(message.frame) <= STALE_AFTER:
            with self._lock:
                self.interlock.drive(viewer, message)

    def distrust(self, viewer: int) -> None:
        with self._lock:
            self.interlock.distrust(viewer)

    def stop(self) -> None:
        with self._lock:
            self.interlock.latch("button")

    def act(self, viewer: int, action: Action) -> None:
        interlock = self.interlock
        with self._lock:
            match action.type:
                case "stop":
                    interlock.latch("button")
                case "take":
                    interlock.take(viewer)
                case "leave":
                    interlock.leave(viewer)
                case "arm":
                    self._arm(viewer, action.frame)
                case "pause" | "play":
                    interlock.require_driver(viewer)
                    self._paused = action.type == "pause"
                case "push" | "reset":
                    interlock.require_driver(viewer)
                    simulation = self._simulation
                    self._chores.put(simulation.push if action.type == "push" else simulation.reset)

    async def load(self, viewer: int, checkpoint: int | None) -> None:
        self.interlock.require_driver(viewer)
        controller = await asyncio.to_thread(load_controller, self._folder, checkpoint)
        self._simulation.require_fit(controller)

        def switch() -> None:
            self._simulation.switch(controller)
            self.checkpoint = checkpoint

        self._chores.put(switch)

    def _age(self, frame: int) -> float:
        return (self.interlock.frame - frame) * self._simulation.dt

    def _arm(self, viewer: int, frame: int) -> None:
        """A request that the network has delayed must not clear a stop that came after it."""
        self.interlock.require_driver(viewer)
        if frame <= self.interlock.latched_after or not 0 <= self._age(frame) <= LATCH_AFTER:
            raise InputError(
                "the stop stays, since that request did not come from an up-to-date frame.",
                "Re-arm again, with the newest frame.",
            )
        self.interlock.arm(viewer)

    def _run(self) -> None:
        due = monotonic()
        try:
            while not self._ended.wait(due - monotonic()):
                with self._gauges.step_seconds.time():
                    frame = self._step()
                self._loop.call_soon_threadsafe(self._publish, frame.frame, frame.model_dump_json())
                due = max(due + self._simulation.dt, monotonic() - MOST_LAG)
        except Exception as error:
            logger.warning("a simulation ended with %r", error)
            self._loop.call_soon_threadsafe(self.end)

    def _step(self) -> Frame:
        interlock, simulation = self.interlock, self._simulation
        while not self._chores.empty():
            self._chores.get()()
        with self._lock:
            wish = interlock.wish()
            interlock.frame += 1
            seq, driver, stop = interlock.seq, interlock.driver, interlock.stop
        if not self._paused and not simulation.step({**wish.inputs, "command": wish.velocity}):
            simulation.reset()
            with self._lock:
                interlock.latch("lost")
        return Frame(
            **vars(simulation.motion()),
            frame=interlock.frame,
            command=wish.velocity,
            seq=seq,
            driver=driver,
            viewers=len(self.viewers),
            stop=stop,
            paused=self._paused,
            checkpoint=self.checkpoint,
        )

    def _publish(self, frame: int, text: str) -> None:
        for viewer in self.viewers.values():
            viewer.show(frame, text)
        if self.viewers:
            self._watched_at = monotonic()
        elif monotonic() - self._watched_at > UNWATCHED_LIFE:
            self.end()
