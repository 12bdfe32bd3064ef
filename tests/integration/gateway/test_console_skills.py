import pytest

from .browsers import chromium_tabs
from .visitor import RIGGING, Visitor

pytestmark = pytest.mark.slow

HEIGHT = "latest.poses[9]"


def test_skills_by_touch_keyboard_and_gamepad(chromium, serve, skill_runs):
    def settles_in(skill, mode=None):
        state = f"latest.skills.skill === '{skill}' && latest.skills.mode === '{mode or skill}'"
        visitor.until(state)
        visitor.heard()

    with serve(skill_runs) as link, chromium.new_context(has_touch=True) as context:
        visitor = Visitor(chromium_tabs(context, RIGGING)())
        visitor.tab.resize(390, 844)
        visitor.tab.go(link)
        visitor.go_to("Drive")
        visitor.click("go26 skills")
        visitor.take_the_controls()

        visitor.tap("Topple", 1)
        visitor.reads("It has fallen")
        assert visitor.evaluate("control('Jump').disabled")
        visitor.tap("Get up", 1)
        visitor.reads("Getting up")
        visitor.reads("You are driving")

        visitor.press("c")
        settles_in("pose", "sit")
        visitor.press_button("down")
        visitor.until(f"latest.skills.mode === 'lie' && {HEIGHT} < 0.22")

        visitor.press_button("left")
        visitor.reads("Posing")
        visitor.hold("w")
        visitor.until("latest.inputs.pose[2] > 0.39")
        visitor.release("w")
        visitor.tab.touch(1, *visitor.place("turn", down=0.1))
        visitor.until(f"latest.inputs.pose[2] === 0 && {HEIGHT} > 0.32")
        visitor.tab.lift(1)

        visitor.press("j")
        visitor.until("latest.inputs.jump")
        settles_in("walk")
        visitor.press_button("right")
        settles_in("run")
        visitor.drive_forward()
        assert visitor.evaluate("faults") == []
