import pytest

from .visitor import RIGGING, cut_link

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

pytestmark = pytest.mark.slow

ROADS = {"WebSocket": "WebSocket", "WebRTC": "RTCDataChannel"}
BASE_X = "latest.poses[7]"
BUMPER, STOP = 4, 1


@pytest.fixture(scope="module", params=ROADS)
def transport(request):
    if request.param == "WebRTC":
        pytest.importorskip("aiortc", reason="the extra `webrtc` is not installed")
    return request.param


@pytest.fixture
def cockpit(page, serve, runs, transport):
    with serve(runs, webrtc=str(transport == "WebRTC")) as link:
        page.add_init_script(RIGGING)
        page.goto(link)
        page.get_by_role("row", name="walker").get_by_role("link", name="Drive").click()
        page.get_by_label("Speed").fill("0.45")
        page.get_by_role("button", name="Take the controls").click()
        road = ROADS[transport]
        until(page, f"window.sentBy === '{road}' && cameBy === '{road}' && latest.seq > 0")
        expect(page.get_by_role("complementary")).to_contain_text(transport)
        yield page


def until(page, condition):
    page.wait_for_function(f"() => {condition}", polling=50)


def stays_still(page):
    """For 25 frames, whatever is held."""
    first = page.evaluate("latest.frame")
    until(page, f"latest.command.some(Boolean) || latest.frame > {first + 25}")
    return page.evaluate("latest.command") == [0, 0, 0]


def walks_forward(page):
    start = page.evaluate(BASE_X)
    until(page, f"{BASE_X} > {start + 0.6} || latest.fallen")
    return not page.evaluate("latest.fallen")


def test_drive_by_keyboard_gamepad_and_touch_then_cut_the_link(cockpit, transport):
    page = cockpit
    page.keyboard.down("w")
    assert walks_forward(page)
    expect(page.get_by_label("Forward commanded")).not_to_have_text("+0.00")
    page.keyboard.up("w")
    until(page, "latest.command[0] === 0")

    page.evaluate("pad.axes[1] = -1")
    assert stays_still(page)
    page.evaluate(f"pad.buttons[{BUMPER}].pressed = true")
    assert walks_forward(page)
    page.evaluate(f"pad.buttons[{STOP}].pressed = true")
    page.get_by_role("button", name="Re-arm").click()
    until(page, "latest.stop === null")
    assert stays_still(page)
    page.evaluate(f"pad.buttons[{BUMPER}].pressed = false")

    page.locator("[data-stick=turn]").hover(position={"x": 20, "y": 66})
    page.mouse.down()
    until(page, "latest.command[2] > 0")
    page.mouse.up()

    page.keyboard.down("w")
    until(page, "latest.command[0] > 0")
    assert page.evaluate("[sentBy, cameBy]") == [ROADS[transport]] * 2
    with cut_link():
        expect(page.get_by_text("This picture is stale")).to_be_visible()
        sent = page.evaluate("sent")
        page.wait_for_timeout(2200)
        assert page.evaluate("sent") == sent
    expect(page.get_by_text("Stop latched")).to_be_visible()
    assert page.evaluate("latest.stop") == "silence"
    assert stays_still(page)

    page.keyboard.up("w")
    # A long cut also costs the driver the seat.
    if page.evaluate("latest.driver") is None:
        page.get_by_role("button", name="Take the controls").click()
    page.get_by_role("button", name="Re-arm").click()
    until(page, "latest.stop === null")
    assert stays_still(page)
    page.keyboard.down("w")
    until(page, "latest.command[0] > 0")
