import shutil
from pathlib import Path

import pytest

from sdr_os.robots.storage import BUILTIN
from sdr_os_bench import cases
from sdr_os_bench.launches import Launch
from sdr_os_bench.subjects import describe

LEARNING = {"update", "iteration", "start-up", "time-to-walk"}


def described(name, settings):
    return describe(cases.CASES[name], cases.plan_for(settings))


@pytest.mark.parametrize(
    ("change", "users"),
    [
        ({"network.actor": [8]}, {"inference", *LEARNING}),
        ({"ppo.realign_every": 0}, LEARNING),
        ({"learner": "rsl_rl"}, LEARNING),
        ({"training.screen_every": 99}, {"start-up", "time-to-walk"}),
        ({"training.envs": 8}, set(cases.CASES)),
    ],
)
def test_a_setting_counts_for_the_cases_that_use_it(small, change, users):
    # Each description makes a plan, and one for `walk` works out a gait.
    old, new = (cases.plan_for(small | {"task": "balance"} | each) for each in ({}, change))
    kinds = cases.CASES.items()
    assert {name for name, kind in kinds if describe(kind, old) != describe(kind, new)} == users


def test_only_what_differs_from_the_defaults_is_listed(small):
    plan = cases.plan_for(small)
    reward = f"rewards.{next(iter(plan.task.rewards))}"
    given = small | {"ppo.gamma": plan.settings.ppo.gamma, reward: 0}
    assert described("iteration", given)["settings"] == {reward: 0}


@pytest.mark.parametrize("edited", ["task.py", "robot/robot.toml", "robot/robot.xml"])
def test_own_files_count_by_their_contents(small, edited):
    Path("task.py").write_text("BASE = 'balance'\ndef derive(task): return task")
    shutil.copytree(BUILTIN / "cartpole", "robot")
    own = small | {"task": "task.py", "robot": "robot"}
    before = described("physics", own)
    assert described("physics", own | {"robot": "./robot/robot.toml"}) == before
    Path(edited).write_text(Path(edited).read_text() + "\n")
    assert described("physics", own) != before


def test_time_to_walk_names_its_seeds(small, monkeypatch):
    ended = Launch(seconds=1, receipt=None, rows=[], peak_memory=0)
    monkeypatch.setattr(cases, "launch", lambda _: ended)
    case = cases.TimeToWalk(small | {"seed": 7})
    case.sample(), case.sample()
    assert (case.seeds, cases.StartUp(small).seeds) == ((7, 8), None)
