import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import sdr_os
from sdr_os.cli.app import main
from sdr_os.plugins.registry import installed
from sdr_os.robots.storage import write_robot
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.receipt import Receipt

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

FIXTURES = Path(__file__).parent / "fixtures"
SHARED_ROBOTS = Path(__file__).parents[2] / "shared" / "robots"
TINY = {"training.envs": 16, "training.horizon": 8, "threads": 1}


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Each test has an empty working folder, and none of the person's own settings."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("SDR_OS_")]:
        monkeypatch.delenv(name)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Runs `sdr-os` in this process."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def tiny():
    """Settings with which an iteration is 128 steps and takes milliseconds."""
    return dict(TINY)


@pytest.fixture(scope="session")
def stored_runs(tmp_path_factory):
    """Trains a tiny run of a task once, for all the tests that want a copy."""
    parent = tmp_path_factory.mktemp("stored")

    def stored(task):
        if not (parent / task).exists():
            settings = TINY | {"training.checkpoint_seconds": 0}
            sdr_os.train(task, backend="cpu", out=parent / task, steps=384, settings=settings)
        return parent / task

    return stored


@pytest.fixture
def balance_run(stored_runs, tmp_path):
    """A finished run of three iterations, with a checkpoint for each. It has not learnt."""
    return shutil.copytree(stored_runs("balance"), tmp_path / "runs" / "balance")


@pytest.fixture
def walk_run(stored_runs, tmp_path):
    """The same for a Go2, which stands but does not walk."""
    return shutil.copytree(stored_runs("walk"), tmp_path / "runs" / "walk")


@pytest.fixture
def skill_runs(tmp_path):
    """A folder of runs: for each of a Go2's trained skills, a stored run with that policy."""
    for policy in (FIXTURES / "skills").glob("*.onnx"):
        folder = RunFolder(tmp_path / "runs" / f"go2-{policy.stem}")
        shutil.copytree(FIXTURES / "runs" / "0.1" / "walk", folder.path)
        shutil.copy(policy, folder.onnx)
        write_robot(installed().robots["go2"].load(), folder.robot.parent)
        Receipt.read(folder.receipt).model_copy(update={"passed": True}).write(folder.receipt)
    return tmp_path / "runs"


@pytest.fixture
def reach_run(tmp_path):
    """A stored run whose policy is the SO-101's trained `reach`."""
    folder = RunFolder(tmp_path / "runs" / "reach")
    shutil.copytree(FIXTURES / "runs" / "0.1" / "balance", folder.path)
    shutil.copy(FIXTURES / "arms" / "reach.onnx", folder.onnx)
    write_robot(installed().robots["so101"].load(), folder.robot.parent)
    return folder.path


@pytest.fixture(scope="session")
def makers_robots():
    if not SHARED_ROBOTS.is_dir():
        pytest.skip("the makers' robot files are not beside this checkout")
    return SHARED_ROBOTS


class Lifted:
    """MuJoCo behind torch buffers, so that the task runs in torch without compiling Genesis."""

    def __init__(self, scene, arrays):
        self.arrays, self._inner = arrays, installed().engines["mujoco"].create(scene, None)
        self.readings = self._inner.readings.allocate(scene, arrays)
        self.set_dynamics = self._inner.set_dynamics

    def reset(self, mask, pose):
        host = {name: self.arrays.to_numpy(array) for name, array in vars(pose).items()}
        self._inner.reset(self.arrays.to_numpy(mask), type(pose)(**host))
        self._read()

    def push(self, velocity):
        self._inner.push(self.arrays.to_numpy(velocity))

    def step(self, targets):
        self._inner.step(self.arrays.to_numpy(targets))
        self._read()

    def _read(self):
        for name, buffer in vars(self.readings).items():
            buffer[...] = self.arrays.asarray(getattr(self._inner.readings, name))


@pytest.fixture
def lifted():
    return Lifted
