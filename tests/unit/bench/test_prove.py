"""`bench prove`. Stand-ins take the place of its steps, but for one slow test."""

import json
import os
from pathlib import Path
from zipfile import ZipFile

import pytest

from sdr_os.conformance import CHECKS, Outcome
from sdr_os_bench.proof import runner, worker
from sdr_os_bench.proof.record import Result
from sdr_os_bench.proof.steps import Finding, steps_for

STEPS = steps_for({"backend": "cpu"}, [16])
PASSED = Finding(status="passed")


@pytest.fixture
def prove(cli, monkeypatch):
    """Runs the command on steps that pass, but for those whose findings are given."""

    # Waiting for the disk and listing the installed packages would be most of each test.
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(runner, "software_versions", dict)

    def run(findings, *flags):
        def stand_in(step, *_):
            return Result(step=step, finding=findings.get(step.name, PASSED))

        monkeypatch.setattr(runner, "_run", stand_in)
        return cli("bench", "prove", "--backend=cpu", "--set=task=balance", "--out=out", *flags)

    return run


def record():
    return json.loads(Path("out/proof.json").read_text())


@pytest.mark.parametrize(
    ("step", "status", "proven"),
    [
        ("jit-conformance", "out of time", False),
        ("jit-first-walk", "crashed", False),
        ("jit-speed-4096", "failed", False),
        ("jit-speed-16384", "crashed", True),
        ("genesis-walk", "failed", True),
    ],
)
def test_what_stands_against_a_device(prove, step, status, proven):
    ran = prove({step: Finding(status=status)})
    assert (ran.status, record()["proven"]) == (0 if proven else 1, proven)
    assert (f"{step}: {status}." in ran.out) != proven
    assert ran.out == Path("out/summary.md").read_text()


def test_goals_take_the_best_speed_that_was_not_wrong(prove):
    findings = {
        "jit-first-walk": Finding(status="passed", seconds_to_walk=9),
        "jit-walk": Finding(status="passed", seconds_to_walk=2.5),
        "jit-speed-1024": Finding(status="passed", steps_per_second=1e6, physics_on_host=True),
        "jit-speed-4096": Finding(status="passed", steps_per_second=4e6),
        "jit-speed-16384": Finding(status="failed", steps_per_second=9e6),
        "stock-speed": Finding(status="out of time", steps_per_second=2e5),
    }
    assert "not on the device, in: jit-speed-1024." in prove(findings).out
    goals = [(goal["value"], goal["met"]) for goal in record()["goals"]]
    assert goals == [(2.5, True), (4e6, False), (20, True)]


def test_a_fake_device_proves_nothing(prove, monkeypatch):
    real = runner._empty_proof
    fake = {"compute_path": "mock"}
    monkeypatch.setattr(runner, "_empty_proof", lambda *call: real(*call).model_copy(update=fake))
    ran = prove({"jit-walk": Finding(status="passed", seconds_to_walk=1)})
    assert (ran.status, ran.out.count("FAKE DEVICE")) == (1, 2)
    assert "The rehearsal passed" in ran.out


@pytest.mark.parametrize(
    ("flags", "run"), [(["--only", "jit-walk"], ["jit-walk"]), (["--minutes", 0], [])]
)
def test_steps_that_are_left_out_are_listed(prove, flags, run):
    assert prove({}, *flags).status == 1
    statuses = {each["step"]["name"]: each["finding"]["status"] for each in record()["results"]}
    assert [name for name, status in statuses.items() if status != "not run"] == run


def test_a_mistyped_step_is_refused_before_anything_is_written(prove):
    ran = prove({}, "--only", "jit-wlak")
    assert (ran.status, "'jit-walk'" in ran.err, Path("out").exists()) == (2, True, False)


def test_a_step_gets_its_share_and_the_last_gets_what_is_left():
    assert runner.allowance(STEPS, 600, 600) == STEPS[0].share * 600
    assert runner.allowance(STEPS, 5, 600) == 5
    assert runner.allowance(STEPS[-1:], 400, 600) == pytest.approx(400)


def run_script(monkeypatch, script, seconds):
    """A step whose process is a shell script. `$2` is the file for its findings."""
    monkeypatch.setattr(runner, "WORKER", ("sh", "-c", script, "sh"))
    return runner._run(STEPS[0], seconds, Path(), Path("log")).finding


def test_a_crash_is_told_with_its_last_words(monkeypatch):
    finding = run_script(monkeypatch, "echo illegal address; kill -KILL $$", 60)
    assert (finding.status, finding.detail) == ("crashed", "ended with status -9: illegal address")


def test_a_step_that_is_out_of_time_keeps_its_figures_and_loses_its_children(monkeypatch):
    # The pipe has a writer for as long as the child lives, and tells when the figure is stored.
    os.mkfifo("pipe")
    script = """echo '{"steps_per_second": 7}' > "$2"; (echo up; exec sleep 600) > pipe & wait"""
    wait = runner._wait

    def wait_for_the_figure(process, seconds):
        with Path("pipe").open() as pipe:
            assert pipe.readline() == "up\n"
            status = wait(process, seconds)
            assert pipe.read() == ""
        return status

    monkeypatch.setattr(runner, "_wait", wait_for_the_figure)
    finding = run_script(monkeypatch, script, 0)
    assert (finding.status, finding.steps_per_second) == ("out of time", 7)


@pytest.mark.parametrize("broken", [None, "standing"])
def test_conformance_passes_only_once_every_check_has(monkeypatch, capsys, broken):
    def run_check(_, name):
        return Outcome(name, "failed" if name == broken else "passed")

    monkeypatch.setattr(worker, "run_check", run_check)
    *early, last = worker.conformance(STEPS[0], Path())
    assert "passed" not in {finding.status for finding in early}
    assert last.status == ("failed" if broken else "passed")
    assert len(json.loads(Path("jit-conformance.json").read_text())) == len(CHECKS)


def test_a_missing_engine_is_no_crash():
    step = STEPS[-1].model_copy(update={"settings": {"task": "walk", "engine": "absent"}})
    worker.main(step.model_dump_json(), "finding.json", ".")
    finding = Finding.model_validate_json(Path("finding.json").read_bytes())
    assert (finding.status, "'absent'" in finding.detail) == ("unavailable", True)


@pytest.mark.slow
def test_real_steps_leave_receipts_that_verify(cli):
    names = ["jit-conformance", "jit-first-walk", "jit-speed-16"]
    flags = ["--backend=cpu", "--set=task=balance", "--envs=16", *(f"--only={n}" for n in names)]
    assert cli("bench", "prove", "--out", "out", *flags).status == 0
    assert len(list(Path("out").iterdir())) == 4
    with ZipFile("out/receipts.zip") as archive:
        archive.extractall()
    for receipt in ("jit-first-walk", "jit-speed-16.json"):
        assert cli("bench", "verify-receipt", receipt).status == 0
