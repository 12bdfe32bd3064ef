"""Dropping clients that neither read nor ask, so that their number and memory stay bounded."""

from asyncio import Transport
from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

PATIENCE = 10.0
"""Seconds for which a client may leave the gateway waiting."""
MOST_CONNECTIONS = 512
MOST_UNSENT = 128 << 20
"""Bytes that may wait for all clients together."""


class Connection(Protocol):
    transport: Transport


@dataclass(frozen=True)
class Wait:
    since: float
    unsent: int
    request: object


class Sweeper:
    def __init__(self) -> None:
        self._waits: dict[Connection, Wait] = {}

    def sweep(self, connections: Collection[Connection], now: float) -> None:
        """Past a limit, those that have been waited for the longest go first."""
        waits = {each: wait for each in connections if (wait := self._wait_for(each, now))}
        count, unsent = len(connections), sum(wait.unsent for wait in waits.values())
        for connection, wait in sorted(waits.items(), key=lambda pair: pair[1].since):
            # One download may be larger than the limit by itself.
            is_heavy = 0 < wait.unsent < unsent and unsent > MOST_UNSENT
            if now - wait.since > PATIENCE or count > MOST_CONNECTIONS or is_heavy:
                # Closing would wait for the unsent bytes, and so for ever.
                connection.transport.abort()
                count, unsent = count - 1, unsent - wait.unsent
        self._waits = waits

    def _wait_for(self, connection: Connection, now: float) -> Wait | None:
        """None unless the next move is the client's."""
        unsent = connection.transport.get_write_buffer_size()
        # uvicorn's name for a connection's latest request. A WebSocket has none.
        request = getattr(connection, "cycle", connection)
        if not (unsent or request is None or getattr(request, "response_complete", False)):
            return None
        before = self._waits.get(connection)
        if before is None or unsent < before.unsent or request is not before.request:
            return Wait(now, unsent, request)
        return Wait(before.since, unsent, request)


def drop_unread(connections: Collection[Connection]) -> None:
    for connection in list(connections):
        if connection.transport.get_write_buffer_size():
            connection.transport.abort()
