import json
import re
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

QUICK = ["--backend", "cpu", "--set", "training.envs=16", "--set", "threads=1"]


def test_train_prints_one_json_value_and_leaves_a_whole_folder(cli):
    outcome = cli("train", "balance", *QUICK, "--steps", 300, "--json")
    result = json.loads(outcome.out)
    assert (outcome.status, result["steps"], result["passed"]) == (0, 512, False)
    assert set(result) == {
        "run", "passed", "steps", "seconds", "steps_per_second", "backend", "engine", "learner",
        "weights_sha256",
    }  # fmt: skip
    from_extras = {"tensorboard"} if find_spec("sdr_os_tensorboard") else set()
    assert {path.name for path in Path(result["run"]).glob("[!.]*")} == from_extras | {
        "config.toml", "robot", "metrics.jsonl", "checkpoints", "policy.safetensors",
        "policy.onnx", "receipt.json", "replay.safetensors", "report.html",
    }  # fmt: skip
    assert "training.envs = 16 (--set)" in outcome.err


def test_a_spent_budget_is_exit_1_with_the_table_and_the_next_command(cli):
    outcome = cli("train", "balance", *QUICK, "--set", "training.budget=200", "--out", "a [b]")
    assert outcome.status == 1
    assert re.search(r"falls +\d > 0", outcome.out)
    assert "sdr-os train --resume 'a [b]' --steps 512" in outcome.out
    assert "steps/s" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wlak"], "Did you mean 'walk'"),
        ([], "no task was named"),
        (["walk", "--robot", "Go"], "Did you mean 'go2'"),
        (["walk", "--robot", "cartpole"], "cannot walk"),
        (["walk", "--backend", "cpuu"], "Did you mean 'cpu'"),
        (["walk", "--backend", "cpu", "--device", "3"], "no CPU number 3"),
        (["walk", "--engine", "mujoko"], "Did you mean 'mujoco'"),
        (["walk", "--learner", "troch"], "Did you mean 'torch'"),
        (["walk", "--seed", "-1"], "seed cannot be -1"),
        (["walk", "--steps", "0"], "training.steps cannot be 0"),
        (["walk", "--set", "ppo.gama=0.9"], "Did you mean 'ppo.gamma'"),
        (["walk", "--set", "rewards.tillt=1"], "Did you mean 'tilt'"),
        (["walk", "--set", "training.envs=1", "--set", "training.horizon=1"], "ppo.minibatches"),
        (["walk", "--config", "none.toml"], "cannot read none.toml"),
        (["walk", "--init-from", "nowhere"], "nowhere is not a run"),
        (["--resume", "nowhere"], "nowhere is not a run"),
    ],
)
def test_bad_input_is_exit_2_and_leaves_nothing(cli, tmp_path, arguments, message):
    outcome = cli("train", "--backend", "cpu", *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert "Traceback" not in outcome.err
    assert not list(tmp_path.iterdir())


def test_debug_adds_the_traceback(cli):
    assert "Traceback" in cli("train", "wlak", "--debug").err


def test_an_occupied_out_is_refused_and_untouched(cli, balance_run):
    Path("file").write_text("mine")
    before = (balance_run / "receipt.json").read_bytes()
    for out in (balance_run, "file", "."):
        outcome = cli("train", "balance", "--out", out)
        assert (outcome.status, "already in use" in outcome.err) == (2, True)
    assert (balance_run / "receipt.json").read_bytes() == before


def test_eval_gives_the_verdict_as_its_status(cli, walk_run):
    outcome = cli("eval", walk_run, "--json")
    checks = json.loads(outcome.out)["checks"]
    assert outcome.status == 1
    assert {check["condition"] for check in checks} > {"nominal", "late", "loaded", "field"}


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def make_newer(path):
    pattern = rb'(format_version\\?"?(?::| =) ?)1'
    path.write_bytes(re.sub(pattern, rb"\g<1>9", path.read_bytes()))


@pytest.mark.parametrize("spoil", [truncate, make_newer])
@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("policy.onnx", ["eval"]),
        ("robot/robot.toml", ["eval"]),
        ("policy.safetensors", ["export", "--out", "out.onnx"]),
        ("receipt.json", ["train", "--resume"]),
        ("checkpoints/*", ["train", "--steps", 1000, "--resume"]),
    ],
)
def test_a_truncated_or_newer_file_is_refused_by_name(cli, balance_run, spoil, file, command):
    paths = list(balance_run.glob(file))
    for path in paths:
        spoil(path)
    outcome = cli(*command, balance_run)
    assert outcome.status == 2
    assert any(str(path) in outcome.err.rpartition("error:")[2] for path in paths)
    assert ("format version 9" in outcome.err) == (spoil is make_newer)


def test_runs_list_shows_a_damaged_run_beside_the_rest(cli, balance_run, walk_run):
    (walk_run / "receipt.json").unlink()
    truncate(balance_run / "receipt.json")
    listed = {Path(run["path"]).name: run for run in json.loads(cli("runs", "list", "--json").out)}
    assert (listed["walk"]["status"], listed["walk"]["steps"]) == ("stopped", 384)
    assert listed["balance"]["status"] == "damaged"
    assert re.search(r"walk +stopped +walk +go2", cli("runs", "list").out)


def test_the_report_is_one_offline_file_with_every_chart(walk_run):
    page = (walk_run / "report.html").read_text()
    for title in ("Footfalls", "Torque use", "Forward, m/s", "follow_gait", "Reward", "FL_foot"):
        assert title in page
    assert not re.search(r'<script|<link|src=|href=(?!"#)|https?:', page)


def test_a_name_from_a_user_stays_text_in_the_report(cli, balance_run):
    description = balance_run / "robot" / "robot.toml"
    description.write_text(description.read_text().replace('"cartpole"', '"<img/../x>"'))
    outcome = cli("train", "balance", *QUICK, "--robot", description, "--steps", 1, "--json")
    run = Path(json.loads(outcome.out)["run"])
    assert run.parent == Path("runs")
    assert "<img" not in (run / "report.html").read_text()


@pytest.mark.parametrize("arguments", [["--help"], ["tasks", "list"], ["robots", "list"]])
def test_listing_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "sdr_os", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {
        "torch",
        "llvmlite",
        "mujoco",
        "mlx",
        "genesis",
        "onnxruntime",
        "fastapi",
        "scipy",
    }


def test_sigterm_leaves_a_checkpoint_and_the_command_that_resumes():
    command = [sys.executable, "-m", "sdr_os", "train", "balance", *QUICK, "--out", "run"]
    with subprocess.Popen(
        [*command, "--steps", "9999999"], stderr=subprocess.PIPE, text=True
    ) as child:
        next(line for line in child.stderr if "steps/s" in line)
        child.send_signal(signal.SIGTERM)
        assert "sdr-os train --resume run" in child.stderr.read()
    assert child.returncode == 130
    assert list(Path("run/checkpoints").iterdir())
