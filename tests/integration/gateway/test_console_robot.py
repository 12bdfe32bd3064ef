"""A robot's runtime, driven from the page over real sockets."""

import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

from sdr_os_deploy.driver import Options, RefusedError
from sdr_os_deploy.drivers.sim import Simulated
from sdr_os_deploy.policy import OnnxPolicy
from sdr_os_deploy.runtime import TICK, Runtime
from sdr_os_deploy.skills import Skills
from sdr_os_deploy.sources.console import console

from .browsers import chromium_tabs
from .visitor import RIGGING, Visitor, ask, cut_link, wait_for

pytestmark = pytest.mark.slow

WALK = Path(__file__).parents[2] / "fixtures" / "policies" / "go2-walk.onnx"
PHONE = (390, 844)


class Real(Simulated):
    """Its clock counts its readings, so that a busy machine trips no guard."""

    real, now = True, 0.0

    def __init__(self, policy):
        super().__init__(Options(metadata=policy.metadata, clock=lambda: self.now))

    def read(self):
        self.now += TICK
        return replace(super().read(), battery=0.83, temperatures=np.linspace(30, 47, 12))


@contextmanager
def running(link):
    def loop():
        while not done.is_set():
            runtime.tick()
            time.sleep(TICK)

    policy, done = OnnxPolicy(WALK), threading.Event()
    driver = Real(policy)
    driver.connect()
    runtime = Runtime(driver, Skills([policy]), driver.read())
    with console(runtime, link, "test-dog"):
        runtime.begin()
        threading.Thread(target=loop, daemon=True).start()
        try:
            yield runtime
        finally:
            done.set()


@pytest.fixture(scope="module")
def link(chromium, serve, tmp_path_factory):
    with serve(tmp_path_factory.mktemp("runs")) as printed:
        yield printed


@pytest.fixture
def visitor(chromium, link):
    with chromium.new_context(has_touch=True) as context:
        visitor = Visitor(chromium_tabs(context, RIGGING)())
        visitor.tab.resize(*PHONE)
        visitor.tab.go(link)
        visitor.go_to("Drive")
        yield visitor
        assert visitor.evaluate("faults") == []


def test_arm_stand_walk_and_stop_a_real_robot(visitor, link):
    def arm(hold, let_go):
        """The end of the press must not press the button that has come in its place."""
        visitor.reads("Hold to arm")
        visitor.heard()
        hold()
        visitor.until("latest.stop === null")
        visitor.reads("Stand up")
        let_go()
        visitor.heard()
        assert visitor.evaluate("asked.at(-1)") == "arm_robot"

    with running(link) as runtime:
        asked = []
        runtime.observers.append(
            lambda *_: asked.extend(runtime.status.commands.get("command", ()))
        )
        visitor.reads("test-dog")
        visitor.click("go2")
        for words in ("REAL ROBOT", "Passive", "Battery 83%", "47 °C", "FL calf", "30%"):
            visitor.reads(words)
        visitor.take_the_controls()
        visitor.tap("Hold to arm", 1)
        visitor.press("Enter")
        assert visitor.heard()["stop"] == "unarmed"

        place = visitor.place("Hold to arm")
        arm(lambda: visitor.tab.touch(1, *place), lambda: visitor.tab.lift(1))
        visitor.tap("Stand up", 1)
        visitor.reads("Start policy")
        visitor.press_button("up")
        visitor.reads("You are driving")
        visitor.heard()
        visitor.tab.touch(1, *visitor.place("move", down=0.2))
        wait_for(lambda: runtime.driver.data.qpos[0] > 0.5)
        assert 0 < max(asked) <= 0.3 * runtime.skills.input_ranges["command"][0][1] + 1e-6
        visitor.tap("Stop", 2)
        visitor.reads("Stopped from the console")
        assert runtime.state == "damping"
        visitor.tab.lift(1)

        arm(lambda: visitor.button("A", True), lambda: visitor.button("A", False))
        runtime.stop("remote")
        arm(lambda: visitor.hold("Enter"), lambda: visitor.release("Enter"))
    visitor.reads("No link to the robot")


def test_after_a_cut_the_runtime_and_the_page_find_each_other_again(visitor, link, caplog):
    with running(link) as runtime:
        visitor.click("go2")
        visitor.reads("Passive")
        (before,) = ask(link, "runtimes")
        with cut_link():
            wait_for(lambda: "cannot stop the robot" in caplog.text)
            visitor.reads("No link to the robot")
        wait_for(lambda: {each["id"] for each in ask(link, "sessions")} - {before["session"]})
        wait_for(lambda: ask(link, "sessions")[0]["viewers"])
        visitor.reads("Not armed")
        visitor.press("Space")
        wait_for(lambda: runtime.state == "damping")


def test_a_link_that_does_not_work_is_refused_with_the_cause(link):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        causes = {
            f"{link}x": "refused the token",
            link.partition("#")[0]: "has no token",
            link.removeprefix("http://"): "begins with http://",
            f"http://127.0.0.1:{unused.getsockname()[1]}/#token=x": "no console answers",
        }
        for wrong, cause in causes.items():
            with pytest.raises(RefusedError, match=cause), running(wrong):
                pass
