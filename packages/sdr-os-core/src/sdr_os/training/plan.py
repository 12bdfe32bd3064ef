"""Turning overrides into a plan in which every name is resolved and checked."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sdr_os.api import (
    BackendDescriptor,
    Device,
    EngineDescriptor,
    InputError,
    LearnerDescriptor,
    Probe,
    Scene,
    Section,
    Settings,
    TaskDescriptor,
)
from sdr_os.config.resolve import check_names, in_force, resolve, section_of
from sdr_os.config.sources import Layer, from_file, from_mapping
from sdr_os.config.threads import thread_count
from sdr_os.math.arrays import derive_seed
from sdr_os.plugins.engines import REFERENCE_ENGINE, objection, refusal, require_abilities
from sdr_os.plugins.registry import installed
from sdr_os.runs.checkpoints import latest_networks
from sdr_os.runs.folder import RunFolder
from sdr_os.tasks import Task
from sdr_os.tasks.machinery import editions
from sdr_os.tasks.machinery.files import find_task
from sdr_os.tasks.machinery.scenes import scene_for
from sdr_os.training.backends import (
    check_combination,
    check_sharing,
    choose_backend,
    device_for,
    with_library,
)
from sdr_os.training.place import ALONE, Place
from sdr_os.training.subject import ClipFile, chosen_clip, chosen_task

logger = logging.getLogger(__name__)

FIRST_EDITION = from_mapping({editions.KEY: 1}, "as in release 0.1.0")
MOST_SAMPLES = 20_000_000
MACHINE_SETTINGS = ("device", "threads", "training.checkpoint_seconds")
"""Where and how a run is carried out, as against what it learns."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    settings: Settings
    """With backend, engine and learner filled in."""
    overrides: Layer
    """What the person set, and where."""
    task: Task
    descriptor: TaskDescriptor
    backend: BackendDescriptor
    probe: Probe
    engine: EngineDescriptor
    learner: LearnerDescriptor
    place: Place = ALONE
    clip: ClipFile | None = None

    @property
    def threads(self) -> int:
        """Unless told otherwise, the ranks on a machine divide its cores."""
        return self.settings.threads or max(1, thread_count() // self.place.local_ranks)

    @property
    def seed(self) -> int:
        """Of this rank's own environments and exploration."""
        seed, place = self.settings.seed, self.place
        return seed if place.leads else derive_seed(seed, place.rank, 2)

    @property
    def local_settings(self) -> Settings:
        """With this rank's own device and threads."""
        device = device_for(self.backend, self.settings, self.place)
        return self.settings.model_copy(update={"device": device, "threads": self.threads})

    @property
    def scene(self) -> Scene:
        scene = scene_for(self.task, self.settings.training.envs, self.threads)
        return replace(scene, options=self.settings.engine_options)

    def device_for_engine(self, device: Device) -> Device:
        """The learner's, unless the engine speaks a library that the backend has to borrow."""
        own = with_library(installed().backends[self.backend.name], self.engine.library)
        is_borrowed = own.library == self.engine.library != "numpy"
        if is_borrowed and own.library != self.backend.library:
            return own.start(self.local_settings)
        return device

    @property
    def steps_per_iteration(self) -> int:
        return self.settings.training.envs * self.settings.training.horizon * self.place.ranks


def make_plan(layers: Sequence[Layer], place: Place = ALONE) -> Plan:
    """`layers` come weakest first. The task's and the backend's defaults go beneath them."""
    registry = installed()
    check_names(layers, registry.sections)
    general = resolve(in_force(layers))
    if not general.task:
        raise InputError("no task was named.", f"Choose from: {', '.join(registry.tasks)}.")
    if not _is_set(editions.KEY, layers) and _starts_from_first_edition(general):
        return make_plan([FIRST_EDITION, *layers], place)
    descriptor = find_task(general.task, general.task_edition)
    backend, probe = choose_backend(general)
    # Device and fakery too may depend on the backend, which the first probe cannot know.
    chosen = resolve(in_force(layers, backend.name), backend.settings)
    if general.backend == "auto" and chosen.fake_device:
        layers = [*layers, from_mapping({"fake_device": False}, "auto takes only real devices")]
        chosen = chosen.model_copy(update={"fake_device": False})
    own = {"backend": backend.name, "device": device_for(backend, chosen, place)}
    if (own["device"], chosen.fake_device) != (general.device, general.fake_device):
        backend, probe = choose_backend(chosen.model_copy(update=own))
    backend_defaults = [
        from_mapping({"engine": backend.engine, "learner": backend.learner}, "backend"),
        from_mapping({**backend.defaults, **probe.defaults}, f"backend {backend.name}"),
    ]

    def settle(*task_defaults: Mapping[str, Any]) -> Settings:
        weakest = [from_mapping(each, f"task {descriptor.name}") for each in task_defaults]
        overrides = in_force([*weakest, *backend_defaults, *layers], backend.name)
        return resolve(overrides, backend.settings).model_copy(update={"backend": backend.name})

    settings = settle(descriptor.defaults)
    engine, learner = (
        registry.engines[str(settings.engine)],
        registry.learners[str(settings.learner)],
    )
    backend = with_library(backend, learner.library)
    check_combination(descriptor, backend, engine, learner)
    check_sharing(learner, place)

    clip = chosen_clip(descriptor, settings)
    built = chosen_task(descriptor, settings, clip)
    # Only now is it known what suits this task on this robot.
    settings = settle(descriptor.defaults, built.defaults)
    _check_sizes(settings)
    task = built.reweighted(**settings.rewards)
    task = replace(task, randomisation=task.randomisation.with_settings(settings.randomisation))
    task = replace(task, metadata={**task.metadata, editions.KEY: settings.task_edition})
    task.interface()
    settings = settings.model_copy(
        update={
            "randomisation": replace(task.randomisation, noise=task.noise).as_settings(),
            "learner_options": _options(learner, layers),
            "motion": clip and str(clip.path),
            "fps": clip and clip.fps,
        }
    )
    plan = Plan(
        settings=settings,
        overrides=in_force(layers, backend.name),
        task=task,
        descriptor=descriptor,
        backend=backend,
        probe=probe,
        engine=engine,
        learner=learner,
        place=place,
        clip=clip,
    )
    try:
        require_abilities(engine, _with_needs(descriptor, task))
    except InputError as error:
        if _is_set(editions.KEY, layers):
            raise
        # An engine that was written for edition 1 goes on training that.
        plan = make_plan([FIRST_EDITION, *layers], place)
        logger.warning("%s So this run has edition 1 of it, and an easier test.", error.cause)
        return plan
    return _with_able_engine(plan, layers)


def from_config(path: Path | None) -> Layer:
    """The layer of `--config`. A run's own file repeats that run, in its edition."""
    if path is None:
        return []
    folder = RunFolder(path.parent)
    is_stored = path == folder.config and folder.metrics.exists()
    return (FIRST_EDITION if is_stored else []) + from_file(path)


def _is_set(key: str, layers: Sequence[Layer]) -> bool:
    return any(each.key == key for each in in_force(layers))


def _starts_from_first_edition(settings: Settings) -> bool:
    """Such networks have other inputs, and fit the task only as it was."""
    if not settings.init_from:
        return False
    header = latest_networks(Path(settings.init_from)).header
    return editions.edition_of(header.wiring.metadata) == 1


def _options(
    owner: EngineDescriptor | LearnerDescriptor, layers: Sequence[Layer]
) -> dict[str, Any]:
    return {} if owner.settings is Section else section_of(owner.name, owner.settings, layers)


def _with_needs(descriptor: TaskDescriptor, task: Task) -> TaskDescriptor:
    """With what only the built task can tell."""
    needs = task.randomisation.needs | scene_for(task, 1, 1).needs
    return replace(
        descriptor,
        name=task.name,
        needs=needs | {"velocities"} if task.starts else needs,
        needs_terrain=task.course is not None,
    )


def _with_able_engine(plan: Plan, layers: Sequence[Layer]) -> Plan:
    """An engine that objects to the scene gives way to the reference, unless it was asked for."""

    def using(engine: EngineDescriptor) -> Plan:
        suited = from_mapping(plan.task.defaults, f"task {plan.task.name}")
        chosen = {"engine": engine.name, "engine_options": _options(engine, [suited, *layers])}
        return replace(plan, engine=engine, settings=plan.settings.model_copy(update=chosen))

    first = using(plan.engine)
    if not (reason := objection(first.engine, first.scene)):
        return first
    if any(each.key == "engine" for each in plan.overrides):
        raise refusal(first.engine, first.scene, reason)
    logger.warning(
        "the engine '%s' cannot simulate %s: %s. Training uses '%s' instead.",
        *(first.engine.name, plan.task.robot.name, reason, REFERENCE_ENGINE),
    )
    return using(installed().engines[REFERENCE_ENGINE])


def _check_sizes(settings: Settings) -> None:
    samples = settings.training.envs * settings.training.horizon
    if not settings.ppo.minibatches <= samples <= MOST_SAMPLES:
        raise InputError(
            f"training.envs times training.horizon is {samples:,}.",
            f"It must be from ppo.minibatches ({settings.ppo.minibatches}) to {MOST_SAMPLES:,}.",
        )
