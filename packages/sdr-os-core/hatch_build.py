"""Lets pip install core alone from a checkout or a git URL.

pip knows nothing of workspaces, and would look for `sdr-os-bench` on an index. There, and only
there, it is named by its folder.
"""

import os
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BENCH = "sdr-os-bench"


class BenchByFolder(BuildHookInterface):
    def initialize(self, version: str, _build_data: dict[str, Any]) -> None:
        folder = Path(self.root).resolve().with_name(BENCH)
        # An editable core goes with an editable bench, and pip would take the two as a conflict.
        if version == "standard" and "PIP_BUILD_TRACKER" in os.environ and folder.is_dir():
            needs, named = self.metadata.core.dependencies, f"{BENCH} @ {folder.as_uri()}"
            needs[:] = [named if line.startswith(BENCH) else line for line in needs]
