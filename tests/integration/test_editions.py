"""Runs keep the definition of `walk` that they began with, and policies carry their verdict."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import sdr_os
from sdr_os.config.sources import from_mapping
from sdr_os.plugins.registry import installed
from sdr_os.policy.controller import OnnxController
from sdr_os.policy.policy import Policy
from sdr_os.runs.receipt import Receipt
from sdr_os.training.plan import from_config, make_plan

RELEASED = Path(__file__).parents[1] / "fixtures/runs/0.1/walk"
SOURCES = {
    "derived": "def derive(task): return task.reweighted(tilt=-3)",
    "built": "from sdr_os.tasks import walk\ndef build(robot): return walk(robot)",
}


def conditions(outcome):
    return {check.condition for check in outcome.checks}


@pytest.fixture
def released():
    return shutil.copytree(RELEASED, Path("released"))


@pytest.mark.parametrize("source", [None, *SOURCES])
def test_a_released_run_keeps_its_task_and_its_test(released, source):
    if source:
        (released / "task.py").write_text(SOURCES[source])
        config = released / "config.toml"
        config.write_text(config.read_text().replace('task = "walk"', 'task = "task.py"'))
    before = Policy.read(released / "policy.safetensors").header
    outcomes = sdr_os.evaluate(released), sdr_os.resume(released, steps=96)
    after = Policy.read(released / "policy.safetensors").header
    assert [*map(conditions, outcomes)] == [{"nominal", "late", "loaded"}] * 2
    assert (after.task, after.wiring.stepping) == ("walk", before.wiring.stepping)
    assert "field" not in conditions(sdr_os.evaluate(released))


def test_a_released_policy_can_take_todays_test_and_start_a_new_run(released, tiny):
    assert "field" in conditions(sdr_os.evaluate(released, test="walk"))
    widths = Policy.read(released / "policy.safetensors").networks.actor
    sizes = [len(bias) for _, bias in widths[:-1]]
    settings = tiny | {"network.actor": sizes, "network.critic": sizes}
    result = sdr_os.train("walk", init_from=released, steps=1, settings=settings)
    assert "task_edition = 1" in (result.run / "config.toml").read_text()
    assert "field" not in conditions(result)


def test_a_released_runs_settings_repeat_it_and_a_persons_own_get_todays_walk(released):
    Path("config.toml").write_text('format_version = 1\ntask = "walk"')
    plans = [make_plan([from_config(path / "config.toml")]) for path in (released, Path())]
    assert [plan.settings.task_edition for plan in plans] == [1, 2]


def test_a_released_run_keeps_its_verdict_while_it_is_resumed(released):
    stored, seen = Receipt.read(released / "receipt.json").checks, []

    def look(_progress):
        seen.append(Policy.read(released / "policy.safetensors").header.checks)

    sdr_os.resume(released, steps=128, progress=look)
    assert seen[0] == stored


def test_an_engine_without_todays_abilities_trains_the_first_edition(monkeypatch, caplog):
    engines = installed().engines
    narrow = replace(engines["mujoco"], abilities=frozenset())
    monkeypatch.setitem(engines, "mujoco", narrow)
    plan = make_plan([from_mapping({"task": "walk", "engine": "mujoco"}, "argument")])
    assert plan.settings.task_edition == 1
    assert "an easier test" in caplog.text


def test_an_export_holds_the_verdict_and_warns_of_a_failure(released, walk_run, cli):
    for run in (released, walk_run):
        outcome = cli("export", run, "--out", "policy.onnx")
        assert (outcome.status, "did not pass its test" in outcome.err) == (0, True)
        verdict = OnnxController.read(Path("policy.onnx")).metadata["verdict"]
        stored = json.loads((run / "receipt.json").read_text())["checks"]
        assert not verdict["passed"]
        assert [each["value"] for each in verdict["checks"]] == [each["value"] for each in stored]
    assert Path("policy.onnx").read_bytes() == (walk_run / "policy.onnx").read_bytes()


def test_a_report_gives_costs_and_advice(walk_run):
    report = (walk_run / "report.html").read_text()
    assert all(text in report for text in ("cost of transport", "peak torque", "Try a"))
