from types import SimpleNamespace

import pytest

probing = pytest.importorskip("sdr_os_mlx.probe")
variants = pytest.importorskip("sdr_os_mlx.variants")


@pytest.fixture
def machine(monkeypatch):
    """Pretends that these variants are installed, and that MLX finds so many GPUs."""

    def pretend(*names, gpus=0, openblas=True, compiler="/usr/bin/g++"):
        mx = SimpleNamespace(
            __version__="0.32.0",
            gpu="gpu",
            Device=lambda kind, index: index,
            device_count=lambda kind: gpus,
            device_info=lambda index: {"device_name": f"GPU {index}", "memory_size": 8},
        )
        monkeypatch.setattr(variants, "distributions", lambda name: [name] * (name in names))
        monkeypatch.setattr(probing, "load_mlx", lambda: mx)
        monkeypatch.setattr(probing, "needs_openblas", lambda: True)
        monkeypatch.setattr(probing, "load_openblas", lambda: openblas)
        monkeypatch.setattr(probing.shutil, "which", lambda name: compiler)

    return pretend


@pytest.mark.parametrize(
    ("names", "gpus", "device", "reason", "fix"),
    [
        ([], 0, 0, "no library", "sdr-os[mlx-cpu]"),
        (["mlx-cpu", "mlx-cuda-12"], 1, 0, "overwritten", "Uninstall"),
        (["mlx-cuda-13"], 0, 0, "finds no GPU", "driver"),
        (["mlx-cuda-13"], 0, 0, "finds no GPU", "uninstall mlx-cuda-13 and then"),
        (["mlx-metal"], 1, 1, "no GPU number 1", "from 0 to 0"),
        (["mlx-cpu"], 0, 1, "no CPU number 1", "--device"),
    ],
)
def test_an_unusable_mlx_says_why_and_never_takes_the_cpu(
    machine, names, gpus, device, reason, fix
):
    machine(*names, gpus=gpus)
    found = probing.probe(device, False)
    assert not found.available
    assert reason in found.reason
    assert fix in found.fix


@pytest.mark.parametrize(
    ("library", "fix"),
    [("libcuda.so.1", "Install the driver"), ("libcudnn.so.9", "Reinstall mlx-cuda-13")],
)
def test_a_missing_driver_is_told_from_a_broken_installation(machine, monkeypatch, library, fix):
    def load():
        raise ImportError(f"{library}: cannot open shared object file: No such file or directory")

    machine("mlx-cuda-13")
    monkeypatch.setattr(probing, "load_mlx", load)
    assert probing.probe(0, False).fix.startswith(fix)


def test_the_chosen_gpu_is_named(machine):
    machine("mlx-cuda-12", gpus=2)
    assert probing.probe(1, False).device == "GPU 1"


def test_only_a_gpu_variant_is_faked(machine):
    machine("mlx-cuda-12")
    assert probing.probe(0, True).mock
    machine("mlx-cpu")
    assert not probing.probe(0, True).mock


def test_a_cpu_without_openblas_or_compiler_works_with_warnings(machine):
    machine("mlx-cpu")
    assert probing.probe(0, False).warnings == []
    machine("mlx-cpu", openblas=False, compiler=None)
    found = probing.probe(0, False)
    assert found.available
    assert "libopenblas0-pthread" in found.warnings[0]
    assert "g++" in found.warnings[1]
    assert found.defaults == {"mlx.compile": False}
