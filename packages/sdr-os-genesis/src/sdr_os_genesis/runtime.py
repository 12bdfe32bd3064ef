"""Starting Genesis, which runs on one device in a process, and building engines on it."""

import logging
import os
import sys
from contextlib import redirect_stdout
from io import StringIO
from typing import Any

import torch

from sdr_os.api import Device, Engine, InputError, Scene
from sdr_os_genesis.progress import heartbeat, logger
from sdr_os_torch.device import TorchArrays
from sdr_os_torch.gpu.device import Gpu
from sdr_os_torch.gpu.selection import environment

PLAIN_OUTPUT = {"QD_ENABLE_PYBUF": "0"}
"""Otherwise its compiler takes a redirected standard output for a notebook, and says so."""
MEMORY = "QD_DEVICE_MEMORY_GB"
HOPPER = (9, 0)


def create_engine(scene: Scene, device: Device | None) -> Engine:
    if "genesis" not in sys.modules:
        logger.info("starting Genesis; its first start on a device compiles for minutes")
    with heartbeat("Genesis is building the scene, and keeps what it compiles for the next time"):
        gs = _load()
        start(gs, device)
        # This module cannot be imported until Genesis has started.
        from sdr_os_genesis.engine import GenesisEngine

        return GenesisEngine(scene, _arrays(gs, device))


def start_compiler(kind: str) -> None:
    """Let Genesis's compiler open the driver now, for drivers that mind who is first."""
    # Starting it again would free the buffers of a Genesis that is running.
    if getattr(sys.modules.get("genesis"), "backend", None) is None:
        with environment(PLAIN_OUTPUT), redirect_stdout(StringIO()):
            import quadrants

            quadrants.init(arch=getattr(quadrants, kind), enable_fallback=False)


def _load() -> Any:
    """Import Genesis without letting it take over the reporting of uncaught exceptions."""
    hook = sys.excepthook
    try:
        with environment(PLAIN_OUTPUT):
            import genesis
    except (ImportError, OSError) as error:
        raise InputError(
            f"Genesis cannot be loaded: {error}.",
            "Install what is missing, or use --engine mujoco.",
        ) from error
    finally:
        sys.excepthook = hook
    return genesis


def start(gs: Any, device: Device | None) -> None:
    kind = "cpu" if device is None or device.mock else device.kind
    backend = getattr(gs, kind)
    if gs.backend == backend:
        return
    if gs.backend is not None:
        raise InputError(
            f"Genesis is in use on '{gs.backend.name}', so it cannot start on '{kind}'.",
            "Use a process for each.",
        )
    try:
        # Its log goes to what is standard output at this moment. Its warnings are about shapes
        # that training leaves out on purpose, and about its own kernels.
        with environment(_memory_to_take(device)), redirect_stdout(sys.stderr):
            gs.init(backend=backend, logging_level=logging.ERROR)
    except (gs.GenesisException, RuntimeError) as error:
        gs.backend = None  # It may have noted the backend before its compiler failed.
        raise InputError(
            f"Genesis cannot start on '{kind}': {error}", "Use --engine mujoco."
        ) from error
    if not gs.use_zerocopy:
        gs.destroy()
        raise InputError(
            "Genesis is set not to share its buffers with torch.",
            "Unset GS_ENABLE_ZEROCOPY and GS_TORCH_FORCE_CPU_DEVICE.",
        )
    if _solver_waits(kind):
        logger.info("on this GPU, Genesis's contact solver may wait for the host at each iteration")


def _memory_to_take(device: Device | None) -> dict[str, str]:
    """Its compiler reads this at every start, and would otherwise take 1 GB and stop there."""
    size = device.engine_memory if isinstance(device, Gpu) else None
    if size is None or MEMORY in os.environ or "QD_DEVICE_MEMORY_FRACTION" in os.environ:
        return {}
    gigabytes = f"{size / 2**30:.2f}"
    logger.info("Genesis takes %s GB of the GPU's memory; %s changes that", gigabytes, MEMORY)
    return {MEMORY: gigabytes}


def _solver_waits(kind: str) -> bool:
    """It loops until it has converged. Only NVIDIA's GPUs from Hopper on decide that alone."""
    return torch.cuda.get_device_capability() < HOPPER if kind == "cuda" else kind != "cpu"


def _arrays(gs: Any, device: Device | None) -> TorchArrays:
    """The device's own arrays where it has torch ones, so that nothing is copied between them."""
    if device is not None and isinstance(device.arrays, TorchArrays):
        return device.arrays
    return TorchArrays(gs.device)
