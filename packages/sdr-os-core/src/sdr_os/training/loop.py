"""The training loop, which rank 0 runs."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from threading import Event
from time import perf_counter
from typing import NoReturn

from sdr_os.api import Check, Networks, RunError, Verdict
from sdr_os.errors import InterruptedRunError
from sdr_os.evaluation.table import explain
from sdr_os.learning.networks import blend
from sdr_os.plugins.registry import installed
from sdr_os.policy.policy import Policy
from sdr_os.runs import metrics
from sdr_os.runs.checkpoints import Checkpoint, CheckpointHeader, Selection, Snapshot, Tally
from sdr_os.runs.folder import RunFolder
from sdr_os.training.outlook import Outlook
from sdr_os.training.ranks import Leader
from sdr_os.training.selection import Selector
from sdr_os.training.setup import Setup

logger = logging.getLogger(__name__)

MOST_DROPPED_UPDATES = 2


@dataclass(frozen=True)
class Progress:
    """What a `progress` callback is given after each iteration."""

    metrics: Mapping[str, float]
    """The new row of `metrics.jsonl`."""
    total_steps: int | None
    """Where training will stop; None when it stops on passing the test."""
    checks: tuple[Check, ...]
    """What the latest screen or test found; empty before the first."""


class Trainer:
    def __init__(
        self,
        setup: Setup,
        folder: RunFolder,
        start: Networks | Checkpoint,
        stop: Event,
        started: float,
    ) -> None:
        """`started` is when this process began work on the run, by `perf_counter`."""
        self.setup, self.folder, self.plan = setup, folder, setup.plan
        if isinstance(start, Checkpoint):
            self.tally, self._average = start.header.tally, start.average
            self.selector = Selector(setup.plan, folder, start.header.standing, start.best)
            self.leader = Leader(setup, start.latest, stop)
        else:
            self.tally, self._average = Tally(), start
            self.selector = Selector(setup.plan, folder, Selection(), None)
            self.leader = Leader(setup, Snapshot(start), stop)
        self._origin = started - self.tally.seconds
        self._saved_at = perf_counter()
        self._strikes, self._outlook = 0, Outlook()
        metrics.rewind(folder.metrics, self.tally.iteration)

    def run(self, progress: Callable[[Progress], None] | None) -> Verdict:
        """Train until done, and give the test's verdict on the best policy."""
        training, selection = self.plan.settings.training, self.selector.selection
        while not self._is_done():
            if self.leader.stop.is_set():
                self._interrupt()
            began, tested, strikes = perf_counter(), self.tally.testing_seconds, self._strikes
            row = self._iterate()
            row["steps_per_second"] = self.plan.steps_per_iteration / (perf_counter() - began)
            if self.tally.iteration >= selection.next_screen or self._is_done():
                row |= self._screen()
            row["seconds"] = self._clock()
            metrics.append_row(self.folder.metrics, row)
            installed().send_metrics(self.folder.path, row)
            if progress:
                progress(Progress(row, training.steps, selection.latest))
            worked = perf_counter()
            self.tally.learning_seconds += worked - began - (self.tally.testing_seconds - tested)
            if worked - self._saved_at >= training.checkpoint_seconds or self._strikes > strikes:
                self.save()
                self.tally.learning_seconds += perf_counter() - worked
        began = perf_counter()
        if self.selector.best is None:
            self.selector.consider(self._average, self.tally)
        verdict = self.selector.conclude()
        self._note_testing(began)
        self.save()
        if not verdict.passed and verdict.advice:
            logger.warning("the test failed.\n  %s", "\n  ".join(explain(verdict)))
        return verdict

    def _is_done(self) -> bool:
        training = self.plan.settings.training
        if training.steps is None and self.selector.selection.passed:
            return True
        return self.tally.steps >= (training.steps or training.budget)

    def _interrupt(self) -> NoReturn:
        self.save()
        self.leader.dismiss(self.folder.path, None)
        raise InterruptedRunError(
            f"stopped after {self.tally.steps:,} steps, with a checkpoint.",
            f"Go on with: sdr-os train --resume {self.folder.quoted}",
        )

    def _iterate(self) -> dict[str, float]:
        tally = self.tally
        row, culprit = self.leader.iterate(tally.iteration)
        tally.iteration += 1
        tally.steps += self.plan.steps_per_iteration
        tally.diverged += int(row["diverged"])
        if culprit:
            tally.dropped_updates += 1
            self._strikes += 1
            if self._strikes > MOST_DROPPED_UPDATES:
                kept = "and policy stay" if self.folder.policy.exists() else "stays"
                raise RunError(
                    f"{culprit} gave NaN or infinity in {self._strikes} iterations.",
                    f"The last good checkpoint {kept} in {self.folder.path}.",
                )
            logger.warning("%s gave NaN or infinity; that update is dropped.", culprit)
        # Early on, networks improve faster than they scatter, so the average starts short.
        keep = min(self.plan.settings.training.averaging, tally.iteration / (tally.iteration + 10))
        self._average = blend(self._average, self.leader.learner.networks(), keep)
        return {"iteration": tally.iteration, "steps": tally.steps, **row}

    def _screen(self) -> dict[str, float]:
        began = perf_counter()
        screen = self.selector.consider(self._average, self.tally)
        self._note_testing(began)
        if not self.selector.selection.passed:
            self._outlook.note(screen, self.tally.steps, self.tally.iteration)
        figures = {f"test/{c.condition}/{c.name}".replace(" ", "_"): c.value for c in screen.checks}
        return {"test/strain": screen.strain, **figures}

    def _note_testing(self, began: float) -> None:
        selection = self.selector.selection
        self.tally.testing_seconds += perf_counter() - began
        if selection.passed and selection.steps_to_pass is None:
            selection.steps_to_pass, selection.seconds_to_pass = self.tally.steps, self._clock()

    def _clock(self) -> float:
        self.tally.seconds = perf_counter() - self._origin
        return self.tally.seconds

    def save(self) -> None:
        self._clock()
        learner, selection = self.leader.learner, self.selector.selection
        policy = Policy.of(self.plan.task, learner.networks())
        checkpoint = Checkpoint(
            header=CheckpointHeader(
                policy=policy.header,
                tally=self.tally,
                standing=selection,
                engine=self.plan.engine.name,
            ),
            latest=Snapshot(policy.networks, learner.state(), self.leader.gather_environments()),
            average=self._average,
            best=self.selector.best,
        )
        checkpoint.write(self.folder, self.plan.settings.training.keep_checkpoints)
        self._saved_at = perf_counter()
