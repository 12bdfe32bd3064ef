"""Can MLX run here, and how well?"""

import shutil
from types import ModuleType

from sdr_os.api import Probe
from sdr_os.plugins.host import processor_name
from sdr_os_mlx.runtime import load_mlx, load_openblas, needs_openblas
from sdr_os_mlx.variants import device_kind, installed_variants

EXTRAS = "sdr-os[mlx-cpu], sdr-os[mlx-cuda12] or sdr-os[mlx-cuda13]"
NO_OPENBLAS = (
    "OpenBLAS is not installed, so MLX multiplies matrices many times more slowly. "
    "Install it; on Debian and Ubuntu, libopenblas0-pthread."
)
NO_COMPILER = "g++ is not installed, so MLX cannot fuse the gradient step. Install it."
DRIVER = "libcuda.so"
USE_CPU = "For the CPU on Linux, uninstall {} and then install sdr-os[mlx-cpu]."


def probe(device: int, fake: bool) -> Probe:
    variants = installed_variants()
    if not variants:
        return Probe(
            reason="MLX has no library to compute with", fix=f"On Linux, install {EXTRAS}."
        )
    if len(variants) > 1:
        return Probe(
            reason=f"{' and '.join(variants)} have overwritten each other's files",
            fix=f"Uninstall them all, then install one of {EXTRAS}.",
        )
    try:
        mx = load_mlx()
    except ImportError as error:
        return _import_problem(error, variants[0])
    details = {"mlx": mx.__version__, "variant": variants[0]}
    if device_kind() == "cpu":
        return _probe_cpu(device, details)
    if fake:
        return Probe(device=processor_name(), mock=True, details=details)
    return _probe_gpu(mx, device, details)


def _import_problem(error: ImportError, variant: str) -> Probe:
    # The CUDA variants link to the driver's library, which no Python package brings.
    if DRIVER in str(error):
        return Probe(
            reason=f"{variant} needs NVIDIA's driver, which was not found",
            fix="Install the driver, or start the container with --gpus all. "
            + USE_CPU.format(variant),
        )
    return Probe(reason=f"MLX cannot be imported: {error}", fix=f"Reinstall {variant}.")


def _probe_cpu(device: int, details: dict[str, str]) -> Probe:
    if device:
        return Probe(reason=f"there is no CPU number {device}", fix="Leave out --device.")
    slow_blas, compiler = needs_openblas() and not load_openblas(), shutil.which("g++")
    return Probe(
        device=processor_name(),
        details=details
        | {"BLAS": "bundled" if slow_blas else "OpenBLAS", "g++": compiler or "none"},
        warnings=[NO_OPENBLAS] * slow_blas + [NO_COMPILER] * (not compiler),
        defaults={} if compiler else {"mlx.compile": False},
    )


def _probe_gpu(mx: ModuleType, device: int, details: dict[str, str]) -> Probe:
    """MLX would go on with the CPU without a word, so a missing GPU is refused here."""
    count = mx.device_count(mx.gpu)
    if not count:
        fix = f"Check the GPU's driver. {USE_CPU.format(details['variant'])}"
        return Probe(reason=f"{details['variant']} finds no GPU", fix=fix, details=details)
    if device >= count:
        fix = f"Use a --device from 0 to {count - 1}."
        return Probe(reason=f"there is no GPU number {device}", fix=fix, details=details)
    facts = {name: str(value) for name, value in mx.device_info(mx.Device(mx.gpu, device)).items()}
    return Probe(device=facts.pop("device_name"), details=details | facts)
