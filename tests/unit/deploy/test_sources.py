"""The remote, and standard input."""

import os
import time

import numpy as np
import pytest

from sdr_os_deploy.driver import Remote
from sdr_os_deploy.runtime import TICK
from sdr_os_deploy.sources.remote import remote
from sdr_os_deploy.sources.terminal import terminal


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def hold(robot, *buttons, sticks=(0, 0, 0), seconds=4 * TICK):
    robot.driver.changes["remote"] = Remote(sticks, frozenset(buttons))
    robot.wait(seconds)


def test_the_remote_stands_runs_steers_and_stops(bench):
    robot = bench()
    with remote(robot.runtime):
        hold(robot, "L2", "A")
        assert robot.runtime.state == "passive", "it was held when the program started"
        hold(robot)
        hold(robot, "L2", "A")
        hold(robot, "start", sticks=(1, 0, 0), seconds=2.5)
        assert (robot.runtime.state, robot.runtime.status.commands) == ("policy", {})
        hold(robot, sticks=(0.05, 0, 0))
        hold(robot, sticks=(1, 0.05, -0.55))
        assert robot.runtime.status.commands["command"] == pytest.approx((1.2, 0, -0.6))
        hold(robot, "L2", "B")
        assert robot.damps


def test_a_stick_that_is_held_while_it_gets_up_must_be_let_go(bench, edited):
    robot = bench(edited(), edited(task="get-up", guards_off=["tilt"], input_ranges={}))
    robot.driver.changes["joint_pos"] = np.array([0.0, 0.88, -1.5] * 4 + [0.5])
    with remote(robot.runtime):
        robot.runtime.choose("get-up")
        hold(robot)
        hold(robot, sticks=(1, 0, 0), seconds=2)
        assert (robot.runtime.status.skills.skill, robot.runtime.status.commands) == ("walk", {})
        hold(robot)
        hold(robot, sticks=(1, 0, 0))
        assert robot.runtime.status.commands


def test_a_stick_that_is_held_while_it_is_told_to_stand_must_be_let_go(running):
    with remote(running.runtime):
        hold(running)
        hold(running, "L2", "A", sticks=(1, 0, 0))
        hold(running, "start", sticks=(1, 0, 0))
        assert running.runtime.status.commands == {}
        hold(running)
        hold(running, sticks=(1, 0, 0))
        assert running.runtime.status.commands


def test_the_skill_run_is_told_from_the_request(bench, edited, caplog):
    robot = bench(edited(), edited(task="run")).start()
    with remote(robot.runtime):
        hold(robot)
        hold(robot, "start")
        assert robot.runtime.status.skills.mode == "walk"
        assert "the word skill:run" in caplog.text
        hold(robot, "R1", "B")
        assert robot.runtime.status.skills.mode == "run"


def test_words_on_standard_input_and_its_end(bench, caplog):
    robot, (source, sink) = bench(), os.pipe()
    with terminal(robot.runtime, source):
        os.write(sink, "\ufeffrun\r\nfly\n\n Sta".encode())
        os.write(sink, b"nd \r\n")
        until(lambda: robot.runtime.state == "stand")
        assert "'run' is refused" in caplog.text
        assert "'fly' is refused" in caplog.text
        os.close(sink)
        until(lambda: robot.runtime.state == "damping")
    os.close(source)
    with pytest.raises(Exception, match="ending"):
        robot.runtime.stand()


def test_keys_at_a_terminal(bench):
    robot, (keyboard, device) = bench(), os.openpty()
    with terminal(robot.runtime, device):
        os.write(keyboard, b"u")
        until(lambda: robot.runtime.state == "stand")
        os.write(keyboard, b"r")
        until(lambda: robot.wait(0.1) or robot.runtime.state == "policy")
        os.write(keyboard, b"+\x1b[A")
        until(lambda: robot.runtime.status.commands)
        assert robot.runtime.status.commands["command"] == pytest.approx((0.6, 0, 0))
        assert robot.runtime.state == "policy", "an arrow is no Escape"
        os.write(keyboard, b" ")
        until(lambda: robot.runtime.state == "damping")
    os.close(keyboard)
    os.close(device)
