"""The sessions that are open, up to a cap."""

import asyncio
from http import HTTPStatus

from sdr_os.api import InputError
from sdr_os.files import reading
from sdr_os.robots.storage import read_robot
from sdr_os.runs.checkpoints import latest_checkpoint
from sdr_os_gateway.gauges import Gauges
from sdr_os_gateway.refusals import RefusedError
from sdr_os_gateway.runs.archive import Archive
from sdr_os_gateway.runs.shelf import own_file
from sdr_os_gateway.teleop.policies import RunWatch, load_policy
from sdr_os_gateway.teleop.session import Session
from sdr_os_gateway.teleop.simulation import Simulation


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
            session = next((each for each in self.all() if each.run_id == run_id), None)
            if session:
                await session.refresh()
            if session is None or session.ended:
                session = await self._start(run_id, checkpoint)
            elif checkpoint not in (None, session.policy.checkpoint):
                raise RefusedError(
                    HTTPStatus.CONFLICT,
                    "this run's simulation is using another policy.",
                    "Open it without a checkpoint, take the controls, and send `load`.",
                )
            session.expect_viewer()
            return session

    def require_room(self, most_viewers: int) -> None:
        if sum(len(session.viewers) for session in self.all()) >= most_viewers:
            cause = f"all {most_viewers} places for viewers are taken (SDR_OS_GATEWAY__VIEWERS)."
            raise RefusedError(HTTPStatus.TOO_MANY_REQUESTS, cause)

    def close(self) -> None:
        for session in self.all():
            session.end()

    async def _start(self, run_id: str, checkpoint: int | None) -> Session:
        # Refused before the work of building, but nothing is ended until that has succeeded.
        self._spare()
        session = await asyncio.to_thread(self._build, run_id, checkpoint)
        if spare := self._spare():
            spare.end()
        session.start()
        self._sessions = [*self.all(), session]
        return session

    def _spare(self) -> Session | None:
        """The session that must end to make room for another, if one must."""
        if len(self.all()) < self._most:
            return None
        spare = next((session for session in self.all() if session.abandoned), None)
        if spare is None:
            raise RefusedError(
                HTTPStatus.TOO_MANY_REQUESTS,
                f"all {self._most} simulations are in use.",
                "Close one, or raise SDR_OS_GATEWAY__SESSIONS.",
            )
        return spare

    def _build(self, run_id: str, checkpoint: int | None) -> Session:
        folder = self._archive.folder(run_id)
        watch, follows_best = RunWatch(folder), checkpoint is None
        if follows_best and not folder.onnx.exists():
            latest = latest_checkpoint(folder)
            if latest is None:
                raise RefusedError(
                    HTTPStatus.CONFLICT, "this run has no policy yet.", "Wait for a checkpoint."
                )
            checkpoint = latest.header.tally.steps
        with reading(folder.robot):
            robot = read_robot(folder.robot)
        if not own_file(folder, robot.model):
            raise InputError(f"{robot.model} is not among this run's files.")
        policy = load_policy(folder, checkpoint)
        # MuJoCo reports a model that it cannot compile as a ValueError.
        with reading(robot.model):
            simulation = Simulation(robot, policy.controller)
            return Session(run_id, watch, simulation, policy, self._gauges, follows_best)
