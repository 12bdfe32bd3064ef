"""Listening, and telling the person where."""

import logging
import socket
import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import quote

import ifaddr
import segno
import uvicorn

from sdr_os.api import InputError
from sdr_os.runs.folder import RunFolder
from sdr_os_gateway.app import CONSOLE, NO_CONSOLE, create_app
from sdr_os_gateway.connections import PATIENCE
from sdr_os_gateway.runs.tickets import Tickets
from sdr_os_gateway.server import Server
from sdr_os_gateway.settings import GatewaySettings
from sdr_os_gateway.wire import MOST_BYTES

logger = logging.getLogger("sdr_os.gateway")

SHORTEST_SAFE_TOKEN = 16
KERNEL_UNSENT = 32 << 10


def launch(runs: Path, host: str, port: int, settings: GatewaySettings) -> None:
    _check_folder(runs)
    with Tickets(runs.absolute()).locked(), _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        exposed = not ip_address(address).is_loopback
        settings = settings.model_copy(
            update={"webrtc": _wants_webrtc(settings, exposed), "hosts": (*settings.hosts, host)}
        )
        config = uvicorn.Config(
            create_app(runs, settings, exposed, ending=lambda: server.should_exit),
            log_level="warning",
            ws_max_size=MOST_BYTES,
            ws_per_message_deflate=False,
            ws_ping_interval=PATIENCE,
            ws_ping_timeout=PATIENCE,
            timeout_graceful_shutdown=3,
        )
        server: Server = Server(config)
        _announce(runs, [_link(each, port, settings.token) for each in _reachable(address)])
        if exposed:
            _announce_exposure(_link(_reachable(address)[0], port, settings.token), settings)
        # By default a busy thread may keep a simulation waiting for 5 ms, many times in one step.
        sys.setswitchinterval(0.0005)
        with suppress(KeyboardInterrupt):
            server.run([listener])


def _check_folder(runs: Path) -> None:
    if runs.exists() and not runs.is_dir():
        raise InputError(f"{runs} is not a folder.", "Give --runs the folder that holds your runs.")
    if RunFolder(runs).config.exists() and RunFolder(runs).robot.exists():
        raise InputError(f"{runs} is one run.", f"Use its parent: --runs {runs.absolute().parent}")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host or "127.0.0.1", port), family=family)
    except (OSError, TypeError) as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {error}.", "Choose another --host or --port."
        ) from error
    # Connections inherit this. asyncio sets it only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    # Or the kernel would take megabytes for each client that does not read, and hide that from us.
    with suppress(AttributeError, OSError):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, KERNEL_UNSENT)
    return listener


def _wants_webrtc(settings: GatewaySettings, exposed: bool) -> bool:
    installed = find_spec("aiortc") is not None
    if settings.webrtc and not installed:
        raise InputError("WebRTC needs aiortc.", "Install the extra `webrtc`.")
    wanted = installed and (exposed if settings.webrtc is None else settings.webrtc)
    if wanted:
        # Now, since the import would stall every link if it came with the first offer.
        import_module("sdr_os_gateway.teleop.webrtc")
    return wanted


def _reachable(address: str) -> list[str]:
    """The addresses that stand for 0.0.0.0, those that another device can use first."""
    if not ip_address(address).is_unspecified:
        return [address]
    found = [each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips]
    if ":" in address:
        own = [ip[0] for ip in found if isinstance(ip, tuple)]
    else:
        own = [ip for ip in found if isinstance(ip, str)]
    usable = [each for each in own if not ip_address(each).is_link_local]
    return sorted(usable, key=lambda each: ip_address(each).is_loopback) or [address]


def _link(address: str, port: int, token: str) -> str:
    """The token is in the fragment, which a browser sends to no server and no log."""
    host = f"[{address}]" if ":" in address else address
    return f"http://{host}:{port}/#token={quote(token, safe='')}"


def _announce(runs: Path, links: list[str]) -> None:
    if not CONSOLE.exists():
        logger.warning("%s", NO_CONSOLE)
    print(f"The console for {runs.absolute()} is at\n")
    print(*(f"  {link}" for link in links), sep="\n")
    print(
        "\nIt drives simulations, and any robot that is given this link. Ctrl-C ends it.",
        flush=True,
    )


def _announce_exposure(link: str, settings: GatewaySettings) -> None:
    segno.make(link, error="L").terminal(compact=True)
    sys.stdout.flush()
    logger.warning("the link is not encrypted. On a network that you do not trust, use SSH.")
    if len(settings.token) < SHORTEST_SAFE_TOKEN:
        logger.warning("the token is short enough to guess.")
