"""The probe on made-up machines, and starting against a stand-in for HIP."""

import os
import sys
from types import SimpleNamespace

import pytest

from sdr_os.api import InputError, Settings

torch = pytest.importorskip("torch")
pytest.importorskip("sdr_os_rocm")

from sdr_os_rocm import chips  # noqa: E402
from sdr_os_rocm import device as rocm  # noqa: E402
from sdr_os_rocm.plugin import RocmSettings  # noqa: E402
from sdr_os_rocm.probe import probe  # noqa: E402
from sdr_os_torch.gpu import device, host, inspection, selection  # noqa: E402

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the backend needs Linux")

MIB = 2**20
OVERRIDE, POOL = "HSA_OVERRIDE_GFX_VERSION", "QD_ENABLE_HIP_MEMPOOL"
DECK, RX7900, RX9070, MI210 = 100303, 110000, 120001, 90010
CARD = {"sys/bus/pci/devices/0/vendor": "0x1002\n", "sys/bus/pci/devices/0/class": "0x030000\n"}
CONTAINER = {".dockerenv": ""}


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in (OVERRIDE, POOL, "ROCM_PATH", chips.ROCR_VISIBLE, *chips.HIP_VISIBLE):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", "nowhere")


@pytest.fixture
def machine(tmp_path):
    def make(*targets, extra=None, without=(), available_mib=12_000):
        files = CARD | {
            "dev/kfd": "",
            "opt/rocm/llvm/bin/ld.lld": "",
            "proc/meminfo": f"MemTotal: 16000000 kB\nMemAvailable: {available_mib * 1024} kB\n",
            f"{chips.NODES}/0/properties": "cpu_cores_count 8\nsimd_count 0\n",
        }
        for number, target in enumerate(targets):
            files[f"dev/dri/renderD{128 + number}"] = ""
            # Nodes 9 and 10 would change places if they were sorted as text.
            files[f"{chips.NODES}/{9 + number}/properties"] = (
                f"simd_count 16\ngfx_target_version {target}\n"
                f"drm_render_minor {128 + number}\nunique_id {170 + number}\n"
            )
        for name, text in (files | (extra or {})).items():
            if not name.startswith(without):
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(text)
                (tmp_path / name).chmod(0o755)
        return tmp_path

    return make


@pytest.fixture
def hip(monkeypatch):
    """Notes who starts HIP, in which order, and with which variables."""
    state = SimpleNamespace(starts={}, integrated=False, fraction=None)

    def note(who):
        names = (OVERRIDE, POOL, "HIP_VISIBLE_DEVICES")
        state.starts.setdefault(who, {n: os.environ[n] for n in names if n in os.environ})

    def properties(_device=None):
        figures = {"major": 10, "minor": 3, "total_memory": 8000 * MIB}
        return SimpleNamespace(name="Radeon", is_integrated=state.integrated, **figures)

    for name, function in {
        "init": lambda: note("torch"),
        "device_count": lambda: 1 if "HIP_VISIBLE_DEVICES" in state.starts["torch"] else 2,
        "set_device": lambda number: None,
        "mem_get_info": lambda: (7000 * MIB, 8000 * MIB),
        "get_device_properties": properties,
        "get_device_name": lambda device: "Radeon",
        "set_per_process_memory_fraction": lambda share: setattr(state, "fraction", share),
    }.items():
        monkeypatch.setattr(torch.cuda, name, function)
    monkeypatch.setattr(host, "torch_build", lambda: host.TorchBuild("2.13.0", hip="7.1"))
    monkeypatch.setattr(rocm, "start_compiler", lambda kind: note(f"genesis on {kind}"))
    monkeypatch.setattr(inspection, "_compute", lambda number: None)
    monkeypatch.setattr(device, "_arrays", lambda *_: None)
    monkeypatch.setattr(selection, "_claimed", [])
    return state


def settings(**general):
    return Settings(backend="rocm", threads=1, options=RocmSettings().model_dump(), **general)


@pytest.mark.parametrize(
    ("without", "extra", "reason", "fix"),
    [
        (("dev", "sys"), {}, "no AMD GPU", "--backend cpu"),
        (("dev",), {}, "/dev/kfd does not exist", "modprobe amdgpu"),
        (("dev",), CONTAINER, "/dev/kfd does not exist", "--device /dev/kfd"),
        (("dev/dri",), CONTAINER, "no AMD GPU is in /dev/dri", "--device /dev/dri"),
    ],
)
def test_missing_device_files_are_explained(machine, hip, without, extra, reason, fix):
    found = probe(0, False, machine(RX7900, without=without, extra=extra))
    assert reason in found.reason
    assert fix in found.fix
    assert not hip.starts


@pytest.mark.parametrize("file", ["dev/kfd", "dev/dri/renderD128"])
@pytest.mark.parametrize(
    ("group_id", "extra", "fix"),
    [
        (992, {}, "the 'video' group and log in again"),
        (992, CONTAINER, "--group-add 992"),
        (0, {}, "udev rule"),
    ],
)
def test_a_closed_device_file_names_its_group(machine, monkeypatch, file, group_id, extra, fix):
    root, stat = machine(RX7900, extra=extra), type(chips.ROOT).stat
    groups = [SimpleNamespace(gr_name=name, gr_gid=n) for name, n in (("root", 0), ("video", 992))]
    owned = SimpleNamespace(st_gid=group_id)
    # Permissions and groups are simulated, since the tests may run as root or as anyone.
    monkeypatch.setattr(os, "access", lambda path, mode: path != root / file)
    monkeypatch.setattr("grp.getgrall", lambda: groups)
    monkeypatch.setattr(
        type(root), "stat", lambda path, **how: owned if path == root / file else stat(path, **how)
    )
    found = probe(0, False, root)
    assert found.reason == f"/{file} exists, but this user cannot open it"
    assert fix in found.fix


@pytest.mark.parametrize(("cuda", "target"), [("13.0", "CUDA 13.0"), (None, "the CPU")])
def test_a_torch_without_hip_is_named(machine, monkeypatch, cuda, target):
    monkeypatch.setattr(host, "torch_build", lambda: host.TorchBuild("2.13.0", cuda=cuda))
    found = probe(0, False, machine(MI210))
    assert found.reason == f"torch 2.13.0 is built for {target}"
    assert found.fix.endswith("--torch-backend rocm7.2")
    assert found.details["chip"] == "gfx90a"


def test_a_wrong_number_names_the_right_ones(machine, hip):
    assert probe(2, False, machine(DECK, RX7900)).fix == "Use --device 0 to 1."


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({}, ["gfx1033", "gfx1100", "gfx1201"]),
        ({"HIP_VISIBLE_DEVICES": "2,0", "CUDA_VISIBLE_DEVICES": "1"}, ["gfx1201", "gfx1033"]),
        ({"CUDA_VISIBLE_DEVICES": "1,7,0"}, ["gfx1100"]),
        ({"ROCR_VISIBLE_DEVICES": "1,2", "HIP_VISIBLE_DEVICES": "1"}, ["gfx1201"]),
        ({"ROCR_VISIBLE_DEVICES": "GPU-00000000000000ab"}, ["gfx1100"]),
    ],
)
def test_chips_are_numbered_as_hip_numbers_them(machine, monkeypatch, variables, names):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert [chip.name for chip in chips.visible_chips(machine(DECK, RX7900, RX9070))] == names


def test_hidden_gpus_are_blamed_on_the_variable(machine, monkeypatch):
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "-1")
    assert probe(0, False, machine(RX7900)).reason == "every GPU is hidden by HIP_VISIBLE_DEVICES"


@pytest.mark.parametrize(
    ("target", "needed"),
    [
        *((target, {OVERRIDE: "10.3.0"}) for target in range(100301, 100307)),
        (100300, {}),
        (RX7900, {}),
        (RX9070, {POOL: "0"}),
    ],
)
def test_a_workaround_is_for_its_own_chip_and_is_announced(machine, hip, target, needed):
    found = probe(1, False, machine(DECK, target))
    assert found.available
    assert hip.starts["torch"] == needed
    assert len(found.warnings) == len(needed)
    assert all(f"{name}={value}" in found.warnings[0] for name, value in needed.items())
    assert not {OVERRIDE, POOL} & set(os.environ)


def test_a_person_s_own_override_is_kept(machine, hip, monkeypatch):
    monkeypatch.setenv(OVERRIDE, "10.3.1")
    root = machine(DECK, RX7900)
    assert not probe(0, False, root).warnings
    assert hip.starts["torch"] == {OVERRIDE: "10.3.1"}
    assert "another generation than gfx1100" in probe(1, False, root).warnings[0]


def test_genesis_starts_before_torch_and_both_see_one_gpu_with_its_workaround(machine, hip):
    started = rocm.start(settings(engine="genesis", device=1), machine(RX7900, DECK))
    variables = {OVERRIDE: "10.3.0", "HIP_VISIBLE_DEVICES": "1"}
    assert list(hip.starts.items()) == [("genesis on amdgpu", variables), ("torch", variables)]
    assert (started.kind, started.mock) == ("amdgpu", False)


@pytest.mark.parametrize(
    ("target", "pool", "envs", "mebibytes"),
    [
        (RX9070, None, 256, 3500),
        (RX9070, None, 4096, 4096),
        (RX9070, None, 65536, 7000 - 512),
        (RX9070, "1", 256, None),
        (RX7900, None, 256, None),
        (RX7900, "0", 256, 3500),
        (90012, None, 256, 3500),
    ],
)
def test_without_a_pool_genesis_is_given_its_memory_at_once(
    machine, hip, monkeypatch, target, pool, envs, mebibytes
):
    if pool:
        monkeypatch.setenv(POOL, pool)
    started = rocm.start(settings(engine="genesis", training={"envs": envs}), machine(target))
    assert started.engine_memory == (mebibytes and mebibytes * MIB)


def test_only_genesis_needs_the_linker(machine, hip):
    root = machine(RX7900, without=("opt",))
    with pytest.raises(InputError, match=r"ld\.lld"):
        rocm.start(settings(engine="genesis"), root)
    rocm.start(settings(engine="mujoco"), root)
    assert list(hip.starts) == ["torch"]


@pytest.mark.parametrize(
    ("target", "integrated", "shared"),
    [(DECK, False, True), (RX7900, True, True), (RX7900, False, False)],
)
def test_a_shared_chip_gets_half_of_what_the_machine_has_left(
    machine, hip, target, integrated, shared
):
    hip.integrated, root = integrated, machine(target, available_mib=1400)
    rocm.start(settings(), root)
    assert hip.fraction == (700 / 8000 if shared else None)
    assert probe(0, False, root).defaults == ({"training.envs": 128} if shared else {})
