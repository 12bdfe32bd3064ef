"""`scripts/benchmark.py`, with measurements that are made up."""

import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from sdr_os.plugins.registry import installed

SCRIPT = Path(__file__).parents[3] / "scripts/benchmark.py"


@pytest.fixture
def holds(cli, tmp_path):
    """Whether a file holds, and whether it was accepted as the next baseline."""

    def run(file, backend="cpu"):
        def bench(command, *arguments, check=True):
            if command == "run":
                return shutil.copy(file, arguments[-1])
            ran = cli("bench", command, *arguments)
            assert not (check and ran.status), ran
            return ran.status

        function = runpy.run_path(str(SCRIPT))["holds"]
        function.__globals__["bench"] = bench
        (folder := tmp_path / "build").mkdir()
        return function(backend, "iteration", folder), (folder / "baselines").exists()

    return run


@pytest.mark.parametrize(
    ("mean", "outcome"), [(99, (True, True)), (102, (True, False)), (200, (False, False))]
)
def test_only_what_is_no_slower_becomes_the_baseline(cli, holds, benchmark_file, mean, outcome):
    cli("bench", "accept", benchmark_file())
    assert holds(benchmark_file(means=[mean] * 3)) == outcome


def test_a_case_on_the_host_needs_no_gpu(holds, benchmark_file, doctor, monkeypatch):
    backends = installed().backends
    monkeypatch.setitem(backends, "big", replace(backends["cpu"], name="big", kind="tpu"))
    changes = {"config.backend": "big", "device.kind": "tpu", "on_device": False}
    assert holds(doctor(benchmark_file(), changes, reseal=True), "big") == (True, True)
