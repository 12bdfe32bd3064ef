import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from threading import Thread

import pytest

import sdr_os

from .visitor import RIGGING, ask, stop_trainings, wait_for, wait_for_training

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
PAW = Path(__file__).parents[3] / "examples" / "tasks" / "paw.py"
WITH_A_CLOCK = """
from sdr_os.tasks import Sensor
plain = build

def build(robot):
    return plain(robot).with_sensor("clock", Sensor(term=lambda s: s.time[:, None], rest=(0,)))
"""


@pytest.fixture(scope="module")
def origin():
    """Of a plain web server that has the console's files."""
    from sdr_os_gateway.app import CONSOLE

    files = partial(SimpleHTTPRequestHandler, directory=CONSOLE.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as host:
        Thread(target=host.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{host.server_port}"
        host.shutdown()


@pytest.fixture(scope="module")
def link(serve, runs, origin):
    with serve(runs, origins=f'["{origin}"]') as printed:
        yield printed


@pytest.fixture(autouse=True)
def idle_afterwards(link):
    yield
    stop_trainings(link)


def press(page, name):
    page.get_by_role("button", name=name).click()


def test_start_a_run_watch_it_learn_drive_it_meanwhile_and_stop_it(page, link):
    page.goto(link)
    press(page, "New run")
    page.get_by_label("Name").fill("from the form")
    page.get_by_text("More settings").click()
    page.get_by_label("Settings").fill("training.env=32")
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'training.envs'?")
    page.get_by_label("Settings").fill("training.envs=32\ntraining.checkpoint_seconds=2\nthreads=1")
    press(page, "Start training")
    wait_for_training(link, "from the form")

    reward = page.get_by_role("figure", name="Reward", exact=True)
    picture = reward.locator("canvas").element_handle()
    for _ in range(2):
        before = picture.evaluate("canvas => canvas.toDataURL()")
        expect(reward.locator("b")).not_to_have_text(reward.locator("b").inner_text())
        page.wait_for_timeout(200)
        assert picture.evaluate("canvas => canvas.toDataURL()") != before
    expect(page.get_by_role("figure", name="Reward terms")).to_contain_text("Track velocity")

    page.get_by_role("main").get_by_role("link", name="Drive").click()
    press(page, "Take the controls")
    press(page, "Checkpoint")
    checkpoints = page.get_by_role("group", name="Checkpoints")
    newest = checkpoints.get_by_role("button", name="After").first
    expect(newest).not_to_have_attribute("value", newest.get_attribute("value"))
    wanted = newest.get_attribute("value")
    checkpoints.locator(f"[value='{wanted}']").dispatch_event("click")
    wait_for(lambda: [each["checkpoint"] for each in ask(link, "sessions")] == [int(wanted)])

    page.get_by_role("link", name="from the form").click()
    press(page, "Stop training")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()


def test_results_downloads_comparison_and_names_that_stay_text(page, link, runs):
    shutil.copytree(runs / "walker", runs / MARKUP)
    page.goto(link)
    for name in ("walker", MARKUP):
        page.get_by_label(f"Compare {name}").check()
    press(page, "Compare 2")
    expect(page.get_by_role("figure", name="Reward", exact=True)).to_contain_text(MARKUP)
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_role("row", name="Falls")).to_contain_text(re.compile("[≤>] 0"))
    with page.expect_download() as saving:
        page.get_by_role("button", name="Policy", exact=True).click()
    assert saving.value.path().read_bytes() == (runs / "walker" / "policy.onnx").read_bytes()


def test_the_token_leaves_the_address_bar_and_preferences_are_kept(page, link):
    page.goto(link.partition("#")[0] + "#token=wrong")
    expect(page.get_by_role("alert")).to_contain_text("token was refused")
    page.goto(link)
    page.get_by_role("link", name="Controls").click()
    assert "token" not in page.url
    page.get_by_label("Dead zone").fill("0.3")
    page.reload()
    expect(page.get_by_label("Dead zone")).to_have_value("0.3")
    page.keyboard.down("s")
    expect(page.get_by_role("region", name="Command")).to_contain_text("\N{MINUS SIGN}0.70")


def test_the_console_hosted_apart_draws_the_robot(page_with_webgl, link, origin):
    image = pytest.importorskip("PIL.Image", reason="pillow is not installed")

    def light_pixels():
        """The Go2 is the only light thing in the middle of the view."""
        view = page.screenshot(clip={"x": 150, "y": 220, "width": 150, "height": 100})
        return sum(image.open(BytesIO(view)).convert("L").histogram()[150:])

    page, (gateway, _, token) = page_with_webgl, link.partition("#")
    page.goto(f"{origin}/#{token}&gateway={gateway}")
    page.get_by_role("row", name="walker").get_by_role("link", name="Drive").click()
    expect(page.get_by_text("Nobody is driving")).to_be_visible()
    expect(page.get_by_label("in simulation")).to_have_attribute("aria-busy", "false")
    wait_for(lambda: light_pixels() > 300)


def test_a_task_file_is_shown_by_its_name_and_driven_by_sliders_with_its_sensors_at_rest(
    page, link, runs, tiny
):
    Path("mine.py").write_text(PAW.read_text() + WITH_A_CLOCK)
    sdr_os.train("mine.py", backend="cpu", out=runs / "mine", steps=128, settings=tiny)
    page.add_init_script(RIGGING)
    page.goto(link)
    page.get_by_role("link", name=re.compile("^mine.*paw · go2")).click()
    expect(page.get_by_role("row", name="Time not on three legs")).to_be_visible()
    page.get_by_role("main").get_by_role("link", name="Drive").click()
    press(page, "Take the controls")
    expect(page.get_by_role("status").first).to_contain_text("own sensors are held at rest")
    expect(page.get_by_role("alert")).to_contain_text("held at rest: clock")
    expect(page.get_by_text("Set the sliders, and hold")).to_be_visible()
    expect(page.get_by_role("slider")).to_have_count(3)
    page.get_by_label("Paw 3").fill("1")
    page.wait_for_function("() => latest.seq > 0")
    page.keyboard.down("h")
    obeyed = page.wait_for_function("() => latest.inputs.paw").json_value()
    assert obeyed == pytest.approx([0.32, 0.14, -0.08])


def test_a_run_s_replay_plays_and_can_be_held_at_any_moment(page, link):
    page.goto(link)
    page.get_by_role("link", name=re.compile("^walker")).click()
    replay = page.get_by_role("region", name="Replay")
    time = replay.get_by_label("Time in the trial")
    expect(replay).to_contain_text(re.compile(r"Replay of trial \d+ of \d+"))
    expect(time).not_to_have_value("0")
    time.fill("99")
    expect(replay.get_by_role("button", name="Play")).to_be_visible()
    expect(replay).to_contain_text(re.compile(r"2\.0 s.*forward .* m/s"))
