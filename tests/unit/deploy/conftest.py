"""A robot without physics, on a clock that only the test moves.

Nothing here needs core, so that `nox -s deploy-oldest` can run these tests on Python 3.10.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from sdr_os_deploy.cli import main
from sdr_os_deploy.driver import Driver, Motor, Options, Reading
from sdr_os_deploy.policy import OnnxPolicy
from sdr_os_deploy.runtime import TICK, Runtime
from sdr_os_deploy.skills import Skills

FIXTURES = Path(__file__).parents[2] / "fixtures"
WALK = FIXTURES / "policies" / "go2-walk.onnx"
LIMITS = {"hip": (-1.0472, 1.0472), "thigh": (-1.5708, 4.5379), "calf": (-2.7227, -0.83776)}
LEGS = [
    Motor(f"{leg}_{part}_joint", limits, 23.7, 30.0, 60.0, 4.0)
    for leg in ("RR", "FL", "FR", "RL")
    for part, limits in LIMITS.items()
]


class Puppet(Driver):
    """A Go2 in an order of its own, with a tail. A stiff joint drifts to its target."""

    robot, motors = "go2", (*LEGS, Motor("tail", (-1.0, 1.0), 5.0, 10.0, 10.0, 1.0, hold=0.5))

    def __init__(self, options):
        super().__init__(options)
        self.pos, self.sent = np.array([0.0, 1.36, -2.65] * 4 + [0.0]), []
        self.changes, self.silent = {}, False

    def read(self):
        level = Reading(self.pos.copy(), 0 * self.pos, np.array([1.0, 0, 0, 0]), np.zeros(3))
        return None if self.silent else replace(level, **self.changes)

    def write(self, command):
        self.sent.append(command)
        self.pos += 0.3 * (command.kp > 0) * (command.targets - self.pos)


class Bench:
    def __init__(self, *files, driver=Puppet):
        self.now, policies = 0.0, [OnnxPolicy(file) for file in files or [WALK]]
        self.about = policies[0].metadata
        self.driver = driver(Options(metadata=self.about, clock=lambda: self.now))
        self.driver.connect()
        self.runtime = Runtime(self.driver, Skills(policies), self.driver.read())
        self.runtime.begin()

    def wait(self, seconds, tick=TICK):
        for _ in range(round(seconds / tick)):
            self.now += tick
            self.runtime.tick()

    def start(self):
        self.runtime.stand()
        self.runtime.start_policy()
        self.wait(2.2)
        assert self.runtime.state == "policy"
        return self

    @property
    def damps(self):
        last = self.driver.sent[-1]
        return self.runtime.state == "damping" and not last.kp.any() and last.kd.all()


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def bench():
    return Bench


@pytest.fixture
def running():
    return Bench().start()


@pytest.fixture
def edited(tmp_path):
    """A copy of the Go2's walk with other metadata."""

    def copy(**changes):
        model = onnx.load(WALK)
        (entry,) = [each for each in model.metadata_props if each.key == "sdr_os"]
        about = json.loads(entry.value)
        about |= {key: new(about[key]) if callable(new) else new for key, new in changes.items()}
        entry.value = json.dumps(about)
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.onnx"
        onnx.save(model, path)
        return path

    return copy


@pytest.fixture
def refusal(capfd, monkeypatch):
    """What the command says of a puppet, which it must refuse without a command to a motor."""

    def run(*words, **attributes):
        driver = Puppet(Options())
        vars(driver).update(attributes)
        monkeypatch.setattr("sdr_os_deploy.session.find_driver", lambda _: lambda _: driver)
        with pytest.raises(SystemExit) as stop:
            main([*map(str, words), "--robot", "puppet"])
        assert (stop.value.code, driver.sent) == (2, [])
        return capfd.readouterr().err

    return run
