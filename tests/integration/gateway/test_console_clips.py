import shutil
from pathlib import Path

import pytest

from sdr_os.robots.lookup import find_robot
from sdr_os.robots.storage import write_robot
from sdr_os.runs.folder import RunFolder

from .visitor import RIGGING, stop_trainings

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parents[2] / "fixtures"
WAVE = (FIXTURES / "motions" / "wave.csv").read_bytes()


@pytest.fixture
def link(serve, tmp_path):
    """Of a gateway with one run, `waver`, whose policy plays a clip."""
    folder = RunFolder(tmp_path / "runs" / "waver")
    shutil.copytree(FIXTURES / "runs" / "0.1" / "walk", folder.path)
    shutil.copy(FIXTURES / "policies" / "g1-29-track.onnx", folder.onnx)
    write_robot(find_robot("g1-29"), folder.robot.parent)
    with serve(folder.path.parent) as printed:
        yield printed
        stop_trainings(printed)


def test_a_clip_plays_to_its_end_and_plays_again(page, link):
    page.add_init_script(RIGGING)
    page.goto(link)
    page.get_by_role("link", name="Drive").first.click()
    page.get_by_role("link", name="waver").click()
    page.get_by_role("button", name="Take the controls").click()
    expect(page.get_by_role("status").first).to_contain_text("The clip has ended")
    bar = page.get_by_role("region", name="Clip")
    expect(bar).to_contain_text("4.8 of 4.8 s")
    assert page.evaluate("latest.ghost.length === latest.poses.length && !latest.fallen")
    bar.get_by_role("button", name="Play again").click()
    expect(page.get_by_role("status").first).to_contain_text("Playing the clip")


def test_a_run_starts_from_a_clip_and_a_faulty_one_loses_nothing(page, link):
    def start_with(name, content):
        clip = {"name": name, "mimeType": "text/csv", "buffer": content}
        dialog.locator("input[type=file]").set_input_files(clip)
        expect(dialog).to_contain_text(f"{name}, of 29 joints")
        dialog.get_by_role("button", name="Start training").click()

    page.goto(link)
    page.get_by_role("button", name="New run").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Task").select_option("track")
    dialog.get_by_label("Frames a second").fill("29.97")
    start_with("gap.csv", WAVE.replace(b"0.7779", b"<i>", 1))
    expect(dialog).to_contain_text("line 1: there is a gap. Column 3 (the root's z) holds '<i>'")
    expect(dialog.get_by_label("Frames a second")).to_have_value("29.97")
    start_with("wave.csv", WAVE)
    expect(page.get_by_role("heading", name="track-wave-g1-29")).to_be_visible()
