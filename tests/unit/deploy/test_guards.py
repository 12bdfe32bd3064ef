"""Each guard latches damping within 100 ms, by the test's own clock."""

import signal
import threading

import numpy as np
import pytest

from sdr_os_deploy.errors import RefusedError
from sdr_os_deploy.runtime import TICK
from sdr_os_deploy.session import SIGNALS, ending_on_signals


def one(value, others=0.0):
    return np.array([others] * 4 + [value] + [others] * 8)


def rolled(angle):
    return np.array([np.cos(angle / 2), np.sin(angle / 2), 0, 0])


BAD_READINGS = [
    ("non_finite", {"joint_pos": one(np.nan)}),
    ("non_finite", {"joint_vel": one(np.inf)}),
    ("non_finite", {"gyro": np.array([0, np.nan, 0])}),
    ("non_finite", {"quat": np.zeros(4)}),
    ("non_finite", {"sensors": {"height_scan": one(np.nan)}}),
    ("tilt", {"quat": rolled(1.05)}),
    ("tilt", {"quat": rolled(np.pi)}),
    ("joint_speed", {"joint_vel": one(-38.0)}),
    ("temperature", {"temperatures": one(86.0, 30.0)}),
    ("temperature", {"winding_temperatures": one(121.0, 30.0)}),
]


def assert_latches(robot, guard, mend):
    robot.wait(0.1)
    assert (robot.damps, robot.runtime.trip.guard, robot.runtime.faulted) == (True, guard, True)
    assert all(np.isfinite(command.targets).all() for command in robot.driver.sent)
    mend()
    robot.wait(0.2)
    for request in (robot.runtime.stand, robot.runtime.start_policy):
        with pytest.raises(RefusedError):
            request()
    robot.runtime.reset()
    robot.wait(0.2)
    assert robot.damps
    robot.runtime.stand()
    robot.wait(TICK)
    assert robot.driver.sent[-1].state == "stand"


@pytest.mark.parametrize("state", ["stand", "policy"])
@pytest.mark.parametrize(("guard", "changes"), BAD_READINGS)
def test_a_bad_reading(bench, state, guard, changes):
    robot = bench()
    robot.start() if state == "policy" else robot.runtime.stand()
    robot.driver.changes = dict(changes)
    assert_latches(robot, guard, robot.driver.changes.clear)


def test_readings_just_within_the_limits_trip_nothing(running):
    changes = {"quat": rolled(0.95), "joint_vel": one(37.0), "temperatures": one(85.0)}
    running.driver.changes = changes
    running.wait(0.2)
    running.driver.silent = True
    running.wait(0.06)
    assert running.runtime.state == "policy"


def test_silence(running):
    running.driver.silent = True
    assert_latches(running, "stale", lambda: setattr(running.driver, "silent", False))


def test_a_tick_that_comes_late(running):
    running.now += 0.08
    assert_latches(running, "overrun", lambda: None)


def test_a_loop_that_is_always_too_slow(running):
    running.wait(1, tick=0.05)
    assert (running.damps, running.runtime.trip.guard) == (True, "overrun")


def test_a_loop_that_hangs_in_the_policy(running, monkeypatch):
    entered, free = threading.Event(), threading.Event()

    def hang(*_):
        entered.set()
        free.wait()
        return np.zeros(12)

    monkeypatch.setattr(running.runtime.skills, "step", hang)
    loop = threading.Thread(target=running.wait, args=[0.02], daemon=True)
    loop.start()
    assert entered.wait(30)
    count = len(running.driver.sent)
    for _ in range(20):
        running.now += TICK
        running.runtime.watch()
    assert (running.damps, running.runtime.trip.guard) == (True, "overrun")
    free.set()
    loop.join()
    assert {command.state for command in running.driver.sent[count:]} == {"damping"}


@pytest.mark.parametrize("place", ["read", "write", "policy", "observer"])
def test_an_exception(running, place, monkeypatch):
    write = running.driver.write

    def fail(*arguments):
        if place == "write" and arguments[0].state == "damping":
            return write(*arguments)
        raise MemoryError

    with monkeypatch.context() as patch:
        owner, name, value = {
            "read": (running.driver, "read", fail),
            "write": (running.driver, "write", fail),
            "policy": (running.runtime.skills, "step", fail),
            "observer": (running.runtime, "observers", [fail]),
        }[place]
        patch.setattr(owner, name, value)
        assert_latches(running, "exception", patch.undo)


def test_a_target_that_is_no_number(running, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(running.runtime.skills, "step", lambda *_: np.full(12, np.nan))
        assert_latches(running, "non_finite", patch.undo)


def test_a_stop_also_drops_a_start_that_was_waiting(bench):
    robot = bench()
    robot.runtime.stand()
    robot.runtime.start_policy()
    robot.runtime.stop("test")
    robot.wait(TICK)
    assert (robot.damps, robot.runtime.faulted) == (True, False)
    robot.runtime.stand()
    robot.wait(3)
    assert robot.runtime.state == "stand"


@pytest.mark.parametrize("name", SIGNALS)
def test_a_signal(bench, name):
    robot = bench()
    robot.runtime.stand()
    with ending_on_signals(robot.runtime) as received:
        signal.raise_signal(getattr(signal, name))
        robot.wait(TICK)
    assert (robot.damps, robot.runtime.trip.guard, len(received)) == (True, "signal", 1)
    with pytest.raises(RefusedError, match="ending"):
        robot.runtime.stand()


def test_a_skill_switches_off_only_the_guard_that_it_names(bench, edited):
    robot = bench(edited(guards_off=["tilt"])).start()
    robot.driver.changes = {"quat": rolled(np.pi)}
    robot.wait(0.2)
    assert robot.runtime.state == "policy"
    robot.driver.changes["joint_vel"] = one(40.0)
    robot.wait(TICK)
    assert (robot.damps, robot.runtime.trip.guard) == (True, "joint_speed")


def test_a_robot_on_its_back_does_not_stand(bench):
    robot = bench()
    robot.driver.changes = {"quat": rolled(np.pi)}
    robot.wait(TICK)
    with pytest.raises(RefusedError, match="tilted by 180"):
        robot.runtime.stand()


@pytest.mark.parametrize("name", ["quat", "gyro"])
def test_a_sensor_that_drops_out_of_the_readings(running, name):
    running.driver.changes = {name: None}
    assert_latches(running, "stale", running.driver.changes.clear)


def test_a_fall_hides_no_later_fault(bench, edited, caplog):
    robot = bench(edited(), edited(task="get-up", guards_off=["tilt"], input_ranges={})).start()
    robot.driver.changes = {"quat": rolled(np.pi)}
    robot.wait(TICK)
    assert robot.runtime.trip.guard == "tilt"
    robot.driver.changes["no_such_field"] = 0
    robot.wait(0.05)
    del robot.driver.changes["no_such_field"]
    robot.wait(TICK)
    with pytest.raises(RefusedError, match="the guard exception"):
        robot.runtime.choose("get-up")
    assert caplog.text.count("the guard exception tripped") == 1
