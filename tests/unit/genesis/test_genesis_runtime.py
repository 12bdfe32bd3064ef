"""Starting Genesis on GPUs, against a stand-in for it."""

import logging
import os
from types import SimpleNamespace

import pytest

torch = pytest.importorskip("torch")
runtime = pytest.importorskip("sdr_os_genesis.runtime")

from sdr_os_torch.gpu.device import Gpu  # noqa: E402

SIZE, FRACTION = "QD_DEVICE_MEMORY_GB", "QD_DEVICE_MEMORY_FRACTION"


@pytest.fixture
def start(monkeypatch, caplog):
    """Gives the size that Genesis's compiler would have read."""
    caplog.set_level(logging.INFO, runtime.logger.name)
    for name in (SIZE, FRACTION):
        monkeypatch.delenv(name, raising=False)

    def run(kind, **traits):
        read = []
        gs = SimpleNamespace(backend=None, use_zerocopy=True, cpu=0, cuda=1, amdgpu=2)
        gs.init = lambda **options: read.append(os.environ.get(SIZE))
        runtime.start(gs, Gpu(kind=kind, name="GPU", arrays=None, **traits))
        return read.pop()

    return run


def test_it_takes_the_memory_that_the_backend_names(start, caplog):
    assert start("amdgpu") is None
    assert start("amdgpu", engine_memory=7 * 2**29) == "3.50"
    assert "takes 3.50 GB" in caplog.text
    assert SIZE not in os.environ


@pytest.mark.parametrize(("name", "read"), [(SIZE, "0.9"), (FRACTION, None)])
def test_a_person_s_own_size_is_kept(start, monkeypatch, name, read):
    monkeypatch.setenv(name, "0.9")
    assert start("amdgpu", engine_memory=2**32) == read


@pytest.mark.parametrize(
    ("kind", "capability", "mock", "waits"),
    [
        ("cuda", (8, 9), False, True),
        ("cuda", (9, 0), False, False),
        ("amdgpu", (12, 0), False, True),
        ("amdgpu", (12, 0), True, False),
    ],
)
def test_it_says_where_its_solver_waits(start, monkeypatch, caplog, kind, capability, mock, waits):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    start(kind, mock=mock)
    assert ("wait for the host" in caplog.text) is waits
