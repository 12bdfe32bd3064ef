"""Graphs against their eager reference: on the fake device, and on a GPU where there is one."""

import numpy as np
import pytest

from sdr_os.api import InputError, Settings
from sdr_os.learning.networks import initial_networks, to_tensors
from sdr_os.plugins.registry import installed
from sdr_os.tasks.machinery.environment import TaskEnvironment
from sdr_os.tasks.machinery.scenes import scene_for
from sdr_os.tasks.machinery.symmetry import find_mirror

torch = pytest.importorskip("torch")

from sdr_os_torch.device import TorchArrays, TorchDevice  # noqa: E402
from sdr_os_torch.gpu.fake_graph import FakeGraph  # noqa: E402
from sdr_os_torch.gpu.graphs import CudaGraph, GraphArrays  # noqa: E402
from sdr_os_torch.learner import TorchPpo  # noqa: E402

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA or AMD GPU")


@pytest.fixture(params=["fake", pytest.param("real", marks=needs_gpu)])
def arrays(request):
    device, graph = ("cpu", FakeGraph) if request.param == "fake" else ("cuda", CudaGraph)
    return GraphArrays(device, graph, "cuda.graphs")


@pytest.fixture
def fake():
    return GraphArrays("cpu", FakeGraph, "cuda.graphs")


def test_each_call_does_the_work_once_and_only_two_run_its_python(arrays):
    count, runs = arrays.zeros(3), []

    def work():
        runs.append(True)
        count[...] = count * 2 + 1

    captured = arrays.capture(work)
    assert not runs
    for call in range(1, 6):
        captured()
        assert count.tolist() == [2**call - 1] * 3
    assert len(runs) == 2


def test_replays_draw_what_eager_work_draws_also_after_seeding(arrays):
    def draws(source):
        buffer, seen = source.zeros(2, 5), []

        def work():
            buffer[0], buffer[1] = source.uniform(5), source.normal(5)

        captured = source.capture(work)
        for seed in (1, 2, 1):
            source.seed(seed)
            for _ in range(3):
                captured()
                seen.append(source.to_numpy(buffer))
        return np.array(seen)

    replayed = draws(arrays)
    np.testing.assert_array_equal(replayed, draws(TorchArrays(arrays.device)))
    assert len(np.unique(replayed[:6])) == replayed[:6].size


def test_a_replay_reads_the_recorded_buffer_not_its_replacement(arrays):
    buffers, result = [arrays.zeros(1)], arrays.zeros(1)
    captured = arrays.capture(lambda: result.copy_(buffers[-1]))
    captured(), captured()
    buffers[0] += 1
    buffers.append(arrays.zeros(1) + 5)
    captured()
    assert result.tolist() == [1]


@pytest.mark.parametrize(
    "bound",
    [
        lambda xp, x: xp.maximum(x, 0.0),
        lambda xp, x: xp.minimum(0.5, x),
        lambda xp, x: xp.maximum(x, -x),
        lambda xp, x: xp.clip(x, 0.0, x * x),
        lambda xp, x: xp.clip(x, -x * x, 0.5),
        lambda xp, x: xp.clip(x, None, x * x),
        lambda xp, x: xp.clip(x, max=0.5),
    ],
)
def test_bounds_that_are_numbers_can_be_recorded(arrays, bound):
    x, result = arrays.zeros(4), arrays.zeros(4)
    captured = arrays.capture(lambda: result.copy_(bound(arrays.xp, x)))
    captured(), captured()
    values = np.array([-2, -0.5, 0.75, 3], dtype=np.float32)
    x[...] = arrays.asarray(values)
    captured()
    np.testing.assert_array_equal(arrays.to_numpy(result), bound(np, values))


@pytest.mark.parametrize(
    "work",
    [
        lambda arrays, x: float(x.sum()),
        lambda arrays, x: 1 if (x > 0).any() else 0,
        lambda arrays, x: x.tolist(),
        lambda arrays, x: arrays.to_numpy(x),
        lambda arrays, x: x[x > 0],
        lambda arrays, x: x.nonzero(),
        lambda arrays, x: x + arrays.asarray([1.0, 2.0]),
        lambda arrays, x: x[[1, 0]],
        lambda arrays, x: TorchArrays.xp.maximum(x, 0.0),
    ],
)
def test_work_that_involves_the_host_is_refused_with_the_way_out(fake, work):
    x = fake.zeros(2)
    captured = fake.capture(lambda: (x.add_(1), work(fake, x)))
    captured()
    with pytest.raises(InputError, match=r"(?s)the host.*--set cuda.graphs=false"):
        captured()
    assert x.tolist() == [1, 1]


def test_running_out_of_memory_while_recording_stays_that(fake):
    def work():
        if calls.pop():
            raise torch.OutOfMemoryError("CUDA out of memory")

    calls, captured = [True, False], fake.capture(work)
    captured()
    with pytest.raises(torch.OutOfMemoryError):
        captured()


def train(lifted, name, arrays, precision=torch.float32):
    descriptor = installed().tasks[name]
    task = descriptor.build(installed().robots[descriptor.robot].load())
    settings = Settings(training={"horizon": 4}, ppo={"epochs": 2, "minibatches": 2})
    environment = TaskEnvironment(task, lifted(scene_for(task, 8, 1), arrays), seed=0)
    mirror = find_mirror(task) if name == "walk" else None
    networks = initial_networks(environment, settings.network, mirror, seed=0)
    device = TorchDevice(kind="test", name="test", arrays=arrays, precision=precision)
    learner = TorchPpo(environment, networks, settings, device)
    for seed in range(4):
        learner.iterate(seed)
    return to_tensors(learner.networks()), environment.take_statistics()


@pytest.mark.parametrize("task", ["walk", "walk-rough", "balance"])
def test_training_through_graphs_gives_the_eager_weights(lifted, arrays, task):
    weights, statistics = train(lifted, task, arrays)
    eager_weights, eager_statistics = train(lifted, task, TorchArrays(arrays.device))
    assert statistics == pytest.approx(eager_statistics, abs=1e-5)
    for name, array in eager_weights.items():
        np.testing.assert_allclose(weights[name], array, atol=1e-5, err_msg=name)


def test_bf16_changes_the_arithmetic_and_keeps_the_weights_float32(lifted, arrays):
    rounded, _ = train(lifted, "balance", arrays, torch.bfloat16)
    plain, _ = train(lifted, "balance", arrays)
    assert rounded["actor.0.weight"].dtype == np.float32
    assert 0 < np.abs(rounded["actor.0.weight"] - plain["actor.0.weight"]).mean() < 0.01
