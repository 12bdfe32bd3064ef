"""Choosing a backend, and refusing combinations that cannot work before anything heavy loads."""

import logging
from dataclasses import replace

from sdr_os.api import (
    BackendDescriptor,
    EngineDescriptor,
    InputError,
    LearnerDescriptor,
    Probe,
    Settings,
    TaskDescriptor,
)
from sdr_os.plugins.engines import require_abilities
from sdr_os.plugins.probes import probe, probe_all
from sdr_os.plugins.registry import installed
from sdr_os.training.place import Place

logger = logging.getLogger(__name__)


def choose_backend(settings: Settings) -> tuple[BackendDescriptor, Probe]:
    """The one asked for or an error; for `auto`, the best real one that suits the learner."""
    registry = installed()
    if not registry.backends:
        raise InputError(
            "no backend is installed, so runs can be evaluated and exported but not trained.",
            "Install one, such as sdr-os[cpu].",
        )
    if settings.backend != "auto":
        backend = registry.backends[settings.backend]
        return backend, _require(backend, probe(backend, settings.device, settings.fake_device))
    library = registry.learners[settings.learner].library if settings.learner else None
    suitable = [each for each in registry.backends.values() if not library or _has(each, library)]
    if not suitable:
        raise InputError(f"no installed backend runs the learner '{settings.learner}'.")
    # The first device decides. A wrong number is then an error, never a reason for another backend.
    probes = probe_all(suitable)
    backend = max(suitable, key=lambda each: (probes[each.name].available, each.priority))
    found = probe(backend, settings.device) if settings.device else probes[backend.name]
    _require(backend, found)
    passed_over = [each for each in suitable if each.priority > backend.priority]
    reasons = "".join(f"; {each.name}: {probes[each.name].reason}" for each in passed_over)
    logger.info("auto chose the backend %s%s", backend.name, reasons)
    return backend, found


def with_library(backend: BackendDescriptor, library: str) -> BackendDescriptor:
    """The backend as it starts for a learner that needs `library`, if it can borrow that."""
    if library == backend.library or not _has(backend, library):
        return backend
    return replace(backend, library=library, start=installed().libraries[library].start)


def check_combination(
    task: TaskDescriptor,
    backend: BackendDescriptor,
    engine: EngineDescriptor,
    learner: LearnerDescriptor,
) -> None:
    registry = installed()
    if learner.library != backend.library:
        others = [each.name for each in registry.backends.values() if _has(each, learner.library)]
        raise InputError(
            f"the learner '{learner.name}' needs {learner.library}, "
            f"and the backend '{backend.name}' has {backend.library}.",
            f"Use --learner {backend.learner}"
            + "".join(f", or --backend {n}" for n in others[:1])
            + ".",
        )
    if engine.devices is not None and backend.kind not in engine.devices:
        raise InputError(
            f"the engine '{engine.name}' does not run on the backend '{backend.name}'.",
            f"Use --engine {backend.engine}.",
        )
    require_abilities(engine, task)


def check_sharing(learner: LearnerDescriptor, place: Place) -> None:
    if place.ranks > 1 and learner.join is None:
        able = [each.name for each in installed().learners.values() if each.join]
        raise InputError(
            f"the learner '{learner.name}' cannot share a run between {place.ranks} ranks.",
            "Start it without torchrun" + "".join(f", or use --learner {n}" for n in able) + ".",
        )


def is_accelerator(backend: BackendDescriptor) -> bool:
    """Whether each process needs a device of its own, rather than a share of the cores."""
    return backend.kind != "cpu"


def device_for(backend: BackendDescriptor, settings: Settings, place: Place) -> int:
    """The ranks on a machine take one accelerator each, counting up from the chosen one."""
    is_real = is_accelerator(backend) and not settings.fake_device
    return settings.device + (place.local_rank if is_real else 0)


def _has(backend: BackendDescriptor, library: str) -> bool:
    borrows = backend.library == "numpy" and library in installed().libraries
    return borrows or backend.library == library


def _require(backend: BackendDescriptor, found: Probe) -> Probe:
    if not found.available:
        raise InputError(
            f"backend '{backend.name}' is not available: {found.reason}.", found.fix or ""
        )
    return found
