"""The browser console. The runtime calls the console's gateway, so it listens on no port itself.

The gateway keeps the rules for drivers, and the runtime trusts it no further than its network: each
message from the gateway echoes the time of a report, and one that is late is dropped.
"""

import json
import logging
import math
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from typing import Any
from urllib.parse import parse_qs, urlsplit

from sdr_os_deploy.errors import RefusedError, needing
from sdr_os_deploy.kinds import Metadata, kind_of
from sdr_os_deploy.runtime import Runtime
from sdr_os_deploy.seat import Commands
from sdr_os_deploy.sources import in_background

with needing("sdr-os-deploy[console]", "--console"):
    from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
    from websockets.sync.client import ClientConnection, connect

logger = logging.getLogger(__name__)
library_logger = logging.Logger("websockets")
"""It would print a traceback for a ping that got no answer."""
library_logger.addHandler(logging.NullHandler())

NAME = "console"
ROUTE, TOKEN_VARIABLE = "/api/runtimes/link", "SDR_OS_GATEWAY__TOKEN"
PERIOD = 0.02
"""s between reports, each of which is a frame in the browser."""
LASTS = 0.2
"""s for which a command counts."""
LATE = 0.5
"""s after a report, beyond which an answer to it is dropped, unless it is a stop."""
SHOWN_FOR = 4.0
"""s for which reports carry a refusal."""
PATIENCE, RETRY = 3.0, 1.0
USE_THE_LINK = "Give the whole link that `sdr-os serve` printed, in quotes."


@contextmanager
def console(runtime: Runtime, link: str, driver: str) -> Iterator[None]:
    """`link` is what `sdr-os serve` printed, and `driver` the name to show for the driver."""
    caller = Caller(runtime, link, driver)
    socket = caller.call()
    logger.info("The console can drive it, from its Drive page.")
    in_background(runtime, NAME, lambda: caller.keep_up(socket))
    try:
        yield
    finally:
        caller.done.set()


class Caller:
    def __init__(self, runtime: Runtime, link: str, driver: str) -> None:
        self.done = threading.Event()
        self._url, self._token = _parse(link)
        self._relay = Relay(runtime)
        self._introduction = json.dumps(introduction(runtime, driver))

    def call(self) -> ClientConnection:
        """It stays open until `keep_up` is done with it."""
        try:
            with ExitStack() as stack:
                socket = stack.enter_context(
                    connect(
                        self._url,
                        additional_headers={"Authorization": f"Bearer {self._token}"},
                        proxy=None,
                        compression=None,
                        open_timeout=PATIENCE,
                        ping_interval=RETRY,
                        ping_timeout=PATIENCE,
                        close_timeout=RETRY,
                        logger=library_logger,
                    )
                )
                socket.send(self._introduction)
                socket.recv(10 * PATIENCE)
                self._open = stack.pop_all()
        except InvalidStatus as error:
            status = error.response.status_code
            fix = USE_THE_LINK if status == 401 else "Is it a gateway, and of this release?"
            cause = "refused the token" if status == 401 else f"answered with status {status}"
            raise RefusedError(f"the console at {self._url} {cause}.", fix) from None
        except ConnectionClosed as error:
            reason = error.rcvd.reason if error.rcvd else "it closed the link."
            raise RefusedError(f"the console does not take this robot: {reason}") from None
        except (OSError, ValueError, WebSocketException) as error:
            raise RefusedError(
                f"no console answers at {self._url}: {error}.",
                "Start `sdr-os serve` first. For another computer, add --host 0.0.0.0 to that.",
            ) from None
        return socket

    def keep_up(self, socket: ClientConnection | None) -> None:
        while socket:
            with self._open, suppress(ConnectionClosed):
                self._converse(socket)
            self._relay.let_go()
            if not self.done.is_set():
                logger.warning("the console is lost, and cannot stop the robot.")
            socket = self._call_again()

    def _call_again(self) -> ClientConnection | None:
        told = set()
        while not self.done.wait(RETRY):
            try:
                socket = self.call()
            except RefusedError as error:
                if error.cause not in told:
                    told.add(error.cause)
                    logger.warning("%s", error.cause)
            else:
                logger.info("The console is back.")
                return socket
        return None

    def _converse(self, socket: ClientConnection) -> None:
        due = time.monotonic()
        while not self.done.is_set():
            socket.send(json.dumps(self._relay.report()))
            due = max(due + PERIOD, time.monotonic())
            with suppress(TimeoutError):
                while True:
                    self._relay.obey(json.loads(socket.recv(max(0.0, due - time.monotonic()))))


class Relay:
    """Between the gateway's messages and the runtime."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._clock = runtime, runtime.driver.options.clock
        self._trip, self._stops, self._stopped_at = runtime.trip, 0, -math.inf
        self._armed_until: float | None = None
        self._starts_by = math.inf
        self._refusal, self._refused_at = "", -math.inf

    def report(self) -> dict[str, Any]:
        self._notice_stop()
        if self._armed_until is not None and self._clock() > self._armed_until:
            self.let_go()
        status = self._runtime.status
        if self._clock() > self._starts_by:
            self._starts_by = math.inf
            if status.standing:
                self._refuse("The policy did not start. The runtime's terminal says why.")
        trip, battery = status.trip, status.battery
        return {
            "type": "report",
            "time": self._clock(),
            "state": status.state,
            "standing": status.standing,
            "guard": trip.guard if trip and trip.fault else None,
            "cause": trip.cause[:300] if trip else "",
            "stops": self._stops,
            "refusal": self._refusal if self._clock() < self._refused_at + SHOWN_FOR else "",
            "skills": status.skills and asdict(status.skills),
            "source": status.source,
            "commands": status.commands,
            "reading_age": round(status.reading_age, 3),
            "battery": float(battery) if battery is not None and 0 <= battery <= 1 else None,
            "temperatures": {name: round(heat, 1) for name, heat in status.temperatures.items()},
            "joint_pos": {name: round(angle, 4) for name, angle in status.joint_pos.items()},
            "base_quat": status.base_quat,
        }

    def obey(self, message: Mapping[str, Any]) -> None:
        runtime, kind = self._runtime, message["type"]
        if kind == "stop":
            runtime.stop(NAME)
            return
        self._notice_stop()
        # What set out before a stop, from whichever source, must not undo it.
        is_fresh = max(self._clock() - LATE, self._stopped_at) <= message["time"] <= self._clock()
        if kind == "commands" and is_fresh and message["armed"]:
            self._armed_until = self._clock() + LATE
            self._drive(message["commands"])
        elif kind == "commands" and is_fresh:
            self.let_go()
        elif kind == "request":
            self._refuse(self._request(message) if is_fresh else "That came too late. Ask again.")

    def let_go(self) -> None:
        """A console that is not armed leaves the robot to the other sources."""
        if self._armed_until is not None:
            self._armed_until = None
            self._runtime.drive(NAME, {})
            if self._runtime.status.source in (None, NAME):
                self._runtime.cancel()

    def _drive(self, commands: Commands) -> None:
        runtime = self._runtime
        is_ignored = not runtime.drive(NAME, commands, LASTS) and any(commands["command"])
        if is_ignored and runtime.state == "policy" and runtime.status.source is None:
            self._refuse("Its remote or its terminal has told it to stand. Ask for `run` there.")

    def _refuse(self, reason: str) -> None:
        self._refusal, self._refused_at = reason, self._clock()

    def _request(self, message: Mapping[str, Any]) -> str:
        """Gives the reason if it is refused."""
        runtime = self._runtime
        requests: dict[str, Callable[[], None]] = {
            "stand": runtime.stand,
            "run": runtime.start_policy,
            "reset": runtime.reset,
            "skill": lambda: runtime.choose(message["mode"], message["height"]),
        }
        if message["word"] not in requests:
            return "The robot's sdr-os-deploy is too old for that."
        if (source := runtime.status.source) not in (None, NAME):
            return f"The {source} is driving."
        try:
            requests[message["word"]]()
        except RefusedError as error:
            return f"{error.cause} {error.fix}".strip()[:300]
        if message["word"] == "run" and runtime.status.standing:
            self._starts_by = self._clock() + LATE
        return ""

    def _notice_stop(self) -> None:
        trip = self._runtime.trip
        if trip and trip is not self._trip:
            self._stops, self._stopped_at, self._refusal = self._stops + 1, self._clock(), ""
        self._trip = trip


def introduction(runtime: Runtime, driver: str) -> dict[str, Any]:
    policies = [policy.metadata for policy in runtime.skills.policies.values()]
    # The skill that it starts under comes first.
    policies.sort(key=lambda metadata: metadata is not runtime.skills.metadata)
    return {
        "type": "introduction",
        "id": secrets.token_hex(8),
        "robot": policies[0]["robot"],
        "driver": driver,
        "real": runtime.driver.real,
        "joints": policies[0]["joints"],
        "policies": [_outline(each) for each in policies],
    }


def _outline(metadata: Metadata) -> dict[str, Any]:
    keys = ("task", "input_ranges", "guards_off", "postures", "jump_heights", "jump_seconds")
    rests = {name: metadata["inputs_at_rest"][name] for name in metadata["input_ranges"]}
    outline = {key: metadata[key] for key in keys if key in metadata} | {"inputs_at_rest": rests}
    if kind_of(metadata) == "clip":
        name = {"name": str(metadata["motion"]["name"])[:200]}
        outline |= {"motion": name, "motion_seconds": metadata["motion_seconds"]}
    return outline


def _parse(link: str) -> tuple[str, str]:
    """The WebSocket's address, and the token."""
    try:
        parts = urlsplit(link.strip())
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise RefusedError("--console takes a link that begins with http://.", USE_THE_LINK)
    token = parse_qs(parts.fragment).get("token", [os.environ.get(TOKEN_VARIABLE, "")])[0]
    if not token:
        raise RefusedError(f"the link has no token, nor is {TOKEN_VARIABLE} set.", USE_THE_LINK)
    return (
        f"{parts.scheme.replace('http', 'ws')}://{parts.netloc}{parts.path.rstrip('/')}{ROUTE}",
        token,
    )
