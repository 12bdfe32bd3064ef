import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from .visitor import ask, wait_for

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def link(serve, runs):
    """For one test at a time, since a folder of runs has one gateway."""
    with serve(runs) as printed:
        yield printed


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


def test_the_console_can_be_hosted_apart(page, serve, runs):
    from sdr_os_gateway.app import CONSOLE

    files = partial(SimpleHTTPRequestHandler, directory=CONSOLE.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as host:
        Thread(target=host.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{host.server_port}"
        with serve(runs, origins=f'["{origin}"]') as link:
            gateway, _, token = link.partition("#")
            page.goto(f"{origin}/#{token}&gateway={gateway}")
            page.get_by_role("row", name="walker").get_by_role("link", name="Drive").click()
            expect(page.get_by_text("Nobody is driving")).to_be_visible()
        host.shutdown()
