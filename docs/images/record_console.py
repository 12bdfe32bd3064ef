"""Makes console.webp, the picture of a robot walking in the console.

    tests/integration/gateway/own-network.sh python docs/images/record_console.py runs/my-go2

It drives a real session, and then plays that session's frames to the console on a stopped clock,
so that the picture is sharp also where there is no GPU. Needs playwright and pillow.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from threading import Thread
from time import sleep

import uvicorn
from PIL import Image
from playwright.sync_api import Page, sync_playwright
from websockets.sync.client import connect

from sdr_os_gateway.app import create_app
from sdr_os_gateway.settings import GatewaySettings

HOST, PORT = "127.0.0.1", 8765
SCREEN = {"width": 1120, "height": 700}
WALK_FROM, TURN_FROM, LAST = 100, 240, 300
"""Frames. Together they fill the charts."""
SETTLING = 6
SPEED = 0.7
"""The console's default, so that its slider and its sticks show what was commanded."""

WATCH_PAINTER = """
const post = Worker.prototype.postMessage;
Worker.prototype.postMessage = function (...order) {
  window.painted = new Promise((done) => this.addEventListener("message", () => done()));
  post.apply(this, order);
};
"""


@contextmanager
def gateway(runs: Path) -> Iterator[str]:
    settings = GatewaySettings()
    server = uvicorn.Server(uvicorn.Config(create_app(runs, settings), HOST, PORT, log_level=40))
    thread = Thread(target=server.run)
    thread.start()
    while thread.is_alive() and not server.started:
        sleep(0.1)
    try:
        yield settings.token
    finally:
        server.should_exit = True
        thread.join()


def record(url: str, token: str, ranges: list[list[float]]) -> list[dict]:
    """Stands, walks ahead, and then turns left as it walks."""
    frames: list[dict] = []
    with connect(url, additional_headers={"Authorization": f"Bearer {token}"}, proxy=None) as link:
        link.recv()
        link.send(json.dumps({"type": "take"}))
        for seq in range(1, LAST + 1):
            frames.append(json.loads(link.recv()))
            velocity = [SPEED * ranges[0][1], 0, SPEED * ranges[2][1] * (seq > TURN_FROM)]
            command = {"hold": seq > WALK_FROM, "velocity": velocity}
            link.send(
                json.dumps({"type": "drive", "seq": seq, "frame": frames[-1]["frame"], **command})
            )
    return frames


def replay(page: Page, address: str, frames: list[dict]) -> None:
    links = []
    page.route_web_socket("**/link", lambda link: links.append(link))
    page.add_init_script(WATCH_PAINTER)
    page.clock.install()
    page.goto(address)
    page.wait_for_selector("canvas[aria-busy]")
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 2"))
    page.wait_for_timeout(500)
    hello = {"type": "hello", "viewer": frames[-1]["driver"], "webrtc": False, "stun_servers": []}
    links[-1].send(json.dumps(hello))
    for key in "wa":
        page.keyboard.down(key)
    for frame in frames:
        # Without its sequence number, since a replay has no latency to show.
        links[-1].send(json.dumps(frame | {"seq": 0}))
    page.wait_for_timeout(2000)
    # The camera eases towards the robot, so it needs a few pictures to arrive.
    for frame in range(1, SETTLING):
        links[-1].send(json.dumps(frames[-1] | {"seq": 0, "frame": frames[-1]["frame"] + frame}))
        page.clock.fast_forward(200)
        page.evaluate("window.painted")


def main(run: Path) -> None:
    with gateway(run.parent) as token, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        headers = {"Authorization": f"Bearer {token}"}
        page = browser.new_page(
            viewport=SCREEN, base_url=f"http://{HOST}:{PORT}", extra_http_headers=headers
        )
        page.set_default_timeout(180_000)
        ask = page.request
        run_id = next(r["id"] for r in ask.get("/api/runs").json() if r["name"] == run.name)
        session = "/api/sessions/" + ask.post("/api/sessions", data={"run": run_id}).json()["id"]
        ranges = ask.get(f"{session}/stage").json()["velocity_range"]
        frames = record(f"ws://{HOST}:{PORT}{session}/link", token, ranges)
        page.goto(f"/#token={token}")
        page.goto("about:blank")
        replay(page, f"/#/drive/{run_id}", frames)
        picture = Image.open(BytesIO(page.screenshot()))
    out = Path(__file__).with_name("console.webp")
    picture.save(out, quality=80, method=6)
    print(f"{out}: {out.stat().st_size / 1e3:.0f} kB")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
