import json
import signal
import tempfile
from pathlib import Path

import pytest

import sdr_os
from sdr_os.runs.listing import list_runs

pytestmark = pytest.mark.slow

# While `fragile` exists, the trial with a weight of -2 is killed in its second iteration.
TASK = """
import os, signal
from itertools import count
from pathlib import Path
from sdr_os.tasks import Reward
BASE, calls = "balance", count()
def bonus(state):
    doomed = Path({fragile!r}).exists() and "bonus_-2" in os.readlink("/proc/self/fd/2")
    if next(calls) > 12 and doomed:
        os.kill(os.getpid(), signal.SIGKILL)
    return state.height * 0
def derive(task): return task.with_rewards(bonus=Reward(bonus, 1.0))
"""


def sweep_with_a_death(processes, tiny_flags, *flags, **variables):
    fragile = Path("fragile").absolute()
    Path("task.py").write_text(TASK.format(fragile=str(fragile)))
    fragile.touch()
    command = ["-m", "sdr_os", "sweep", "task.py", "--set=rewards.bonus=-2,-1", "--steps=512"]
    command += ["--set=training.checkpoint_seconds=0", "--json", *tiny_flags, *flags]

    first = processes.run(*command, **variables)
    assert first.returncode == 3, first.stderr
    dead, whole = json.loads(first.stdout)["trials"]
    assert (dead["problem"], whole["problem"], whole["steps"]) == ("its process died.", None, 512)
    receipt = Path(whole["run"], "receipt.json").read_text()

    fragile.unlink()
    again = processes.run(*command, **variables)
    assert again.returncode == 0, again.stderr
    assert "1 of 2 trials to do" in again.stderr
    assert Path(whole["run"], "receipt.json").read_text() == receipt
    # The term is always zero, and a negative weight leaves the starting critic alone.
    # So the trial that was resumed must match the one that was not.
    assert sdr_os.resume(dead["run"]).weights_sha256 == json.loads(receipt)["weights_sha256"]
    folder = Path(json.loads(again.stdout)["sweep"])
    assert len((folder / "compare.csv").read_text().splitlines()) == 3
    return (folder / "logs" / f"{Path(dead['run']).name}.log").read_text()


def test_a_trial_that_dies_stops_no_other_and_is_finished_the_next_time(processes, tiny_flags):
    log = sweep_with_a_death(processes, tiny_flags, "--jobs=1")
    assert log.count("resuming") == 1


AS_ON_WINDOWS = """
from multiprocessing.process import BaseProcess
from sdr_os.cli.app import main
BaseProcess.terminate = BaseProcess.kill
main()
"""


def stop_a_sweep(processes, tiny_flags, number, *flags, program=("-m", "sdr_os"), **variables):
    endless = ["--steps=100000000", "--set=training.checkpoint_seconds=1000", "--out=sweep"]
    command = [*program, "sweep", "balance", *endless, *tiny_flags, *flags]
    sweep = processes.start(*command, **variables)
    processes.wait_until(lambda: list(Path("sweep").glob("*/metrics.jsonl")))
    sweep.send_signal(number)
    assert processes.finish(sweep).returncode == (130 if number == signal.SIGTERM else -number)
    # Something must stay alive, for the wait to go on.
    processes.start("-c", "import signal; signal.pause()")
    processes.wait_until(lambda: list_runs(Path("sweep"))[0].status == "stopped")
    return list(Path("sweep").glob("*/checkpoints/*"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_trials_end_with_a_checkpoint_when_their_sweep_does(processes, tiny_flags, number):
    assert len(stop_a_sweep(processes, tiny_flags, number, program=("-c", AS_ON_WINDOWS))) == 1


def test_a_sweep_on_a_ray_cluster_outlives_a_worker(processes, tiny_flags, tmp_path):
    pytest.importorskip("ray")
    # Without this file, Ray's head asks the clouds' metadata services where it is running,
    # even with usage statistics off.
    Path("ray_bootstrap_config.yaml").write_text("{}")
    ray = "--ray=127.0.0.1:6379"
    variables = {
        "HOME": str(tmp_path),
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this is what keeps Ray's addresses on 127.0.0.1 on any system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "disabled",
    }
    # A socket's path may be only a hundred bytes long.
    with tempfile.TemporaryDirectory() as short:
        head = processes.start(
            *("-m", "ray.scripts.scripts", "start", "--head", "--block", "--port=6379"),
            *("--node-ip-address=127.0.0.1", "--include-dashboard=false", "--disable-usage-stats"),
            *("--num-cpus=1", "--num-gpus=0", "--object-store-memory=80000000"),
            f"--temp-dir={short}",
            **variables,
            PYTHONUNBUFFERED="1",
        )
        try:
            processes.wait_until(lambda: "Ray runtime started" in head.files[0].read_text())
            log = sweep_with_a_death(processes, tiny_flags, ray, **variables)
            assert len(stop_a_sweep(processes, tiny_flags, signal.SIGTERM, ray, **variables)) == 1
        finally:
            processes.end_all()
    # Once by Ray's own retry, and once by the second sweep.
    assert log.count("resuming") == 2
