"""`sdr-os-deploy` as a process of its own, against robots on DDS. `nox -s deploy` runs these.

For the maker's simulator, UNITREE_MAKER names a folder with checkouts of `unitree_mujoco` and
`unitree_sdk2_python`, and UNITREE_PYTHON a Python that has mujoco, cyclonedds and pygame.
DEPLOY_PROGRAM may name the `sdr-os-deploy` of another environment, and DEPLOY_CLIP a trained
`track` to play instead of the small one.
"""

import gc
import json
import os
import queue
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
JUDGE = ROOT.parent / "shared" / "unitree" / "maker_sim.py"
PROGRAM = os.environ.get("DEPLOY_PROGRAM") or Path(sys.executable).with_name("sdr-os-deploy")
DOMAIN = 1
PATIENCE = 30


@pytest.fixture(scope="session", autouse=True)
def own_network():
    pytest.importorskip("cyclonedds", reason="the extra deploy is not installed")
    if {name for _, name in socket.if_nameindex()} != {"lo", "console0", "console1"}:
        pytest.skip("DDS could reach a robot, so these tests run only inside own-network.sh")
    # The double lives in this process, and would fall silent while all of that is searched.
    gc.freeze()


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


class Maker:
    def __init__(self, robot, **events):
        robot = robot.removesuffix("-29")
        self._report, self._events = Path(f"{robot}-report.json"), events
        command = [os.environ.get("UNITREE_PYTHON", sys.executable), JUDGE, "--robot", robot]
        command += ["--maker", os.environ["UNITREE_MAKER"], "--report", self._report]
        command += ["--seconds=120", f"--domain={DOMAIN}"]
        command += [f"--{name.replace('_', '-')}={at}" for name, at in events.items()]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert "ready\n" in self._process.stdout
        self._start = time.monotonic()

    def now(self):
        return time.monotonic() - self._start

    def hasten(self, event):
        """Its events are fixed when it starts."""
        return self._events[event]

    def open_harness(self):
        self._process.send_signal(signal.SIGUSR1)

    def finish(self):
        self._process.terminate()
        self._process.wait(PATIENCE)
        return json.loads(self._report.read_text())


@pytest.fixture
def double(cleanup):
    def start(robot, domain=DOMAIN, **options):
        made = runpy.run_path(str(Path(__file__).with_name("double.py")))["Double"]
        robot = made(robot, domain, **options)
        cleanup.callback(robot.finish)
        return robot

    return start


@pytest.fixture(params=["double", "maker"])
def judge(request, double, cleanup):
    if request.param == "double":
        return double
    if not (JUDGE.exists() and os.environ.get("UNITREE_MAKER")):
        pytest.skip("the maker's simulator is absent: UNITREE_MAKER names its folder")

    def start(robot, **events):
        maker = Maker(robot, **events)
        cleanup.callback(maker.finish)
        return maker

    return start


class Program:
    def __init__(self, arguments):
        command = [PROGRAM, *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen(command, text=True, bufsize=1, **pipes)
        self._lines, self.said = queue.SimpleQueue(), ""
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self):
        for line in self.process.stdout:
            self.said += line
            self._lines.put(line)
        self._lines.put(None)

    def say(self, *words):
        print(*words, sep="\n", file=self.process.stdin)

    def expect(self, text):
        while line := self._lines.get(timeout=PATIENCE):
            if text in line:
                return
        pytest.fail(f"it ended without saying '{text}':\n{self.said}")

    def status(self):
        self._listener.join(PATIENCE)
        return self.process.wait(PATIENCE)

    def end(self):
        self.process.stdin.close()
        return self.status()


@pytest.fixture
def launch(cleanup):
    def start(*arguments):
        program = Program(arguments)
        cleanup.callback(lambda: (program.process.kill(), print(program.said)))
        return program

    return start


@pytest.fixture
def deploy(launch):
    def start(robot, *options, interface="lo", domain=DOMAIN, command=()):
        policy = ROOT / "tests" / "fixtures" / "policies" / f"{robot}-walk.onnx"
        place = ["--robot", f"unitree-{robot}", "--interface", interface, "--domain", domain]
        return launch(*command, policy, *place, *options)

    return start
