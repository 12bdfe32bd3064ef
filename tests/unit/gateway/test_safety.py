import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

from sdr_os_gateway import safety
from sdr_os_gateway.safety import STILL, DriveCommand, Interlock, InterlockError

RANGES = {"command": [(-0.6, 1.2), (-0.5, 0.5), (-1, 1)], "height": [(-0.1, 0.0)]}
DRIVER, WATCHER = 1, 2
FORWARD = (0.5, 0.0, 0.0)


class Seat:
    """An interlock whose driver has taken the controls, and a clock that the test moves."""

    def __init__(self):
        self.now, self.seq = 0.0, 0
        self.interlock = Interlock(RANGES, 0.02, lambda: self.now)
        self.interlock.take(DRIVER)
        self.send(hold=False)

    def send(self, velocity=FORWARD, hold=True, viewer=DRIVER, seq=None, **inputs):
        self.seq += 1
        order = {"hold": hold, "seq": seq or self.seq, "frame": self.interlock.frame}
        self.interlock.drive(viewer, DriveCommand(velocity, inputs), **order)

    def arm(self, viewer=DRIVER):
        self.interlock.step()
        self.interlock.arm(viewer, self.interlock.frame)

    def after(self, seconds=0.0):
        self.now += seconds
        return self.interlock.step().velocity


@pytest.fixture
def seat():
    return Seat()


def test_it_moves_only_while_held(seat):
    seat.send()
    assert seat.after() == FORWARD
    seat.send(hold=False)
    assert seat.after() == STILL


def test_silence_zeroes_at_200_ms_and_latches_at_2_s(seat):
    seat.send(height=[-0.05])
    assert seat.after(0.199) == FORWARD
    assert seat.after(0.002) == STILL
    assert seat.interlock.step().inputs == {}
    seat.after(1.798)
    assert seat.interlock.stop is None
    seat.after(0.002)
    assert seat.interlock.stop == "silence"


def test_a_short_silence_is_forgiven(seat):
    seat.after(1.9)
    seat.send()
    assert seat.after() == FORWARD


def test_the_stop_stays_when_the_link_returns_even_before_the_next_step(seat):
    seat.now += 2.5
    seat.send(hold=False)
    seat.send()
    assert (seat.after(), seat.interlock.stop) == (STILL, "silence")


def test_after_rearming_a_held_control_must_be_let_go_first(seat):
    seat.interlock.latch("button")
    seat.arm()
    seat.send()
    assert (seat.after(), seat.interlock.stop) == (STILL, None)
    seat.send(hold=False)
    seat.send()
    assert seat.after() == FORWARD


def test_a_new_driver_inherits_the_stop(seat):
    seat.interlock.disconnect(DRIVER)
    seat.interlock.take(WATCHER)
    assert seat.interlock.stop == "disconnected"


def test_an_overtaken_message_neither_commands_nor_counts_as_a_heartbeat(seat):
    seat.send(hold=False, seq=10)
    seat.after(1.5)
    seat.send(seq=9)
    seat.send(seq=10)
    assert seat.after() == STILL
    seat.after(0.6)
    assert seat.interlock.stop == "silence"


def test_there_is_one_driver_until_it_goes_silent(seat):
    for attempt in (seat.interlock.take, seat.arm, lambda who: seat.send(viewer=who)):
        with pytest.raises(InterlockError, match="driv"):
            attempt(WATCHER)
    seat.interlock.disconnect(WATCHER)
    assert seat.interlock.stop is None
    seat.now += 2.1
    seat.interlock.take(WATCHER)
    assert (seat.interlock.driver, seat.interlock.stop) == (WATCHER, "silence")


def test_leaving_on_purpose_stands_still_and_latches_nothing(seat):
    seat.send()
    seat.interlock.leave(DRIVER)
    assert (seat.after(), seat.after(60), seat.interlock.stop) == (STILL, STILL, None)


@pytest.mark.parametrize(
    "inputs", [{"height": [0.1]}, {"height": [0.0, 0.0]}, {"wings": [0.0]}, {"command": [0.0] * 3}]
)
def test_further_inputs_are_checked_too(seat, inputs):
    with pytest.raises(InterlockError):
        seat.send(**inputs)
    assert seat.interlock.step().inputs == {}


@given(st.tuples(*[st.floats(-1.5, 1.5)] * 3))
def test_a_command_is_obeyed_exactly_or_refused(velocity):
    seat = Seat()
    if all(lo <= x <= hi for x, (lo, hi) in zip(velocity, RANGES["command"], strict=True)):
        seat.send(velocity)
        assert seat.after() == velocity
    else:
        with pytest.raises(InterlockError, match="out of range"):
            seat.send(velocity)
        assert seat.after() == STILL


def test_further_inputs_count_only_while_held(seat):
    crouch = {"height": [-0.05]}
    seat.send(STILL, hold=False, **crouch)
    assert seat.interlock.step() == DriveCommand()
    seat.send(STILL, **crouch)
    assert seat.interlock.step().inputs == crouch
    seat.arm()
    seat.send(STILL, **crouch)
    assert seat.interlock.step() == DriveCommand()


def test_it_says_when_a_control_must_be_let_go_and_when_the_seat_is_free(seat):
    interlock = seat.interlock
    seat.arm()
    assert not interlock.must_let_go
    seat.send()
    assert (interlock.must_let_go, interlock.seat_free) == (True, False)
    seat.send(hold=False)
    seat.send()
    assert not interlock.must_let_go
    seat.after(2)
    assert interlock.seat_free


def test_a_command_from_an_old_picture_is_dropped(seat):
    for _ in range(30):
        seat.interlock.step()
    for frame, obeyed in ((4, STILL), (99, STILL), (8, FORWARD)):
        seat.interlock.drive(DRIVER, DriveCommand(FORWARD), hold=True, seq=100 + frame, frame=frame)
        assert seat.after() == obeyed


def test_a_delayed_arm_does_not_clear_a_silence_that_no_step_has_seen(seat):
    seat.after()
    seat.now += 2.5
    with pytest.raises(InterlockError, match="the stop stays"):
        seat.interlock.arm(DRIVER, seat.interlock.frame)
    assert seat.interlock.stop == "silence"


def test_the_rules_need_only_the_standard_library():
    """With -S, no installed package can be imported."""
    script = "from sdr_os_gateway.safety import *; print(Interlock({}, 0.02).step().velocity)"
    source = Path(safety.__file__).parents[1]
    printed = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=source, text=True)
    assert printed == "(0.0, 0.0, 0.0)\n"
