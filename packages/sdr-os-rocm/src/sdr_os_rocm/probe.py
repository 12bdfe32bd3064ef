"""Whether an AMD GPU can train here, and if not, what to mend."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from sdr_os.api import Probe
from sdr_os_rocm import chips
from sdr_os_rocm.chips import ROOT, Chip
from sdr_os_torch.gpu import host

FAKE_NAME = "fake AMD GPU (the CPU)"
VENDOR = "0x1002"
# uv's `auto` needs ROCm's own tools, and knows only some chips: not a Steam Deck's, for one.
INSTALL_TORCH = "uv pip install --reinstall-package torch torch --torch-backend rocm7.2"
IN_CONTAINER = "Start the container with --device /dev/kfd --device /dev/dri."


def probe(number: int, fake: bool, root: Path = ROOT) -> Probe:
    if fake:
        return host.fake_probe(FAKE_NAME, number)
    if problem := _driver_problem(root) or _gpu_problem(root, number):
        return problem
    build, chip = host.torch_build(), chips.visible_chips(root)[number]
    details = {
        "chip": chip.name,
        "build": str(build),
        "ld.lld (for Genesis)": str(find_linker(root) or "not found"),
    }
    if not build.hip:
        fix = f"ROCm's build is not the one that pip brings. Install it: {INSTALL_TORCH}"
        return Probe(reason=str(build), fix=fix, details=details)
    notices, found = chip.notices(), _inspect(number, chip, root)
    return replace(found, details=details | found.details, warnings=notices + found.warnings)


def has_driver(root: Path = ROOT) -> bool:
    return (root / "dev/kfd").exists()


def find_linker(root: Path) -> Path | None:
    """Genesis links its kernels with `ld.lld`."""
    named = [Path(os.environ["ROCM_PATH"])] if "ROCM_PATH" in os.environ else []
    folders = [str(rocm / "llvm/bin") for rocm in (*named, *sorted(root.glob("opt/rocm*")))]
    found = shutil.which("ld.lld", path=os.pathsep.join([*folders, *os.get_exec_path()]))
    return Path(found) if found else None


def _driver_problem(root: Path) -> Probe | None:
    if sys.platform != "linux":
        return Probe(reason="it needs Linux", fix="Use --backend cpu.")
    if has_driver(root):
        return _access_problem(root, root / "dev/kfd")
    if not host.has_card(root, VENDOR):
        return Probe(reason="no AMD GPU was found, and no /dev/kfd", fix="Use --backend cpu.")
    load = "Load the amdgpu driver (sudo modprobe amdgpu), or use --backend cpu."
    return Probe(
        reason="there is an AMD GPU, but /dev/kfd does not exist",
        fix=IN_CONTAINER if host.in_container(root) else load,
    )


def _gpu_problem(root: Path, number: int) -> Probe | None:
    if visible := chips.visible_chips(root):
        return host.no_such_gpu(number, len(visible)) if number >= len(visible) else None
    files = [chip.render_file for chip in chips.all_chips(root)]
    if any(map(chips.can_open, files)):
        names = " and ".join(chips.hiding_variables())
        return Probe(reason=f"every GPU is hidden by {names}", fix="Unset or correct that.")
    if present := [file for file in files if file.exists()]:
        return _access_problem(root, present[0])
    return Probe(
        reason="/dev/kfd exists, but no AMD GPU is in /dev/dri",
        fix=IN_CONTAINER if host.in_container(root) else "See what `dmesg` says of amdgpu.",
    )


def _access_problem(root: Path, file: Path) -> Probe | None:
    if chips.can_open(file):
        return None
    return Probe(
        reason=f"/{file.relative_to(root)} exists, but this user cannot open it",
        fix=_how_to_join(root, file.stat().st_gid),
    )


def _how_to_join(root: Path, group_id: int) -> str:
    import grp  # Windows lacks it.

    if host.in_container(root):
        return f"Start the container with --group-add {group_id}."
    # Never advise joining root's group: the file then lacks the rule that gives it to `render`.
    names = [group.gr_name for group in grp.getgrall() if group.gr_gid == group_id != 0]
    if not names:
        return "Give it to the 'render' group with a udev rule, and add yourself to that group."
    return f"Add yourself to the '{names[0]}' group and log in again, or use --backend cpu."


def _inspect(number: int, chip: Chip, root: Path) -> Probe:
    from sdr_os_rocm.memory import usable_memory
    from sdr_os_torch.gpu.inspection import inspect_gpu
    from sdr_os_torch.gpu.selection import environment

    fix = f"Install a ROCm torch that supports {chip.name}, or use --backend cpu."
    with environment(chip.workarounds()):
        return inspect_gpu(number, fix=fix, usable=lambda: usable_memory(chip, root))
