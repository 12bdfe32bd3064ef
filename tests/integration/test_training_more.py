import shutil
import signal

import pytest

import sdr_os
from sdr_os import InterruptedRunError
from sdr_os.plugins.registry import installed
from sdr_os.runs.checkpoints import latest_checkpoint
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.listing import summarise
from sdr_os.runs.receipt import Receipt, file_sha256

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    """With rewards of its own, so that each later policy that passes becomes the best."""
    task = installed().tasks["balance"].build(installed().robots["cartpole"].load())
    rewards = {name: each.weight for name, each in task.rewards.items()}
    settings = {"threads": 1, "rewards": rewards}
    out = tmp_path_factory.mktemp("more") / "run"
    return sdr_os.train("balance", backend="cpu", out=out, settings=settings)


@pytest.fixture
def folder(passed, tmp_path):
    return RunFolder(shutil.copytree(passed.run, tmp_path / "run"))


def test_a_passed_run_that_is_stopped_keeps_its_receipt_and_can_go_on(passed, folder):
    def stop(_):
        assert summarise(folder).status == "running"
        signal.raise_signal(signal.SIGTERM)

    before = folder.receipt.read_bytes()
    with pytest.raises(InterruptedRunError):
        sdr_os.resume(folder.path, steps=2 * passed.steps, progress=stop)
    summary = summarise(folder)
    assert (summary.status, folder.receipt.read_bytes()) == ("passed", before)
    assert passed.steps < summary.steps < 2 * passed.steps
    assert sdr_os.resume(folder.path).steps == 2 * passed.steps


def test_the_receipt_follows_a_better_policy(passed, folder):
    def stop(_):
        if file_sha256(folder.onnx) != first:
            signal.raise_signal(signal.SIGTERM)

    first = file_sha256(folder.onnx)
    with pytest.raises(InterruptedRunError):
        sdr_os.resume(folder.path, steps=50 * passed.steps, progress=stop)
    receipt = Receipt.read(folder.receipt)
    assert (receipt.passed, receipt.files["policy.onnx"]) == (True, file_sha256(folder.onnx))
    assert receipt.policy_steps == latest_checkpoint(folder).header.standing.best_steps
