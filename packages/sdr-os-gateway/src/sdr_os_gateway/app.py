"""The gateway as one ASGI application."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import PlainTextResponse

from sdr_os_gateway.catalogue import catalogue_routes
from sdr_os_gateway.gauges import Gauges
from sdr_os_gateway.prometheus import prometheus_routes
from sdr_os_gateway.refusals import Problem, answer_with_problems
from sdr_os_gateway.runs.archive import Archive
from sdr_os_gateway.runs.routes import comparison_routes, result_routes, run_routes
from sdr_os_gateway.runtimes.routes import runtime_routes
from sdr_os_gateway.schema import complete_schema
from sdr_os_gateway.settings import GatewaySettings
from sdr_os_gateway.teleop.routes import session_routes, skill_routes
from sdr_os_gateway.teleop.sessions import Sessions
from sdr_os_gateway.trust import Trust
from sdr_os_gateway.uploads.motions import motion_routes
from sdr_os_gateway.uploads.routes import upload_routes

CONSOLE = Path(__file__).parent / "static" / "index.html"
NO_CONSOLE = (
    "this installation has the API but not the console, which is built with Node.js.\n"
    "  Install Node.js 20.19 or later, then install sdr-os-gateway again."
)


def create_app(
    runs: Path,
    settings: GatewaySettings,
    exposed: bool = False,
    ending: Callable[[], bool] = lambda: False,
) -> FastAPI:
    """`exposed` is whether it will listen beyond loopback; `ending`, whether it is told to end."""
    archive, gauges = Archive(runs, settings), Gauges()
    sessions = Sessions(archive, settings.sessions, gauges)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        archive.queue.open()
        try:
            yield
        finally:
            sessions.close()
            archive.queue.close()

    # FastAPI's own documentation pages would load their scripts from a CDN.
    app = FastAPI(
        title="SDR_OS gateway",
        version=version("sdr-os-gateway"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    api = APIRouter(prefix="/api", responses={"4XX": {"model": Problem, "description": "Refused"}})
    api.include_router(catalogue_routes(archive.shelf.robots))
    api.include_router(upload_routes(archive.shelf.robots, ending))
    api.include_router(motion_routes(archive.shelf.motions))
    api.include_router(run_routes(archive, ending))
    api.include_router(result_routes(archive))
    api.include_router(comparison_routes(archive))
    api.include_router(session_routes(sessions, settings, gauges))
    api.include_router(skill_routes(sessions))
    api.include_router(runtime_routes(sessions, archive))
    app.include_router(api)
    app.include_router(prometheus_routes(archive, sessions, gauges))
    _add_console(app)
    answer_with_problems(app)
    complete_schema(app)

    # The last one added sees a request first, so that a hosted console can read its refusals.
    app.add_middleware(Trust, settings=settings, exposed=exposed)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=settings.origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["Authorization"],
        allow_private_network=True,
    )
    return app


def _add_console(app: FastAPI) -> None:
    if CONSOLE.exists():
        app.frontend("/", directory=CONSOLE.parent, fallback=None)
    else:
        app.add_route("/", lambda _: PlainTextResponse(NO_CONSOLE), include_in_schema=False)
