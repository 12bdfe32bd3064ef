"""The `cuda` and `rocm` backends from the command line: faked, absent, and real if present."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from sdr_os.plugins.probes import probe
from sdr_os.plugins.registry import installed

SMALL = ("--steps", 512, "--set", "training.envs=16", "--set", "training.horizon=8", "--json")


@pytest.fixture(params=["cuda", "rocm"])
def backend(request):
    pytest.importorskip(f"sdr_os_{request.param}")
    return request.param


@pytest.fixture
def faked(monkeypatch):
    monkeypatch.setenv("SDR_OS_FAKE_DEVICE", "1")


def receipt(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(Path(json.loads(outcome.out)["run"], "receipt.json").read_text())


def test_a_fake_device_says_so_and_its_graphs_change_no_weight(cli, backend, faked):
    graphs = ("--set", f"{backend}.graphs=true")
    fake = cli("train", "balance", "--backend", backend, "--out", "fake", *graphs, *SMALL)
    same = ("--backend", "cpu", "--engine", "mujoco", "--learner", "torch")
    plain = cli("train", "balance", *same, "--out", "plain", *SMALL)
    assert "FAKE DEVICE" in fake.err
    assert (receipt(fake)["compute_path"], receipt(plain)["compute_path"]) == ("mock", "real")
    assert json.loads(fake.out)["weights_sha256"] == json.loads(plain.out)["weights_sha256"]


def test_auto_never_takes_a_fake_device(cli, backend, faked):
    if probe(installed().backends[backend]).available:
        pytest.skip(f"this machine has a real device for {backend}")
    assert receipt(cli("train", "balance", "--out", "run", *SMALL))["backend"] != backend


def test_an_absent_device_is_an_error_not_another_device(cli, backend, tmp_path):
    outcome = cli("train", "balance", "--backend", backend, "--device", 99, "--out", "run")
    assert outcome.status == 2
    assert f"backend '{backend}' is not available" in outcome.err
    assert not (tmp_path / "run").exists()


def test_an_unknown_precision_is_refused(cli, backend, faked):
    outcome = cli("train", "balance", "--backend", backend, "--set", f"{backend}.precision=fp8")
    assert outcome.status == 2
    assert "bf16" in outcome.err


def test_listing_and_probing_an_empty_machine_import_no_framework(backend, tmp_path):
    script = (
        f"import sys, pathlib, sdr_os_genesis.plugin, sdr_os_{backend}.plugin as plugin\n"
        f"assert not plugin.probe(0, False, pathlib.Path({str(tmp_path)!r})).available\n"
        "print([name for name in ('torch', 'genesis', 'mujoco') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["mujoco", "jit", "genesis"])
def test_walk_passes_on_the_real_device(backend, engine):
    found = probe(installed().backends[backend])
    if not found.available:
        pytest.skip(f"needs a real device for {backend}: {found.reason}")
    # In a process of its own, where nothing has touched the GPU yet.
    arguments = ["train", "walk", "--backend", backend, "--engine", engine, "--json"]
    result = subprocess.check_output([sys.executable, "-m", "sdr_os", *arguments])
    assert json.loads(result)["passed"]
