"""A real gateway on loopback, and clients that never read."""

import json
import shutil
import socket
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from .visitor import ask, wait_for

pytestmark = pytest.mark.slow

VIEWERS = 20
HANDSHAKE = (
    "GET {path} HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n"
    "Authorization: Bearer x\r\n\r\n"
)


def test_clients_that_never_read_are_capped_dropped_and_no_trouble_at_the_end(
    serve, walker, tmp_path, capfd
):
    def viewers():
        return ask(link, "sessions")[0]["viewers"]

    def client(request=""):
        opened = stack.enter_context(socket.socket())
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        opened.settimeout(60)
        opened.connect(("127.0.0.1", port))
        opened.sendall(request.encode())
        return opened

    def crowd():
        for _ in range(VIEWERS - 1):
            client(HANDSHAKE.format(path=path))
        wait_for(lambda: viewers() == VIEWERS)

    def watch():
        url, headers = f"ws://127.0.0.1:{port}{path}", {"Authorization": "Bearer x"}
        options = {"additional_headers": headers, "proxy": None, "max_queue": None}
        return stack.enter_context(connect(url, **options))

    def next_frames(count):
        with suppress(TimeoutError):
            while reader.recv(0):
                pass
        return [json.loads(reader.recv(60))["type"] for _ in range(count)]

    shutil.copytree(walker, tmp_path / "walk")
    with ExitStack() as stack, serve(tmp_path, token="x", viewers=str(VIEWERS)) as link:
        port, run = urlsplit(link).port, ask(link, "runs")[0]["id"]
        path = f"/api/sessions/{ask(link, 'sessions', {'run': run})['id']}/link"
        reader, mute = watch(), client()
        crowd()
        with pytest.raises(ConnectionClosed, match="1013"):
            watch().recv(60)
        wait_for(lambda: viewers() == 1)
        assert mute.recv(1) == b""

        # Enough frames to fill every buffer on the way to the new crowd.
        crowd()
        assert set(next_frames(200)) == {"frame"}
    assert capfd.readouterr().err == ""
