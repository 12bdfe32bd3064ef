"""The engine `jit` on the backend `cuda`: on the fake device, and on a GPU where there is one."""

import json
from dataclasses import replace

import numpy as np
import pytest

from sdr_os.api import RunError, Settings
from sdr_os.plugins.registry import installed
from sdr_os.tasks.machinery.environment import TaskEnvironment
from sdr_os.tasks.machinery.scenes import scene_for
from sdr_os_jit.arrays.library import JitArrays
from sdr_os_jit.compiler.targets import host
from sdr_os_jit.engine.engine import JitEngine

torch = pytest.importorskip("torch")
pytest.importorskip("sdr_os_cuda")

from sdr_os_cuda.device import start  # noqa: E402
from sdr_os_cuda.jit import arrays as gpu_arrays  # noqa: E402
from sdr_os_cuda.jit.fake_driver import FakeDriver, FakeLauncher  # noqa: E402
from sdr_os_cuda.jit.launcher import Launcher  # noqa: E402
from sdr_os_jit.runtime.kernels import Operand, count, graph_of  # noqa: E402
from sdr_os_torch.gpu.fake_graph import FakeGraph  # noqa: E402

needs_gpu = pytest.mark.skipif(
    not torch.version.cuda or not torch.cuda.is_available(), reason="needs an NVIDIA GPU"
)
SMALL = ("--set", "training.envs=40", "--set", "training.horizon=4", "--json")
ON_FAKE = ("--backend", "cuda", "--engine", "jit", "--set", "fake_device=true")


@pytest.fixture(params=["fake", pytest.param("real", marks=needs_gpu)])
def device(request):
    options = {"graphs": True, "precision": "fp32"}
    settings = Settings(backend="cuda", fake_device=request.param == "fake", threads=1)
    return start(settings.model_copy(update={"options": options}))


def task_named(name):
    descriptor = installed().tasks[name]
    return descriptor.build(installed().robots[descriptor.robot].load())


def environment_on(device, task, envs=40):
    engine = installed().engines["jit"].create(scene_for(task, envs, 1), device)
    return TaskEnvironment(task, engine, seed=0)


@pytest.mark.parametrize("name", ["balance", pytest.param("walk-rough", marks=pytest.mark.slow)])
def test_steps_agree_with_the_vector_code_and_draw_the_same_random_numbers(device, name):
    task = task_named(name)
    on_gpu, on_cpu = environment_on(device, task), environment_on(None, task)
    seen, random = device.adapt(on_gpu), np.random.default_rng(0)
    seen.arrays.seed(3), on_cpu.arrays.seed(3)
    for _ in range(6):
        on_cpu.load_state(on_gpu.state())
        actions = random.normal(size=(seen.envs, seen.actions)).astype(np.float32)
        seen.step(device.arrays.asarray(actions))
        on_cpu.step(actions)
        for part in ("observation", "reward", "done"):
            found, wanted = device.arrays.to_numpy(getattr(seen, part)), getattr(on_cpu, part)
            assert np.isclose(found, wanted, rtol=1e-3, atol=1e-3).mean() > 0.99, part
    assert np.ptp(on_cpu.observation, axis=0).max() > 0


def test_a_step_is_one_graph_and_moves_nothing_to_or_from_the_host(device, monkeypatch):
    environment = environment_on(device, task_named("balance"))
    seen = device.adapt(environment)
    actions = device.arrays.zeros(seen.envs, seen.actions) + 1
    seen.step(actions), seen.step(actions)
    for name in ("lend", "written", "_capture"):
        monkeypatch.delattr(gpu_arrays.GpuArrays, name)
    before, graphs = seen.observation.clone(), environment.arrays._ready.cache_info()
    seen.step(actions)
    after = environment.arrays._ready.cache_info()
    assert (after.hits - graphs.hits, after.misses - graphs.misses) == (1, 0)
    assert (seen.observation != before).any(dim=1).all()


def test_what_is_recorded_in_inference_mode_goes_on_outside_it(device):
    arrays = gpu_arrays.GpuArrays(40, device.arrays)
    total = arrays.zeros(40)

    def work():
        total[...] += 1 + arrays.uniform(40)

    add = arrays.capture(work)
    with torch.inference_mode():
        add(), add()
    total[...] = 0.0
    add()
    assert (np.floor(arrays.to_numpy(total)) == 1).all()


def test_replays_and_the_host_draw_what_the_cpu_draws(device):
    def draws(arrays):
        buffer, seen = arrays.zeros(50, 2), []

        def work():
            buffer[...] = arrays.uniform(50, 2)

        draw = arrays.capture(work)
        for seed in (1, 2):
            arrays.seed(seed)
            for step in (draw, draw, draw, work, draw):
                step()
                seen.append(arrays.to_numpy(buffer))
        return np.array(seen)

    found = draws(gpu_arrays.GpuArrays(50, device.arrays))
    np.testing.assert_array_equal(found, draws(JitArrays(50, 1, host())))
    assert len(np.unique(found)) == found.size


def test_a_term_that_is_not_compiled_sees_the_device_s_values_even_through_a_kept_view(device):
    kept = []

    def sorted_angles(state):
        if not kept:
            kept.append(state.passive_pos[:, 0])
        return np.sort(kept[0][:, None], axis=1)

    task = replace(task_named("balance"), critic={"angle": sorted_angles})
    environment = environment_on(device, task)
    seen = device.adapt(environment)
    for _ in range(4):
        seen.step(device.arrays.zeros(seen.envs, seen.actions) + 1)
        found = device.arrays.to_numpy(seen.observation[:, -1])
        np.testing.assert_array_equal(found, environment.engine.readings.passive_pos[:, 0])


def test_a_run_resumes_exactly(cli):
    def weights(*arguments):
        outcome = cli("train", *arguments)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)["weights_sha256"]

    whole = weights("balance", *ON_FAKE, *SMALL, "--steps", 640, "--out", "whole")
    weights("balance", *ON_FAKE, *SMALL, "--steps", 320, "--out", "parts")
    assert weights("--resume", "parts", "--steps", 640, "--json") == whole


@pytest.mark.parametrize("fault", ["blocks", "nan", "unrecorded"])
def test_a_device_that_steps_differently_exits_3_and_names_the_way_round(cli, monkeypatch, fault):
    usual_launch, usual_step = Launcher.launch, JitEngine.step

    def too_few_blocks(self, function, envs, *rest):
        usual_launch(self, function, envs // 32 * 32, *rest)

    def poisoned(self, targets):
        usual_step(self, targets)
        if isinstance(self.arrays, gpu_arrays.GpuArrays):
            self.readings.joint_vel[...] = np.nan

    faults = {"blocks": (Launcher, "launch", too_few_blocks), "nan": (JitEngine, "step", poisoned)}
    # Launches on a stream that is not being recorded run at once, and are never replayed.
    faults["unrecorded"] = (FakeGraph, "record", lambda self, work: work())
    monkeypatch.setattr(*faults[fault])
    outcome = cli("train", "balance", *ON_FAKE, *SMALL)
    assert outcome.status == 3
    assert "than on the CPU" in outcome.err
    assert "--engine mujoco" in outcome.err


def test_on_rocm_the_engine_says_that_it_runs_on_the_cpu(cli):
    pytest.importorskip("sdr_os_rocm")
    on_rocm = ("--backend", "rocm", *ON_FAKE[2:])
    outcome = cli("train", "balance", *on_rocm, *SMALL, "--steps", 160)
    assert "'jit' runs on the CPU, and feeds the learner" in outcome.err


def scaling():
    def scale(row, memory):
        memory[0] = memory[row] * 2

    return graph_of(scale, [count(0), Operand("rows", (), 2)])


@pytest.mark.parametrize(
    ("capability", "wanted"), [((6, 1), "sm_60"), ((8, 7), "sm_86"), ((12, 0), "sm_90")]
)
def test_code_is_made_for_the_newest_gpu_that_is_no_newer(capability, wanted):
    assert Launcher(FakeDriver(capability), 0).target.cpu == wanted


def test_the_fake_driver_refuses_a_launch_that_does_not_fit_the_signature():
    launcher, values = FakeLauncher(), np.array([[0, 0, 0], [1, 2, 3]], dtype=np.float32)
    function, arguments = launcher.load(scaling, "scale"), [1, values.ctypes.data, 12]
    launcher.launch(function, 3, arguments, stream=0)
    assert values[0].tolist() == [2, 4, 6]
    for wrong in (arguments[:-1], [*arguments, 0]):
        with pytest.raises(RunError, match="cuLaunchKernel with CUDA_ERROR_INVALID_VALUE"):
            launcher.launch(function, 3, wrong, stream=0)
