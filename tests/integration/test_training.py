import json
import shutil
import signal
from pathlib import Path

import pytest

import sdr_os
from sdr_os import InputError, InterruptedRunError, RunError
from sdr_os.runs.checkpoints import latest_networks
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.metrics import read_rows

ITERATION = 128


@pytest.fixture
def train(tiny):
    def run(out, iterations=4, task="balance", settings=None, **arguments):
        steps, settings = iterations * ITERATION, tiny | (settings or {})
        return sdr_os.train(
            task, backend="cpu", out=out, steps=steps, settings=settings, **arguments
        )

    return run


def iterations(run):
    return [row["iteration"] for row in read_rows(Path(run, "metrics.jsonl"))]


def signal_after(iteration, number):
    def progress(update):
        if update.metrics["iteration"] == iteration:
            signal.raise_signal(number)

    return progress


def test_balance_is_learnt_and_the_run_stops_there():
    result = sdr_os.train("balance", backend="cpu", settings={"threads": 1})
    receipt = json.loads((result.run / "receipt.json").read_text())
    assert result.passed
    assert receipt["steps_to_pass"] == result.steps
    assert any("fresh" in check.condition for check in result.checks)
    assert sdr_os.evaluate(result.run).passed


def test_one_seed_gives_one_result(train):
    first, again, other = (train(f"run{i}", seed=seed) for i, seed in enumerate((7, 7, 8)))
    assert first.weights_sha256 == again.weights_sha256 != other.weights_sha256


@pytest.mark.parametrize(("task", "number"), [("walk", signal.SIGINT), ("balance", signal.SIGTERM)])
def test_stopping_and_resuming_gives_the_weights_of_one_run(train, monkeypatch, task, number):
    whole = train("whole", 12, task)
    with pytest.raises(InterruptedRunError, match="--resume 'in parts'"):
        train("in parts", 12, task, progress=signal_after(5, number))
    moved = shutil.move("in parts", "elsewhere")
    monkeypatch.setenv("SDR_OS_PPO__GAMMA", "0.5")
    assert sdr_os.resume(moved).weights_sha256 == whole.weights_sha256
    assert iterations(moved) == list(range(1, 13))


def test_a_finished_run_is_reported_or_made_longer(train):
    short, long = train("short", 2), train("long", 4)
    assert sdr_os.resume("short") == short
    assert sdr_os.resume("short", steps=4 * ITERATION - 5).weights_sha256 == long.weights_sha256
    assert sdr_os.train(config="short/config.toml").weights_sha256 == long.weights_sha256


def test_a_run_without_a_checkpoint_starts_again(balance_run):
    finished = sdr_os.resume(balance_run)
    shutil.rmtree(balance_run / "checkpoints")
    (balance_run / "receipt.json").unlink()
    assert sdr_os.resume(balance_run).weights_sha256 == finished.weights_sha256
    assert iterations(balance_run) == [1, 2, 3]


def test_a_finished_run_without_its_checkpoints_keeps_its_policy(balance_run):
    shutil.rmtree(balance_run / "checkpoints")
    with pytest.raises(InputError, match="--init-from"):
        sdr_os.resume(balance_run, steps=1000)
    assert sdr_os.resume(balance_run).steps == 3 * ITERATION


def test_resuming_names_an_edit_that_the_checkpoint_does_not_fit(balance_run):
    config = balance_run / "config.toml"
    config.write_text(config.read_text().replace("envs = 16", "envs = 8"))
    with pytest.raises(InputError, match=r"made with another .* training\.envs"):
        sdr_os.resume(balance_run, steps=1000)
    assert (balance_run / "receipt.json").exists()


def test_a_damaged_checkpoint_is_named_and_the_one_before_is_used(balance_run, caplog):
    finished = sdr_os.resume(balance_run)
    *_, before, newest = sorted((balance_run / "checkpoints").iterdir())
    newest.write_bytes(newest.read_bytes()[:-1] + b"\x7f")
    (balance_run / "receipt.json").unlink()
    assert sdr_os.resume(balance_run).weights_sha256 == finished.weights_sha256
    assert f"{newest} is truncated or damaged" in caplog.text
    assert f"the one before, {before.name}" in caplog.text


def test_a_resumed_run_keeps_its_learning_settings(balance_run):
    with pytest.raises(InputError, match=r"ppo\.gamma cannot change"):
        sdr_os.resume(balance_run, steps=1000, settings={"ppo.gamma": 0.5})


def test_a_second_process_on_one_folder_is_refused(balance_run):
    with RunFolder(balance_run).locked(), pytest.raises(InputError, match="another process"):
        sdr_os.resume(balance_run, steps=1000)
    assert (balance_run / "receipt.json").exists()


def test_init_from_starts_at_another_runs_networks_and_outlives_that_run(train, balance_run):
    weight = latest_networks(balance_run).networks.actor[0][0]
    slow = {"ppo.learning_rate": 1e-5, "ppo.epochs": 1}
    result = train("next", 1, init_from=balance_run, seed=5, settings=slow)
    assert latest_networks(result.run).networks.actor[0][0] == pytest.approx(weight, abs=1e-3)
    shutil.rmtree(balance_run)
    assert sdr_os.train(config="next/config.toml").weights_sha256 == result.weights_sha256


def test_init_from_takes_a_checkpoint_file(train, balance_run):
    newest = max((balance_run / "checkpoints").iterdir())
    from_run = train("from run", 1, init_from=balance_run)
    assert train("from file", 1, init_from=newest).weights_sha256 == from_run.weights_sha256


def test_init_from_refuses_networks_that_do_not_fit(train, balance_run):
    with pytest.raises(InputError, match="made for balance on cartpole"):
        train("next", task="walk", init_from=balance_run)
    with pytest.raises(InputError, match=r"--set 'network.actor=\[32, 32\]'"):
        train("next", init_from=balance_run, settings={"network.actor": [8]})
    assert not Path("next").exists()


def test_resume_eval_and_export_use_a_changed_shape(train):
    train("run", 1, settings={"network.actor": [5, 6, 7]})
    sdr_os.resume("run", steps=2 * ITERATION)
    assert [len(bias) for _, bias in latest_networks(Path("run")).networks.actor] == [5, 6, 7, 1]
    assert sdr_os.evaluate("run").checks
    assert sdr_os.export("run", "a.onnx").read_bytes() == Path("run/policy.onnx").read_bytes()


def test_a_term_that_gives_nan_is_named_and_the_last_good_weights_stay(train):
    Path("task.py").write_text(
        "from itertools import count\n"
        "from sdr_os.tasks import Reward\n"
        "BASE, calls = 'balance', count()\n"
        "def sour(state): return state.height * (float('nan') if next(calls) > 16 else 0)\n"
        "def derive(task): return task.with_rewards(sour=Reward(sour, -1.0))\n"
    )
    with pytest.raises(RunError, match="reward term 'sour' gave NaN") as stop:
        train("sour", 10, "task.py")
    assert not Path("sour/policy.safetensors").exists()
    assert stop.value.fix == "The last good checkpoint stays in sour."
    good = latest_networks(train("good", 2).run).networks.actor[0][0]
    assert latest_networks(Path("sour")).networks.actor[0][0] == pytest.approx(good, abs=1e-6)


def test_a_full_disk_is_named_and_leaves_whole_checkpoints(train, monkeypatch):
    def fill_disk(update):
        if update.metrics["iteration"] == 3:
            monkeypatch.setattr("os.fsync", no_space)

    def no_space(descriptor):
        raise OSError(28, "No space left on device")

    with pytest.raises(RunError, match="No space left"):
        train("full", progress=fill_disk, settings={"training.checkpoint_seconds": 0})
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    assert len(list(Path("full/checkpoints").iterdir())) == 2
    assert sdr_os.resume("full").weights_sha256 == train("whole").weights_sha256


def test_a_batch_that_cannot_fit_is_refused_before_it_is_set_up(train, monkeypatch):
    monkeypatch.setattr("sdr_os.training.memory._memory_limit", lambda: 4 << 30)
    batch = {"training.envs": 500_000, "training.horizon": 12}
    with pytest.raises(InputError, match=r"500,000 environments need over .* may use 4\.0 GiB"):
        train("run", task="walk", settings=batch)
    assert not Path("run").exists()


def test_a_learner_that_cannot_start_leaves_no_folder(train, monkeypatch):
    def too_large(*arguments):
        raise MemoryError

    monkeypatch.setattr("sdr_os_jit.learner.ppo.JitPpo", too_large)
    with pytest.raises(RunError, match=r"--set training\.envs=8"):
        train("run")
    assert not Path("run").exists()
