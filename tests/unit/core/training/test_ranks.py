"""The loop on several ranks, which are threads here. Real ones are in integration/many_runs."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sdr_os
from sdr_os import InputError, InterruptedRunError, RunError
from sdr_os.config.sources import from_mapping
from sdr_os.plugins.registry import installed
from sdr_os.runs.checkpoints import latest_checkpoint
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.metrics import read_rows
from sdr_os.training import entry, plan
from sdr_os.training.place import Place

own = threading.local()


class Threads:
    """A group whose ranks are threads."""

    def __init__(self, size):
        self.size, self._posted, self._met = size, [None] * size, ()
        self._barrier = threading.Barrier(size, action=self._meet, timeout=120)
        self.stops = [threading.Event() for _ in range(size)]

    def _meet(self):
        self._met = list(self._posted)

    def exchange(self, message):
        self._posted[own.rank], before = message, self._met
        try:
            self._barrier.wait()
        except threading.BrokenBarrierError:
            if self._met is before:
                raise RunError("another rank has ended.") from None
        return self._met

    def mean(self, array):
        return sum(self.exchange(array.copy())) / self.size

    def watch(self):
        pass

    def close(self):
        self._barrier.abort()


@pytest.fixture
def on_ranks():
    """Calls a function on each rank with the group, and gives what each returned or raised."""

    def run(size, work):
        group, learners = Threads(size), installed().learners

        def as_rank(rank):
            own.rank = rank
            try:
                return work(group)
            except sdr_os.SdrError as error:
                return error

        with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(size) as pool:
            patch.setitem(learners, "jit", replace(learners["jit"], join=lambda _: group))
            patch.setattr(Place, "from_environment", lambda: Place(own.rank, size, own.rank, size))
            patch.setattr(entry, "stop_requests", lambda: nullcontext(group.stops[own.rank]))
            return list(pool.map(as_rank, range(size)))

    return run


@pytest.fixture
def train(tiny):
    def run(out, steps, task="balance", **more):
        return sdr_os.train(task, backend="cpu", out=out, steps=steps, settings=tiny, **more)

    return run


def test_a_stop_on_any_rank_stops_all_and_resuming_is_exact(on_ranks, train):
    first, second = on_ranks(2, lambda _: train("whole", 1536))
    assert first == second

    def interrupted(group):
        return train("parts", 1536, progress=lambda _: group.stops[1].set())

    assert [type(each) for each in on_ranks(2, interrupted)] == [InterruptedRunError] * 2
    ours, theirs = latest_checkpoint(RunFolder(Path("parts"))).latest.environments
    assert not np.array_equal(ours["observation"], theirs["observation"])
    assert on_ranks(2, lambda _: sdr_os.resume("parts"))[0].weights_sha256 == first.weights_sha256


def test_a_run_resumes_at_more_ranks_and_at_fewer(on_ranks, balance_run):
    assert on_ranks(3, lambda _: sdr_os.resume(balance_run, steps=768))[2].steps == 768
    assert json.loads((balance_run / "receipt.json").read_text())["ranks"] == 3
    latest = latest_checkpoint(RunFolder(balance_run)).latest
    assert len({state["observation"].tobytes() for state in latest.environments}) == 3
    assert latest.networks.samples == 768
    sdr_os.resume(balance_run, steps=769)
    steps = [row["steps"] for row in read_rows(balance_run / "metrics.jsonl")]
    assert steps == [128, 256, 384, 768, 896]


def test_nan_on_one_rank_is_named_and_dropped_on_all(on_ranks, train):
    Path("task.py").write_text(
        "import threading\n"
        "from sdr_os.tasks import Reward\n"
        "BASE = 'balance'\n"
        "def sour(state): return state.height * getattr(threading.current_thread(), 'taste', 0)\n"
        "def derive(task): return task.with_rewards(sour=Reward(sour, 1.0))\n"
    )

    def work(_):
        threading.current_thread().taste = float("nan") if own.rank else 0
        return train("run", 10_000, "task.py")

    leader, follower = on_ranks(2, work)
    assert "the reward term 'sour' gave NaN" in leader.cause
    assert isinstance(follower, RunError)
    assert latest_checkpoint(RunFolder(Path("run"))).latest.networks.samples == 0


def test_ranks_that_disagree_are_refused_before_anything_is_written(on_ranks, train):
    for error in on_ranks(2, lambda _: train("run", 256, seed=own.rank)):
        assert error.cause == "rank 1 has seed = 1, and rank 0 has 0."
    assert not Path("run").exists()


def test_a_learner_that_cannot_share_is_refused_by_name(cli, monkeypatch):
    for name, value in {"WORLD_SIZE": 2, "RANK": 0, "LOCAL_RANK": 0, "LOCAL_WORLD_SIZE": 2}.items():
        monkeypatch.setenv(name, str(value))
    done = cli("train", "balance", "--backend=cpu", "--learner=rsl_rl")
    assert done.status == 2
    assert "the learner 'rsl_rl' cannot share a run between 2 ranks" in done.err
    assert "--learner torch" in done.err


def test_a_stray_world_size_is_named(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "4")
    with pytest.raises(InputError, match="RANK is not a number"):
        Place.from_environment()


def plan_for(settings, *place):
    return plan.make_plan([from_mapping({"backend": "cpu", **settings}, "test")], *place)


def test_each_rank_has_its_own_seed_device_and_share_of_the_cores(monkeypatch):
    monkeypatch.setattr(plan, "thread_count", lambda: 16)
    plans = [plan_for({"task": "balance"}, Place(rank, 4, rank % 2, 2)) for rank in range(4)]
    assert len({each.seed for each in plans}) == 4
    assert {(each.local_settings.device, each.threads) for each in plans} == {(0, 8)}
    on_gpus = [replace(each, backend=replace(each.backend, kind="gpu")) for each in plans]
    assert [each.local_settings.device for each in on_gpus] == [0, 1, 0, 1]


def test_a_task_has_defaults_for_its_robot_which_a_person_can_beat():
    biped = {"task": "walk", "robot": "g1"}
    suited = plan_for(biped)
    assert suited.settings.ppo.gamma == suited.task.defaults["ppo.gamma"]
    assert suited.settings.ppo.gamma != plan_for({"task": "walk"}).settings.ppo.gamma
    assert plan_for(biped | {"ppo.gamma": 0.9}).settings.ppo.gamma == 0.9
