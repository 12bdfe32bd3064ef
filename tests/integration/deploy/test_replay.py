"""`replay` finds what was made wrong with a simulated robot, and nothing in a sound one."""

import re
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sdr_os_deploy.cli import main
from sdr_os_deploy.driver import Options
from sdr_os_deploy.drivers.sim import Simulated
from sdr_os_deploy.log.recorder import recording
from sdr_os_deploy.policy import OnnxPolicy
from sdr_os_deploy.runtime import TICK, Runtime
from sdr_os_deploy.skills import Skills

pytest.importorskip("mcap", reason="the extra deploy is not installed")

pytestmark = pytest.mark.slow

POLICIES = Path(__file__).parents[2] / "fixtures" / "policies"


class Flawed(Simulated):
    def __init__(self, options, delay=0.0, gains=(), zeros=()):
        super().__init__(options)
        names, self.late, self.under_way = self.description.joint_names, delay, deque()
        self.gain = np.array([dict(gains).get(name, 1.0) for name in names])
        self.zero = np.array([dict(zeros).get(name, 0.0) for name in names])

    def read(self):
        reading = super().read()
        return replace(reading, joint_pos=reading.joint_pos + self.zero)

    def write(self, command):
        self.under_way.append(command)
        if len(self.under_way) > round(self.late / TICK):
            sent = self.under_way.popleft()
            gains = {"kp": sent.kp * self.gain, "kd": sent.kd * self.gain}
            super().write(replace(sent, targets=sent.targets - self.zero, **gains))


def record(robot, path, **flaws):
    policy, now = OnnxPolicy(POLICIES / f"{robot}-walk.onnx"), [0.0]
    driver = Flawed(Options(metadata=policy.metadata, clock=lambda: now[0]), **flaws)
    driver.connect()
    runtime = Runtime(driver, Skills([policy]), driver.read())
    with recording(runtime, Path(path)):
        runtime.begin()
        runtime.stand()
        runtime.start_policy()
        while now[0] < 8:
            now[0] += TICK
            runtime.drive("test", {"command": (0.4, 0.0, 0.3)})
            runtime.tick()
    assert runtime.state == "policy"


def replay(capsys, path):
    with pytest.raises(SystemExit) as stop:
        main(["replay", path])
    return stop.value.code, capsys.readouterr().out


def test_it_names_a_delay_a_weak_motor_and_a_wrong_zero(capsys):
    flaws = {"gains": {"FL_calf_joint": 0.6}, "zeros": {"RR_thigh_joint": 0.15}}
    record("go2", "flawed.mcap", delay=0.03, **flaws)
    status, said = replay(capsys, "flawed.mcap")
    assert status == 1
    assert int(re.search(r"Commands take effect (\d+)", said)[1]) == pytest.approx(30, abs=3)
    assert int(re.search(r"FL_calf_joint gives (\d+)%", said)[1]) == pytest.approx(60, abs=8)
    assert re.search(r"RR_thigh_joint reads \S+ rad too high", said)


def test_it_finds_nothing_in_a_sound_biped(capsys):
    record("g1", "sound.mcap")
    status, said = replay(capsys, "sound.mcap")
    assert (status, said.splitlines()[-1]) == (0, "No difference stands out.")
