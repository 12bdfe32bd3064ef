"""The backends that could be installed, and noticing plugins that were installed since launch."""

import site
import sys
from importlib import invalidate_caches
from importlib.metadata import entry_points
from pathlib import Path

from sdr_os.plugins.registry import installed
from sdr_os_gateway.wire import Outgoing


class Installable(Outgoing):
    name: str
    summary: str
    command: str
    """To run in a clone of SDR_OS, in the gateway's Python environment."""


MLX_EXTRA = "mlx" if sys.platform == "darwin" else "mlx-cpu"
BACKENDS = (
    Installable(name="cpu", summary="Any processor", command='pip install ".[cpu]"'),
    Installable(name="cuda", summary="NVIDIA GPUs", command='pip install ".[cuda]"'),
    Installable(
        name="rocm", summary="AMD GPUs", command='uv pip install ".[rocm]" --torch-backend rocm7.2'
    ),
    Installable(
        name="mlx",
        summary="Apple silicon, or a processor under Linux",
        command=f'pip install ".[{MLX_EXTRA}]"',
    ),
)


class Installation:
    def __init__(self) -> None:
        self._plugins = _plugins()

    def refresh(self) -> None:
        before, self._plugins = self._plugins, _plugins()
        if before != self._plugins:
            # An editable installation has a .pth file, which Python reads only at its start.
            for folder in filter(Path.is_dir, map(Path, site.getsitepackages())):
                site.addsitedir(str(folder))
            installed.cache_clear()

    def missing_backends(self) -> list[Installable]:
        return [each for each in BACKENDS if each.name not in installed().backends]


def _plugins() -> set[tuple[str, str]]:
    invalidate_caches()
    return {(point.name, point.value) for point in entry_points(group="sdr_os")}
