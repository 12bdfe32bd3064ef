import shutil
from pathlib import Path

import numpy as np
import pytest

from sdr_os.runs.folder import RunFolder

from .browsers import chromium_tabs
from .visitor import RIGGING, Visitor

pytestmark = pytest.mark.slow

GOAL = "(latest.inputs.goal ?? [])"


def test_the_goal_by_mouse_finger_keys_and_slider(launch_chromium, serve, reach_run):
    def goal():
        visitor.heard()
        return np.array(visitor.evaluate(GOAL))

    with (
        serve(reach_run.parent) as link,
        launch_chromium() as browser,
        browser.new_context(has_touch=True) as context,
    ):
        visitor = Visitor(chromium_tabs(context, RIGGING)())
        visitor.tab.resize(780, 600)
        visitor.tab.go(link)
        visitor.go_to("Drive")
        visitor.click("reach")
        visitor.take_the_controls()
        mouse, (x, y) = context.pages[0].mouse, visitor.place("goal")

        mouse.move(x, y)
        mouse.down()
        mouse.move(x, y + 30)
        mouse.up()
        visitor.until(f"{GOAL}[2] < 0.21")
        visitor.until(f"Math.abs(control('goal').getBoundingClientRect().y + 26 - {y + 30}) < 3")

        before, (x, y) = goal(), visitor.place("goal")
        visitor.tab.touch(1, x, y)
        visitor.tab.slide(1, x, y - 60)
        visitor.tab.lift(1)
        visitor.until(f"{GOAL}[2] > {before[2] + 0.03}")

        visitor.hold("a")
        visitor.until(f"{GOAL}[1] > {before[1] + 0.1}")
        visitor.release("a")
        assert goal()[1] > before[1] + 0.1, "it stays when let go"

        visitor.click("Goal up", across=0.02)
        visitor.until(f"{GOAL}[2] < 0.06")
        assert visitor.evaluate("faults") == []


def test_the_cube_is_lifted_and_put_back(launch_chromium, serve, reach_run):
    shutil.copy(Path(__file__).parents[2] / "fixtures/arms/lift.onnx", RunFolder(reach_run).onnx)
    with (
        serve(reach_run.parent) as link,
        launch_chromium() as browser,
        browser.new_context() as context,
    ):
        visitor = Visitor(chromium_tabs(context, RIGGING)())
        visitor.tab.resize(1100, 700)
        visitor.tab.go(link)
        visitor.go_to("Drive")
        visitor.click("reach")
        visitor.take_the_controls()
        visitor.until("latest.poses.at(-5) > 0.12")
        visitor.click("Pause")
        visitor.click("Put back")
        visitor.until("latest.poses.at(-5) < 0.02")
        visitor.click("Play")
        visitor.until("latest.poses.at(-5) > 0.12")
        assert visitor.evaluate("faults") == []
