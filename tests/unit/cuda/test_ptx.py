"""NVIDIA's own assembler and bindings accept what the engine `jit` gives them. No GPU is needed."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest

from sdr_os.plugins.registry import installed
from sdr_os.tasks import read_motion
from sdr_os.tasks.machinery.environment import TaskEnvironment
from sdr_os.tasks.machinery.files import build_task
from sdr_os.tasks.machinery.scenes import scene_for
from sdr_os_jit.arrays.library import JitArrays
from sdr_os_jit.compiler.ptx import gpu_target, ptx
from sdr_os_jit.compiler.targets import host
from sdr_os_jit.engine.engine import JitEngine

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent
WAVE = HERE.parents[1] / "fixtures" / "motions" / "wave.csv"


def built_in_pairs():
    """Each task with its own robot, and each way of walking with a biped too."""
    tasks, robots = installed().tasks, installed().robots
    return [
        (task, name)
        for task, descriptor in tasks.items()
        for name in robots
        if name == descriptor.robot or (name == "g1" and task.startswith("walk"))
    ]


class Noting(JitArrays):
    """Keeps every kernel's graph, and runs none."""

    def __init__(self, envs):
        super().__init__(envs, 1, host())
        self.graphs = {}

    def load(self, graph, recipe):
        self.graphs[recipe] = graph
        return 0

    def execute(self, launches):
        pass


@pytest.fixture(scope="module")
def ptxas():
    files = [x for each in distributions(name="nvidia-cuda-nvcc-cu12") for x in each.files]
    return next((x.locate() for x in files if x.name == "ptxas"), None) or pytest.skip(
        "needs the dependency group ptxas"
    )


@pytest.mark.parametrize(("task", "robot"), built_in_pairs())
def test_every_kernel_assembles_for_turing_ada_and_hopper(ptxas, task, robot):
    descriptor, robot = installed().tasks[task], installed().robots[robot].load()
    motion = read_motion(WAVE, robot) if descriptor.takes_motion else None
    built, arrays = build_task(descriptor, robot, motion), Noting(8)
    environment = TaskEnvironment(built, JitEngine(scene_for(built, 8, 1), arrays), seed=0)
    with arrays.queueing():
        environment.step(arrays.zeros(8, environment.actions))
    assert len(arrays.graphs) >= 6
    for recipe, graph in arrays.graphs.items():
        for capability in ((7, 5), (8, 9), (9, 0)):
            target = gpu_target(*capability)
            code = ptx(graph, target, recipe)
            assert not re.search(rb"\.extern|\.f64", code), "it needs a library, or doubles"
            assert not re.search(rb"\s(ld|st)\.[bsuf]\d", code), "an access names no address space"
            Path("kernel.ptx").write_bytes(code)
            command = [ptxas, f"--gpu-name={target.cpu}", "--warning-as-error", "-v", "kernel.ptx"]
            said = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
            assert " 0 bytes spill stores" in said or "Used 255 registers" in said, said


@pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("g++"), reason="needs Linux and g++"
)
def test_the_real_bindings_hand_a_driver_what_the_signature_asks_for(tmp_path):
    pytest.importorskip("sdr_os_cuda")
    library = ["g++", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", "libcuda.so.1"]
    subprocess.run([*library, HERE / "libcuda.cpp"], check=True)
    said = subprocess.check_output(
        [sys.executable, HERE / "through_bindings.py"],
        env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)},
        text=True,
    )
    assert said == "sm_89 stream 77 doubled 70\n"
