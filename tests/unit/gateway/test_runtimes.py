"""A robot's runtime and its session, in step with each other on a clock that the test moves."""

import json
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

from starlette.websockets import WebSocketDisconnect

from sdr_os.api import InputError
from sdr_os_deploy.driver import Options
from sdr_os_deploy.drivers.sim import Simulated
from sdr_os_deploy.policy import OnnxPolicy
from sdr_os_deploy.runtime import TICK, Runtime
from sdr_os_deploy.skills import Skills
from sdr_os_deploy.sources.console import PERIOD, ROUTE, Relay, introduction
from sdr_os_gateway.runtimes.messages import Introduction, Report
from sdr_os_gateway.runtimes.session import RuntimeSession
from sdr_os_gateway.safety import Interlock, InterlockError
from sdr_os_gateway.teleop.messages import Action, Ask, Drive, Operate

FIXTURES = Path(__file__).parents[2] / "fixtures"
WALK = FIXTURES / "policies" / "go2-walk.onnx"
FORWARD, STILL = [0.5, 0, 0], [0, 0, 0]


class Real(Simulated):
    real, heat = True, 40.0

    def read(self):
        return replace(super().read(), battery=0.5, temperatures=np.full(12, self.heat))


class Robot:
    def __init__(self, *files):
        self.now, policies = 0.0, [OnnxPolicy(file) for file in files]
        self.driver = Real(Options(metadata=policies[0].metadata, clock=lambda: self.now))
        self.driver.connect()
        self.runtime = Runtime(self.driver, Skills(policies), self.driver.read())
        self.runtime.begin()
        self.relay, self.introduction = Relay(self.runtime), introduction(self.runtime, "test")

    def report(self):
        for _ in range(round(PERIOD / TICK)):
            self.now += TICK
            self.runtime.tick()
        return self.relay.report()


class Console:
    """One driver. Its heartbeat carries `held`, and `down` says which ways the link is cut."""

    def __init__(self, robot, stack):
        self.robot, self.runtime = robot, robot.runtime
        self.session = RuntimeSession(Introduction(**robot.introduction), None)
        self.session._publish = lambda _, text: setattr(self, "frame", json.loads(text))
        self.watch = lambda: stack.enter_context(self.session.watching()).number
        self.viewer, self.held, self.down, self._seq = self.watch(), None, set(), count(1)
        self.spend(PERIOD)
        self.send("take")

    def send(self, kind, viewer=None, **fields):
        viewer, fields = viewer or self.viewer, {"frame": self.frame["frame"], **fields}
        if kind in ("arm_robot", "stand", "run"):
            self.session.operate(viewer, Operate(type=kind, **fields))
        elif kind == "ask":
            self.session.ask(viewer, Ask(type=kind, **fields))
        else:
            self.session.act(viewer, Action(type=kind, **fields))

    def spend(self, seconds):
        for _ in range(round(seconds / PERIOD)):
            report = self.robot.report()
            if "from the robot" not in self.down:
                self.session.hear(Report.model_validate_json(json.dumps(report)))
            while "to the robot" not in self.down and not self.session.outbox.empty():
                self.robot.relay.obey(self.session.outbox.get_nowait())
            if "browser" not in self.down and self.session.interlock.driver == self.viewer:
                fields = {"hold": bool(self.held), "velocity": tuple(self.held or STILL)}
                beat = Drive(type="drive", seq=next(self._seq), frame=self.frame["frame"], **fields)
                self.session.drive(self.viewer, beat)
        return self.frame

    def start(self):
        self.send("arm_robot")
        self.send("stand")
        assert self.spend(2.2)["runtime"]["standing"]
        self.send("run")
        assert self.spend(0.1)["runtime"]["state"] == "policy"

    @property
    def obeyed(self):
        return list(self.runtime.skills.commanded.get("command", STILL))


@pytest.fixture
def connect(monkeypatch):
    def call(*files):
        robot = Robot(*files)
        timed = partial(Interlock, clock=lambda: robot.now)
        monkeypatch.setattr("sdr_os_gateway.teleop.session.Interlock", timed)
        return Console(robot, stack)

    with ExitStack() as stack:
        yield call


@pytest.fixture
def console(connect):
    return connect(WALK)


@pytest.fixture
def walking(console):
    console.start()
    console.held = FORWARD
    console.spend(0.1)
    assert console.obeyed == FORWARD
    return console


def test_nothing_moves_until_the_driver_arms_it_on_purpose(console):
    for kind, fields in [("stand", {}), ("run", {}), ("ask", {"mode": "walk"})]:
        with pytest.raises(InterlockError, match="latched"):
            console.send(kind, **fields)
    with pytest.raises(InputError, match="only a simulation"):
        console.send("arm")
    with pytest.raises(InterlockError, match="only the driver"):
        console.send("arm_robot", console.watch())
    console.send("arm_robot")
    assert console.spend(0.1)["stop"] is None
    console.send("run")
    runtime = console.spend(0.1)["runtime"]
    assert (runtime["state"], "not standing" in runtime["refusal"]) == ("passive", True)
    assert console.spend(4)["runtime"]["refusal"] == ""


def test_the_driver_is_told_when_a_dead_motor_keeps_the_policy_from_starting(console):
    console.robot.driver.write = lambda _: None
    console.send("arm_robot")
    console.send("stand")
    console.spend(2.2)
    console.send("run")
    runtime = console.spend(0.7)["runtime"]
    assert (runtime["state"], "did not start" in runtime["refusal"]) == ("stand", True)


def test_a_control_that_was_held_before_the_policy_began_must_be_let_go(console):
    console.send("arm_robot")
    console.spend(0.1)
    console.held = FORWARD
    console.start()
    assert (console.spend(0.2)["must_let_go"], console.obeyed) == (True, STILL)
    for console.held in (None, FORWARD):
        console.spend(0.1)
    console.spend(2)
    assert console.robot.driver.data.qpos[0] > 0.6


@pytest.mark.parametrize("cut", ["browser", "from the robot", "to the robot"])
def test_a_link_that_is_cut_zeroes_the_command_and_the_robot_stays_up(walking, cut):
    walking.down = {cut}
    walking.spend(0.26)
    assert (walking.obeyed, walking.runtime.state) == (STILL, "policy")


def test_a_silent_driver_must_arm_it_again(walking):
    walking.down = {"browser"}
    walking.spend(2.1)
    walking.down = set()
    assert (walking.spend(0.2)["stop"], walking.obeyed) == ("silence", STILL)


def test_a_new_driver_must_arm_it_again(walking):
    walking.send("leave")
    walking.viewer = walking.watch()
    walking.send("take")
    assert (walking.spend(0.2)["stop"], walking.obeyed) == ("unarmed", STILL)


@pytest.mark.parametrize("source", ["console", "remote"])
def test_a_stop_from_anyone_damps_and_disarms(walking, source):
    if source == "console":
        walking.send("stop", walking.watch())
    else:
        walking.runtime.stop(source)
    frame = walking.spend(2 * PERIOD)
    assert (frame["runtime"]["state"], bool(frame["stop"])) == ("damping", True)
    assert source in frame["runtime"]["cause"]
    with pytest.raises(InterlockError, match="latched"):
        walking.send("stand")


@pytest.mark.parametrize("meanwhile", ["time", "a stop"])
def test_a_request_that_the_network_held_up_is_dropped(console, meanwhile):
    console.send("arm_robot")
    console.send("stand")
    console.down = {"to the robot", "from the robot"}
    console.spend(0.6 if meanwhile == "time" else PERIOD)
    if meanwhile == "a stop":
        console.runtime.stop("remote")
    console.down = set()
    assert "too late" in console.spend(0.1)["runtime"]["refusal"]
    assert console.runtime.state in ("passive", "damping")


def test_a_stop_gets_through_behind_everything_that_waits(walking):
    walking.down = {"to the robot"}
    walking.spend(1)
    walking.send("stop")
    walking.down = set()
    walking.spend(PERIOD)
    assert walking.runtime.state == "damping"


def test_a_guard_disarms_it_and_must_be_reset(walking):
    walking.robot.driver.heat = 90.0
    frame = walking.spend(0.1)
    assert (frame["stop"], frame["runtime"]["guard"]) == ("unarmed", "temperature")
    walking.robot.driver.heat = 40.0
    walking.send("arm_robot")
    walking.send("stand")
    assert "`reset`" in walking.spend(0.1)["runtime"]["refusal"]
    walking.send("reset")
    frame = walking.spend(0.1)
    assert (frame["stop"], frame["runtime"]["guard"]) == ("unarmed", None)


def test_the_console_gives_way_to_another_source_and_says_why(console):
    console.start()
    console.runtime.drive("remote", {"command": [0, 0.25, 0]})
    console.held = FORWARD
    console.send("ask", mode="walk")
    runtime = console.spend(0.2)["runtime"]
    assert (console.obeyed, runtime["refusal"]) == ([0, 0.25, 0], "The remote is driving.")
    console.runtime.stand()
    assert "told it to stand" in console.spend(0.2)["runtime"]["refusal"]
    assert console.obeyed == STILL


def test_a_robot_that_fell_gets_up_once_it_is_armed_and_asked(connect):
    console = connect(*(FIXTURES / "skills" / f"{task}.onnx" for task in ("walk", "get-up")))
    console.start()
    body = console.robot.driver.data
    body.qpos[2:7] = (0.3, 0, 1, 0, 0)
    frame = console.spend(2)
    assert (frame["runtime"]["guard"], frame["stop"], frame["fallen"]) == ("tilt", "unarmed", True)
    console.send("arm_robot")
    console.send("ask", mode="get-up")
    console.held = FORWARD
    frame = console.spend(6)
    assert (frame["skills"]["skill"], frame["must_let_go"], console.obeyed) == ("walk", True, STILL)
    assert body.qpos[2] == pytest.approx(console.robot.driver.description.height, abs=0.05)


def test_a_robot_that_calls_is_listed_and_drawn_as_it_is_measured(gateway, eventually):
    robot = Robot(WALK)
    with gateway.websocket_connect(ROUTE) as socket:
        socket.send_json(robot.introduction)
        assert socket.receive_json() == {"type": "welcome"}
        (listed,) = gateway.get("/api/runtimes").json()
        assert (listed["robot"], listed["real"], listed["tasks"]) == ("go2", True, ["walk"])
        session = f"/api/sessions/{listed['session']}"
        assert gateway.get(f"{session}/stage").json()["runtime"] == {"driver": "test", "real": True}
        with gateway.websocket_connect(f"{session}/link") as browser:
            browser.receive_json()
            socket.send_json(robot.report())
            frame = browser.receive_json()
        assert socket.receive_json()["armed"] is False
        gateway.post(f"{session}/stop")
        assert socket.receive_json() == {"type": "stop"}
    assert (frame["runtime"]["battery"], frame["runtime"]["state"]) == (0.5, "passive")
    assert frame["runtime"]["temperatures"]["FL_calf_joint"] == 40
    drawn, true = np.reshape(frame["poses"], (-1, 7))[1:, :3], robot.driver.data.xpos[1:]
    assert drawn - drawn[0] == pytest.approx(true - true[0], abs=0.005)
    assert drawn[0, 2] == pytest.approx(true[0, 2], abs=0.02)
    eventually(lambda: gateway.get("/api/runtimes").json() == [])


def test_an_unknown_robot_is_driven_undrawn_and_nonsense_ends_its_session(gateway):
    robot = Robot(WALK)
    with gateway.websocket_connect(ROUTE) as socket:
        socket.send_json(robot.introduction | {"robot": "home-built", "from_a_later_release": 1})
        socket.receive_json()
        (session,) = gateway.get("/api/sessions").json()
        assert gateway.get(f"/api/sessions/{session['id']}/stage").json()["shapes"] == []
        socket.send_json(robot.report() | {"battery": float("nan")})
        with pytest.raises(WebSocketDisconnect) as closing:
            socket.receive_json()
    assert "battery" in closing.value.reason
    assert gateway.get("/api/sessions").json() == []
