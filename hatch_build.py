"""The root distribution's dependencies.

pip knows nothing of workspaces: from a checkout or a git URL it would look for the siblings on an
index. There, and only there, every sibling that is needed is named by its folder.
"""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.requirements import Requirement


class Siblings(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["dependencies"] = self._resolve(self.config["dependencies"])
        extras = self.config["extras"].items()
        metadata["optional-dependencies"] = {name: self._resolve(lines) for name, lines in extras}

    def _resolve(self, lines: list[str]) -> list[str]:
        if "PIP_BUILD_TRACKER" not in os.environ:
            return lines
        return sorted(set(self._by_folder(lines, ())))

    def _by_folder(self, lines: list[str], above: tuple[str, ...]) -> Iterator[str]:
        """`above` are the siblings that led here. Core and the benchmarks need each other."""
        for line in lines:
            need = Requirement(line)
            if need.name in above:
                continue
            folder = Path(self.root, "packages", need.name).resolve()
            if folder.is_dir():
                project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
                extras = f"[{','.join(sorted(need.extras))}]" if need.extras else ""
                yield f"{need.name}{extras} @ {folder.as_uri()}"
                yield from self._by_folder(project["dependencies"], (*above, need.name))
            elif not above:
                yield line
