"""`train` and `resume`."""

import logging
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from time import perf_counter
from typing import Any, Self

from sdr_os.api import Check, InputError, Networks
from sdr_os.config import sources
from sdr_os.config.resolve import check_names, in_force, resolve
from sdr_os.config.sources import Layer
from sdr_os.errors import SdrError
from sdr_os.plugins.registry import installed
from sdr_os.policy.policy import Policy, difference
from sdr_os.runs.checkpoints import Checkpoint, checkpoint_paths, latest_checkpoint, latest_networks
from sdr_os.runs.folder import RUNS, RunFolder, writing
from sdr_os.runs.receipt import Receipt
from sdr_os.training.loop import Progress, Trainer
from sdr_os.training.place import Place
from sdr_os.training.plan import FIRST_EDITION, MACHINE_SETTINGS, Plan, from_config, make_plan
from sdr_os.training.ranks import assembled, follow
from sdr_os.training.records import write_beginning, write_config, write_ending
from sdr_os.training.selection import rehearse_test
from sdr_os.training.setup import Setup
from sdr_os.training.signals import stop_requests

logger = logging.getLogger(__name__)

PathOrName = str | PathLike[str]

CHANGEABLE = ("backend", "engine", "fake_device", *MACHINE_SETTINGS)
"""What may change when a run is resumed, beside its length."""
BEFORE_WRITING = "Mend that, or choose another --out."
WHILE_WRITING = "Earlier checkpoints are whole. Mend that, then use --resume."


@dataclass(frozen=True, kw_only=True)
class Result:
    """How a run ended. Its `receipt.json` has more."""

    run: Path
    passed: bool
    steps: int
    seconds: float
    steps_per_second: float
    backend: str
    engine: str
    learner: str
    weights_sha256: str
    checks: tuple[Check, ...]

    @classmethod
    def of(cls, folder: RunFolder, receipt: Receipt) -> Self:
        shared = {name: value for name, value in receipt if name in cls.__dataclass_fields__}
        return cls(run=folder.path, **shared)


def train(
    task: PathOrName | None = None,
    *,
    robot: PathOrName | None = None,
    motion: PathOrName | None = None,
    fps: float | None = None,
    backend: str | None = None,
    device: int | None = None,
    engine: str | None = None,
    learner: str | None = None,
    seed: int | None = None,
    out: PathOrName | None = None,
    steps: int | None = None,
    init_from: PathOrName | None = None,
    config: PathOrName | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Train until the task's test passes, its budget is spent, or `steps` have been taken.

    The arguments are the flags of `sdr-os train`; `settings` is `--set`, by dotted name.
    `progress` is called after each iteration. Under `torchrun` every rank makes this call and
    gets the same result, while only rank 0 writes and calls `progress`.
    """
    started = perf_counter()
    paths = {"task": task, "robot": robot, "motion": motion, "init_from": init_from}
    named = {name: path and fspath(path) for name, path in paths.items()}
    named |= {"backend": backend, "engine": engine, "learner": learner}
    numbers = {"fps": fps, "device": device, "seed": seed, "training.steps": steps}
    if out is not None:
        with writing(Path(out), BEFORE_WRITING):
            RunFolder(Path(out)).require_vacant()
    plan = make_plan([
        from_config(Path(config) if config else None),
        sources.from_environment(),
        sources.from_mapping(settings or {}, "--set"),
        sources.from_mapping({**named, **numbers}, "argument"),
    ], Place.from_environment())  # fmt: skip
    _announce(plan, [each for each in plan.overrides if each.source != "argument"])
    if not plan.place.leads:
        return _follow(plan)
    with assembled(plan) as setup, stop_requests() as stop:
        networks = _first_networks(setup)
        rehearse_test(plan, networks)
        with writing(Path(out or RUNS), BEFORE_WRITING):
            folder = RunFolder(Path(out)) if out is not None else RunFolder.reserve(_label(plan))
            folder.path.mkdir(parents=True, exist_ok=True)
        with writing(folder.path, WHILE_WRITING), folder.locked():
            folder.require_vacant()
            folder.remove_partial_files()
            write_beginning(folder, plan, networks)
            try:
                trainer = Trainer(setup, folder, networks, stop, started)
            except SdrError:
                # The learner refused to start. The folder was vacant, and must be so for a retry.
                shutil.rmtree(folder.path, ignore_errors=True)
                raise
            logger.info("writing to %s", folder.path)
            return _lead(trainer, progress)


def resume(
    run: PathOrName,
    *,
    steps: int | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Go on from a run's latest checkpoint, to `steps` in all if that is given.

    `settings` may only say where it runs: backend, engine, device and threads. The number of ranks
    may change too. On another engine, all episodes start anew.
    """
    started, folder = perf_counter(), RunFolder.open(Path(run))
    stored, changes = (
        FIRST_EDITION + sources.from_file(folder.config),
        _changes(settings or {}, steps),
    )
    receipt = Receipt.read(folder.receipt) if folder.receipt.exists() else None
    if receipt:
        resolve(in_force([changes]))
        # A run that passed may have been stopped on its way to more steps.
        planned = resolve(in_force([stored])).training.steps if receipt.passed else None
        if (steps or planned or 0) <= receipt.steps:
            logger.info("%s has already finished, after %s steps", run, f"{receipt.steps:,}")
            return Result.of(folder, receipt)
        if not checkpoint_paths(folder):
            raise InputError(
                f"{run} has no checkpoint, and starting it again would replace its policy.",
                f"Start a new run with --init-from {folder.quoted}",
            )
    place = Place.from_environment()
    if not place.leads:
        return _follow(make_plan([stored, changes], place))
    with writing(folder.path, WHILE_WRITING), folder.locked():
        plan, checkpoint = make_plan([stored, changes], place), latest_checkpoint(folder)
        _announce(plan, changes)
        was_on = (checkpoint and checkpoint.header.engine) or resolve(in_force([stored])).engine
        is_moved = was_on != plan.engine.name
        checkpoint = checkpoint and _fitted(checkpoint, plan, is_moved)
        if checkpoint and receipt and checkpoint.header.standing.best_steps == receipt.policy_steps:
            # Release 0.1.0 kept the verdict only in the receipt.
            checkpoint.header.standing.best_checks = receipt.checks
        with assembled(plan) as setup, stop_requests() as stop:
            folder.remove_partial_files()
            trainer = Trainer(setup, folder, checkpoint or _first_networks(setup), stop, started)
            logger.info("resuming %s after %s steps", run, f"{trainer.tally.steps:,}")
            if receipt and receipt.passed and trainer.selector.selection.passed:
                progress = _keeping_receipt(trainer, receipt.policy_steps, progress)
            else:
                folder.receipt.unlink(missing_ok=True)
            if checkpoint and is_moved:
                trainer.save()  # First, since older checkpoints do not name their engine.
            write_config(folder, plan.settings)
            return _lead(trainer, progress)


def _fitted(checkpoint: Checkpoint, plan: Plan, is_moved: bool) -> Checkpoint:
    """One engine's state means nothing to another, so a run that moves leaves it behind."""
    if misfit := difference(
        checkpoint.header.policy, Policy.of(plan.task, checkpoint.average).header
    ):
        raise InputError(
            "the checkpoint was made with another task or robot.",
            f"{misfit} Undo any edit in the run's folder.",
        )
    if not is_moved:
        return checkpoint
    logger.info("the engine is now %s, so all episodes start anew", plan.engine.name)
    states = [
        {name: array for name, array in each.items() if not name.startswith("engine.")}
        for each in checkpoint.latest.environments
    ]
    return replace(checkpoint, latest=replace(checkpoint.latest, environments=states))


def _keeping_receipt(
    trainer: Trainer, policy_steps: int, progress: Callable[[Progress], None] | None
) -> Callable[[Progress], None]:
    """Only a policy that passes replaces one that did, and the receipt must follow it."""

    def follow(latest: Progress) -> None:
        nonlocal policy_steps
        if trainer.selector.selection.best_steps != policy_steps:
            policy_steps = write_ending(trainer, trainer.selector.conclude()).policy_steps
        if progress:
            progress(latest)

    return follow


def _lead(trainer: Trainer, progress: Callable[[Progress], None] | None) -> Result:
    receipt = write_ending(trainer, trainer.run(progress))
    trainer.leader.dismiss(trainer.folder.path, receipt)
    return Result.of(trainer.folder, receipt)


def _follow(plan: Plan) -> Result:
    with assembled(plan) as setup, stop_requests() as stop:
        path, receipt = follow(setup, stop)
    return Result.of(RunFolder(path), receipt)


def _changes(settings: Mapping[str, Any], steps: int | None) -> Layer:
    given = sources.from_mapping(settings, "argument")
    check_names([given], installed().sections)
    for override in given:
        if override.key not in CHANGEABLE:
            raise InputError(
                f"{override.key} cannot change: a resumed run learns as its folder says.",
                "To change it, start a new run with --init-from.",
            )
    variables = [each for each in sources.from_environment() if each.key in CHANGEABLE[2:]]
    return variables + given + sources.from_mapping({"training.steps": steps}, "argument")


def _announce(plan: Plan, overrides: Layer) -> None:
    logger.info(
        "%s on %s: backend %s (%s), engine %s, learner %s, %d threads",
        *(plan.task.name, plan.task.robot.name, plan.backend.name, plan.probe.device),
        *(plan.engine.name, plan.learner.name, plan.threads),
    )
    if plan.place.ranks > 1:
        logger.info(
            "  %d ranks, each with %d environments", plan.place.ranks, plan.settings.training.envs
        )
    for override in overrides:
        logger.info("  %s = %s (%s)", override.key, override.value, override.source)
    if plan.probe.mock:
        logger.warning("FAKE DEVICE: the %s backend is running on the CPU.", plan.backend.name)
    for warning in plan.probe.warnings:
        logger.warning("%s", warning)


def _first_networks(setup: Setup) -> Networks:
    source = setup.plan.settings.init_from
    return setup.adopt(latest_networks(Path(source))) if source else setup.new_networks()


def _label(plan: Plan) -> str:
    clip = [plan.clip.path.stem] if plan.clip else []
    return "-".join([Path(plan.settings.task).stem, *clip, plan.task.robot.name])
