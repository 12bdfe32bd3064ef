"""The sessions that are open, up to a cap."""

import asyncio
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import TypeVar

from sdr_os.files import reading
from sdr_os.runs.checkpoints import latest_checkpoint
from sdr_os_gateway.gauges import Gauges
from sdr_os_gateway.refusals import RefusedError
from sdr_os_gateway.runs.archive import Archive
from sdr_os_gateway.teleop.policies import RunWatch, load_policy, load_robot
from sdr_os_gateway.teleop.session import Session
from sdr_os_gateway.teleop.simulated import RunSession, SimulatedSession, SkillSession
from sdr_os_gateway.teleop.simulation import Simulation
from sdr_os_gateway.teleop.skill_sets import SkillSet, find_skill_set, skill_sets

MOST_RUNTIMES = 8

S = TypeVar("S", bound=Session)


class Sessions:
    def __init__(self, archive: Archive, most: int, gauges: Gauges) -> None:
        self._archive, self._most, self._gauges = archive, most, gauges
        self._sessions: list[Session] = []
        self._opening = asyncio.Lock()

    def all(self) -> list[Session]:
        return [session for session in self._sessions if not session.ended]

    def find(self, session_id: str) -> Session:
        for session in self.all():
            if session.id == session_id:
                return session
        raise RefusedError(HTTPStatus.NOT_FOUND, "that simulation has ended.", "Start another.")

    async def open(self, run_id: str, checkpoint: int | None) -> Session:
        """Everyone who opens a run shares one simulation of it."""
        async with self._opening:
            session = self._of(run_id)
            if isinstance(session, RunSession):
                await session.refresh()
            if session is None or session.ended:
                session = await self._start(partial(self._build, run_id, checkpoint))
            elif checkpoint not in (None, session.checkpoint):
                raise RefusedError(
                    HTTPStatus.CONFLICT,
                    "this run's simulation is using another policy.",
                    "Open it without a checkpoint, take the controls, and send `load`.",
                )
            session.expect_viewer()
            return session

    def skill_sets(self) -> list[SkillSet]:
        return skill_sets(self._archive)

    async def open_skills(self, set_id: str) -> Session:
        """A skill that has passed since is taken up once nobody watches the old simulation."""
        async with self._opening:
            skill_set = await asyncio.to_thread(find_skill_set, self._archive, set_id)
            session = self._of(set_id)
            is_outdated = isinstance(session, SkillSession) and session.skill_set != skill_set
            if session and is_outdated and not session.viewers:
                session.end()
            if session is None or session.ended:
                session = await self._start(partial(self._build_skills, skill_set))
            session.expect_viewer()
            return session

    def admit(self, session: S) -> S:
        """A robot's, which takes no simulation's place. It replaces one whose link has hung."""
        if before := self._of(session.run_id):
            before.end()
        if len(self.all()) - len(self._simulated()) >= MOST_RUNTIMES:
            raise RefusedError(HTTPStatus.TOO_MANY_REQUESTS, f"it has {MOST_RUNTIMES} already.")
        self._sessions = [*self.all(), session]
        return session

    def require_room(self, most_viewers: int) -> None:
        if sum(len(session.viewers) for session in self.all()) >= most_viewers:
            cause = f"all {most_viewers} places for viewers are taken (SDR_OS_GATEWAY__VIEWERS)."
            raise RefusedError(HTTPStatus.TOO_MANY_REQUESTS, cause)

    def close(self) -> None:
        for session in self.all():
            session.end()

    def _simulated(self) -> list[Session]:
        return [each for each in self.all() if isinstance(each, SimulatedSession)]

    def _of(self, run_id: str) -> Session | None:
        return next((each for each in self.all() if each.run_id == run_id), None)

    async def _start(self, build: Callable[[], SimulatedSession]) -> Session:
        # Refused before the work of building, but nothing is ended until that has succeeded.
        self._spare()
        session = await asyncio.to_thread(build)
        if spare := self._spare():
            spare.end()
        session.start()
        self._sessions = [*self.all(), session]
        return session

    def _spare(self) -> Session | None:
        """The session that must end to make room for another, if one must."""
        if len(self._simulated()) < self._most:
            return None
        spare = next((session for session in self._simulated() if session.abandoned), None)
        if spare is None:
            raise RefusedError(
                HTTPStatus.TOO_MANY_REQUESTS,
                f"all {self._most} simulations are in use.",
                "Close one, or raise SDR_OS_GATEWAY__SESSIONS.",
            )
        return spare

    def _build(self, run_id: str, checkpoint: int | None) -> RunSession:
        folder = self._archive.folder(run_id)
        watch, follows_best = RunWatch(folder), checkpoint is None
        if follows_best and not folder.onnx.exists():
            latest = latest_checkpoint(folder)
            if latest is None:
                raise RefusedError(
                    HTTPStatus.CONFLICT, "this run has no policy yet.", "Wait for a checkpoint."
                )
            checkpoint = latest.header.tally.steps
        robot, policy = load_robot(folder), load_policy(folder, checkpoint)
        # MuJoCo reports a model that it cannot compile as a ValueError.
        with reading(robot.model):
            simulation = Simulation(robot, policy.controller)
            return RunSession(run_id, watch, simulation, policy, self._gauges, follows_best)

    def _build_skills(self, skill_set: SkillSet) -> SkillSession:
        folders = [self._archive.folder(skill.run) for skill in skill_set.skills]
        robot = load_robot(folders[0])
        controllers = [load_policy(folder, None).controller for folder in folders]
        with reading(robot.model):
            return SkillSession(skill_set, Simulation(robot, *controllers), self._gauges)
