import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

from sdr_os.api import Probe

TOKEN = "open-sesame"


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts a gateway for `runs/` in this process, as a context that gives its client."""
    pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")
    from fastapi.testclient import TestClient

    from sdr_os_gateway.app import create_app
    from sdr_os_gateway.settings import GatewaySettings

    # Writing the OpenAPI document in advance is half of what a gateway costs to start.
    monkeypatch.setattr("sdr_os_gateway.app.complete_schema", lambda _: None)

    @contextmanager
    def start(exposed=False, **settings):
        settings = {"token": TOKEN, "request_rate": 10_000} | settings
        app = create_app(tmp_path / "runs", GatewaySettings(**settings), exposed)
        headers = {"Authorization": f"Bearer {TOKEN}", "Host": "localhost"}
        with TestClient(app, base_url="http://localhost", headers=headers) as client:
            yield client

    return start


@pytest.fixture
def gateway_with(serve):
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(serve(**settings))


@pytest.fixture
def gateway(gateway_with):
    return gateway_with()


@pytest.fixture
def named(gateway):
    """Finds a run in the gateway's list."""
    return lambda name: next(r for r in gateway.get("/api/runs").json() if r["name"] == name)


def stand_in_probe(backend):
    return Probe(reason="it is not asked") if backend.isolate_probe else backend.probe(0, False)


@pytest.fixture
def trainer(monkeypatch, tmp_path):
    """Puts a shell script in the place of `python -m sdr_os train`."""
    if sys.platform == "win32":
        pytest.skip("the stand-in for training is a shell script")

    def install(script="exec sleep 600"):
        path = tmp_path / "trainer"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        monkeypatch.setattr(sys, "executable", str(path))
        # The other backends are probed by a child, which would be this script too.
        monkeypatch.setattr(
            "sdr_os.training.backends.probe_all",
            lambda backends: {each.name: stand_in_probe(each) for each in backends},
        )

    return install


@pytest.fixture
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)
        return found

    return wait
