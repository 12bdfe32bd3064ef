"""A person at the console, in any browser."""

import json
import subprocess
from contextlib import contextmanager
from time import monotonic, sleep
from urllib.request import ProxyHandler, Request, build_opener

PATIENCE = 60
TRAINING_PATIENCE = 600
"""Seconds for a training to compile its engine and begin, on a machine that is busy."""
BUTTONS = {"A": 0, "B": 1, "X": 2, "Y": 3, "bumper": 4, "View": 8, "Menu": 9}
BUTTONS |= {"right stick": 11, "up": 12, "down": 13, "left": 14, "right": 15}

# A gamepad that the test moves, and a note of the newest frame and the way that it came.
RIGGING = """
const buttons = Array.from({ length: 17 }, () => ({ pressed: false }));
window.pad = { id: "Scripted", index: 0, axes: [0, 0, 0, 0], buttons };
window.pads = [pad];
navigator.getGamepads = () => pads;
window.sent = 0;
window.asked = [];
for (const road of [WebSocket, RTCDataChannel]) {
  const send = road.prototype.send;
  road.prototype.send = function (text) {
    const { type, seq } = JSON.parse(text);
    if (type === window.unheard) return;
    if (type === "drive") [window.sent, window.sentBy] = [seq, road.name];
    else if (type !== "seen") asked.push(type);
    this.addEventListener("message", note);
    send.call(this, text);
  };
}
function note({ data, target }) {
  const message = JSON.parse(data);
  if (message.type === "frame") [window.latest, window.cameBy] = [message, target.constructor.name];
}
window.faults = [];
addEventListener("error", ({ message }) => faults.push(message));
window.control = (name) =>
  [...document.querySelectorAll("a, button, input, select, [data-stick]")].find((each) =>
    (each.ariaLabel ?? each.dataset.stick ?? each.textContent).trim().startsWith(name),
  );
"""


def wait_for(condition, explain=lambda: "it never happened", patience=PATIENCE):
    deadline = monotonic() + patience
    while not (found := condition()):
        assert monotonic() < deadline, explain()
        sleep(0.05)
    return found


def ask(link, route, body=None):
    """What the gateway at this printed link answers."""
    address, _, token = link.partition("#token=")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    request = Request(f"{address}api/{route}", data, headers)
    with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as reply:
        return json.loads(reply.read() or "null")


def wait_for_training(link, name, beyond=0):
    """Until the run whose name begins so has done more steps than that."""

    def has_begun():
        run = next((each for each in ask(link, "runs") if each["name"].startswith(name)), None)
        assert not (run and run["problem"]), run
        sleep(0.5)
        return run and run["steps"] > beyond

    wait_for(has_begun, lambda: f"{name} never trained", TRAINING_PATIENCE)


def stop_trainings(link):
    """Or one that a failed test has left would hold up the queue for the next."""
    for run in ask(link, "runs"):
        if run["has_job"] and run["status"] != "stopping":
            ask(link, f"runs/{run['id']}/stop", {})


class Visitor:
    def __init__(self, tab):
        self.tab, self.evaluate = tab, tab.evaluate

    def until(self, condition):
        wait_for(
            lambda: self.evaluate(f"Boolean({condition})"),
            lambda: f"never {condition}. The page says: {self.text()}",
        )

    def text(self):
        return self.evaluate("document.body.innerText")

    def reads(self, words):
        self.until(f"document.body?.innerText.includes({json.dumps(words)})")

    def place(self, name, across=0.5, down=0.5):
        """A point on the control of that name, once it can be used."""
        self.until(f"control('{name}') && !control('{name}').disabled")
        self.evaluate(f"control('{name}').scrollIntoView({{ block: 'nearest' }})")
        box = self.evaluate(f"control('{name}').getBoundingClientRect().toJSON()")
        return round(box["x"] + across * box["width"]), round(box["y"] + down * box["height"])

    def click(self, name, across=0.5):
        self.tab.click_at(*self.place(name, across))

    def go_to(self, page):
        """Waits for it, since the page before may have controls of the same names."""
        self.click(page)
        self.until(f"control('{page}').getAttribute('aria-current') === 'page'")

    def tap(self, name, finger):
        self.tab.touch(finger, *self.place(name))
        self.tab.lift(finger)

    def hold(self, key):
        self.tab.key(key, down=True)

    def release(self, key):
        self.tab.key(key, down=False)

    def press(self, key):
        self.hold(key)
        self.release(key)

    def button(self, name, pressed):
        """Of the gamepad."""
        self.evaluate(f"pad.buttons[{BUTTONS[name]}].pressed = {json.dumps(pressed)}")

    def press_button(self, name):
        """The page polls the gamepad, so this waits until it has seen each change."""
        for pressed in (True, False):
            self.button(name, pressed)
            self.heard()

    def heard(self):
        """The newest frame, once the gateway has had all that the page knows now."""
        sent = self.evaluate("sent")
        self.until(f"latest.seq > {sent + 2}")
        return self.evaluate("latest")

    def take_the_controls(self):
        self.click("Take the controls")
        self.until("!control('Let go').disabled")
        self.heard()

    def rearm(self):
        self.click("Re-arm")
        self.until("latest.stop === null")
        self.heard()

    def drive_forward(self):
        self.hold("w")
        self.until("latest.command[0] > 0")


@contextmanager
def _between(start, end):
    subprocess.run(start.split(), check=True)
    try:
        yield
    finally:
        subprocess.run(end.split(), check=True)


def cut_link():
    """Every packet is lost, and nothing is closed: what walking out of Wi-Fi range does."""
    return _between("tc qdisc add dev lo root pfifo limit 0", "tc qdisc del dev lo root")


def cut_webrtc():
    """Its address leads nowhere, while the WebSocket on loopback goes on."""
    route = "local 10.99.0.1 dev console0 table local"
    return _between(f"ip route del {route}", f"ip route add {route}")
