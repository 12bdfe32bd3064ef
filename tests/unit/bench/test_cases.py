import json
from dataclasses import replace

import numpy as np
import pytest

from sdr_os.conformance.script import ScriptedEnvironment
from sdr_os.learning import objective, ppo
from sdr_os.math.arrays import NumpyArrays, derive_seed
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks.machinery.environment import TaskEnvironment
from sdr_os_bench import cases, roofline
from sdr_os_bench.checks import agreement
from sdr_os_bench.cli.options import CASES as CASES_HELP
from sdr_os_bench.records import Ceilings, Correctness, Performance, Roofline, Work

FLAGS = ["--backend", "cpu", "--envs", 16, "--horizon", 8, "--set", "threads=1"]
QUICK = [*FLAGS, "--processes", 1, "--seconds", 0]


def wrong_parts(case):
    return [name for name, part in case.check().items() if not part.passed]


@pytest.mark.parametrize("name", ["physics", "task-step", "inference", "update", "iteration"])
def test_a_case_writes_a_file_that_passes_every_gate(cli, tmp_path, name):
    ran = cli("bench", "run", "--case", name, "--output", "new/case.json", "--json", *QUICK)
    document = json.loads((tmp_path / "new/case.json").read_text())
    assert (ran.status, json.loads(ran.out)) == (0, document)
    assert document["kernel_name"] == name
    assert document["correctness"]["correlation"] > 0.999
    assert document["config"]["batch_size"] == (32 if name in ("update", "iteration") else 16)
    assert document["config"]["dtype"] == "float32"
    figures = [document["performance"]["throughput_gflops"], *document["roofline"].values()]
    assert {each is None for each in figures} == {name in ("physics", "task-step")}
    assert cli("bench", "verify-receipt", "new/case.json").status == 0


def test_one_of_a_thing_is_singular(cli):
    said = " ".join(cli("bench", "run", "--case", "physics", *QUICK).out.split())
    assert "(4 samples, 1 process)" in said
    assert "jit, 1 thread " in said


def test_a_wrong_result_fails_however_fast(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("sdr_os_jit.engine.engine.JitEngine.step", lambda self, targets: None)
    ran = cli("bench", "run", "--case", "physics", "--output", "fast.json", *QUICK)
    assert ran.status == 1
    assert "WRONG: the joints' motion" in ran.out
    assert "FAILED correctness" in cli("bench", "verify-receipt", "fast.json").out


def test_one_environment_with_slightly_wrong_targets_is_found(plain, monkeypatch):
    step, error = MujocoEngine.step, np.eye(16)[:, -1:] * 0.01
    monkeypatch.setattr(MujocoEngine, "step", lambda self, targets: step(self, targets + error))
    assert wrong_parts(cases.Physics(plain)) == ["joints' motion"]


def test_a_stale_reward_is_found(small, monkeypatch):
    case = cases.TaskStep(small)
    case.call()
    environment, step = case.setup.environment, case.setup.environment.step
    stale = environment.reward.copy()

    def forgetful(actions):
        step(actions)
        environment.reward[...] = stale

    monkeypatch.setattr(environment, "step", forgetful)
    assert wrong_parts(case) == ["reward"]


def test_lost_observations_are_found(small, monkeypatch):
    case = cases.TaskStep(small)
    environment, step = case.setup.environment, case.setup.environment.step

    def blind(actions):
        step(actions)
        environment.observation[...] = 0

    monkeypatch.setattr(environment, "step", blind)
    assert wrong_parts(case) == ["observation"]


def test_episodes_that_end_in_every_step_are_checked_too(small):
    case = cases.TaskStep(small)
    task = replace(case.plan.task, episode_seconds=case.plan.task.control_dt)
    engine, seed = case.setup.environment.engine, derive_seed(case.plan.seed)
    case.setup.environment = TaskEnvironment(task, engine, seed)
    assert wrong_parts(case) == []
    assert case.setup.environment.done.all()


def test_a_single_sample_is_right(small):
    least = {"training.envs": 1, "training.horizon": 1, "ppo.minibatches": 1}
    assert wrong_parts(cases.Iteration(small | least)) == []


@pytest.mark.parametrize("fault", ["never back", "skipped"])
def test_faulty_turning_is_found(plain, monkeypatch, fault):
    turn = ppo.turn

    def faulty(xp, shapes, directions, flat, back=False):
        return flat if fault == "skipped" else turn(xp, shapes, directions, flat)

    monkeypatch.setattr(ppo, "turn", faulty)
    assert "actor's update in minibatches" in wrong_parts(cases.Update(plain))


def test_learning_only_the_first_minibatch_is_found(plain, monkeypatch):
    descend, firsts = ppo.Ppo.descend, {}

    def faulty(self, adam, directions, batch, log_std):
        return descend(self, adam, directions, firsts.setdefault(self, batch), log_std)

    monkeypatch.setattr(ppo.Ppo, "descend", faulty)
    assert "actor's update in minibatches" in wrong_parts(cases.Update(plain))


def test_a_faulty_compiled_update_is_found(small, monkeypatch):
    monkeypatch.setattr("sdr_os_jit.learner.optimiser.Optimiser.read_directions", lambda _: None)
    assert "actor's update in minibatches" in wrong_parts(cases.Update(small))


def test_a_lost_bias_is_found(small, monkeypatch):
    dense = cases.plain_dense(np, "relu")
    monkeypatch.setattr(cases, "plain_dense", lambda *_: lambda x, w, b, on: dense(x, w, 0, on))
    assert wrong_parts(cases.Inference(small)) == ["action"]


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("ADAM_EPSILON", 1e-3),
        ("advantages", lambda xp, rollout, values, settings: rollout.rewards - values[:-1]),
        ("adam_step", lambda xp, adam, gradient, rate, beta2, turn: adam),
        ("limit_norm", lambda xp, gradient, limit: gradient * float("nan")),
    ],
)
def test_a_faulty_update_is_found(plain, monkeypatch, name, fault):
    monkeypatch.setattr(objective, name, fault)
    correctness = Correctness.of(cases.Update(plain).check())
    assert not correctness.parts["actor's update"].passed
    assert "NaN" not in json.dumps(correctness.model_dump())


def test_flops_are_those_that_torch_counts(plain):
    from torch.utils.flop_counter import FlopCounterMode

    case = cases.Update(plain | {"network.symmetry": False, "network.critic": [48, 24, 8]})
    case.prepare()
    with FlopCounterMode(display=False) as counter:
        case.call()
    assert case.work().flops == counter.get_total_flops()


def test_a_learner_with_plain_adam_is_not_counted_as_turning(small):
    from torch.utils.flop_counter import FlopCounterMode

    case = cases.Iteration(small | {"learner": "rsl_rl", "network.symmetry": False})
    with FlopCounterMode(display=False) as counter:
        case.call()
    assert case.work().flops == pytest.approx(counter.get_total_flops(), rel=0.02)


def test_work_follows_from_the_shapes():
    networks = ScriptedEnvironment(NumpyArrays()).networks("relu", mirrored=True)
    assert roofline.acting(networks, 10) == [(20, 3, 6), (20, 6, 4), (20, 4, 2)]
    assert roofline.acting(replace(networks, mirror=None), 10)[0] == (10, 3, 6)
    assert roofline.work_of([(20, 3, 6)], 1, "bfloat16") == Work(steps=1, flops=720, bytes=396)


@pytest.mark.parametrize(("gb_s", "bottleneck", "pct"), [(1, "memory", 50), (10, "compute", 10)])
def test_the_lower_ceiling_is_the_bottleneck(gb_s, bottleneck, pct):
    performance = Performance.of([[1000.0]], Work(steps=1, flops=2 * 10**9, bytes=5 * 10**8))
    found = roofline.place(performance, Ceilings(gflops=20, gb_s=gb_s))
    assert (found.arithmetic_intensity, found.bottleneck) == (4, bottleneck)
    assert found.efficiency_pct == pytest.approx(pct)
    assert roofline.place(performance, None) == Roofline()


def test_agreement_has_the_usual_figures():
    found = agreement([1, 2, 6], [1, 3, 5], "by hand", tolerance=0.1)
    assert (found.max_abs_error, found.passed) == (1, False)
    assert found.mean_abs_error == pytest.approx(2 / 3)
    assert found.correlation == pytest.approx(10 / (14 * 8) ** 0.5)


def test_preparation_is_not_timed_and_the_device_is_waited_for(small, monkeypatch):
    case, events = cases.Inference(small), []
    monkeypatch.setattr(cases, "perf_counter", lambda: events.append("clock") or 0.0)
    monkeypatch.setattr(type(case.setup.device), "synchronize", lambda _: events.append("wait"))
    case.prepare, case.call = lambda: events.append("prepare"), lambda: events.append("call")
    case.sample()
    assert events == ["prepare", "wait", "clock", "call", "wait", "clock"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--case", "physic"], "Did you mean 'physics'?"),
        (["--set", "training.env=4"], "training.envs"),
        (["--set", "init_from=run"], "init_from"),
        (["--seconds", "nan"], "Invalid value"),
        (["--case", "time-to-walk", "--set", "training.steps=9"], "training.budget"),
    ],
)
def test_bad_input_is_named(cli, flags, message):
    ran = cli("bench", "run", *QUICK, *flags)
    assert (ran.status, message in ran.err) == (2, True)


def test_the_help_names_every_case():
    assert all(name in CASES_HELP for name in cases.CASES)


@pytest.mark.slow
def test_start_up_takes_a_process_for_each_sample(cli):
    ran = cli("bench", "run", "--case", "start-up", "--processes", 2, "--json", *FLAGS)
    assert (ran.status, json.loads(ran.out)["performance"]["samples_per_process"]) == (0, [1, 1])


@pytest.mark.slow
def test_a_run_that_does_not_pass_has_no_time_to_walk(cli):
    ran = cli("bench", "run", "--case", "time-to-walk", "--set", "training.budget=1", *QUICK)
    assert (ran.status, "WRONG: the test's verdict" in ran.out) == (1, True)
