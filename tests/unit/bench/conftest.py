import json

import pytest

from sdr_os_bench.measure import measure
from sdr_os_bench.outputs import write_record
from sdr_os_bench.records import Performance, digest
from sdr_os_bench.roofline import place


@pytest.fixture(scope="session")
def small(tiny):
    return {"task": "walk", "backend": "cpu", **tiny}


@pytest.fixture(scope="session")
def plain(small):
    """With the engine and the learner into which a test can plant a fault from Python."""
    return small | {"engine": "mujoco", "learner": "torch"}


@pytest.fixture(scope="session")
def measured(small):
    """One true measurement of an iteration."""
    return measure("iteration", small, processes=1, seconds=0)


@pytest.fixture
def benchmark_file(measured, tmp_path):
    """Writes that measurement as if its processes had taken the given times, in ms."""

    def write(name="current.json", means=(100, 101, 99)):
        samples = [[0.99 * mean, 1.01 * mean] for mean in means]
        performance = Performance.of(samples, measured.performance.work)
        roofline = place(performance, measured.roofline.ceilings)
        changed = measured.model_copy(update={"performance": performance, "roofline": roofline})
        write_record(tmp_path / name, changed.sealed())
        return tmp_path / name

    return write


@pytest.fixture
def doctor():
    """Changes fields of a JSON file by dotted name; `...` deletes. `reseal` mends its hash."""

    def change(path, changes, reseal=False):
        document = json.loads(path.read_text())
        for name, value in changes.items():
            *parents, last = (int(key) if key.isdigit() else key for key in name.split("."))
            part = document
            for key in parents:
                part = part[key]
            part[last] = value
            if value is ...:
                del part[last]
        if reseal:
            document["sha256"] = digest({k: v for k, v in document.items() if k != "sha256"})
        path.write_text(json.dumps(document))
        return path

    return change
