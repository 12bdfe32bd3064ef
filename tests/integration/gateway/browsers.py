"""Chromium and Firefox behind one small interface, with real keys, a mouse and several fingers.

Playwright cannot drive Debian's Firefox, so that is spoken to in WebDriver BiDi.
"""

import json
import subprocess
from contextlib import contextmanager
from itertools import count
from time import sleep

# WebDriver's code points for the keys that have no character.
KEYS = {
    "Tab": "\ue004",
    "Enter": "\ue006",
    "Escape": "\ue00c",
    "Space": " ",
    "ArrowUp": "\ue013",
    "ArrowLeft": "\ue012",
}
FIREFOX_PREFERENCES = {
    "webgl.disabled": True,
    "dom.w3c_touch_events.enabled": 1,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "dom.ipc.processPrelaunch.enabled": False,
}


class ChromiumTab:
    def __init__(self, page):
        self._page, self._fingers, self._keys, self.closed = page, {}, set(), False
        self._protocol = page.context.new_cdp_session(page)

    def go(self, url):
        self._page.goto(url)

    def reload(self):
        self._page.reload()

    def close(self):
        with self._page.expect_event("close"):
            self._page.close(run_before_unload=True)
        self.closed = True

    def let_go(self):
        while self._keys:
            self._page.keyboard.up(self._keys.pop())
        for finger in list(self._fingers):
            self.lift(finger)

    def evaluate(self, expression):
        return self._page.evaluate(f"() => ({expression})")

    def resize(self, width, height):
        self._page.set_viewport_size({"width": width, "height": height})

    def key(self, name, down):
        self._keys.add(name)
        (self._page.keyboard.down if down else self._page.keyboard.up)(name)

    def click_at(self, x, y, button=0):
        self._page.mouse.click(x, y, button=("left", "middle", "right")[button])

    def touch(self, finger, x, y):
        self._fingers[finger] = {"id": finger, "x": x, "y": y}
        self._touches("touchStart", self._fingers.values())

    def slide(self, finger, x, y):
        self._fingers[finger] |= {"x": x, "y": y}
        self._touches("touchMove", self._fingers.values())

    def lift(self, finger):
        self._touches("touchEnd", [self._fingers.pop(finger)])

    def _touches(self, kind, points):
        self._protocol.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [*points]})


def chromium_tabs(context, script):
    """The way to open tabs that share their storage, and run `script` before each page."""
    context.add_init_script(script)
    return lambda: ChromiumTab(context.new_page())


class Firefox:
    def __init__(self, socket):
        self._socket, self._numbers = socket, count(1)
        self.ask("session.new", capabilities={})

    def ask(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(120))).get("id") != number:
            pass
        assert reply["type"] == "success", reply
        return reply["result"]


@contextmanager
def firefox_tabs(program, profile, script):
    """As `chromium_tabs`, for as long as Firefox runs."""
    from websockets.sync.client import connect

    lines = [f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in FIREFOX_PREFERENCES.items()]
    (profile / "user.js").write_text("".join(lines))
    log = profile / "output.txt"
    command = [program, "--headless", "--no-remote", "--profile", profile]
    with (
        log.open("w") as output,
        subprocess.Popen(
            [*command, "--remote-debugging-port=0"], stdout=output, stderr=output
        ) as process,
    ):
        try:
            address = _address(process, profile / "WebDriverBiDiServer.json", log)
            with connect(address, proxy=None, open_timeout=120, ping_interval=None) as socket:
                firefox = Firefox(socket)
                firefox.ask("script.addPreloadScript", functionDeclaration=f"() => {{{script}}}")
                yield lambda: FirefoxTab(firefox)
        finally:
            process.terminate()


def _address(process, announcement, log):
    for _ in range(1200):
        try:
            return "ws://{ws_host}:{ws_port}/session".format(**json.loads(announcement.read_text()))
        except (OSError, ValueError):
            assert process.poll() is None, log.read_text()
            sleep(0.1)
    raise AssertionError(f"Firefox did not start: {log.read_text()}")


class FirefoxTab:
    def __init__(self, firefox):
        self._firefox, self.closed = firefox, False
        # In a window of its own, since Firefox slows the timers of a tab that is behind another.
        made = firefox.ask("browsingContext.create", type="window")
        self._context = made["context"]

    def go(self, url):
        self._ask("browsingContext.navigate", url=url, wait="interactive")

    def reload(self):
        self._ask("browsingContext.reload", wait="interactive")

    def close(self):
        self._ask("browsingContext.close")
        self.closed = True

    def let_go(self):
        self._ask("input.releaseActions")

    def evaluate(self, expression):
        answer = self._firefox.ask(
            "script.evaluate",
            expression=f"JSON.stringify(({expression}) ?? null)",
            target={"context": self._context},
            awaitPromise=False,
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def resize(self, width, height):
        self._ask("browsingContext.setViewport", viewport={"width": width, "height": height})

    def key(self, name, down):
        action = {"type": "keyDown" if down else "keyUp", "value": KEYS.get(name, name)}
        self._ask("input.performActions", actions=[{"type": "key", "id": "k", "actions": [action]}])

    def click_at(self, x, y, button=0):
        presses = [{"type": kind, "button": button} for kind in ("pointerDown", "pointerUp")]
        self._point("mouse", 0, {"type": "pointerMove", "x": x, "y": y}, *presses)

    def touch(self, finger, x, y):
        move = {"type": "pointerMove", "x": x, "y": y}
        self._point("touch", finger, move, {"type": "pointerDown", "button": 0})

    def lift(self, finger):
        self._point("touch", finger, {"type": "pointerUp", "button": 0})

    def _point(self, kind, number, *actions):
        source = {"type": "pointer", "id": f"{kind}{number}", "parameters": {"pointerType": kind}}
        self._ask("input.performActions", actions=[source | {"actions": actions}])

    def _ask(self, method, **params):
        return self._firefox.ask(method, context=self._context, **params)
