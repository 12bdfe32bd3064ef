"""What is installed: `/api/health`, `/api/backends`, `/api/tasks` and `/api/robots`."""

from importlib.metadata import version
from threading import Lock
from typing import Literal

from fastapi import APIRouter

from sdr_os.plugins.probes import survey
from sdr_os.plugins.registry import installed
from sdr_os_gateway.installation import Installable, Installation
from sdr_os_gateway.uploads.routes import readable_uploads
from sdr_os_gateway.uploads.store import RobotStore
from sdr_os_gateway.wire import Outgoing


class Health(Outgoing):
    status: Literal["ok"] = "ok"
    version: str
    plugin_problems: list[str]
    """Plugins that failed to load, and why."""


class Entry(Outgoing):
    name: str
    summary: str


class Task(Entry):
    robot: str
    """The robot to use when none is named."""
    takes_motion: bool
    """Whether a run of it needs a `motion`."""


class Backend(Entry):
    available: bool
    device: str | None
    reason: str | None
    fix: str | None
    mock: bool
    details: dict[str, str]
    warnings: list[str]
    distribution: str
    version: str


def catalogue_routes(store: RobotStore) -> APIRouter:
    router, probing = APIRouter(tags=["catalogue"]), Lock()
    installation = Installation()

    @router.get("/health")
    async def health() -> Health:
        return Health(version=version("sdr-os-gateway"), plugin_problems=installed().problems)

    @router.get("/backends")
    def list_backends() -> list[Backend]:
        """Probe every backend that is installed now, the one that `auto` likes most first."""
        # A probe may be a subprocess that loads a driver, so surveys take turns.
        with probing:
            installation.refresh()
            found = survey()
        return [
            Backend(
                **vars(each),
                **vars(each.probe),
                available=each.probe.available,
                summary=installed().backends[each.name].summary,
            )
            for each in found
        ]

    @router.get("/backends/missing")
    def list_missing_backends() -> list[Installable]:
        """The backends of SDR_OS that are not installed, and how to get them."""
        with probing:
            installation.refresh()
            return installation.missing_backends()

    @router.get("/tasks")
    async def list_tasks() -> list[Task]:
        return [Task(**vars(task)) for task in installed().tasks.values()]

    @router.get("/robots")
    def list_robots() -> list[Entry]:
        """Those that are installed, and then those that were uploaded."""
        return [Entry(**vars(robot)) for robot in installed().robots.values()] + [
            Entry(name=each.name, summary=f"Uploaded as {each.file}")
            for each in readable_uploads(store)
        ]

    return router
