"""`receipt.json`: what ran, where, and with what result. Its presence marks a finished run."""

import hashlib
import json
from pathlib import Path
from typing import Literal, Self

from sdr_os.api import Check, Device, Section
from sdr_os.files import parse, reading, write_whole


class DeviceRecord(Section):
    kind: str
    name: str
    peak_memory: int | None
    """Bytes held on the device; None where it has no memory of its own."""

    @classmethod
    def of(cls, device: Device) -> Self:
        return cls(kind=device.kind, name=device.name, peak_memory=device.peak_memory())


class Receipt(Section):
    format_version: int = 1
    kind: Literal["run"] = "run"
    task: str
    robot: str
    backend: str
    engine: str
    learner: str
    device: DeviceRecord
    compute_path: Literal["real", "mock"]
    deterministic: bool
    """Whether the same seed and thread count give the same weights on this path."""
    threads: int
    ranks: int = 1
    """How many processes shared the run when it ended. `device` and `threads` are the first's."""
    seed: int
    passed: bool
    checks: tuple[Check, ...]
    """The test's figures for the stored policy."""
    steps: int
    policy_steps: int
    """How long the stored policy, the best one, had been trained."""
    steps_to_pass: int | None
    seconds: float
    seconds_to_pass: float | None
    learning_seconds: float
    testing_seconds: float
    steps_per_second: float
    """`steps` over `learning_seconds`: collecting, updating, logging and checkpointing."""
    diverged: int
    dropped_updates: int
    weights_sha256: str
    """Of the latest networks."""
    files: dict[str, str]
    """The SHA-256 of each file that a robot might be given, and of the clip if there is one."""
    versions: dict[str, str]
    timestamp: str

    @classmethod
    def read(cls, path: Path) -> Self:
        with reading(path, AttributeError):
            return parse(cls, json.loads(path.read_bytes()), path)

    def write(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(indent=2) + "\n")


def file_sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
