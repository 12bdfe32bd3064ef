"""A benchmark's file: one case, measured on one machine, with the proof that it was right."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, pairwise
from pathlib import Path
from statistics import fmean, stdev
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, PositiveFloat, PositiveInt, model_validator

from sdr_os.api import InputError, Section
from sdr_os.config.sources import flatten
from sdr_os.files import parse, reading
from sdr_os.runs.receipt import DeviceRecord

MOST_BYTES = 16 << 20
Milliseconds = Annotated[float, Field(gt=0, le=1e12)]
"""The limit, some 30 years, keeps sums and squares finite."""


class Agreement(Section):
    """One result against its reference."""

    reference: str
    max_abs_error: float = Field(ge=0)
    mean_abs_error: float = Field(ge=0)
    correlation: float = Field(ge=-1, le=1)
    relative_error: float = Field(ge=0)
    """The mean error over the reference's mean size. This is what `tolerance` limits."""
    tolerance: PositiveFloat

    @property
    def passed(self) -> bool:
        return self.relative_error <= self.tolerance


class Correctness(Section):
    """The worst figures of all parts."""

    passed: bool
    max_abs_error: float = Field(ge=0)
    mean_abs_error: float = Field(ge=0)
    correlation: float = Field(ge=-1, le=1)
    parts: dict[str, Agreement] = Field(min_length=1)

    @classmethod
    def of(cls, parts: dict[str, Agreement]) -> Self:
        return cls(
            passed=all(part.passed for part in parts.values()),
            max_abs_error=max(part.max_abs_error for part in parts.values()),
            mean_abs_error=max(part.mean_abs_error for part in parts.values()),
            correlation=min(part.correlation for part in parts.values()),
            parts=parts,
        )

    @property
    def is_right(self) -> bool:
        """By its own word, and by that of every part."""
        return self.passed and not self.faults()

    def faults(self) -> list[str]:
        return [
            f"the {name} is off by {part.relative_error:.2g} of {part.reference} "
            f"(limit {part.tolerance:g})"
            for name, part in self.parts.items()
            if not part.passed
        ]


class Work(Section):
    """What one sample does."""

    steps: PositiveFloat
    flops: PositiveInt | None = None
    """In the networks' matrix products; None where no network runs."""
    bytes: PositiveInt | None = None
    """That those products read and write."""


class Performance(Section):
    mean_time_ms: Milliseconds
    std_dev_ms: float = Field(ge=0)
    throughput_gflops: PositiveFloat | None
    bandwidth_gb_s: PositiveFloat | None
    steps_per_second: PositiveFloat
    work: Work
    samples_per_process: tuple[PositiveInt, ...] = Field(min_length=1)
    samples_ms: tuple[Milliseconds, ...]
    """In the order in which they were taken."""

    @model_validator(mode="after")
    def _check_count(self) -> Self:
        if sum(self.samples_per_process) != len(self.samples_ms):
            raise ValueError("samples_per_process does not add up to the number of samples")
        return self

    @classmethod
    def of(cls, by_process: Sequence[Sequence[float]], work: Work) -> Self:
        """From each process's samples, in ms."""
        samples = tuple(chain.from_iterable(by_process))
        seconds = fmean(samples) / 1e3
        return cls(
            mean_time_ms=fmean(samples),
            std_dev_ms=stdev(samples) if len(samples) > 1 else 0.0,
            throughput_gflops=work.flops and work.flops / seconds / 1e9,
            bandwidth_gb_s=work.bytes and work.bytes / seconds / 1e9,
            steps_per_second=work.steps / seconds,
            work=work,
            samples_per_process=tuple(map(len, by_process)),
            samples_ms=samples,
        )

    def by_process(self) -> list[Sequence[float]]:
        edges = accumulate(self.samples_per_process, initial=0)
        return [self.samples_ms[start:end] for start, end in pairwise(edges)]


class Ceilings(Section):
    """The best that the device was seen to do, just after the samples."""

    gflops: PositiveFloat
    gb_s: PositiveFloat


class Roofline(Section):
    """All null where no network runs."""

    arithmetic_intensity: PositiveFloat | None = None
    """FLOP per byte."""
    bottleneck: Literal["compute", "memory"] | None = None
    """The lower ceiling at that intensity."""
    efficiency_pct: PositiveFloat | None = None
    """Throughput as a share of that ceiling."""
    recommendation: str | None = None
    ceilings: Ceilings | None = None


class Config(Section):
    """With the hardware, all that must be equal for two times to be comparable.

    What the case does not use is null.
    """

    task: str
    robot: str
    backend: str
    engine: str
    learner: str | None = None
    threads: PositiveInt
    envs: PositiveInt
    horizon: PositiveInt
    batch_size: PositiveInt
    """Rows in one pass: a minibatch where the case learns, else the environments."""
    dtype: str
    actor: tuple[PositiveInt, ...] | None = None
    critic: tuple[PositiveInt, ...] | None = None
    activation: str | None = None
    symmetry: bool | None = None
    epochs: PositiveInt | None = None
    minibatches: PositiveInt | None = None
    seeds: tuple[int, ...] | None = None
    """Of the samples, where a seed decides how long one takes."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """The other settings that the case uses and that are not at their defaults."""
    files: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of a task's or a robot's own files."""


class Host(Section):
    processor: str
    architecture: str
    system: str
    cores: PositiveInt
    """That the process was allowed."""


class Benchmark(Section):
    format_version: int = 1
    kind: Literal["benchmark"] = "benchmark"
    kernel_name: str
    timestamp: str
    compute_path: Literal["real", "mock"]
    device: DeviceRecord
    on_device: bool
    """False where the case ran on the host alone, as a CPU engine's physics does."""
    host: Host
    config: Config
    correctness: Correctness
    performance: Performance
    roofline: Roofline
    versions: dict[str, str]
    sha256: str = ""
    """Of everything else. It shows edits; it is no signature."""

    @classmethod
    def read(cls, path: Path) -> Self:
        document = read_json(path)
        if document.get("kind") != "benchmark":
            raise InputError(f"{path} is not a benchmark.", "Make one with: sdr-os bench run")
        return parse(cls, document, path, strict=True)

    def sealed(self) -> Self:
        return self.model_copy(update={"sha256": digest(self.model_dump(exclude={"sha256"}))})

    @property
    def is_edited(self) -> bool:
        return self.sha256 != digest(self.model_dump(exclude={"sha256"}, exclude_unset=True))

    def hardware(self) -> dict[str, Any]:
        device = {"device": self.device.name, "device kind": self.device.kind}
        return {**self.host.model_dump(), **device, "compute_path": self.compute_path}

    def configuration(self) -> dict[str, Any]:
        """By dotted name. What is null is left out, so that a later release may add to it."""
        used = flatten(self.config.model_dump(exclude_none=True))
        return {"kernel_name": self.kernel_name, **dict(used)}


def digest(values: Mapping[str, Any]) -> str:
    """Every number counts as a float, since tools such as jq rewrite 384.0 as 384."""
    plain = json.loads(json.dumps(values), parse_int=float)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than 16 MiB.", "Is it the right file?")
        document = json.loads(path.read_bytes())
    if not isinstance(document, dict):
        raise InputError(f"{path} does not hold a JSON object.")
    return document
