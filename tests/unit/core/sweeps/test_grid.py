import json
import shutil
import sys
from multiprocessing import Pipe
from pathlib import Path
from threading import Event, Thread

import pytest

from sdr_os import InputError
from sdr_os.cli.sweep import parse_devices
from sdr_os.config.sources import from_mapping
from sdr_os.plugins.registry import installed
from sdr_os.robots.storage import read_builtin, write_robot
from sdr_os.runs.folder import RunFolder
from sdr_os.sweeps import local
from sdr_os.sweeps.grid import lay_out, parse_axes


def sweep_of(*assignments, seeds=None, task="balance", weaker=(), out=None):
    layers = [from_mapping(dict(weaker), "file"), from_mapping({"task": task}, "argument")]
    return lay_out(layers, parse_axes(assignments), seeds, out)


def names(sweep):
    return [trial.folder.path.name for trial in sweep.trials]


def test_every_combination_gets_every_seed_and_lists_keep_their_commas():
    sweep = sweep_of("network.actor=[8,8], [4]", "ppo.gamma=0.9,0.90,0.8", "seed=7", seeds=2)
    found = [[t.settings[k] for k in ("seed", "network.actor", "ppo.gamma")] for t in sweep.trials]
    assert found == [[s, a, g] for s in (7, 8) for a in ([8, 8], [4]) for g in (0.9, 0.8)]
    assert sweep.folder == Path("runs/sweep-balance-actor-gamma")
    assert names(sweep)[0].startswith("actor_8_8-gamma_0.9-seed7-")


@pytest.mark.parametrize(("stored", "edition"), [("", 1), ("task_edition = 2", None)])
def test_seeds_that_join_a_released_sweep_take_its_edition(stored, edition):
    (first,) = sweep_of(task="walk").trials
    first.folder.path.mkdir(parents=True)
    first.folder.config.write_text(stored)
    earlier, later = sweep_of(task="walk", seeds=2).trials
    assert earlier.folder.path == first.folder.path
    assert later.settings.get("task_edition") == edition


def test_a_wider_sweep_finds_its_earlier_trials_and_a_changed_one_does_not():
    out = Path("sweep")
    (first,) = sweep_of("ppo.gamma=0.9", out=out).trials
    first.folder.path.mkdir(parents=True)
    wider = sweep_of("ppo.gamma=0.8,9e-1", "threads=3", seeds=3, out=out)
    assert names(wider).count(first.folder.path.name) == 1
    assert first.folder.path.name not in names(sweep_of("ppo.gamma=0.9", "ppo.clip=0.1", out=out))


def test_an_edited_task_file_makes_new_trials():
    found = []
    for comment in ("a", "a", "b"):
        Path("t.py").write_text(f"BASE = 'balance'\ndef derive(task): return task  # {comment}\n")
        found += names(sweep_of(task="t.py"))
    assert found[0] == found[1] != found[2]


def test_an_edit_in_a_robots_folder_makes_new_trials():
    description = write_robot(read_builtin("cartpole"), Path("cart"))
    before = names(sweep_of("robot=cart,cartpole"))
    description.write_text(description.read_text() + "# edited\n")
    after = names(sweep_of("robot=cart,cartpole"))
    assert before[0].startswith("robot_cart-")
    assert (after[0] == before[0], after[1] == before[1]) == (False, True)


def test_a_setting_of_an_absent_backend_cannot_be_varied():
    with pytest.raises(InputError, match=r"cannot vary elsewhere\.training\.envs"):
        sweep_of("elsewhere.training.envs=8,16")


def test_a_swept_value_beats_one_that_a_file_sets_for_the_backend():
    sweep = sweep_of("training.envs=8,16", weaker={"cpu.training.envs": 99})
    assert [t.settings for t in sweep.trials] == [
        {"task": "balance", "training.envs": envs, "seed": 0} for envs in (8, 16)
    ]


def test_devices_are_ranges_and_lists():
    assert parse_devices("0-2, 6,1") == [0, 1, 2, 6]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set=ppo.gama=0.9,0.8"], "Did you mean 'ppo.gamma'?"),
        (["--set=ppo.gamma=0.9,7"], "ppo.gamma cannot be '7'"),
        (["--set=ppo.gamma=0.9,"], "has an empty value"),
        (["--set=ppo.gamma=0.9", "--set=ppo.gamma=0.8"], "given twice"),
        (["--set=network.actor=[8,8"], "Write a list"),
        (["--set=robot=cartpole,go3"], "unknown robot 'go3'"),
        (["--set=learner=torch,torhc"], "unknown learner 'torhc'"),
        (["--set=rewards.uprigth=1,2"], "no reward 'uprigth'"),
        (["--set=init_from=nowhere"], "nowhere does not exist"),
        (["--set=device=0,1"], "--devices"),
        (["--set=seed=1,2", "--seeds=2"], "Keep one of them"),
        (["--seeds=99999999999"], "at most 10,000"),
        (["--devices=3-1"], "cannot be read"),
        (["--devices=0-1", "--backend=cpu"], "use --jobs N"),
        (["--devices=0", "--ray=auto"], "cannot go with --ray"),
        (["--ray=local"], "is not the address of a Ray cluster"),
    ],
)
def test_bad_input_is_refused_before_any_trial_starts(cli, flags, message):
    done = cli("sweep", "balance", *flags)
    assert (done.status, list(Path().iterdir())) == (2, [])
    assert message in done.err


def test_a_missing_ray_is_named_with_its_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    done = cli("sweep", "balance", "--ray=auto")
    assert done.status == 2
    assert "sdr-os[ray]" in done.err


def test_devices_and_threads_are_divided_between_the_trials(monkeypatch):
    given = []

    def launch(trial, machine):
        given.append(machine)
        answer, reply = Pipe()
        reply.send_bytes(b"")
        thread = Thread()
        thread.start()
        return answer, thread

    monkeypatch.setattr(local, "thread_count", lambda: 12)
    monkeypatch.setattr(local, "_backend", lambda *_: installed().backends["cpu"])
    monkeypatch.setattr(local, "_launch", launch)
    trials = sweep_of(seeds=5).trials
    assert len(list(local.LocalRunner(trials, [2, 5], 4).run(trials, Event()))) == 5
    assert [each["device"] for each in given[:4]] == [2, 5, 2, 5]
    assert {each["threads"] for each in given} == {3}


def test_a_finished_sweep_is_only_reported(cli, balance_run):
    (trial,) = sweep_of("backend=cpu").trials
    shutil.copytree(balance_run, trial.folder.path)
    done = cli("sweep", "balance", "--backend=cpu", "--json")
    assert (done.status, json.loads(done.out)["trials"][0]["steps"]) == (1, 384)
    assert not trial.log.exists()
    with RunFolder(trial.folder.path.parent).locked():
        assert "another process" in cli("sweep", "balance", "--backend=cpu").err
