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
from sdr_os_gateway.gauges import Gauges
from sdr_os_gateway.safety import DriveCommand, Interlock
from sdr_os_gateway.teleop.messages import Action, Drive, Frame
from sdr_os_gateway.teleop.policies import LoadedPolicy, RunWatch, load_policy
from sdr_os_gateway.teleop.simulation import Simulation
from sdr_os_gateway.teleop.stage import describe
from sdr_os_gateway.teleop.viewer import Viewer

logger = logging.getLogger("sdr_os.gateway")

LOOK_INTERVAL = 0.5
"""Seconds between looks at the run's folder."""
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
        watch: RunWatch,
        simulation: Simulation,
        policy: LoadedPolicy,
        gauges: Gauges,
        follows_best: bool,
    ) -> None:
        self.id, self.run_id = secrets.token_hex(6), run_id
        self.stage = describe(simulation).model_dump_json()
        self.viewers: dict[int, Viewer] = {}
        self.policy, self._follows_best = policy, follows_best
        self.interlock = Interlock(policy.controller.metadata["input_ranges"], simulation.dt)
        self._watch, self._simulation, self._gauges = watch, simulation, gauges
        self._loading = asyncio.Lock()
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
        self._follower = asyncio.create_task(self._follow())

    def end(self) -> None:
        """Waits for the step that is under way, at most."""
        self._ended.set()
        self._thread.join()
        self._follower.cancel()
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
                    interlock.arm(viewer, action.frame)
                case "pause" | "play":
                    interlock.require_driver(viewer)
                    self._paused = action.type == "pause"
                case "push" | "reset":
                    interlock.require_driver(viewer)
                    simulation = self._simulation
                    self._chores.put(simulation.push if action.type == "push" else simulation.reset)

    async def load(self, viewer: int, checkpoint: int | None) -> None:
        self.interlock.require_driver(viewer)
        async with self._loading:
            self._switch(await asyncio.to_thread(load_policy, self._watch.folder, checkpoint))
            self._follows_best = checkpoint is None

    async def refresh(self) -> None:
        """Take up a new best policy, or end if the run is no longer the one that was opened."""
        async with self._loading:
            if self._watch.is_replaced():
                self.end()
            elif self._follows_best and self._watch.has_new_best():
                try:
                    self._switch(await asyncio.to_thread(load_policy, self._watch.folder, None))
                except InputError as error:
                    logger.warning("a simulation has ended: %s", error.cause)
                    self.end()

    async def _follow(self) -> None:
        while not self.ended:
            await asyncio.sleep(LOOK_INTERVAL)
            await self.refresh()

    def _switch(self, policy: LoadedPolicy) -> None:
        self._simulation.require_fit(policy.controller)

        def switch() -> None:
            self._simulation.switch(policy.controller)
            self.policy = policy

        self._chores.put(switch)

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
            command = interlock.step()
            seq, driver, stop = interlock.seq, interlock.driver, interlock.stop
            must_let_go, seat_free = interlock.must_let_go, interlock.seat_free
        if not self._paused and not simulation.step(
            {**command.inputs, "command": command.velocity}
        ):
            simulation.reset()
            with self._lock:
                interlock.latch("lost")
        return Frame(
            **vars(simulation.motion()),
            frame=interlock.frame,
            command=command.velocity,
            inputs={name: list(values) for name, values in command.inputs.items()},
            must_let_go=must_let_go,
            seq=seq,
            driver=driver,
            seat_free=seat_free,
            viewers=len(self.viewers),
            stop=stop,
            paused=self._paused,
            checkpoint=self.policy.checkpoint,
            policy_sha256=self.policy.sha256,
        )

    def _publish(self, frame: int, text: str) -> None:
        for viewer in self.viewers.values():
            viewer.show(frame, text)
        if self.viewers:
            self._watched_at = monotonic()
        elif monotonic() - self._watched_at > UNWATCHED_LIFE:
            self.end()
