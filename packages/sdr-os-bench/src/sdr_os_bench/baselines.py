"""`baselines/`: one accepted measurement for each hardware and configuration."""

import re
import shlex
from pathlib import Path

from sdr_os.api import InputError
from sdr_os.errors import SdrError
from sdr_os_bench.gates import verify_receipt
from sdr_os_bench.outputs import write_record
from sdr_os_bench.records import Benchmark, digest


class RefusedError(SdrError):
    """A file was read, and failed a gate."""

    exit_status = 1


def place_of(benchmark: Benchmark, baselines: Path) -> Path:
    """Names are for people; the digests after them are what keeps unlike measurements apart."""
    config = benchmark.config
    hardware = _slug(f"{benchmark.device.name} {benchmark.host.cores} cores")
    case = _slug(f"{benchmark.kernel_name} {config.robot} {config.backend} {config.envs}")
    return (
        baselines
        / f"{hardware}-{digest(benchmark.hardware())[:8]}"
        / f"{case}-{digest(benchmark.configuration())[:8]}.json"
    )


def find_baseline(current: Path, baselines: Path) -> Path:
    place = place_of(Benchmark.read(current), baselines)
    if not place.is_file():
        raise InputError(
            f"{baselines} has no baseline for this hardware and configuration.",
            f"Name one with --baseline, or make this one: sdr-os bench accept "
            f"{shlex.quote(str(current))}",
        )
    return place


def accept(path: Path, baselines: Path) -> Path:
    """Store a measurement that passes every gate, in place of the one before."""
    benchmark = Benchmark.read(path)
    if failed := [gate for gate, faults in verify_receipt(path).items() if faults]:
        raise RefusedError(
            f"{path} cannot be a baseline, since it fails these gates: {', '.join(failed)}.",
            f"See why with: sdr-os bench verify-receipt {shlex.quote(str(path))}",
        )
    place = place_of(benchmark, baselines)
    write_record(place, benchmark)
    return place


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:80]
