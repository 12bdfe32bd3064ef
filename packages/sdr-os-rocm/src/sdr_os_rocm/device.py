"""Starting an AMD GPU, in the order that its libraries need."""

from dataclasses import replace
from pathlib import Path

from sdr_os.api import InputError, Settings
from sdr_os_genesis.runtime import start_compiler
from sdr_os_rocm import memory
from sdr_os_rocm.chips import HIP_VISIBLE, ROOT, visible_chips
from sdr_os_rocm.probe import FAKE_NAME, find_linker
from sdr_os_torch.gpu.device import Gpu, fake_gpu, real_gpu, warn_if_crowded
from sdr_os_torch.gpu.memory import engine_share
from sdr_os_torch.gpu.selection import claim_gpu, environment


def start(settings: Settings, root: Path = ROOT) -> Gpu:
    if settings.fake_device:
        _start_engine(settings, "cpu")
        return fake_gpu("amdgpu", FAKE_NAME, settings)
    _check_linker(settings, root)
    chip = visible_chips(root)[settings.device]
    with environment(chip.workarounds()):
        device = claim_gpu(
            settings.device, HIP_VISIBLE, before=lambda: _start_engine(settings, "amdgpu")
        )
    usable = memory.usable_memory(chip, root)
    if memory.shares_memory(chip):
        memory.limit_memory(usable)
    warn_if_crowded(settings, usable)
    gpu = real_gpu("amdgpu", device, settings)
    if chip.genesis_has_pool():
        return gpu
    return replace(gpu, engine_memory=engine_share(usable, settings.training.envs))


def _start_engine(settings: Settings, kind: str) -> None:
    """Genesis can fail to find the GPU if torch has started HIP first."""
    if settings.engine != "genesis":
        return
    try:
        start_compiler(kind)
    except RuntimeError as error:
        raise InputError(
            f"Genesis cannot start on the AMD GPU: {error}",
            "Install ROCm's HIP runtime, so that libamdhip64.so loads; or use --engine mujoco.",
        ) from error


def _check_linker(settings: Settings, root: Path) -> None:
    if settings.engine == "genesis" and not find_linker(root):
        raise InputError(
            "Genesis needs ld.lld for an AMD GPU, and it was not found.",
            "Install ROCm's LLVM and set ROCM_PATH to ROCm's folder, or use --engine mujoco.",
        )
