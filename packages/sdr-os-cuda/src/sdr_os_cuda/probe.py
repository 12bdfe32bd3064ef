"""Whether an NVIDIA GPU can train here, and if not, what to mend."""

import os
import re
import sys
from ctypes.util import find_library
from dataclasses import replace
from pathlib import Path

from sdr_os.api import Probe
from sdr_os_torch.gpu import host

FAKE_NAME = "fake NVIDIA GPU (the CPU)"
VISIBLE = "CUDA_VISIBLE_DEVICES"
VENDOR = "0x10de"
ROOT = Path("/")
# The usual driver's, that of WSL and that of a Jetson.
DEVICE_FILES = ("dev/nvidiactl", "dev/dxg", "dev/nvgpu")
DRIVER_FILE = "proc/driver/nvidia/version"
INSTALL_TORCH = "uv pip install --reinstall-package torch torch --torch-backend"
TURING = 7.5
"""Builds for CUDA 13 start at this capability, and uv's `auto` goes by the driver alone."""


def probe(number: int, fake: bool, root: Path = ROOT) -> Probe:
    if fake:
        return host.fake_probe(FAKE_NAME, number)
    if problem := _driver_problem(root):
        return problem
    build = host.torch_build()
    found = _software_problem(build) or _inspect(number)
    details = {"driver": _driver_version(root), "build": str(build)}
    return replace(found, details=details | found.details)


def has_driver(root: Path = ROOT) -> bool:
    if sys.platform == "win32":
        return find_library("nvcuda") is not None
    # On a machine without a screen, the device files may appear only on first use.
    return _has_device_file(root) or ((root / DRIVER_FILE).exists() and not host.in_container(root))


def _has_device_file(root: Path) -> bool:
    return any((root / name).exists() for name in DEVICE_FILES)


def _driver_problem(root: Path) -> Probe | None:
    if has_driver(root):
        return None
    if not host.has_card(root, VENDOR) and not (root / DRIVER_FILE).exists():
        return Probe(reason="no NVIDIA GPU or driver was found", fix="Use --backend cpu.")
    if host.in_container(root):
        return Probe(
            reason="this container was started without the machine's NVIDIA GPU",
            fix="Install the NVIDIA Container Toolkit and start it with --gpus all.",
        )
    return Probe(
        reason="there is an NVIDIA GPU, but NVIDIA's driver is not loaded",
        fix="Install the driver, restart, and check it with nvidia-smi; or use --backend cpu.",
    )


def _software_problem(build: host.TorchBuild) -> Probe | None:
    if not build.cuda:
        fix = f"Install a CUDA build: {INSTALL_TORCH} auto (for a GTX 10-series or a V100, cu126)"
        return Probe(reason=str(build), fix=fix)
    if os.environ.get(VISIBLE) in ("", "-1"):
        return Probe(reason=f"{VISIBLE} hides every GPU", fix="Unset it, or use --backend cpu.")
    return None


def _inspect(number: int) -> Probe:
    from sdr_os_torch.gpu.inspection import inspect_gpu

    fix = "Check nvidia-smi. Then update the driver, or get a torch that suits it"
    found = inspect_gpu(number, fix=f"{fix}: {INSTALL_TORCH} auto")
    if not found.available and float(found.details.get("capability", TURING)) < TURING:
        return replace(found, fix=f"This GPU needs the build for CUDA 12.6: {INSTALL_TORCH} cu126")
    return found


def _driver_version(root: Path) -> str:
    file = root / DRIVER_FILE
    found = re.search(r"\s(\d+\.\d+[.\d]*)\s", file.read_text()) if file.exists() else None
    return found[1] if found else "unknown"
