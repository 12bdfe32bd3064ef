"""Driving, in Chromium and in Firefox. Neither has WebGL here, so they have time for the link."""

import shutil
from hashlib import sha256
from itertools import count
from pathlib import Path
from time import sleep

import pytest

import sdr_os
from sdr_os.files import write_whole
from sdr_os.policy.export import to_onnx
from sdr_os.robots.storage import read_robot, write_robot
from sdr_os.runs.checkpoints import Checkpoint, checkpoint_paths
from sdr_os.runs.folder import RunFolder

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

from sdr_os_gateway.runs.shelf import Shelf

from .browsers import chromium_tabs, firefox_tabs
from .visitor import RIGGING, Visitor, ask, cut_link, cut_webrtc, wait_for

pytestmark = pytest.mark.slow

CROUCH = Path(__file__).parents[3] / "examples" / "tasks" / "crouch.py"
DESKTOP, PHONE = (900, 600), (844, 390)
STILL = [0, 0, 0]
NUMBERS = count()


@pytest.fixture(scope="module")
def croucher(launch_chromium, tmp_path_factory, tiny):
    """A Go2 that only stands, and whose policy takes a height."""
    folder = tmp_path_factory.mktemp("driven") / "croucher"
    settings = tiny | {"training.checkpoint_seconds": 0}
    sdr_os.train(CROUCH, backend="cpu", out=folder, steps=384, settings=settings)
    return folder


@pytest.fixture(scope="module")
def link(serve, croucher):
    pytest.importorskip("aiortc", reason="the extra `webrtc` is not installed")
    with serve(croucher.parent, webrtc="true", sessions="16") as printed:
        yield printed


@pytest.fixture
def run(croucher):
    """A copy for this test alone, so that it has a simulation to itself."""
    folder = shutil.copytree(croucher, croucher.with_name(f"run-{next(NUMBERS)}"))
    yield RunFolder(folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def open_tab(request, chromium, tmp_path_factory):
    if request.param == "chromium":
        with chromium.new_context(has_touch=True) as context:
            yield chromium_tabs(context, RIGGING)
    elif program := shutil.which("firefox-esr") or shutil.which("firefox"):
        with firefox_tabs(program, tmp_path_factory.mktemp("firefox"), RIGGING) as opener:
            yield opener
    else:
        pytest.skip("Firefox is not on the PATH")


@pytest.fixture(scope="module")
def spare_tabs(open_tab):
    """Opening a tab takes seconds, so each test leaves its own to the next."""
    return []


@pytest.fixture
def visit(open_tab, spare_tabs, link, run):
    """Opens the run's simulation."""

    def arrive(size=DESKTOP):
        visitor = Visitor(spare_tabs.pop() if spare_tabs else open_tab())
        visitors.append(visitor)
        visitor.tab.resize(*size)
        visitor.tab.go(link)
        visitor.until("location.hash === '#/runs'")
        visitor.evaluate(f"location.hash = '/drive/{Shelf(run.path.parent).id_of(run)}'")
        visitor.until("window.latest")
        return visitor

    visitors = []
    yield arrive
    for visitor in visitors:
        if not visitor.tab.closed:
            visitor.tab.let_go()
            visitor.tab.go("about:blank")
            spare_tabs.append(visitor.tab)


@pytest.fixture
def driver(visit):
    visitor = visit()
    visitor.take_the_controls()
    yield visitor
    assert visitor.evaluate("faults") == []


def test_a_second_finger_works_every_button(visit):
    driver = visit(PHONE)
    driver.take_the_controls()
    driver.tab.touch(1, *driver.place("move", down=0.2))
    driver.until("latest.command[0] > 0")
    driver.tap("Pause", finger=2)
    driver.until("latest.paused")
    driver.tap("Reset", finger=2)
    driver.until("latest.time === 0")
    driver.tap("Push", finger=2)
    driver.tap("Play", finger=2)
    driver.until("!latest.paused && latest.command[0] > 0 && asked.includes('push')")

    driver.tab.touch(2, *driver.place("Stop"))
    driver.until("latest.stop === 'button' && latest.command[0] === 0")
    driver.tab.lift(2)
    driver.tap("Re-arm", finger=2)
    driver.reads("Let go first")
    driver.tab.lift(1)

    driver.tap("Pause", finger=1)
    driver.until("latest.paused")
    assert driver.heard()["paused"], "a lone finger's click must not press it again"


def test_on_a_phone_a_slider_shares_the_screen_with_the_stick_and_the_stop(driver):
    for width, height in (PHONE, PHONE[::-1]):
        driver.tab.resize(width, height)
        driver.until(f"innerHeight === {height}")
        for name in ("Stop", "move", "Height"):
            box = driver.evaluate(f"control('{name}').getBoundingClientRect().toJSON()")
            assert 0 <= box["top"] < box["bottom"] <= height, name
            assert 0 <= box["left"] < box["right"] <= width, name


def test_keys_are_heard_whatever_has_the_focus(driver):
    driver.drive_forward()
    driver.click("Checkpoint")
    driver.reads("After 128 steps")
    driver.release("w")
    assert driver.heard()["command"] == STILL
    for key in ("Space", "Escape"):
        driver.press(key)
        driver.until("latest.stop === 'button'")
        driver.rearm()
        driver.click("Checkpoint")
    assert driver.evaluate("document.querySelector('main select')") is None

    driver.click("Speed")
    speed = driver.evaluate("control('Speed').value")
    driver.hold("ArrowUp")
    driver.until("latest.command[0] > 0")
    assert driver.evaluate("control('Speed').value") == speed
    # The browser's own menu would keep the key's release from the page.
    driver.tab.click_at(300, 300, button=2)
    driver.until("latest.command[0] === 0")


def test_enter_rearms_unless_the_button_was_reached_with_tab(driver):
    driver.click("Push")
    driver.press("Space")
    driver.reads("Stop latched")
    driver.press("Enter")
    driver.until("latest.stop === null")
    assert driver.evaluate("asked.filter((type) => type === 'push').length") == 1
    driver.press("Tab")
    driver.press("Enter")
    driver.until("latest.paused")


def test_a_further_input_counts_only_while_held_and_heard(driver, run):
    tall = read_robot(run.robot).height
    driver.click("Height", across=0.99)
    assert driver.heard()["inputs"] == {}
    driver.hold("h")
    driver.until("latest.inputs.height")
    assert driver.evaluate("[latest.inputs.height, latest.command]") == [[tall], STILL]
    driver.click("Height", across=0.01)
    driver.until(f"latest.inputs.height?.[0] === {0.7 * tall}")

    # The cut also parts the test from Firefox. It must outlast the wait before the stop latches.
    with cut_link():
        sleep(2.5)
    driver.reads("Stop latched")
    if driver.evaluate("latest.driver") is None:
        driver.take_the_controls()
    assert driver.evaluate("[latest.stop, latest.inputs]") == ["silence", {}]
    driver.rearm()
    driver.reads("Let go first")
    assert driver.heard()["inputs"] == {}


def test_leaving_frees_the_seat_and_latches_nothing(visit, link, run):
    def session():
        return next(each for each in ask(link, "sessions") if each["run"] == run_id)

    def leave(how):
        driver.take_the_controls()
        assert session()["has_driver"]
        how()
        wait_for(lambda: not session()["has_driver"])
        assert session()["stop"] is None

    def reload_without_a_word():
        """The last message of a page that is going may never be heard."""
        driver.evaluate("window.unheard = 'leave'")
        driver.tab.reload()

    def come_back():
        driver.tab.go(f"{link.partition('#')[0]}#/drive/{run_id}")

    driver, run_id = visit(), Shelf(run.path.parent).id_of(run)
    leave(lambda: driver.click("Runs"))
    come_back()
    leave(driver.tab.reload)
    leave(reload_without_a_word)
    leave(lambda: driver.tab.go("about:blank"))
    come_back()
    leave(driver.tab.close)


def test_the_present_best_policy_is_driven_and_a_replaced_run_is_not(driver, run, balancer):
    better = to_onnx(Checkpoint.read(checkpoint_paths(run)[0]).policy)
    assert better != run.onnx.read_bytes()
    write_whole(run.onnx, better)
    driver.until(f"latest.policy_sha256 === '{sha256(better).hexdigest()}'")

    shutil.rmtree(run.path)
    shutil.copytree(balancer, run.path)
    driver.click("Start another")
    driver.reads("This policy takes no drive command")


def test_two_tabs_keep_each_others_preferences(visit):
    one, other = visit(), visit()
    one.click("Controls")
    one.click("Dead zone", across=0.99)
    other.click("Speed", across=0.01)
    one.until("control('Speed').value === '0.1'")
    one.tab.reload()
    one.until("control('Speed')")
    assert one.evaluate("[control('Dead zone').value, control('Speed').value]") == ["0.5", "0.1"]


def test_a_watcher_is_told_what_happens_and_offered_only_a_free_seat(visit, run):
    robot = read_robot(run.robot)
    limp = tuple(joint.model_copy(update={"effort_limit": 0.01}) for joint in robot.joints)
    write_robot(robot.model_copy(update={"joints": limp}), run.robot.parent)
    watcher, driver = visit(), visit()
    driver.take_the_controls()
    watcher.reads("someone else is driving")
    watcher.reads("It has fallen")
    driver.click("Pause")
    watcher.reads("It is paused")
    watcher.click("Stop")
    watcher.reads("Someone else has the controls")
    assert watcher.evaluate("[control('Height').disabled, !control('Take the')]") == [True, True]
    driver.click("Let go")
    watcher.take_the_controls()


def test_a_key_that_was_already_down_must_be_let_go_first(visit):
    driver = visit()
    driver.hold("w")
    driver.take_the_controls()
    driver.reads("Let go first")
    assert driver.heard()["command"] == STILL
    driver.release("w")
    driver.reads("You are driving")
    driver.drive_forward()

    # Of a key that went down on another page, only the repeats arrive.
    driver.click("Runs")
    driver.reads("Every training")
    driver.evaluate("history.back()")
    driver.click("Take the controls")
    driver.hold("w")
    driver.reads("Let go first")


def test_a_gamepad_does_everything_and_stops_when_it_is_unplugged(visit):
    def press(name, outcome):
        driver.button(name, True)
        driver.until(outcome)
        driver.button(name, False)
        driver.heard()

    driver = visit()
    driver.reads("a gamepad's A")
    press("A", "latest.driver !== null")
    driver.evaluate("pad.axes = [-1, 0, 1, 0]")
    assert driver.heard()["command"] == STILL
    driver.button("bumper", True)
    driver.until("latest.command[1] > 0 && latest.command[2] < 0")
    press("B", "latest.stop === 'button' && !latest.command.some(Boolean)")
    press("A", "latest.stop === null && latest.must_let_go")
    driver.button("bumper", False)
    press("Menu", "latest.paused")
    press("Y", "latest.time === 0")
    driver.button("bumper", True)
    driver.until("latest.command[1] > 0")
    driver.evaluate("pads = [null]")
    assert driver.heard()["command"] == STILL


def test_driving_goes_on_over_the_websocket_when_webrtc_fails(driver):
    driver.until("sentBy === 'RTCDataChannel' && cameBy === 'RTCDataChannel'")
    seat = driver.evaluate("latest.driver")
    with cut_webrtc():
        driver.until("sentBy === 'WebSocket' && cameBy === 'WebSocket'")
        driver.reads("WebSocket")
        # On a busy machine the change can take the two seconds that latch the stop.
        if driver.heard()["stop"]:
            driver.rearm()
        driver.drive_forward()
        assert driver.evaluate("latest.driver") == seat


def test_without_webgl_it_says_so_and_no_banner_or_toast_covers_the_view(driver, run):
    driver.reads("The 3D view needs WebGL 2")
    assert "TypeError" not in driver.text()
    driver.click("Stop")
    checkpoint_paths(run)[0].write_bytes(b"")
    for width, height in (PHONE, DESKTOP, (390, 844)):
        driver.tab.resize(width, height)
        driver.click("Checkpoint")
        driver.click("After 128 steps")
        driver.until("document.querySelector('.toast .notice')")
        banner, toast, view, stick = driver.evaluate(
            "['.banner', '.toast', '.world', '[data-stick]']"
            ".map((name) => document.querySelector(name).getBoundingClientRect().toJSON())"
        )
        assert max(banner["bottom"], toast["bottom"]) <= view["top"]
        assert stick["bottom"] <= height
