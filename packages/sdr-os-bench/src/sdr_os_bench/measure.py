"""`bench run`: timing one case, and writing down all that a later comparison needs."""

import platform
from datetime import UTC, datetime
from time import perf_counter

from sdr_os.config.threads import thread_count
from sdr_os.plugins.host import processor_name, software_versions
from sdr_os.runs.receipt import DeviceRecord
from sdr_os_bench import roofline
from sdr_os_bench.cases import Case, Overrides, find_case, plan_for
from sdr_os_bench.records import Benchmark, Config, Correctness, Host, Performance
from sdr_os_bench.subjects import describe
from sdr_os_bench.workers import FEWEST_TURNS, Job, started, take_turns

MOST_SAMPLES = 1000
"""In one process. More would only swell the file."""


def measure(name: str, settings: Overrides, *, processes: int, seconds: float) -> Benchmark:
    """Sample for `seconds` in each of `processes`, one after another; this one is the last."""
    kind, samples = find_case(name), []
    plan_for(settings)
    if kind.own_processes:
        case = kind(settings)
        case.warm_up()
        samples = [[case.sample()] for _ in range(processes)]
    else:
        for _ in range(processes - 1):
            with started(Job(name, settings)) as workers:
                samples.append(take_turns(workers, seconds)[0][:MOST_SAMPLES])
        case = kind(settings)
        with case.setup.working():
            case.warm_up()
            samples.append(sample(case, seconds))
    with case.setup.working():
        return record(name, case, [[1e3 * each for each in some] for some in samples])


def this_host() -> Host:
    return Host(
        processor=processor_name(),
        architecture=platform.machine(),
        system=platform.system(),
        cores=thread_count(),
    )


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def sample(case: Case, seconds: float) -> list[float]:
    samples, end = list[float](), perf_counter() + seconds
    while len(samples) < FEWEST_TURNS or perf_counter() < end:
        samples.append(case.sample())
    return samples[:MOST_SAMPLES]


def record(name: str, case: Case, samples_ms: list[list[float]]) -> Benchmark:
    device, performance = case.setup.device, Performance.of(samples_ms, case.work())
    correctness = Correctness.of(case.check())
    # The ceilings' large arrays must not count as the case's memory.
    used = DeviceRecord.of(device)
    counted = performance.work.flops is not None
    ceilings = roofline.measure_ceilings(case.arrays, case.dtype) if counted else None
    return Benchmark(
        kernel_name=name,
        timestamp=now(),
        compute_path="mock" if device.mock else "real",
        device=used,
        on_device=case.learns or case.plan.engine.devices is not None or device.kind == "cpu",
        host=this_host(),
        config=Config(**describe(type(case), case.plan), dtype=case.dtype, seeds=case.seeds),
        correctness=correctness,
        performance=performance,
        roofline=roofline.place(performance, ceilings),
        versions=software_versions(),
    ).sealed()
