import json
import shutil
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest

import sdr_os
import sdr_os_bench
from sdr_os_bench import comparison, worker
from sdr_os_bench.baselines import place_of
from sdr_os_bench.cases import plan_for
from sdr_os_bench.gates import verify_receipt
from sdr_os_bench.records import Benchmark
from sdr_os_bench.workers import Job, started, take_turns


def compare(cli, current, baseline, *flags):
    return cli("bench", "compare", current, "--baseline", baseline, *flags)


@pytest.mark.parametrize(
    ("factor", "verdict", "status"),
    [
        (2, "regression", 1),
        (1.1, "regression", 1),
        (1.04, "inconclusive", 0),
        (0.5, "improvement", 0),
    ],
)
def test_two_files(cli, benchmark_file, tmp_path, factor, verdict, status):
    old, new = benchmark_file("old.json"), benchmark_file(means=[100 * factor] * 3)
    ran = compare(cli, new, old, "--output", "out.json", "--summary", "out.md")
    found = json.loads((tmp_path / "out.json").read_text())
    assert (ran.status, found["verdict"], found["is_regression"]) == (status, verdict, bool(status))
    names = ("speedup", "improvement_pct", "baseline_time_ms", "current_time_ms", "threshold")
    wanted = [1 / factor, 100 * (1 - factor), 100, 100 * factor, 0.03]
    assert [found[name] for name in names] == pytest.approx(wanted)
    assert found["confidence_interval"][0] < found["speedup"] < found["confidence_interval"][1]
    assert ran.out == found["summary"] == (tmp_path / "out.md").read_text()


def test_the_threshold_can_be_widened(cli, benchmark_file):
    old, new = benchmark_file("old.json"), benchmark_file(means=[150] * 3)
    assert [compare(cli, new, old, "--threshold", t).status for t in (0.03, 0.9)] == [1, 0]


def test_a_wrong_result_fails_however_fast(cli, benchmark_file, doctor):
    old = benchmark_file("old.json")
    new = doctor(benchmark_file(means=[10] * 3), {"correctness.passed": False})
    ran = compare(cli, new, old)
    assert (ran.status, "wrong result" in ran.out) == (1, True)
    assert compare(cli, old, new).status == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"device.name": "Other"}, "unlike hardware"),
        ({"host.cores": 999}, "cores was 999"),
        ({"compute_path": "mock"}, "unlike hardware"),
        ({"config.envs": 7}, "envs was 7"),
        ({"kernel_name": "physics"}, "unlike configurations"),
        ({"performance.mean_time_ms": 0}, "performance.mean_time_ms"),
        ({"performance.mean_time_ms": float("nan")}, "performance.mean_time_ms"),
        ({"performance.mean_time_ms": "12"}, "performance.mean_time_ms"),
        ({"performance.mean_time_ms": True}, "performance.mean_time_ms"),
        ({"performance.samples_ms": [1e308] * 6}, "performance.samples_ms"),
        ({"performance.steps_per_second": -1}, "performance.steps_per_second"),
        ({"correctness.passed": "yes"}, "correctness.passed"),
        ({"correctness.parts.reward.relative_error": 5}, "wrong result"),
        ({"config.settings": {"ppo.clip": 0.1}}, "ppo.clip was 0.1"),
        ({"performance.samples_ms": []}, "number of samples"),
        ({"performance": ...}, "performance"),
        ({"format_version": 2}, "format version 2"),
        ({"kind": "run"}, "not a benchmark"),
    ],
)
def test_unlike_or_malformed_files_are_refused(cli, benchmark_file, doctor, changes, message):
    ran = compare(cli, benchmark_file(), doctor(benchmark_file("old.json"), changes))
    assert (ran.status, message in " ".join(ran.err.split())) == (2, True)


@pytest.mark.parametrize("content", [b"", b"[]", b'{"kind": "bench', b"\xff\x00\xfe", b"[" * 9999])
def test_what_is_no_json_object_is_refused(cli, benchmark_file, tmp_path, content):
    (tmp_path / "bad.json").write_bytes(content)
    for ran in (
        compare(cli, "bad.json", benchmark_file()),
        cli("bench", "accept", "bad.json"),
        cli("bench", "verify-receipt", "bad.json"),
    ):
        assert (ran.status, "bad.json" in ran.err) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_another_tool_is_the_same(cli, benchmark_file, encoding):
    path = benchmark_file()
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert cli("bench", "verify-receipt", path).status == 0


@pytest.mark.parametrize(("factor", "status"), [(2, 1), (0.5, 0)])
def test_an_edited_mean_decides_with_a_warning(cli, benchmark_file, doctor, factor, status):
    old, new = benchmark_file("old.json"), benchmark_file()
    assert "Warning" not in compare(cli, new, old).out
    ran = compare(cli, doctor(new, {"performance.mean_time_ms": 100 * factor}), old, "--json")
    found = json.loads(ran.out)
    assert (ran.status, found["speedup"]) == (status, pytest.approx(1 / factor))
    assert "current.json` was changed after it was measured" in found["summary"]
    assert found["summary"].count("verify-receipt") == 1


def test_a_comparison_says_what_ran_where(cli, benchmark_file, doctor, measured):
    path = doctor(benchmark_file(), {"compute_path": "mock"}, reseal=True)
    found = json.loads(compare(cli, path, path, "--json").out)
    assert (found["config"]["envs"], found["host"]) == (16, measured.host.model_dump())
    assert found["timestamp"] >= measured.timestamp
    assert "fake device (mock)" in found["summary"]


@pytest.mark.parametrize("flags", [("--seconds", 9), ("--rounds", 9), ("--baseline", "")])
def test_no_flag_is_silently_ignored(cli, benchmark_file, flags):
    assert cli("bench", "accept", benchmark_file()).status == 0
    assert cli("bench", "compare", benchmark_file(), *flags).status == 2


def test_a_folder_is_not_said_to_be_missing(cli, benchmark_file, tmp_path):
    assert "is not a file" in " ".join(compare(cli, benchmark_file(), tmp_path).err.split())


def test_baselines_are_kept_by_hardware_and_configuration(cli, benchmark_file, doctor, tmp_path):
    slower = benchmark_file("slower.json", [200] * 3)
    assert "bench accept" in cli("bench", "compare", slower).err
    assert cli("bench", "accept", benchmark_file()).status == 0
    for changes in ({"device.name": "../Other"}, {"config.threads": 9}):
        other = doctor(benchmark_file("other.json"), changes, reseal=True)
        assert cli("bench", "compare", other).status == 2
        assert cli("bench", "accept", other).status == 0
    assert cli("bench", "compare", slower).status == 1
    assert cli("bench", "accept", slower).status == 0
    assert cli("bench", "compare", slower).status == 0
    assert len(list(tmp_path.glob("baselines/*/*.json"))) == 3


def test_only_a_measurement_is_accepted(cli, benchmark_file, doctor, tmp_path):
    ran = cli("bench", "accept", doctor(benchmark_file(), {"performance.mean_time_ms": 999.0}))
    assert (ran.status, "consistent, hashes" in ran.err) == (1, True)
    assert not (tmp_path / "baselines").exists()


def test_the_stored_baselines_are_true_and_in_their_places():
    baselines = Path(__file__).parents[3] / "baselines"
    if not (paths := list(baselines.glob("*/*.json"))):
        pytest.skip("no baseline has been accepted")
    for path in paths:
        assert place_of(Benchmark.read(path), baselines) == path
        # That a device fits can be told only where its backend is installed.
        assert {gate for gate, faults in verify_receipt(path).items() if faults} <= {"device"}


@pytest.mark.parametrize(
    ("rounds", "taken", "verdict"),
    [
        ([[1.0] * 8], 1, "no regression"),
        ([[0.96, 1.04] * 4], 1, "inconclusive"),
        ([[0.7, 1.3] * 4] * 3, 3, "inconclusive"),
        ([[1.2] * 8], 1, "regression"),
        ([[1.02, 1.18] * 4] * 3, 2, "regression"),
        ([[0.7, 1.6] * 4] * 3, 3, "inconclusive"),
    ],
)
def test_only_a_slowdown_in_doubt_is_measured_again(
    measured, small, monkeypatch, rounds, taken, verdict
):
    left = iter(rounds)
    monkeypatch.setattr(comparison, "started", lambda *jobs: nullcontext(jobs))

    def take_turns(jobs, seconds):
        return [next(left) if job.label == "new" else [1.0] * 8 for job in jobs]

    monkeypatch.setattr(comparison, "take_turns", take_turns)
    monkeypatch.setattr(comparison, "_check", lambda _: [measured.correctness] * 2)
    jobs = Job("iteration", small, "old"), Job("iteration", small, "new")
    assert comparison.compare_live(*jobs, seconds=1, rounds=3).verdict == verdict
    assert len(rounds) - len(list(left)) == taken


def test_live_samples_are_a_minibatchs_slice_unless_sizes_are_given():
    settings = {"task": "balance", "backend": "cpu"}
    whole = plan_for(settings).settings
    sliced = plan_for(comparison.shared_settings("iteration", settings)).settings
    assert sliced.ppo.minibatches == 1 < whole.ppo.minibatches
    assert sliced.training.horizon * whole.ppo.minibatches == whole.training.horizon
    given = comparison.shared_settings("iteration", settings | {"training.horizon": 32})
    assert (given["training.horizon"], given["ppo.minibatches"]) == (32, whole.ppo.minibatches)
    assert comparison.shared_settings("time-to-walk", settings) == settings


def test_a_worker_warms_up_first_and_adds_what_is_planted(small, monkeypatch):
    times, clock = iter([9.0] * 4 + [2.0]), iter(range(100))
    monkeypatch.setattr("sdr_os_bench.cases.Physics.sample", lambda _: next(times))
    monkeypatch.setattr(worker, "perf_counter", lambda: next(clock) / 10)
    orders = [{"case": "physics", "settings": small, "slowdown": 0.1}, "warm up", "sample"]
    assert list(worker.answers(iter(orders))) == ["ready", None, pytest.approx(2.2)]


@pytest.mark.slow
def test_a_live_worker_answers(small):
    with started(Job("inference", small)) as workers:
        assert [len(samples) for samples in take_turns(workers, 0)] == [4]
        assert workers[0].ask("check")["passed"]


@pytest.fixture
def git(tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed")

    def run(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    run("init")
    run("commit", "--allow-empty", "-m", "Begin")
    return run


@pytest.mark.parametrize(("old", "message"), [("nowhere", "'nowhere'"), ("HEAD", "no benchmarks")])
def test_a_revision_that_cannot_run_is_named(cli, git, tmp_path, old, message):
    (tmp_path / "README").write_text("Another project.")
    git("add", "README")
    git("commit", "-m", "Add a file")
    ran = compare(cli, ".", old, "--git", "--backend", "cpu")
    assert (ran.status, message in ran.err) == (2, True)


@pytest.mark.parametrize("home", ["sdr_os_bench", "sdr_os/bench"])
def test_a_revision_that_crashes_is_named_with_its_error(cli, git, tmp_path, home):
    source = tmp_path / "packages/any/src"
    (source / home).mkdir(parents=True)
    (source / home.partition("/")[0] / "__init__.py").touch()
    (source / home / "worker.py").write_text("def broken(:")
    git("add", "packages")
    git("commit", "-m", "Add the code")
    said = compare(cli, ".", "HEAD", "--git", "--backend", "cpu").err
    assert "the revision HEAD" in said
    assert "SyntaxError" in said
    assert "Traceback" not in said


@pytest.mark.slow
def test_each_revision_runs_its_own_code(cli, git, tmp_path):
    package = tmp_path / "packages/core/src/sdr_os"
    for module in (sdr_os, sdr_os_bench):
        copy = package.with_name(module.__name__)
        shutil.copytree(Path(module.__file__).parent, copy, ignore=lambda *_: ["__pycache__"])
    git("add", "packages")
    git("commit", "-m", "Add the code")
    with (package / "sim/mujoco_engine.py").open("a") as engine:
        engine.write("\nMujocoEngine.step = lambda self, targets: None\n")
    git("commit", "-am", "Skip the physics")
    flags = ["--git", "--case", "physics", "--backend", "cpu", "--envs", 8, "--seconds", 0]
    flags += ["--engine", "mujoco"]
    ran = compare(cli, "HEAD", "HEAD~", *flags)
    assert (ran.status, "wrong result" in ran.out) == (1, True)
    git("revert", "--no-commit", "HEAD")
    assert "the baseline HEAD" in cli("bench", "compare", ".", *flags).err
