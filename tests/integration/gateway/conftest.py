"""The console in real browsers. Run these as `own-network.sh python -m pytest -m slow`."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import sdr_os

# Without a GPU every pixel is drawn by the CPU.
SMALL_SCREEN = {"width": 780, "height": 500}
PATIENCE = 60_000


@pytest.fixture(scope="session")
def launch_chromium():
    """Starts Chromium with some flags."""
    sync_api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if "console0" not in [name for _, name in socket.if_nameindex()]:
        pytest.skip("these tests cut the network, so they run only inside own-network.sh")
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not on the PATH")
    sync_api.expect.set_options(timeout=PATIENCE)
    with sync_api.sync_playwright() as playwright:
        yield lambda *flags: playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture(scope="session")
def chromium(launch_chromium):
    """Without WebGL, which in software would take the time that the simulation needs."""
    return launch_chromium("--disable-gpu", "--disable-software-rasterizer")


@pytest.fixture(scope="session")
def walker(tmp_path_factory):
    """A Go2 that has passed. CONSOLE_TEST_RUN names one to use instead of training."""
    if trained := os.environ.get("CONSOLE_TEST_RUN"):
        return Path(trained)
    return sdr_os.train("walk", backend="cpu", out=tmp_path_factory.mktemp("walker")).run


@pytest.fixture(scope="session")
def balancer(tmp_path_factory):
    """A cartpole that has passed."""
    out = tmp_path_factory.mktemp("balancer")
    return sdr_os.train("balance", backend="cpu", out=out, settings={"threads": 1}).run


@pytest.fixture(scope="module")
def runs(chromium, walker, tmp_path_factory):
    """A folder with one run, `walker`."""
    return shutil.copytree(walker, tmp_path_factory.mktemp("runs") / "walker").parent


@pytest.fixture(scope="session")
def serve():
    """Runs `sdr-os serve`, as a context that gives the printed link."""

    @contextmanager
    def start(runs, **settings):
        command = [sys.executable, "-m", "sdr_os", "serve", "--runs", runs, "--port", "0"]
        variables = {f"SDR_OS_GATEWAY__{name.upper()}": value for name, value in settings.items()}
        with subprocess.Popen(
            command, env=os.environ | variables, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                yield next(line.strip() for line in process.stdout if "#token=" in line)
            finally:
                process.terminate()

    return start


@pytest.fixture
def page(chromium):
    with _visit(chromium) as page:
        yield page


@pytest.fixture
def page_with_webgl(launch_chromium):
    with launch_chromium() as browser, _visit(browser) as page:
        yield page


@contextmanager
def _visit(browser):
    """A new visitor. A script error, a pop-up or a request that leaves the machine is a fault."""
    faults = []
    with browser.new_context(viewport=SMALL_SCREEN) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda asked: "//127.0.0.1:" in asked.url or faults.append(asked.url))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        yield page
    assert faults == []
