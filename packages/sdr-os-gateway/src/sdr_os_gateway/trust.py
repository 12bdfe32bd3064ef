"""Who may ask: the checks of Host, token, Origin, size and rate that come before any route."""

import re
import socket
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_address
from secrets import compare_digest
from urllib.parse import unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sdr_os_gateway.rate import RateLimit
from sdr_os_gateway.refusals import RefusedError, to_response, too_large
from sdr_os_gateway.settings import GatewaySettings
from sdr_os_gateway.wire import most_bytes

GUARDED = ("/api", "/metrics")
"""The console's own files hold no secret, and a browser fetches them before it has the token."""

STOP = re.compile(r"/api/sessions/[^/]+/stop")
"""A robot's stop gets through, however many other requests there are."""

TOKEN_PROTOCOL = "bearer."
"""A browser cannot give a WebSocket headers, so it offers the token as a subprotocol."""

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Trust:
    def __init__(self, app: ASGIApp, settings: GatewaySettings, exposed: bool) -> None:
        """`exposed` is whether the gateway listens beyond loopback."""
        self._app, self._settings, self._exposed = app, settings, exposed
        self._rate = RateLimit(settings.request_rate)
        own = [socket.gethostname(), f"{socket.gethostname()}.local"] if exposed else []
        self._names = {name.lower() for name in ("localhost", *own, *settings.hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        handle = self._app
        if scope["type"] != "lifespan":
            try:
                self._check(HTTPConnection(scope))
                handle = RequestBodyLimitMiddleware(self._app, most_bytes(scope["path"]))
            except RefusedError as error:
                handle = to_response(error)
        await handle(scope, receive, send_with_headers)

    def _check(self, request: HTTPConnection) -> None:
        host = request.headers.get("host", "").lower()
        if not self._is_own(host):
            raise RefusedError(
                HTTPStatus.BAD_REQUEST,
                f"this gateway does not go by the name '{host[:100]}'.",
                "Add the name to SDR_OS_GATEWAY__HOSTS.",
            )
        if not request.scope["path"].startswith(GUARDED):
            return
        if not compare_digest(_token(request).encode(), self._settings.token.encode()):
            raise RefusedError(
                HTTPStatus.UNAUTHORIZED,
                "the token is missing or wrong.",
                "Open the link that `sdr-os serve` printed, or send Authorization: Bearer TOKEN.",
            )
        if request.scope.get("method") not in ("GET", "HEAD"):
            self._check_origin(request.headers.get("origin"), host)
        # Starlette's own limit would answer this in plain text.
        length = request.headers.get("content-length", "")
        if length.isdecimal() and float(length) > most_bytes(request.scope["path"]):
            raise too_large(request.scope["path"])
        # Counted last, so that a stranger cannot use up the allowance.
        if not STOP.fullmatch(request.scope["path"]) and not self._rate.admit():
            raise RefusedError(
                HTTPStatus.TOO_MANY_REQUESTS,
                f"more than {self._rate.per_second} requests a second.",
                "Slow down, or raise SDR_OS_GATEWAY__REQUEST_RATE.",
            )

    def _is_own(self, host: str) -> bool:
        """Any port, for tunnels. DNS rebinding takes a name, so an address cannot be a disguise."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            is_listed = host in self._names or name in self._names
            return is_listed or ip_address(name).is_loopback or self._exposed
        return False

    def _check_origin(self, origin: str | None, host: str) -> None:
        """Browsers always name the page's origin here; other clients have none."""
        allowed = (f"http://{host}", f"https://{host}", *self._settings.origins)
        if origin is not None and origin.lower() not in allowed:
            raise RefusedError(
                HTTPStatus.FORBIDDEN,
                f"pages from {origin[:100]} may not use this gateway.",
                "Add that origin to SDR_OS_GATEWAY__ORIGINS.",
            )


def _token(request: HTTPConnection) -> str:
    for protocol in request.scope.get("subprotocols", ()):
        if protocol.startswith(TOKEN_PROTOCOL):
            return unquote(protocol.removeprefix(TOKEN_PROTOCOL))
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""
