"""An engine that knows nothing of abilities, as the first release's API had it, still works."""

from dataclasses import fields, replace

import numpy as np
import pytest

from sdr_os.api import Dynamics, EngineDescriptor, Pose, Readings, Scene
from sdr_os.config.sources import from_mapping
from sdr_os.conformance import Subject, run_check
from sdr_os.conformance.catalogue import ENGINE_CHECKS
from sdr_os.plugins.registry import installed
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.training.plan import make_plan
from sdr_os.training.setup import Setup

pytest.importorskip("sdr_os_torch")

KNOWN = {
    Scene: ("robot", "envs", "control_dt", "substeps", "exact", "terrain", "threads"),
    Dynamics: ("friction", "payload", "delay", "joint_drag", "motor_curve"),
    Pose: ("base_pos", "base_quat", "joint_pos", "passive_pos"),
    Readings: [each.name for each in fields(Readings) if each.default is not None],
}
BASIC_CHECKS = {
    *("free-fall", "standing", "joint-order", "masked-reset", "seven-environments", "dynamics"),
    *("one-environment", "engine-agreement", "engine-state", "terrain", "divergence"),
}


def narrowed(value):
    return type(value)(**{name: getattr(value, name) for name in KNOWN[type(value)]})


class Narrow:
    def __init__(self, scene, device):
        self._inner = inner = MujocoEngine(narrowed(scene), device)
        self.arrays, self.readings = inner.arrays, narrowed(inner.readings)
        self.step, self.push = inner.step, inner.push
        self.state, self.load_state = inner.state, inner.load_state

    def set_dynamics(self, dynamics):
        self._inner.set_dynamics(narrowed(dynamics))

    def reset(self, mask, pose):
        """It leaves feet, torques and contacts as the last step did."""
        names = ("foot_pos", "foot_force", "torque", "grounded")
        stale = {name: getattr(self.readings, name).copy() for name in names}
        self._inner.reset(mask, narrowed(pose))
        for name, values in stale.items():
            getattr(self.readings, name)[...] = values


@pytest.fixture(autouse=True)
def narrow(monkeypatch):
    old = EngineDescriptor(name="narrow", summary="", create=Narrow, library="numpy", terrain=True)
    monkeypatch.setitem(installed().engines, "narrow", old)


@pytest.mark.slow
def test_it_passes_the_kit_and_the_checks_of_abilities_are_skipped():
    subject = Subject("cpu", engine="narrow", settings={"threads": 1})
    for name in ENGINE_CHECKS:
        outcome = run_check(subject, name)
        if name in BASIC_CHECKS:
            assert outcome.status == "passed", outcome
        else:
            assert outcome.status == "skipped", outcome
            assert "lacks the ability" in outcome.reason


@pytest.mark.parametrize(
    "task",
    ["balance", *(pytest.param(name, marks=pytest.mark.slow) for name in ("walk", "walk-rough"))],
)
def test_it_teaches_a_learner_what_the_reference_does(task, tiny):
    """It lacks what today's walking tasks need, so it gets their first edition unasked."""
    states = []
    for own in ({"engine": "narrow"}, {"engine": "mujoco", "task_edition": 1}):
        given = tiny | {"task": task, "backend": "cpu"} | own
        setup = Setup(make_plan([from_mapping(given, "argument")]))
        learner = setup.learner(setup.new_networks())
        learner.iterate(seed=0)
        states.append(learner.state())
    np.testing.assert_equal(*states)


def test_it_is_refused_by_name_for_a_task_that_needs_more(cli, monkeypatch, balance_run):
    tasks = installed().tasks
    monkeypatch.setitem(
        tasks, "balance", replace(tasks["balance"], needs=frozenset({"slope", "bodies"}))
    )
    for command in (("train", "balance", "--backend", "cpu"), ("eval", balance_run)):
        outcome = cli(*command, "--engine", "narrow")
        assert outcome.status == 2
        message = " ".join(outcome.err.split())
        assert "'balance' needs bodies and slope, which the engine 'narrow' lacks" in message
        assert "mujoco" in message
