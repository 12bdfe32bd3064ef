"""A task's test of success: what it is given and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator

from sdr_os.api.engine import Engine, Scene, Terrain
from sdr_os.api.robot import Robot

Stage = Literal["screen", "test", "confirmation"]
"""A cheap forecast in training's physics; the test itself; the test on freshly drawn cases."""
Figure = Annotated[float, BeforeValidator(lambda stored: LARGEST if stored is None else stored)]
"""Release 0.1.0 stored one that was not finite as null."""
LARGEST = 1e300
"""Stands for infinity, which JSON lacks."""


class Controller(Protocol):
    """An exported policy, as a robot runs it."""

    metadata: Mapping[str, Any]
    """The exported file's `sdr_os` metadata."""

    def start(self, batch: int) -> NDArray[np.float32]:
        """The state of `batch` robots at the start."""

    def __call__(
        self, readings: Mapping[str, NDArray[Any]], state: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Joint targets and the next state. Readings that the policy lacks are ignored.

        Gyro and gravity are given in the base's frame, however the robot's IMU is mounted.
        """


@dataclass(frozen=True, kw_only=True)
class Exam:
    robot: Robot
    controller: Controller
    build_engine: Callable[[Scene], Engine]
    stage: Stage
    seed: int
    threads: int
    task: Any = None
    """The `sdr_os.tasks.Task` that was learnt, if it is at hand. `run_trials` takes from it the
    task's own sensors, and what collides in a screen."""
    build_bulk_engine: Callable[[Scene], Engine] | None = None
    """A faster engine, for hurdles that take hundreds of trials; None to use `build_engine`."""
    fail_fast: bool = False
    """Only a pass is of use, so the test may end as soon as one of its checks has failed."""
    _recorded: list[tuple[Mapping[str, NDArray[Any]], Terrain | None]] = field(
        default_factory=list, compare=False, repr=False
    )
    """Core's own: `run_trials` notes each batch's poses and ground here, for the replay."""


@dataclass(frozen=True)
class Check:
    """One measured figure against its limit."""

    name: str
    condition: str
    value: Figure
    limit: Figure
    unit: str = ""
    at_least: bool = False

    @property
    def passed(self) -> bool:
        return self.value >= self.limit if self.at_least else self.value <= self.limit

    @property
    def strain(self) -> float:
        """The share of the limit that is used: 1 at the limit, more beyond it, at most 10."""
        used, allowed = (self.limit, self.value) if self.at_least else (self.value, self.limit)
        if not allowed > 0 or np.isnan(used):
            return 0.0 if self.passed else 10.0
        return min(used / allowed, 10.0)

    def finite(self) -> Self:
        """The same outcome in plain finite floats, which every file can hold."""
        worst = -LARGEST if self.at_least else LARGEST
        value = np.clip(np.nan_to_num(float(self.value), nan=worst), -LARGEST, LARGEST)
        limit = np.clip(np.nan_to_num(float(self.limit), nan=-worst), -LARGEST, LARGEST)
        if value == limit and not self.passed:
            value = worst * 2
        return replace(self, value=float(value), limit=float(limit))


@dataclass(frozen=True)
class Verdict:
    checks: tuple[Check, ...]
    trace: Mapping[str, NDArray[Any]] = field(default_factory=dict, compare=False)
    """Recordings, each (steps, trials, ...). That of `run_trials` holds the poses for a replay.

    The report shows "torque" (steps, trials, joints) and "footfalls" (steps, feet) if it has them.
    """
    charts: Mapping[str, Sequence[str]] = field(default_factory=dict, compare=False)
    """For the report: by title, the names of each chart's traces, which are (steps, trials)."""
    figures: Mapping[str, float] = field(default_factory=dict, compare=False, kw_only=True)
    """For the report: measurements that have no limit, by title."""
    advice: Mapping[str, str] = field(default_factory=dict, compare=False, kw_only=True)
    """By a check's name: why it usually fails, and what to try."""
    worst_trial: int | None = field(default=None, compare=False, kw_only=True)
    """The trial that a replay shows first if the test failed. By default, the least steady."""
    terrain: Terrain | None = field(default=None, compare=False, kw_only=True)
    """The ground in a replay. By default, that of the `Trials` which it shows."""
    recording: Mapping[str, NDArray[Any]] = field(default_factory=dict, compare=False, kw_only=True)
    """What `run_trials` gave for the trials that a replay shows and `worst_trial` counts among.
    By default the trace, or if that lacks the poses, the first trials that the test ran."""
    is_stored: bool = field(default=False, compare=False)
    """Read from a run's receipt, and not measured now."""

    @property
    def passed(self) -> bool:
        return bool(self.checks) and all(check.passed for check in self.checks)

    @property
    def failures(self) -> list[Check]:
        """The checks that failed, worst first."""
        return sorted((c for c in self.checks if not c.passed), key=lambda c: -c.strain)

    @property
    def strain(self) -> float:
        return max((check.strain for check in self.checks), default=10.0)
