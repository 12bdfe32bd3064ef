"""New arrays are on the device, and the fake device refuses those that would not be."""

from types import SimpleNamespace

import pytest

from sdr_os.api import InputError, Settings

torch = pytest.importorskip("torch")

from sdr_os_torch.device import TorchArrays, TorchDevice  # noqa: E402
from sdr_os_torch.gpu.device import fake_gpu  # noqa: E402
from sdr_os_torch.gpu.fake_graph import FakeGraph  # noqa: E402
from sdr_os_torch.gpu.graphs import GraphArrays  # noqa: E402

each_creator = pytest.mark.parametrize(
    "create",
    [
        lambda xp: xp.zeros(2),
        lambda xp: xp.ones((2,), dtype=xp.int64, device=None),
        lambda xp: xp.full((2,), 3.0),
        lambda xp: xp.arange(2),
        lambda xp: xp.linspace(0, 1, 2),
        lambda xp: xp.eye(2)[0],
        lambda xp: xp.empty((2,)).fill_(1),
        lambda xp: xp.asarray(0.5),
    ],
)


@pytest.fixture(params=[True, False], ids=["graphs", "eager"])
def fake(request):
    options = {"graphs": request.param, "precision": "fp32"}
    settings = Settings(backend="cuda", threads=1, fake_device=True, options=options)
    return fake_gpu("cuda", "fake", settings).arrays


@each_creator
def test_xp_makes_arrays_on_its_device(monkeypatch, create):
    """The device "meta" is one other than the host that every machine has."""
    monkeypatch.setattr(torch, "Generator", lambda device: None)
    for arrays in (TorchArrays("meta"), GraphArrays("meta", FakeGraph, "cuda.graphs")):
        assert create(arrays.xp).is_meta
        assert arrays.xp.asarray([1, 2]).is_meta
        assert arrays.xp.zeros(2, device="cpu").is_cpu


@each_creator
def test_the_fake_device_takes_what_xp_makes(fake, create):
    total = fake.zeros(2)
    captured = fake.capture(lambda: total.add_(create(fake.xp)))
    captured(), captured(), captured()
    assert (total == 3 * create(TorchArrays.xp)).all()


@pytest.mark.parametrize(
    "create",
    [
        lambda xp: torch.zeros(2),
        lambda xp: torch.arange(2),
        lambda xp: torch.rand(2),
        lambda xp: torch.tensor([1.0, 2.0]),
        lambda xp: xp.ones(2, device="cpu"),
    ],
)
def test_the_fake_device_refuses_an_array_on_the_host(fake, create):
    total = fake.zeros(2)
    captured = fake.capture(lambda: total.add_(create(fake.xp)))
    captured()
    with pytest.raises(InputError, match=r"(?s)on the host.*state\.xp"):
        captured()


@pytest.mark.parametrize(("kind", "peak"), [("cuda", 123), ("cpu", None)])
def test_peak_memory_needs_nothing_newer_than_torch_2_8(monkeypatch, kind, peak):
    monkeypatch.delattr(torch.accelerator, "max_memory_allocated", raising=False)
    monkeypatch.setattr(torch.cuda, "max_memory_allocated", lambda device: 123)
    arrays = SimpleNamespace(device=torch.device(kind))
    assert TorchDevice(kind=kind, name=kind, arrays=arrays).peak_memory() == peak
