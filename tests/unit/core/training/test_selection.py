from pathlib import Path

import pytest

from sdr_os.api import Check, Verdict
from sdr_os.config.sources import from_mapping
from sdr_os.evaluation.examiner import Examiner
from sdr_os.policy.policy import Policy
from sdr_os.runs.checkpoints import Selection, Tally
from sdr_os.runs.folder import RunFolder
from sdr_os.training.plan import make_plan
from sdr_os.training.selection import Selector


@pytest.fixture
def search(balance_run, monkeypatch):
    """Screen when due, given each stage's strains. Gives every exam's iteration and stage."""
    networks = Policy.read(balance_run / "policy.safetensors").networks

    def run(settings=(), **strains):
        def examine(_self, _controller, stage, _seed=0):
            exams.append((selector.selection.next_screen, stage))
            return Verdict((Check("error", "nominal", strains[stage].pop(0), 1.0),))

        monkeypatch.setattr(Examiner, "run", examine)
        settings = {"task": "balance", "training.screen_every": 4} | dict(settings)
        plan = make_plan([from_mapping(settings, "test")])
        exams, selector = [], Selector(plan, RunFolder(Path()), Selection(), None)
        while strains["screen"]:
            due = selector.selection.next_screen
            selector.consider(networks, Tally(iteration=due, steps=due))
        return exams, selector.selection

    return run


def test_a_bad_screen_does_not_put_off_the_next(search):
    exams, standing = search(screen=[10, 2, 10, 0.5], test=[0.5], confirmation=[0.5])
    assert [iteration for iteration, stage in exams if stage == "screen"] == [12, 16, 20, 24]
    assert exams[-2:] == [(24, "test"), (24, "confirmation")]
    assert standing.passed


@pytest.mark.parametrize(("test", "confirmation"), [([1.1], []), ([0.5], [1.1])])
def test_a_failed_test_or_confirmation_doubles_the_wait(search, test, confirmation):
    exams, standing = search(screen=[0.5, 2, 2], test=test, confirmation=confirmation)
    assert [iteration for iteration, stage in exams if stage == "screen"] == [12, 20, 24]
    assert not standing.passed


def test_screens_thin_out_in_a_long_run(search):
    exams, _ = search(screen=[2] * 20)
    (before, _), (last, _) = exams[-2:]
    assert last - before == before // 10 > 4


def test_narrow_misses_earn_a_test_in_the_end(search):
    exams, standing = search(screen=[0.925] * 4, test=[0.9], confirmation=[0.9])
    assert [stage for _, stage in exams] == ["screen"] * 4 + ["test", "confirmation"]
    assert standing.passed


@pytest.mark.parametrize(
    ("settings", "kept"), [({}, 12), ({"task": "mine.py"}, 24), ({"rewards.upright": 2.0}, 24)]
)
def test_own_aims_keep_the_latest_policy_that_passes(search, settings, kept):
    Path("mine.py").write_text("BASE = 'balance'\ndef derive(task): return task")
    _, standing = search(
        settings, screen=[0.5, 0.8, 0.8], test=[0.5, 0.8, 1.1], confirmation=[0.5, 0.8]
    )
    assert (standing.passed, standing.best_steps) == (True, kept)


def test_a_run_that_never_passes_ends_with_the_whole_test(balance_run, monkeypatch):
    def examine(examiner, _controller, stage, _seed=0):
        first = Check("first", stage, 0.5 if stage == "screen" else 2.0, 1.0)
        return Verdict((first,) if examiner.fail_fast else (first, Check("last", stage, 0.5, 1.0)))

    monkeypatch.setattr(Examiner, "run", examine)
    plan = make_plan([from_mapping({"task": "balance"}, "test")])
    selector = Selector(plan, RunFolder(Path()), Selection(), None)
    selector.consider(Policy.read(balance_run / "policy.safetensors").networks, Tally())
    assert [check.name for check in selector.selection.latest] == ["first"]
    assert [check.name for check in selector.conclude().checks] == ["first", "last"]
