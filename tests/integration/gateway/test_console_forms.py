"""Signing in, starting and comparing runs, backends and uploads, as a person meets them."""

import json
import os
import re
import shutil
import tomllib
import zipfile
from contextlib import ExitStack

import pytest
import tomli_w

from sdr_os.plugins.registry import installed
from sdr_os.robots.storage import BUILTIN
from sdr_os.runs.metrics import last_row

from .visitor import ask, stop_trainings, wait_for_training

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

pytestmark = pytest.mark.slow

PLUGIN = """
from sdr_os.api import BackendDescriptor, Probe, hookimpl
SDR_OS_API = 1

@hookimpl
def register_backends():
    yield BackendDescriptor(
        name="abacus", summary="Beads", probe=lambda *_: Probe(reason="it has no beads"),
        start=print, library="numpy", kind="cpu", priority=-1, learner="", isolate_probe=False,
    )
"""


@pytest.fixture(scope="module")
def folder(chromium, tmp_path_factory):
    return tmp_path_factory.mktemp("forms")


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    return tmp_path_factory.mktemp("plugins")


@pytest.fixture(scope="module")
def link(serve, folder, plugins):
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(plugins), prepend=os.pathsep)
            printed = stack.enter_context(serve(folder))
        yield printed


@pytest.fixture(scope="module")
def passed(folder, balancer):
    return shutil.copytree(balancer, folder / "passed")


@pytest.fixture(autouse=True)
def idle_afterwards(link):
    yield
    stop_trainings(link)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def copy(run, name, receipt, **settings):
    made = shutil.copytree(run, run.with_name(name))
    config = tomllib.loads((made / "config.toml").read_text())
    (made / "config.toml").write_text(tomli_w.dumps(config | settings))
    (made / "receipt.json").write_text(
        json.dumps(json.loads((made / "receipt.json").read_text()) | receipt)
    )


def test_signing_in_is_corrected_in_place_and_there_is_a_way_out(page, link):
    address, _, token = link.partition("/#token=")
    gateway, typed = page.get_by_label("Gateway"), page.get_by_label("Token")
    page.goto(address)
    gateway.fill(f"{address}/typo")
    typed.fill(token[:-1])
    press(page, "Connect")
    expect(page.get_by_role("alert")).to_contain_text(f"No gateway answers at {address}/typo")
    assert "typo" not in page.evaluate("JSON.stringify(localStorage)")
    gateway.fill(address)
    press(page, "Connect")
    expect(page.get_by_role("alert")).to_contain_text("token was refused")
    expect(typed).to_have_value(token[:-1])

    for field in (typed, gateway):
        field.fill(link)
        press(page, "Connect")
        expect(page.get_by_role("heading", level=1)).to_have_text("Runs")
        press(page, "Sign out")
        assert token not in page.evaluate("JSON.stringify(localStorage)")

    page.goto(f"{link}&gateway={address}/typo")
    press(page, "Sign out")
    expect(gateway).to_have_value(address)


def test_the_form_refuses_what_cannot_train_says_why_and_is_never_lost(page, link):
    settings, before = page.get_by_label("Settings"), ask(link, "runs")
    page.goto(link)
    page.get_by_role("button", name="New run").first.click()
    page.get_by_label("Backend").select_option("cpu")
    page.get_by_label("Name").fill("mine")
    page.get_by_text("More settings").click()
    for typed, words in (
        ("device=1", "no CPU number 1.Leave out device."),
        ("training.envs=1\ntraining.horizon=1", "training.horizon is 1."),
        ("trainig.envs=8", "Did you mean 'training.envs'?"),
        ("randomisation.noise.giro=0.1", "Did you mean 'randomisation.noise.gyro'?"),
        ("rewards.fidget=\N{MINUS SIGN}0.5", "typographic minus or dash.Write rewards.fidget=-0.5"),
        ("network.activation=\u201celu\u201d", "quotation marks.Write network.activation=elu"),
    ):
        settings.fill(typed)
        press(page, "Start training")
        expect(page.get_by_role("alert")).to_contain_text(words)
    assert ask(link, "runs") == before

    page.keyboard.press("Escape")
    # As after a restart of the gateway, whose new link is opened.
    page.goto("about:blank")
    page.goto(link)
    page.get_by_role("button", name="New run").first.click()
    expect(settings).to_be_visible()
    expect(settings).to_have_value(typed)
    expect(page.get_by_label("Backend")).to_have_value("cpu")
    expect(page.get_by_label("Name")).to_have_value("mine")
    press(page, "Clear")
    expect(settings).to_have_value("")


def test_a_comparison_names_the_best_and_says_how_the_runs_differ(page, link, passed):
    term = next(
        key for key in last_row(passed / "metrics.jsonl") if key.startswith("reward/")
    ).split("/")[1]
    copy(passed, "slow", {"seconds_to_pass": 90.0, "steps_to_pass": 9000}, rewards={term: 50.0})
    copy(passed, "quick", {"seconds_to_pass": 20.0, "steps_to_pass": 2000})
    copy(passed, "never", {"passed": False, "seconds_to_pass": None, "steps_to_pass": None})
    page.goto(link)
    for name in ("never", "slow", "quick"):
        page.get_by_label(f"Compare {name}").check()
    press(page, "Compare 3")

    def row(name):
        return page.get_by_role("row", name=name).get_by_role("cell")

    expect(page.get_by_text("Best: quick. It passed in the fewest seconds.")).to_be_visible()
    expect(page.locator("th[scope=col]")).to_have_text(["quick Best", "slow", "never"])
    expect(row("Verdict")).to_have_text(["Passed", "Passed", "Not passed"])
    expect(row("Seconds to pass")).to_have_text(["20.0", "90.0", "\N{EN DASH}"])
    expect(row("Steps to pass")).to_have_text(["2K", "9K", "\N{EN DASH}"])
    usual = re.compile(r"^-?[\d.]+ \(default\)$")
    expect(row(f"rewards.{term} default")).to_have_text([usual, "50.0", usual])
    expect(row("leaning").first).to_contain_text(re.compile("[≤≥]"))
    expect(page.get_by_role("alert")).to_contain_text("Reward weights differ")


def test_a_passed_run_stays_passed_when_more_training_is_stopped(page, link, passed):
    def run():
        return next(each for each in ask(link, "runs") if each["name"] == "passed")

    steps = run()["steps"]
    page.goto(link)
    page.get_by_role("link", name=re.compile("^passed")).click()
    press(page, "Train more")
    page.get_by_label("Steps in all").fill(str(10**11))
    press(page, "Go on")
    wait_for_training(link, "passed", beyond=steps)
    assert run()["status"] == "running"
    press(page, "Stop training")
    expect(page.get_by_role("button", name="Train more")).to_be_visible()
    expect(page.get_by_text("Every check passed")).to_be_visible()
    assert run()["status"] == "passed"


def test_runs_can_be_told_apart_on_a_phone_and_resumed_to_a_number_of_steps(page, link, passed):
    name = "balance-cartpole-with-a-long-name-20260101-120001"
    (shutil.copytree(passed, passed.with_name(name)) / "receipt.json").unlink()
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(link)
    entry = page.get_by_role("link", name=name)
    assert entry.locator("b").evaluate("name => name.scrollWidth <= name.clientWidth")
    expect(entry.get_by_text(re.compile(r"steps · \d+"))).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    entry.click()
    press(page, "Resume")
    page.get_by_label("Steps in all").fill(str(10**10))
    with page.expect_response("**/resume") as answer:
        press(page, "Go on")
    assert (answer.value.status, answer.value.request.post_data_json) == (202, {"steps": 10**10})
    press(page, "Stop training")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()


def test_backends_that_are_missing_are_offered_and_a_new_one_needs_no_restart(page, link, plugins):
    page.goto(link)
    page.get_by_role("link", name="Backends").click()
    for name in ("cpu", "cuda", "rocm", "mlx"):
        words = "From" if name in installed().backends else f'pip install ".[{name}'
        expect(page.get_by_role("region", name=name)).to_contain_text(words)
    (plugins / "abacus.py").write_text(PLUGIN)
    (record := plugins / "abacus-1.dist-info").mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: abacus\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[sdr_os]\nabacus = abacus\n")
    press(page, "Probe again")
    expect(page.get_by_role("region", name="abacus")).to_contain_text("has no beads")


def test_upload_a_robot_see_it_stand_and_train_it(page_with_webgl, link, tmp_path):
    page = page_with_webgl
    with zipfile.ZipFile(tmp_path / "dog.zip", "w") as archive:
        archive.write(BUILTIN / "go2" / "robot.xml", "dog/dog.xml")
    page.goto(link)
    page.get_by_role("link", name="Robots").click()
    press(page, "Upload a robot")
    page.get_by_label("File").set_input_files(tmp_path / "dog.zip")
    press(page, "Check it")
    expect(page.get_by_text("It stands")).to_be_visible()
    expect(page.get_by_role("main")).to_contain_text("12 driven joints")
    expect(page.get_by_label("in simulation")).to_have_attribute("aria-busy", "false")

    press(page, "Train it")
    page.get_by_label("Steps").fill("128")
    page.get_by_text("More settings").click()
    page.get_by_label("Settings").fill("training.envs=16\ntraining.horizon=8\nthreads=1")
    press(page, "Start training")
    expect(page.get_by_role("heading", name="walk-dog-")).to_be_visible()
    wait_for_training(link, "walk-dog-")
    expect(page.get_by_role("figure", name="Reward", exact=True)).to_be_visible()
