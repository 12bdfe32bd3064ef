"""Putting exported policies through a task's test."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from sdr_os.api import (
    Controller,
    Engine,
    EngineDescriptor,
    Exam,
    Robot,
    Scene,
    TaskDescriptor,
    Verdict,
)
from sdr_os.api.verdict import Stage
from sdr_os.evaluation.replays import with_replay
from sdr_os.evaluation.table import FRESH
from sdr_os.evaluation.vetting import vetted
from sdr_os.math.arrays import derive_seed
from sdr_os.plugins.engines import REFERENCE_ENGINE, objection, refusal
from sdr_os.tasks import Task

__all__ = ["REFERENCE_ENGINE", "Examiner"]


@dataclass(frozen=True)
class Examiner:
    task: TaskDescriptor
    robot: Robot
    engine: EngineDescriptor
    threads: int
    options: Mapping[str, Any] = field(default_factory=dict)
    """The engine's own settings."""
    fallback: EngineDescriptor | None = None
    """Builds the scenes that `engine` objects to. Without one, they are refused."""
    learnt: Task | None = None
    """The task that the policies were trained on, if it is at hand."""
    bulk: EngineDescriptor | None = None
    """Takes the trials that are too many for `engine`, where it can."""
    fail_fast: bool = False

    def run(self, controller: Controller, stage: Stage, seed: int = 0) -> Verdict:
        exam = Exam(
            robot=self.robot,
            controller=controller,
            build_engine=self._build,
            stage=stage,
            seed=seed,
            threads=self.threads,
            task=self.learnt,
            build_bulk_engine=self._build_bulk if self.bulk else None,
            fail_fast=self.fail_fast,
        )
        verdict = vetted(self.task.test(exam))
        return verdict if stage == "screen" else with_replay(verdict, self.robot, exam._recorded)

    def confirm(self, controller: Controller, seed: int, hopeful: bool = False) -> Verdict:
        """The test, and if that passes, its confirmation on cases drawn from `seed`.

        If `hopeful`, both run side by side where the task allows it. The verdict is the same, but a
        pass is known sooner and a failure later: MuJoCo's threads idle while the policy decides.
        """
        confirmation: Callable[[], Verdict]
        # The screen that chose this policy may have drawn its cases from the same seed.
        seed = derive_seed(seed, 3)
        if hopeful and self.task.thread_safe and self.threads > 1:
            with ThreadPoolExecutor(1) as pool:
                confirmation = pool.submit(self.run, controller, "confirmation", seed).result
                verdict = replace(self, threads=self.threads // 2).run(controller, "test")
        else:
            confirmation = partial(self.run, controller, "confirmation", seed)
            verdict = self.run(controller, "test")
        if not verdict.passed:
            return verdict
        again = confirmation()
        fresh = (replace(check, condition=check.condition + FRESH) for check in again.checks)
        if not again.passed:
            shown = {name: getattr(again, name) for name in ("recording", "terrain", "worst_trial")}
            verdict = replace(verdict, **shown)
        return replace(verdict, checks=(*verdict.checks, *fresh))

    def _build_bulk(self, scene: Scene) -> Engine:
        assert self.bulk is not None
        return self._build(scene) if objection(self.bulk, scene) else self.bulk.create(scene, None)

    def _build(self, scene: Scene) -> Engine:
        own = replace(scene, options={**self.options, **scene.options})
        if not (reason := objection(self.engine, own)):
            return self.engine.create(own, None)
        if self.fallback is None:
            raise refusal(self.engine, scene, reason)
        return self.fallback.create(scene, None)
