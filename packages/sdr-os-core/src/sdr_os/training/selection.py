"""Looking for a policy that passes: cheap screens often, the full test when one looks ready."""

from dataclasses import replace
from statistics import fmean

from sdr_os.api import Networks, Verdict
from sdr_os.evaluation.examiner import Examiner
from sdr_os.files import write_whole
from sdr_os.math.arrays import derive_seed
from sdr_os.plugins.engines import REFERENCE_ENGINE, bulk_engine
from sdr_os.plugins.registry import installed
from sdr_os.policy.controller import OnnxController
from sdr_os.policy.export import to_onnx
from sdr_os.policy.policy import Policy
from sdr_os.runs.checkpoints import Selection, Tally
from sdr_os.runs.folder import RunFolder
from sdr_os.tasks.machinery.files import is_task_file
from sdr_os.tasks.machinery.task import OWN_TEST
from sdr_os.training.plan import Plan

NEAR = 1.3
"""Screens that keep missing narrowly earn a test all the same: the screen may be too harsh."""
LONGEST_GAP_STEPS = 1_000_000
FIRST_WAIT, WAIT_AFTER_FAILING, WAIT_AFTER_PASSING = 3, 2, 3
"""Until the next screen, in multiples of `training.screen_every`. A test costs several screens."""


def examiners(plan: Plan) -> tuple[Examiner, Examiner]:
    """For tests, and for screens."""
    reference, task = installed().engines[REFERENCE_ENGINE], plan.task
    judge = Examiner(
        plan.descriptor, task.robot, reference, plan.threads, learnt=task, bulk=bulk_engine()
    )
    if not plan.engine.screens:
        return judge, judge
    return judge, replace(judge, engine=plan.engine, options=plan.scene.options, fallback=reference)


def rehearse_test(plan: Plan, networks: Networks) -> None:
    """A fault in a person's test or sensor then shows before training, not at the first screen."""
    if plan.task.metadata.get(OWN_TEST) or plan.task.sensors:
        controller = OnnxController(to_onnx(Policy.of(plan.task, networks)))
        examiners(plan)[1].run(controller, "screen")


def score_of(screen: Verdict) -> float:
    """Lower is better."""
    return screen.strain + fmean(check.strain for check in screen.checks)


class Selector:
    """Keeps the best policy so far in the run folder. It never changes what is learnt.

    A built-in test cannot see what a person's own terms or weights are for. With those, the best
    policy is the latest that passes, not the one with the most in hand.
    """

    def __init__(
        self, plan: Plan, folder: RunFolder, selection: Selection, best: Networks | None
    ) -> None:
        self.selection, self.best = selection, best
        self._plan, self._folder = plan, folder
        is_changed = is_task_file(plan.settings.task) or bool(plan.settings.rewards)
        self._own_aims = is_changed and not plan.task.metadata.get(OWN_TEST)
        self._verdict: Verdict | None = None
        """The best policy's, if it is whole. A test that fails during training may end early."""
        self._hopeful = True
        """A run's first test mostly passes. After one has failed, the next often does too."""
        self._examiner, self._screener = examiners(plan)
        selection.next_screen = selection.next_screen or self._gap(FIRST_WAIT, 0)
        if best:
            self._store(best)

    def consider(self, networks: Networks, tally: Tally) -> Verdict:
        """Screen these networks, test them if they look ready, and keep them if they are best."""
        selection, controller = self.selection, self._controller(networks)
        screen = self._screener.run(controller, "screen", self._seed(tally.steps))
        score = score_of(screen)
        better = selection.best_score is None or score < selection.best_score
        limit = self._plan.settings.training.screen_limit
        ready = screen.strain <= min(NEAR, limit + 0.01 * selection.near_misses)
        verdict = None
        if ready and (better or self._own_aims or not selection.passed):
            examiner = replace(self._examiner, fail_fast=True)
            verdict = examiner.confirm(controller, self._seed(tally.steps), self._hopeful)
            self._hopeful = verdict.passed
        passed = verdict is not None and verdict.passed
        if passed or (better and not selection.passed):
            self.best, self._verdict = networks, verdict if passed else None
            selection.best_score, selection.best_steps = score, tally.steps
            selection.passed, selection.best_checks = passed, verdict.checks if verdict else ()
            self._store(networks)
        selection.near_misses = 0 if verdict else selection.near_misses + (screen.strain <= NEAR)
        selection.latest = (verdict or screen).checks
        wait = WAIT_AFTER_PASSING if selection.passed else WAIT_AFTER_FAILING if verdict else 1
        selection.next_screen = tally.iteration + self._gap(wait, tally.iteration)
        return screen

    def conclude(self) -> Verdict:
        """The full test's verdict on the best policy."""
        assert self.best is not None
        if self._verdict is None:
            seed = self._seed(self.selection.best_steps)
            self._verdict = self._examiner.confirm(self._controller(self.best), seed)
            self.selection.best_checks = self._verdict.checks
            self._store(self.best)
        self.selection.passed = self._verdict.passed
        return self._verdict

    def _gap(self, wait: int, iteration: int) -> int:
        """A screen that misses says little about when one will not, so only time widens the gap."""
        gap = max(wait * self._plan.settings.training.screen_every, iteration // 10)
        longest = max(LONGEST_GAP_STEPS / self._plan.steps_per_iteration, 0.03 * iteration)
        return max(1, round(min(gap, longest)))

    def _seed(self, steps: int) -> int:
        return derive_seed(self._plan.settings.seed, steps, 1)

    def _controller(self, networks: Networks) -> OnnxController:
        return OnnxController(to_onnx(Policy.of(self._plan.task, networks)))

    def _store(self, networks: Networks) -> None:
        policy = Policy.of(self._plan.task, networks).with_checks(self.selection.best_checks)
        policy.write(self._folder.policy)
        write_whole(self._folder.onnx, to_onnx(policy))
