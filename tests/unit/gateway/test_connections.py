from types import SimpleNamespace

import pytest

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

from sdr_os_gateway import connections
from sdr_os_gateway.connections import PATIENCE, Sweeper


class Client:
    """A connection and its transport in one. Without a `cycle`, it is a WebSocket."""

    def __init__(self, unsent=0, **request):
        self.transport, self.unsent, self.dropped = self, unsent, False
        vars(self).update(request)

    def get_write_buffer_size(self):
        return self.unsent

    def abort(self):
        self.dropped = True


def test_only_a_client_that_keeps_the_gateway_waiting_is_dropped():
    clients = {
        "deaf": Client(100),
        "mute": Client(cycle=None),
        "slow": Client(100),
        "watching": Client(),
        "waiting for an answer": Client(cycle=SimpleNamespace(response_complete=False)),
        "asking again": Client(cycle=SimpleNamespace(response_complete=True)),
    }
    sweeper = Sweeper()
    sweeper.sweep(clients.values(), 0)
    sweeper.sweep(clients.values(), PATIENCE)
    assert not any(client.dropped for client in clients.values())
    clients["deaf"].unsent += 1
    clients["slow"].unsent -= 1
    clients["asking again"].cycle = SimpleNamespace(response_complete=True)
    sweeper.sweep(clients.values(), PATIENCE + 1)
    assert [name for name, client in clients.items() if client.dropped] == ["deaf", "mute"]


@pytest.mark.parametrize(("limit", "value"), [("MOST_CONNECTIONS", 2), ("MOST_UNSENT", 50)])
def test_past_a_limit_the_longest_waits_end_first(monkeypatch, limit, value):
    monkeypatch.setattr(connections, limit, value)
    driver, old, new, sweeper = Client(), Client(100), Client(100), Sweeper()
    sweeper.sweep([driver, old], 0)
    assert not old.dropped
    sweeper.sweep([driver, new, old], 1)
    assert [each.dropped for each in (driver, old, new)] == [False, True, False]
