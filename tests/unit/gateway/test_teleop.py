import asyncio
import json
import shutil
from contextlib import ExitStack
from functools import partial
from hashlib import sha256
from itertools import count

import pytest

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

from starlette.websockets import WebSocketDisconnect

from sdr_os.files import write_whole
from sdr_os.policy.export import to_onnx
from sdr_os.runs.checkpoints import Checkpoint
from sdr_os.runs.folder import RunFolder
from sdr_os_gateway.runs.views import checkpoints
from sdr_os_gateway.safety import Interlock
from sdr_os_gateway.teleop.viewer import WINDOW, Viewer

FORWARD, STILL = [0.5, 0, 0], [0, 0, 0]


class Client:
    def __init__(self, socket):
        self.socket, self.seq, self.frame = socket, count(1), 0
        self.number = socket.receive_json()["viewer"]

    def send(self, kind, **fields):
        self.socket.send_text(json.dumps({"type": kind, **fields}))

    def until(self, kind="frame", each=lambda: None, **wanted):
        for _ in range(3000):
            message = self.socket.receive_json()
            self.frame = message.get("frame", self.frame)
            if message["type"] == kind and wanted.items() <= message.items():
                return message
            each()
        raise AssertionError(f"no {kind} with {wanted}")

    def drive(self, velocity=FORWARD, hold=True):
        self.send("drive", seq=next(self.seq), frame=self.frame, hold=hold, velocity=velocity)

    def after_all_that_was_sent(self):
        """A frame may be on its way already, so this marks one with a pause."""
        self.send("pause")
        self.until(paused=True)
        self.send("play")
        return self.until(paused=False)

    def take(self):
        self.send("take")
        self.until(driver=self.number)

    def get_going(self):
        self.take()
        self.drive(hold=False)
        self.until(command=FORWARD, each=self.drive)


@pytest.fixture
def frozen(monkeypatch):
    """No silence and no old picture, so that only the rule under test zeroes the command."""
    monkeypatch.setattr("sdr_os_gateway.safety.STALE_AFTER", 600)
    monkeypatch.setattr(
        "sdr_os_gateway.teleop.session.Interlock", partial(Interlock, clock=lambda: 0.0)
    )


@pytest.fixture
def session(walk_run, gateway, named):
    opened = gateway.post("/api/sessions", json={"run": named("walk")["id"]})
    return f"/api/sessions/{opened.json()['id']}"


@pytest.fixture
def join(gateway, session):
    with ExitStack() as stack:
        yield lambda: Client(stack.enter_context(gateway.websocket_connect(f"{session}/link")))


def test_silence_zeroes_the_command_and_then_latches(join):
    driver = join()
    driver.get_going()
    driver.until(command=STILL)
    driver.until(stop="silence")
    driver.drive(hold=False)
    driver.drive()
    assert driver.until(seq=next(driver.seq) - 1)["command"] == STILL
    driver.until(stop=None, each=lambda: driver.send("arm", frame=driver.frame))


def test_a_delayed_arm_does_not_clear_a_later_stop(frozen, gateway, session, join, monkeypatch):
    def is_refused(**fields):
        driver.send("arm", **fields)
        return "the stop stays" in driver.until("refusal")["cause"]

    monkeypatch.setattr("sdr_os_gateway.safety.LATCH_AFTER", 600)
    driver = join()
    driver.take()
    driver.send("stop")
    seen = driver.until(stop="button")["frame"]
    gateway.post(f"{session}/stop")
    assert is_refused(frame=seen)
    assert is_refused(frame=10**9)
    assert is_refused()
    assert driver.until()["stop"] == "button"
    driver.until(stop=None, each=lambda: driver.send("arm", frame=driver.frame))


def test_an_arm_that_was_formed_on_an_old_picture_is_refused(join, monkeypatch):
    monkeypatch.setattr(Interlock, "_age", lambda self, frame: 3.0 * (self.frame - frame))
    driver = join()
    driver.take()
    driver.send("stop")
    seen = driver.until(stop="button")["frame"]
    driver.until()
    driver.send("arm", frame=seen)
    assert "the stop stays" in driver.until("refusal")["cause"]


def test_a_watcher_can_stop_and_nothing_else(join):
    driver, watcher = join(), join()
    driver.get_going()
    for kind in ("take", "arm", "push", "pause", "reset"):
        watcher.send(kind)
        assert "driv" in watcher.until("refusal", each=driver.drive)["cause"]
    watcher.send("stop")
    assert driver.until(stop="button")["command"] == STILL


def test_a_robots_passed_runs_are_one_set_of_skills(skill_runs, walk_run, gateway):
    """`walk_run` is the newest, but it has failed."""
    (skill_runs / "go2-pose" / "policy.onnx").write_bytes(b"cut short")
    with (skill_runs / "go2-run" / "robot" / "robot.xml").open("a") as model:
        model.write("<!-- another model -->")
    (found,) = gateway.get("/api/skill-sets").json()
    names = [skill["name"] for skill in found["skills"]]
    assert names == ["go2-walk", "go2-stairs", "go2-get-up", "go2-jump"]
    assert gateway.post("/api/skill-sets/none/session").status_code == 404


def test_only_an_armed_driver_may_ask_for_a_skill_and_a_stop_drops_it(frozen, skill_runs, gateway):
    def refusal(mode="jump", **fields):
        driver.send("ask", **{"mode": mode, "frame": driver.frame} | fields)
        return driver.until("refusal")["cause"]

    (found,) = gateway.get("/api/skill-sets").json()
    session = gateway.post(f"/api/skill-sets/{found['id']}/session").json()["id"]
    with gateway.websocket_connect(f"/api/sessions/{session}/link") as socket:
        driver = Client(socket)
        assert "only the driver" in refusal()
        driver.take()
        assert "no skill" in refusal("fly")
        assert "out of range" in refusal(height=2.0)
        driver.send("pause")
        skills, seen = driver.until(paused=True)["skills"], driver.frame
        driver.send("ask", mode="jump", frame=seen)
        driver.until(skills=skills | {"mode": "jump", "waiting": True})
        driver.send("stop")
        assert driver.until(stop="button")["skills"] == skills
        assert "latched" in refusal()
        driver.send("arm", frame=driver.frame)
        driver.until(stop=None)
        assert "up-to-date" in refusal(frame=seen)


def test_a_lost_driver_latches_the_stop(gateway, session, join):
    watcher = join()
    with gateway.websocket_connect(f"{session}/link") as socket:
        Client(socket).get_going()
    assert watcher.until(stop="disconnected", driver=None)["command"] == STILL


@pytest.mark.parametrize("code", [1001, 4001])
def test_a_driver_whose_page_is_left_latches_nothing(frozen, gateway, session, join, code):
    watcher = join()
    with gateway.websocket_connect(f"{session}/link") as socket:
        driver = Client(socket)
        driver.get_going()
        watcher.until(driver=driver.number)
        socket.close(code)
        frame = watcher.until(driver=None)
    assert (frame["stop"], frame["command"], frame["seat_free"]) == (None, STILL, True)


def test_the_best_policy_is_followed_unless_the_driver_chose_a_checkpoint(
    frozen, walk_run, gateway, named, join
):
    def store_as_best(steps):
        model = to_onnx(Checkpoint.read(checkpoints(RunFolder(walk_run))[steps]).policy)
        write_whole(walk_run / "policy.onnx", model)
        gateway.post("/api/sessions", json={"run": named("walk")["id"]})
        return sha256(model).hexdigest()

    driver = join()
    driver.take()
    driver.until(policy_sha256=store_as_best(128))
    driver.send("load", checkpoint=384)
    driver.until(checkpoint=384)
    newest = store_as_best(256)
    assert driver.after_all_that_was_sent()["checkpoint"] == 384
    driver.send("load", checkpoint=None)
    driver.until(checkpoint=None, policy_sha256=newest)


def test_a_run_that_is_replaced_gets_a_new_simulation(
    walk_run, balance_run, gateway, named, session
):
    shutil.rmtree(walk_run)
    shutil.copytree(balance_run, walk_run)
    opened = gateway.post("/api/sessions", json={"run": named("walk")["id"]}).json()
    assert gateway.get(f"/api/sessions/{opened['id']}/stage").json()["robot"] == "cartpole"
    assert gateway.get(f"{session}/stage").status_code == 404


def test_a_stop_by_http(gateway, session):
    gateway.post(f"{session}/stop")
    assert gateway.get("/api/sessions").json()[0]["stop"] == "button"


def test_bad_commands_are_refused_and_never_reach_the_robot(frozen, join):
    driver = join()
    driver.get_going()
    for velocity in ([float("nan"), 0, 0], [float("inf"), 0, 0], [99, 0, 0], ["1", 0, 0], [1]):
        driver.until(command=FORWARD, each=driver.drive)
        driver.drive(velocity)
        driver.until("refusal")
        assert driver.after_all_that_was_sent()["command"] == STILL
    driver.send("drive", seq=0, frame=driver.frame, hold=False, velocity=STILL)
    assert "seq" in driver.until("refusal")["cause"]
    for junk in (b"\xff", b"", b"[]", b'{"type": "fly"}'):
        driver.socket.send_bytes(junk)
        driver.until("refusal")
    driver.send("offer", sdp="")
    assert "does not offer WebRTC" in driver.until("refusal")["cause"]


def test_a_command_that_was_formed_on_an_old_picture_is_dropped(join):
    driver = join()
    driver.take()
    while driver.frame < 30:
        driver.until()
    driver.send("drive", seq=1000, frame=1, hold=False, velocity=STILL)
    driver.until(seq=1, each=lambda: driver.drive(hold=False))


@pytest.mark.parametrize(("text", "times", "code"), [("x" * 20_000, 1, 1009), ("{}", 100, 1008)])
def test_too_much_closes_the_link_with_the_reason(join, monkeypatch, text, times, code):
    monkeypatch.setattr("sdr_os_gateway.teleop.link.MOST_PER_SECOND", 2)
    client = join()
    for _ in range(times):
        client.socket.send_text(text)
    with pytest.raises(WebSocketDisconnect) as closed:
        client.until("nothing")
    assert (closed.value.code, "message" in closed.value.reason) == (code, True)


def test_pause_reset_and_checkpoints(join):
    driver = join()
    driver.take()
    driver.send("pause")
    paused = driver.until(paused=True)
    assert driver.until()["poses"] == paused["poses"]
    driver.send("reset")
    driver.until(time=0)
    driver.send("load", checkpoint=128)
    driver.until(checkpoint=128)
    driver.send("load", checkpoint=5)
    assert "no checkpoint" in driver.until("refusal")["cause"]
    driver.send("play")
    assert driver.until(paused=False, checkpoint=128)["time"] > 0


def test_ending_a_session_tells_its_viewers(gateway, session, join):
    client = join()
    gateway.delete(session)
    with pytest.raises(WebSocketDisconnect) as closed:
        client.until("nothing")
    assert (closed.value.code, gateway.get("/api/sessions").json()) == (4404, [])


def test_an_unwatched_session_ends(gateway, session, monkeypatch, eventually):
    monkeypatch.setattr("sdr_os_gateway.teleop.simulated.UNWATCHED_LIFE", 0)
    eventually(lambda: gateway.get("/api/sessions").json() == [])


def test_everyone_who_opens_a_run_shares_its_simulation(gateway, session, named):
    wanted = {"run": named("walk")["id"]}
    assert session.endswith(gateway.post("/api/sessions", json=wanted).json()["id"])
    assert gateway.post("/api/sessions", json=wanted | {"checkpoint": 128}).status_code == 409


@pytest.mark.parametrize("joined", [False, True])
def test_sessions_are_capped_and_an_abandoned_one_makes_room(
    balance_run, gateway_with, monkeypatch, joined
):
    def open_session(run):
        return gateway.post("/api/sessions", json={"run": run})

    monkeypatch.setattr("sdr_os_gateway.teleop.session.JOINING_TIME", 600 * joined)
    shutil.copytree(balance_run, balance_run.with_name("other"))
    gateway = gateway_with(sessions=1)
    one, other = (run["id"] for run in gateway.get("/api/runs").json())
    first = open_session(one).json()["id"]
    if joined:
        assert open_session(other).status_code == 429
        with gateway.websocket_connect(f"/api/sessions/{first}/link") as socket:
            Client(socket)
            assert open_session(other).status_code == 429
    assert open_session("typo").status_code == 404
    assert [each["id"] for each in gateway.get("/api/sessions").json()] == [first]
    assert open_session(other).is_success
    assert [each["run"] for each in gateway.get("/api/sessions").json()] == [other]


def test_a_run_without_a_best_policy_is_driven_from_its_newest_whole_checkpoint(
    walk_run, gateway, named, eventually
):
    (walk_run / "checkpoints" / "000000000512.safetensors").touch()
    best = (walk_run / "policy.onnx").read_bytes()
    (walk_run / "policy.onnx").unlink()
    opened = gateway.post("/api/sessions", json={"run": named("walk")["id"]})
    assert opened.json()["checkpoint"] == 384
    (walk_run / "policy.onnx").write_bytes(best)
    gateway.post("/api/sessions", json={"run": named("walk")["id"]})
    eventually(lambda: gateway.get("/api/sessions").json()[0]["checkpoint"] is None)


@pytest.mark.parametrize("name", ["policy.onnx", "robot/robot.xml", "robot/robot.toml"])
def test_a_damaged_file_is_named(walk_run, gateway, named, name):
    (walk_run / name).write_text("<")
    response = gateway.post("/api/sessions", json={"run": named("walk")["id"]})
    assert (response.status_code, name in response.json()["cause"]) == (422, True)


def test_a_slow_viewer_gets_the_latest_frame():
    async def watch():
        viewer, sent = Viewer(1), []
        viewer.seen(0)

        async def send():
            while frame := await viewer.next_frame():
                sent.append(int(frame))

        sending = asyncio.create_task(send())
        for frame in range(1, 101):
            viewer.show(frame, str(frame))
            await asyncio.sleep(0)
        viewer.seen(1)
        await asyncio.sleep(0)
        viewer.end()
        await sending
        return sent

    assert asyncio.run(watch()) == [*range(1, WINDOW + 1), 100]
