"""The whole training loop against bare physics, on the same motions at the same moments."""

from dataclasses import fields
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from time import perf_counter

from sdr_os.api import Array, InputError, Pose
from sdr_os.math.arrays import derive_seed
from sdr_os.runs.folder import RunFolder
from sdr_os.training.loop import Progress, Trainer
from sdr_os.training.records import write_beginning
from sdr_os.training.setup import Setup
from sdr_os_bench.cases import WARM_UP_CALLS, Overrides, plan_for
from sdr_os_bench.targets.physics import BarePhysics
from sdr_os_bench.targets.report import Cell, Report, at_least

LEAST_SHARE_PCT = 50


def loop_against_physics(settings: Overrides, iterations: int) -> Report:
    """Train, with logs and checkpoints. After each iteration, repeat just its physics."""
    sizes = plan_for(settings)
    if sizes.settings.training.steps:
        raise InputError("training.steps has no use here.", "Use --iterations.")
    steps = iterations * sizes.steps_per_iteration
    total = steps + WARM_UP_CALLS * sizes.steps_per_iteration
    setup = Setup(plan_for({**settings, "training.steps": total}))
    with TemporaryDirectory(prefix="sdr-os-bench-") as scratch, setup.working():
        folder, networks = RunFolder(Path(scratch)), setup.new_networks()
        write_beginning(folder, setup.plan, networks)
        trainer = Trainer(setup, folder, networks, Event(), perf_counter())
        replay = _Replay(trainer)
        trainer.run(replay.after_iteration)
    seconds = {name: sum(laps[WARM_UP_CALLS:]) for name, laps in replay.laps.items()}
    shares = {name: 100 * seconds["bare physics"] / each for name, each in seconds.items()}
    rows: list[dict[str, Cell]] = [
        {"part": name, "steps/s": steps / each, "% of bare physics": shares[name]}
        for name, each in seconds.items()
    ]
    check = at_least(LEAST_SHARE_PCT, "the loop's share of bare physics speed", shares["loop"], "%")
    return Report.of(setup.plan, [check], rows)


class _Replay:
    """Notes the targets that the engine is given, and leaves it as it was after each replay."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer, self._engine, plan = trainer, trainer.setup.environment.engine, trainer.plan
        shape = (plan.scene.envs, len(plan.task.robot.joints))
        self._targets = [
            self._engine.arrays.zeros(*shape) for _ in range(plan.settings.training.horizon)
        ]
        self._step, self._unused = self._engine.step, cycle(self._targets)
        self._engine.step = self._note  # type: ignore[method-assign]
        on_cpu = plan.engine.devices is None or plan.backend.kind == "cpu"
        self._bare = BarePhysics(plan, plan.scene, derive_seed(plan.seed)) if on_cpu else None
        self._start, self._resumed, self._tested = self._engine.state(), perf_counter(), 0.0
        self.laps: dict[str, list[float]] = {"bare physics": [], "engine": [], "loop": []}
        """Seconds for each iteration."""

    def after_iteration(self, _: Progress) -> None:
        engine, tested = self._engine, self._trainer.tally.testing_seconds
        self.laps["loop"].append(perf_counter() - self._resumed - (tested - self._tested))
        end = engine.state()
        engine.load_state(self._start)
        readings = engine.readings.on_host(engine.arrays)
        seconds = self._time_engine()
        self.laps["engine"].append(seconds)
        if self._bare:
            start = Pose(**{each.name: readings[each.name] for each in fields(Pose)})
            seconds = self._bare.time(start, list(map(engine.arrays.to_numpy, self._targets)))
        self.laps["bare physics"].append(seconds)
        engine.load_state(end)
        self._start, self._tested, self._resumed = end, tested, perf_counter()

    def _note(self, targets: Array) -> None:
        next(self._unused)[...] = targets
        self._step(targets)

    def _time_engine(self) -> float:
        synchronize = self._trainer.setup.device.synchronize
        synchronize()
        began = perf_counter()
        for each in self._targets:
            self._step(each)
        synchronize()
        return perf_counter() - began
