import errno
import json
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

import uvicorn

from sdr_os_gateway.runs import routes
from sdr_os_gateway.settings import GatewaySettings

posix = pytest.mark.skipif(sys.platform == "win32", reason="there is no SIGHUP")


@pytest.fixture
def launch(cli, monkeypatch):
    """`sdr-os serve`, up to the moment when it would begin to answer."""
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    monkeypatch.setattr("sys.setswitchinterval", lambda _: None)
    return lambda *arguments: cli("serve", "--port", 0, *arguments)


def test_each_launch_prints_a_new_token_for_loopback(launch):
    first, second = (launch().out.partition("#token=") for _ in range(2))
    assert "http://127.0.0.1:" in first[0]
    assert first[2].split()[0] != second[2].split()[0]
    assert len(first[2].split()[0]) >= 32


def test_the_token_can_be_set(launch, monkeypatch):
    monkeypatch.setenv("SDR_OS_GATEWAY__TOKEN", "1+2")
    assert "/#token=1%2B2\n" in launch().out


def test_a_network_gets_a_qr_code_and_a_warning(launch, monkeypatch):
    class Listener(socket.socket):
        def getsockname(self):
            return ("0.0.0.0", 8765)

    monkeypatch.setattr("socket.create_server", lambda *_, **__: Listener())
    outcome = launch("--host", "0.0.0.0")
    assert "█" in outcome.out
    assert "0.0.0.0" not in outcome.out
    assert "not encrypted" in outcome.err


def test_without_the_console_it_says_what_to_do(launch, gateway_with, monkeypatch, tmp_path):
    for module in ("app", "launch"):
        monkeypatch.setattr(f"sdr_os_gateway.{module}.CONSOLE", tmp_path / "index.html")
    assert "Install Node.js" in launch().err
    assert "Install Node.js" in gateway_with().get("/").text


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("TOKN", "x", "Did you mean 'gateway.token'?"),
        ("ORIGINS", '["*"]', "origins"),
        ("JOBS", "0", "jobs"),
    ],
)
def test_a_bad_setting_is_named(launch, monkeypatch, name, value, words):
    monkeypatch.setenv(f"SDR_OS_GATEWAY__{name}", value)
    outcome = launch()
    assert (outcome.status, words in outcome.err) == (2, True)


def test_a_busy_port_and_a_wrong_folder_are_named(launch, balance_run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = launch("--port", taken.getsockname()[1])
    for outcome, words in (
        (busy, "Choose another --host or --port"),
        (launch("--runs", balance_run), "Use its parent"),
        (launch("--runs", balance_run / "config.toml"), "is not a folder"),
    ):
        assert (outcome.status, words in outcome.err) == (2, True)


def test_a_second_gateway_on_the_same_runs_is_refused(launch, monkeypatch, tmp_path):
    second = []

    def meanwhile(*_):
        monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
        second.append(launch())

    monkeypatch.setattr("uvicorn.Server.run", meanwhile)
    assert launch().status == 0
    assert second[0].status == 2
    assert f"another gateway is serving {tmp_path / 'runs'}" in second[0].err
    assert launch().status == 0


def test_runs_that_cannot_be_written_are_served(launch, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "mkdir", refuse)
    assert launch().status == 0


@posix
@pytest.mark.parametrize("nohup", [False, True])
def test_a_closed_terminal_ends_it_unless_under_nohup(launch, monkeypatch, nohup):
    def hang_up(server, _):
        signal.raise_signal(signal.SIGHUP)
        ended.append(server.should_exit)

    ended = []
    monkeypatch.setattr("uvicorn.Server.run", hang_up)
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN if nohup else lambda *_: None)
    try:
        launch()
    finally:
        signal.signal(signal.SIGHUP, before)
    assert ended == [not nohup]


@posix
def test_ctrl_c_twice_ends_it_in_order_and_answers_a_waiting_request(cli, trainer, monkeypatch):
    def ask(port, method, path, body=None):
        headers = {"Authorization": "Bearer x", "Content-Type": "application/json"}
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request(method, path, body, headers)
            return json.load(connection.getresponse())

    def follow_a_run(port):
        run = ask(port, "POST", "/api/runs", '{"task": "balance"}')["id"]
        return ask(port, "GET", f"/api/runs/{run}/metrics?wait=20")

    def press_twice(*arguments):
        monkeypatch.setattr(routes, "read_page", read_page)
        for _ in range(2):
            servers[0].handle_exit(signal.SIGINT, None)
        return read_page(*arguments)

    def run_with_a_client(server, sockets):
        servers.append(server)
        answers.append(pool.submit(follow_a_run, sockets[0].getsockname()[1]))
        answers[0].add_done_callback(lambda _: setattr(server, "should_exit", True))
        run(server, sockets)

    servers, answers, run, read_page = [], [], uvicorn.Server.run, routes.read_page
    trainer()
    monkeypatch.setenv("SDR_OS_GATEWAY__TOKEN", "x")
    monkeypatch.setattr("sys.setswitchinterval", lambda _: None)
    monkeypatch.setattr("uvicorn.config.Config.configure_logging", lambda _: None)
    monkeypatch.setattr("uvicorn.Server.run", run_with_a_client)
    monkeypatch.setattr(routes, "read_page", press_twice)
    with ThreadPoolExecutor() as pool:
        outcome = cli("serve", "--port", 0)
    assert answers[0].result()["rows"] == []
    assert (outcome.status, servers[0].force_exit) == (0, False)
    assert "stopping a training" in outcome.err


def test_the_plugin_imports_nothing_heavy():
    check = "import sys, sdr_os_gateway.plugin; print({'fastapi', 'mujoco'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_every_setting_is_documented():
    page = (Path(__file__).parents[3] / "docs" / "console.md").read_text("utf-8")
    assert [name for name in GatewaySettings.model_fields if f"`{name.upper()}`" not in page] == []
