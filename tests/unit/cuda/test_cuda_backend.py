"""The probe on made-up machines, and starting against a stand-in for the driver."""

import os
import sys
from types import SimpleNamespace

import pytest

from sdr_os.api import InputError, Settings

torch = pytest.importorskip("torch")
pytest.importorskip("sdr_os_cuda")

from sdr_os_cuda.device import start  # noqa: E402
from sdr_os_cuda.plugin import CudaSettings  # noqa: E402
from sdr_os_cuda.probe import probe  # noqa: E402
from sdr_os_torch.gpu import device, host, inspection, memory, selection  # noqa: E402

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the machines are Linux ones")

MIB = 2**20
CARD = {"sys/bus/pci/devices/0/vendor": "0x10de\n", "sys/bus/pci/devices/0/class": "0x030200\n"}
AUDIO = CARD | {"sys/bus/pci/devices/0/class": "0x040300\n"}
MODULE = {"proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX Kernel Module  580.65.06  Sun\n"}
WORKING = CARD | MODULE | {"dev/nvidiactl": ""}


@pytest.fixture
def machine(tmp_path):
    def make(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    return make


@pytest.fixture
def driver(monkeypatch):
    """Three GPUs. As with the real one, what is visible is settled when it first starts."""
    state = SimpleNamespace(visible=None, current=0, free=20_000 * MIB, capability=(8, 6))

    def init():
        if state.visible is None:
            state.visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0,1,2").split(",")

    def properties(_device):
        name = f"GPU {state.visible[state.current]}"
        major, minor = state.capability
        return SimpleNamespace(name=name, major=major, minor=minor, total_memory=24_000 * MIB)

    for name, function in {
        "init": init,
        "device_count": lambda: len(state.visible),
        "set_device": lambda number: setattr(state, "current", number),
        "mem_get_info": lambda: (state.free, 24_000 * MIB),
        "get_device_properties": properties,
        "get_device_name": lambda device: properties(device).name,
        "get_device_capability": lambda device: state.capability,
    }.items():
        monkeypatch.setattr(torch.cuda, name, function)
    monkeypatch.setattr(host, "torch_build", lambda: host.TorchBuild("2.13.0", cuda="13.0"))
    monkeypatch.setattr(inspection, "_compute", lambda number: None)
    monkeypatch.setattr(device, "_arrays", lambda *_: None)
    monkeypatch.setattr(selection, "_claimed", [])
    monkeypatch.setattr(torch.backends.cuda, "matmul", SimpleNamespace())
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return state


def settings(precision="fp32", **general):
    options = CudaSettings(precision=precision).model_dump()
    return Settings(backend="cuda", threads=1, options=options, **general)


@pytest.mark.parametrize(
    ("files", "reason", "fix"),
    [
        ({}, "no NVIDIA GPU", "--backend cpu"),
        (AUDIO, "no NVIDIA GPU", "--backend cpu"),
        (CARD, "driver is not loaded", "nvidia-smi"),
        (CARD | MODULE | {".dockerenv": ""}, "container", "--gpus all"),
    ],
)
def test_a_missing_driver_is_explained_without_asking_torch(machine, driver, files, reason, fix):
    found = probe(0, False, machine(files))
    assert not found.available
    assert reason in found.reason
    assert fix in found.fix
    assert driver.visible is None


@pytest.mark.parametrize("files", [WORKING, CARD | MODULE, {"dev/dxg": ""}])
def test_a_working_gpu_is_found_on_desktops_servers_and_wsl(machine, driver, files):
    found = probe(2, False, machine(files))
    assert (found.device, found.mock, found.defaults) == ("GPU 2", False, {})
    assert found.details["driver"] == ("unknown" if "dev/dxg" in files else "580.65.06")


@pytest.mark.parametrize(("hip", "target"), [(None, "the CPU"), ("7.1", "ROCm 7.1")])
def test_a_torch_without_cuda_is_named(machine, monkeypatch, hip, target):
    monkeypatch.setattr(host, "torch_build", lambda: host.TorchBuild("2.13.0", hip=hip))
    found = probe(0, False, machine(WORKING))
    assert found.reason == f"torch 2.13.0 is built for {target}"
    assert "--torch-backend" in found.fix


def test_the_build_is_read_as_torch_itself_reports_it():
    assert host.torch_build() == host.TorchBuild(
        torch.__version__, torch.version.cuda, torch.version.hip
    )


def test_a_wrong_number_names_the_right_ones(machine, driver):
    found = probe(3, False, machine(WORKING))
    assert (found.available, found.fix) == (False, "Use --device 0 to 2.")


def test_hidden_gpus_are_blamed_on_the_variable(machine, driver, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert probe(0, False, machine(WORKING)).reason == "CUDA_VISIBLE_DEVICES hides every GPU"


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("CUDA error: no kernel image is available\nFor debugging", "no kernel image is available"),
        ("CUDA error: out of memory\nFor debugging", "has no free memory"),
    ],
)
def test_a_gpu_that_cannot_compute_is_not_available(machine, driver, monkeypatch, message, reason):
    def fail(number):
        raise RuntimeError(message)

    monkeypatch.setattr(inspection, "_compute", fail)
    assert probe(0, False, machine(WORKING)).reason.endswith(reason)


@pytest.mark.parametrize(
    ("capability", "build"),
    [((6, 1), "cu126"), ((7, 0), "cu126"), ((7, 5), "auto"), ((12, 0), "auto")],
)
def test_a_gpu_without_kernels_is_told_its_build(machine, driver, monkeypatch, capability, build):
    def fail(number):
        raise RuntimeError("CUDA error: no kernel image is available")

    driver.capability = capability
    assert probe(0, False, machine(WORKING)).fix is None
    monkeypatch.setattr(inspection, "_compute", fail)
    assert probe(0, False, machine(WORKING)).fix.endswith(f"--torch-backend {build}")


def test_sizes_shrink_with_free_memory_until_nothing_fits(machine, driver):
    driver.free = memory.RESERVE + 100 * MIB
    found = probe(0, False, machine(WORKING))
    assert found.defaults == {"training.envs": 64}
    assert "short of memory" in found.warnings[0]
    driver.free = 300 * MIB
    assert probe(0, False, machine(WORKING)).reason == "GPU 0 has only 300 MiB free"


def test_too_many_environments_are_warned_of_before_the_engine_compiles(driver, caplog):
    start(settings(engine="genesis", training={"envs": 4096}))
    assert "training.envs" not in caplog.text
    start(settings(engine="genesis", training={"envs": 65536}))
    assert "training.envs is 65536" in caplog.text


@pytest.mark.parametrize(("shown", "chosen"), [(None, "1"), ("2,0", "0"), ("GPU-a,GPU-b", "GPU-b")])
def test_the_driver_sees_only_the_chosen_gpu(driver, monkeypatch, shown, chosen):
    if shown:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", shown)
    for _ in range(2):
        started = start(settings(device=1))
        assert (started.name, started.mock, started.deterministic) == (
            f"GPU {chosen}",
            False,
            False,
        )
    assert driver.visible == [chosen]
    assert os.environ.get("CUDA_VISIBLE_DEVICES") == shown


@pytest.mark.parametrize("earlier", [lambda: start(settings()), lambda: torch.cuda.init()])
def test_a_process_that_uses_one_gpu_is_never_given_it_for_another(driver, earlier):
    earlier()
    with pytest.raises(InputError, match="already uses GPU 0"):
        start(settings(device=1))


@pytest.mark.parametrize(
    ("precision", "tf32", "dtype"),
    [
        ("fp32", False, torch.float32),
        ("tf32", True, torch.float32),
        ("bf16", False, torch.bfloat16),
    ],
)
def test_precision(driver, precision, tf32, dtype):
    assert start(settings(precision)).precision == dtype
    assert torch.backends.cuda.matmul.allow_tf32 is tf32


def test_a_precision_that_the_gpu_lacks_is_refused(driver):
    driver.capability = (7, 5)
    with pytest.raises(InputError, match=r"cuda\.precision=fp32"):
        start(settings("bf16"))


@pytest.mark.parametrize(
    ("error", "full"),
    [
        (torch.OutOfMemoryError("Tried to allocate"), True),
        (RuntimeError("CUDA Error CUDA_ERROR_OUT_OF_MEMORY: while calling malloc"), True),
        (RuntimeError("hipErrorOutOfMemory"), True),
        (RuntimeError("Out of AMDGPU pre-allocated memory."), True),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"), True),
        (RuntimeError("CUDA error: an illegal memory access was encountered"), False),
    ],
)
def test_every_allocator_s_way_to_be_full_is_known(error, full):
    assert start(settings(fake_device=True)).is_out_of_memory(error) is full
