"""Real gloo ranks. The loop's own logic is tested more cheaply in unit/core/training."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest

import sdr_os
from sdr_os.policy.tensor_file import unnest
from sdr_os.runs.metrics import read_rows

pytestmark = pytest.mark.slow

MEETING = ["--master-addr=127.0.0.1", "--master-port=29500", "--local-addr=127.0.0.1"]
TORCHRUN = ["-m", "torch.distributed.run", *MEETING]
ENDLESS = ["--steps=100000000", "--out=run", "--set=training.checkpoint_seconds=0"]
TASK = """
import os
from pathlib import Path
from sdr_os_torch import distributed
Path(f"pid{{os.environ.get('RANK')}}").write_text(str(os.getpid()))
{extra}
BASE = "balance"
def derive(task): return task
"""


@pytest.mark.parametrize("learner", ["jit", "torch"])
def test_two_ranks_update_as_one_process_does_on_the_joined_batch(processes, learner):
    script = Path(__file__).with_name("two_ranks.py")
    done = processes.run(*TORCHRUN, "--nproc-per-node=2", script, learner)
    assert done.returncode == 0, done.stderr
    first, second = (dict(np.load(f"rank{rank}.npz")) for rank in range(2))
    assert not np.array_equal(first["seen/rewards"], second["seen/rewards"])
    for case in ("shared", "thrice"):
        np.testing.assert_equal(unnest(case, first), unnest(case, second))
    for name, joined in unnest("joined", first).items():
        np.testing.assert_allclose(first[f"shared/{name}"], joined, 1e-4, 2e-6, err_msg=name)
    for other in ("start", "unshared"):
        assert (
            np.abs(first[f"{other}/actor.0.weight"] - first["joined/actor.0.weight"]).max() > 1e-4
        )
    # As a graph, which runs no Python again and refuses to read anything back.
    np.testing.assert_equal(unnest("replayed", first), unnest("thrice", first))
    # A meeting leaves no threads, which could abort the process as it exits.
    assert 0 < second["threads/second"] <= second["threads/first"]


def wait_for_checkpoints(processes):
    processes.wait_until(lambda: len(list(Path("run/checkpoints").glob("0*"))) >= 2)


def test_a_rank_dies_on_one_machine_the_other_ends_and_the_run_resumes(processes, tiny_flags):
    Path("task.py").write_text(TASK.format(extra=""))
    train = ["-m", "sdr_os", "train", "task.py", *tiny_flags, *ENDLESS]
    machines = [
        processes.start(*TORCHRUN, "--nnodes=2", f"--node-rank={n}", *train) for n in (0, 1)
    ]
    wait_for_checkpoints(processes)
    os.kill(int(Path("pid1").read_text()), signal.SIGKILL)
    survivor = processes.finish(machines[0])
    assert "error: another rank has ended" in survivor.stderr
    assert survivor.returncode != 0
    processes.finish(machines[1])

    steps = int(read_rows(Path("run/metrics.jsonl"))[-1]["steps"]) + 512
    resume = ["-m", "sdr_os", "train", "--resume=run", f"--steps={steps}", "--json"]
    done = processes.run(*TORCHRUN, "--nproc-per-node=2", *resume)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["steps"] == steps
    assert json.loads(Path("run/receipt.json").read_text())["ranks"] == 2
    assert done.stderr.count("resuming run") == 1

    assert sdr_os.resume("run", steps=steps + 128).steps == steps + 128
    rows = read_rows(Path("run/metrics.jsonl"))
    assert [row["steps"] for row in rows] == [*range(256, steps + 1, 256), steps + 128]


def test_a_rank_that_falls_silent_ends_the_others(processes, tiny_flags):
    """A stopped process closes no connection, like a machine that has lost power."""
    from sdr_os_torch import distributed

    assert distributed.SILENCE_SECONDS + distributed.GRACE_SECONDS < 60
    impatient = "distributed.SILENCE_SECONDS, distributed.GRACE_SECONDS = 5, 1"
    Path("task.py").write_text(TASK.format(extra=impatient))
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "29500", "WORLD_SIZE": "2"}
    meeting |= {"LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "1"}
    train = ["-m", "sdr_os", "train", "task.py", *tiny_flags, *ENDLESS]
    first, second = (processes.start(*train, RANK=rank, **meeting) for rank in "01")
    wait_for_checkpoints(processes)
    first.send_signal(signal.SIGSTOP)
    survivor = processes.finish(second)
    first.kill()
    assert survivor.returncode == 3
    assert "error: another rank has ended, or cannot be reached" in survivor.stderr
