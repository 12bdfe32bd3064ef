"""The manual's driver on a serial port, and the conformance check on drivers that are wrong."""

import os
import select
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sdr_os
from sdr_os_deploy.cli import main
from sdr_os_deploy.drivers import find_driver
from sdr_os_deploy.joints import Ramp

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[3] / "examples"
PUP = f"{EXAMPLES / 'pup_driver.py'}:Pup"


@pytest.fixture(scope="module")
def run(tmp_path_factory, tiny):
    options = {"engine": "mujoco", "backend": "cpu", "steps": 1, "settings": tiny}
    out = tmp_path_factory.mktemp("pup") / "run"
    return sdr_os.train(
        "walk-basic", robot=str(EXAMPLES / "robots/pup.urdf"), out=out, **options
    ).run


@pytest.fixture(autouse=True)
def board(monkeypatch):
    """The microcontroller, at the far end of a pseudo-terminal. Its joints are plain lags."""
    (own, device), done = os.openpty(), threading.Event()
    monkeypatch.setenv("PUP_PORT", os.ttyname(device))
    os.set_blocking(own, False)

    def serve():
        pos, law, text = np.array([0, 0.8, -1.5] * 4), np.zeros((3, 12)), b""
        before = time.monotonic()
        while not done.wait(0.004):
            while select.select([own], [], [], 0)[0]:
                text += os.read(own, 4096)
            *lines, text = text.split(b"\n")
            if lines and len(lines[-1].split()) == 36:
                law = np.array(lines[-1].split(), float).reshape(3, 12)
            step, now = 0.2 * (law[1] > 0) * (law[0] - pos), time.monotonic()
            pos, speed, before = pos + step, step / (now - before), now
            if select.select([], [own], [], 0)[1]:
                os.write(own, " ".join(f"{x:.4f}" for x in (*pos, *speed, 1, *[0] * 6)).encode())
                os.write(own, b"\n")

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    yield
    done.set()
    thread.join()
    os.close(own)
    os.close(device)


@pytest.fixture
def conformance(run, capsys, monkeypatch):
    def check(make=lambda pup: pup):
        driver = make(find_driver(PUP))
        monkeypatch.setattr("sdr_os_deploy.session.find_driver", lambda _: driver)
        monkeypatch.setattr(Ramp, "SHORTEST", 0.25)
        monkeypatch.setattr(Ramp, "SPEED", 2.0)
        with pytest.raises(SystemExit) as stop:
            main(["conformance", str(run), "--robot", PUP, "--move"])
        return stop.value.code, capsys.readouterr().out.partition("\n\n")[2]

    return check


def test_the_manual_s_driver_conforms(conformance):
    assert conformance() == (0, "19 of 19 checks passed.\n")


def test_the_manual_s_driver_runs_a_policy(run, launch):
    program = launch(run, "--robot", PUP, "--allow-failed")
    program.expect("passive")
    program.say("stand", "run")
    program.expect("policy: walk-basic")
    assert program.end() == 0


def test_a_driver_that_waits_and_reuses_its_arrays(conformance):
    def make(pup):
        class Careless(pup):
            gyro = np.zeros(3)

            def read(self):
                time.sleep(0.03)
                self.gyro += 0.001
                return (reading := super().read()) and replace(reading, gyro=self.gyro)

            def write(self, command):
                time.sleep(0.004)

        return Careless

    status, said = conformance(make)
    assert (status, said.splitlines()[0]) == (1, "2 of 6 checks passed.")


def test_a_driver_with_crossed_wires_and_a_reversed_speed(conformance):
    def make(pup):
        class Crossed(pup):
            def read(self):
                reading = super().read()
                return reading and replace(reading, joint_vel=reading.joint_vel * [*[1] * 11, -1])

            def write(self, command):
                super().write(
                    replace(command, targets=command.targets[[0, 4, 2, 3, 1, *range(5, 12)]])
                )

        return Crossed

    status, said = conformance(make)
    assert status == 1
    failed = [line.split()[1] for line in said.splitlines()[1:]]
    assert failed == ["front_left_hip", "front_right_hip", "hind_right_knee"]
