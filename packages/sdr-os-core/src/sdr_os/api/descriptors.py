"""What hooks return: light descriptions, with the heavy work behind `lazy` factories."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from sdr_os.api.device import Device, Group
from sdr_os.api.engine import Ability, Engine, Scene
from sdr_os.api.learner import Environment, Learner, Networks
from sdr_os.api.robot import Robot
from sdr_os.api.verdict import Exam, Verdict
from sdr_os.config.settings import Section, Settings


def lazy(reference: str) -> Callable[..., Any]:
    """A stand-in for the callable "package.module:name", which imports it when first called."""
    return lambda *args, **kwargs: resolve_name(reference)(*args, **kwargs)


@dataclass(frozen=True, kw_only=True)
class Descriptor:
    name: str
    summary: str
    """One line for listings."""


@dataclass(frozen=True, kw_only=True)
class RobotDescriptor(Descriptor):
    load: Callable[[], Robot]


@dataclass(frozen=True, kw_only=True)
class TaskDescriptor(Descriptor):
    build: Callable[..., Any]
    """Gets the `Robot`, and gives a `sdr_os.tasks.Task`."""
    test: Callable[[Exam], Verdict]
    """The test of success. It gets the exported policy."""
    robot: str
    """The robot to use when none is named."""
    thread_safe: bool = False
    """Whether `test` may be called from two threads at once, which can bring a pass sooner."""
    needs_terrain: bool = False
    needs: frozenset[Ability] = frozenset()
    """What else the task and its test ask of an engine."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Settings that suit this task, by dotted name."""
    takes_motion: bool = False
    """Whether it needs `--motion`. `build` then gets that clip too, as a `sdr_os.tasks.Motion`."""


@dataclass(frozen=True, kw_only=True)
class EngineDescriptor(Descriptor):
    create: Callable[[Scene, Device | None], Engine]
    """Builds a scene. Without a device, as in evaluation, it does so on the CPU."""
    library: str
    """The array library that it speaks."""
    devices: frozenset[str] | None = None
    """The kinds of device that it runs on; None if it runs on the CPU and can feed any."""
    terrain: bool = False
    abilities: frozenset[Ability] = frozenset()
    """What it can do beyond the least. It is refused for a task or a scene that needs more."""
    objection: Callable[[Scene], str | None] | None = None
    """Why it cannot build this very scene, as a clause: "the model has a tendon"; None if it can.

    Where it is only a backend's default, the reference engine then takes its place.
    """
    screens: bool = False
    """Whether it builds small scenes so quickly that training's screens should use it too."""
    settings: type[Section] = Section
    """Its own settings, which `create` finds in `Scene.options`."""
    deterministic: bool = True
    """Whether the same start and the same targets always give the same bits."""
    distributions: tuple[str, ...] = ()
    """The libraries that it computes with, whose versions go in receipts and `doctor`."""


@dataclass(frozen=True, kw_only=True)
class LearnerDescriptor(Descriptor):
    create: Callable[[Environment, Networks, Settings, Device], Learner]
    library: str
    """The array library that it needs from the backend."""
    join: Callable[[Device], Group] | None = None
    """Meets the other ranks under `torchrun`; None if it cannot share its update with them."""
    settings: type[Section] = Section
    """Its own settings, which `create` finds in `Settings.learner_options`."""
    needs_final_observation: bool = False
    """Whether it reads `Environment.final_observation`, for which each step observes twice."""
    distributions: tuple[str, ...] = ()
    """The libraries that it computes with, whose versions go in receipts and `doctor`."""


@dataclass(frozen=True, kw_only=True)
class LibraryDescriptor(Descriptor):
    """An array library on the CPU. A backend whose own is NumPy lends it to learners."""

    start: Callable[[Settings], Device]
    join: Callable[[Device], Group] | None = None
    """Meets the other ranks under `torchrun`, also on behalf of learners that use NumPy."""


@dataclass(frozen=True, kw_only=True)
class Probe:
    """What a backend found on this machine. It must survive a trip through JSON."""

    device: str | None = None
    """The device's name; None when the backend is not available."""
    reason: str | None = None
    """Why not, as a clause: "/dev/kfd does not exist"."""
    fix: str | None = None
    """What the person can do about it, as a sentence."""
    mock: bool = False
    details: dict[str, str] = field(default_factory=dict)
    """Versions and drivers, for `doctor`."""
    warnings: list[str] = field(default_factory=list)
    defaults: dict[str, Any] = field(default_factory=dict)
    """Settings that suit this very device, such as sizes that fit its free memory."""

    @property
    def available(self) -> bool:
        return self.device is not None


@dataclass(frozen=True, kw_only=True)
class BackendDescriptor(Descriptor):
    probe: Callable[[int, bool], Probe]
    """Looks for the device of this number; or, if the flag is set, for a fake one."""
    start: Callable[[Settings], Device]
    """Called once the probe has succeeded, before any engine or learner is imported."""
    library: str
    """The array library of its devices."""
    kind: str
    """The `kind` of its devices."""
    priority: int
    """`auto` takes the available backend with the highest."""
    engine: str = "mujoco"
    learner: str
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Settings that suit this backend, by dotted name."""
    settings: type[Section] = Section
    """Its own settings, which `start` finds in `Settings.options`."""
    isolate_probe: bool = True
    """Probe in a subprocess with a time limit. Only a probe that loads no driver may opt out."""


@dataclass(frozen=True, kw_only=True)
class CommandDescriptor(Descriptor):
    function: Callable[..., Any]
    """A Typer command function, or a `typer.Typer` for a group of commands.

    Its module is imported for `--help`, so keep that light.
    """
    sections: Mapping[str, type[Section]] = field(default_factory=dict)
    """The command's own settings, by the name that prefixes them."""
