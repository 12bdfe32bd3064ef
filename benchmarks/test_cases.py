"""The cases of `sdr-os bench run`, on every backend that is available, over a matrix of sizes."""

import pytest

from sdr_os.plugins.probes import probe
from sdr_os.plugins.registry import installed
from sdr_os_bench.cases import CASES
from sdr_os_bench.records import Correctness

ENVS = (64, 256, 1024)
WIDTHS = {"narrow": [64, 64], "stock": [512, 256, 128]}
ROUNDS = 10


@pytest.fixture(scope="module", params=sorted(installed().backends))
def backend(request):
    found = probe(installed().backends[request.param], 0)
    if not found.available:
        pytest.skip(f"{request.param} is not available: {found.reason}")
    return request.param


@pytest.fixture
def time_case(benchmark, backend):
    def run(name, settings, rounds):
        case = CASES[name]({"task": "walk", "backend": backend, **settings})

        def call():
            case.call()
            case.setup.device.synchronize()

        def prepare():
            case.prepare()
            case.setup.device.synchronize()

        benchmark.group = name
        with case.setup.working():
            case.warm_up()
            benchmark.pedantic(call, setup=prepare, rounds=rounds)
            correctness = Correctness.of(case.check())
        benchmark.extra_info |= {"device": case.setup.device.name, **case.work().model_dump()}
        assert correctness.passed, correctness.faults()

    return run


@pytest.mark.parametrize("envs", ENVS)
@pytest.mark.parametrize("name", ["physics", "task-step"])
def test_simulation(time_case, name, envs):
    time_case(name, {"training.envs": envs}, ROUNDS)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("envs", ENVS)
@pytest.mark.parametrize("name", ["inference", "update", "iteration"])
def test_learning(time_case, name, envs, width):
    networks = {"network.actor": WIDTHS[width], "network.critic": WIDTHS[width]}
    time_case(name, {"training.envs": envs, **networks}, ROUNDS)


@pytest.mark.parametrize("envs", ENVS)
def test_start_up(time_case, envs):
    time_case("start-up", {"training.envs": envs}, rounds=3)


@pytest.mark.slow
def test_time_to_walk(time_case):
    """Five seeds. These times run on to each process's exit, a little past the passing policy."""
    time_case("time-to-walk", {}, rounds=5)
