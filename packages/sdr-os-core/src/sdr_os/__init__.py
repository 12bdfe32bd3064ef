"""SDR_OS teaches robots to walk. These names load on first use, so importing this is quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sdr_os.errors import InputError, InterruptedRunError, RunError, SdrError
    from sdr_os.runs.use import evaluate, export
    from sdr_os.runs.video import video
    from sdr_os.training.entry import Result, resume, train
    from sdr_os.training.loop import Progress

__all__ = [
    "InputError",
    "InterruptedRunError",
    "Progress",
    "Result",
    "RunError",
    "SdrError",
    "evaluate",
    "export",
    "resume",
    "train",
    "video",
]

_HOMES = {
    "errors": ("InputError", "InterruptedRunError", "RunError", "SdrError"),
    "runs.use": ("evaluate", "export"),
    "runs.video": ("video",),
    "training.entry": ("Result", "resume", "train"),
    "training.loop": ("Progress",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"sdr_os.{module}"), name)
    raise AttributeError(f"module 'sdr_os' has no attribute '{name}'")
