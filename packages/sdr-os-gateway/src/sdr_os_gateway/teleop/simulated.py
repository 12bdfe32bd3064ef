"""Sessions whose simulation keeps real time on a thread of its own."""

import asyncio
import logging
from collections.abc import Callable
from queue import SimpleQueue
from threading import Lock, Thread
from time import monotonic
from typing import Any

import numpy as np

from sdr_os.api import InputError
from sdr_os_deploy.skills import SkillError
from sdr_os_gateway.gauges import Gauges
from sdr_os_gateway.safety import STILL
from sdr_os_gateway.teleop.messages import Action, Ask, Frame, SkillState
from sdr_os_gateway.teleop.policies import LoadedPolicy, RunWatch, load_policy
from sdr_os_gateway.teleop.session import Session
from sdr_os_gateway.teleop.simulation import Simulation
from sdr_os_gateway.teleop.skill_sets import SkillSet
from sdr_os_gateway.teleop.stage import describe

logger = logging.getLogger("sdr_os.gateway")

LOOK_INTERVAL = 0.5
"""Seconds between looks at the run's folder."""
UNWATCHED_LIFE = 60.0
MOST_LAG = 0.1
"""Further behind the clock than this, s, the simulation gives up the time instead of racing."""


class SimulatedSession(Session):
    """The thread has the simulation to itself, but for requests for a skill."""

    def __init__(self, run_id: str, simulation: Simulation, gauges: Gauges) -> None:
        super().__init__(run_id, describe(simulation), simulation.skills.input_ranges)
        self._simulation, self._gauges, self._paused = simulation, gauges, False
        self._chores: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._stepping = Lock()

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread = Thread(target=self._run, name=f"session-{self.id}", daemon=True)
        self._thread.start()

    def end(self) -> None:
        """Waits for the step that is under way, at most."""
        super().end()
        self._thread.join()

    def _meddle(self, action: Action) -> None:
        if action.type in ("pause", "play"):
            self._paused = action.type == "pause"
        else:
            self._chores.put(getattr(self._simulation, action.type))

    def _ask(self, request: Ask) -> None:
        try:
            with self._stepping:
                self._simulation.skills.ask(request.mode, request.height)
        except SkillError as error:
            raise InputError(error.cause, error.fix) from error

    def _policy_fields(self) -> dict[str, Any]:
        return {"checkpoint": None, "policy_sha256": None}

    def _run(self) -> None:
        due = monotonic()
        try:
            while not self._ended.wait(due - monotonic()):
                with self._gauges.step_seconds.time(), self._stepping:
                    frame = self._step()
                self._loop.call_soon_threadsafe(self._publish, frame.frame, frame.model_dump_json())
                due = max(due + self._simulation.dt, monotonic() - MOST_LAG)
        except Exception as error:
            logger.warning("a simulation ended with %r", error)
            self._loop.call_soon_threadsafe(self.end)

    def _step(self) -> Frame:
        simulation, skills = self._simulation, self._simulation.skills
        while not self._chores.empty():
            self._chores.get()()
        command, seat = self._next_command()
        if seat["stop"] or seat["driver"] is None:
            skills.cancel()
        if seat["stop"]:
            simulation.halt()
        given = {**command.inputs, "command": command.velocity}
        if not self._paused:
            if not simulation.step(given):
                simulation.reset()
                with self._lock:
                    self.interlock.latch("lost")
            given = {name: np.asarray(values).tolist() for name, values in skills.commanded.items()}
        return Frame(
            **vars(simulation.motion()),
            **seat,
            **self._policy_fields(),
            command=given.pop("command", STILL),
            inputs=given,
            paused=self._paused,
            skills=SkillState(**vars(skills.status)),
        )

    def _publish(self, frame: int, text: str) -> None:
        super()._publish(frame, text)
        if self.viewers:
            self._watched_at = monotonic()
        elif monotonic() - self._watched_at > UNWATCHED_LIFE:
            self.end()


class SkillSession(SimulatedSession):
    """All of a robot's skills, as they were when it began."""

    subject = "skills"

    def __init__(self, skill_set: SkillSet, simulation: Simulation, gauges: Gauges) -> None:
        super().__init__(skill_set.id, simulation, gauges)
        self.skill_set = skill_set


class RunSession(SimulatedSession):
    """One run, whose checkpoints the driver can choose from."""

    subject = "run"

    def __init__(
        self,
        run_id: str,
        watch: RunWatch,
        simulation: Simulation,
        policy: LoadedPolicy,
        gauges: Gauges,
        follows_best: bool,
    ) -> None:
        super().__init__(run_id, simulation, gauges)
        self.policy, self._follows_best, self._watch = policy, follows_best, watch
        self._loading = asyncio.Lock()

    @property
    def checkpoint(self) -> int | None:
        return self.policy.checkpoint

    def start(self) -> None:
        super().start()
        self._follower = asyncio.create_task(self._follow())

    def end(self) -> None:
        super().end()
        self._follower.cancel()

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

    def _policy_fields(self) -> dict[str, Any]:
        return {"checkpoint": self.policy.checkpoint, "policy_sha256": self.policy.sha256}
