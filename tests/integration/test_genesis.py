"""Genesis through the conformance kit and the command line. It compiles, so all this is slow."""

import json

import pytest

from sdr_os.conformance.testing import BackendConformance

pytest.importorskip("sdr_os_genesis")

pytestmark = pytest.mark.slow

TINY = ("--set", "training.envs=16", "--set", "training.horizon=8", "--engine", "genesis", "--json")


class TestGenesis(BackendConformance):
    backend, engine = "cpu", "genesis"


def weights(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)["weights_sha256"]


def test_stopping_and_resuming_gives_the_weights_of_one_run(cli):
    whole = cli("train", "walk", "--backend", "cpu", "--out", "whole", "--steps", 768, *TINY)
    cli("train", "walk", "--backend", "cpu", "--out", "parts", "--steps", 384, *TINY)
    assert weights(cli("train", "--resume", "parts", "--steps", 768, "--json")) == weights(whole)


@pytest.mark.parametrize("backend", ["cuda", "rocm"])
def test_a_fake_gpu_that_replays_the_whole_step_gives_the_cpu_s_weights(cli, backend):
    pytest.importorskip(f"sdr_os_{backend}")
    options = ("--set", "fake_device=true", "--set", f"{backend}.graphs=true", *TINY)
    fake = cli("train", "walk", "--backend", backend, "--out", "fake", "--steps", 512, *options)
    on_cpu = ("--backend", "cpu", "--learner", "torch")
    plain = cli("train", "walk", *on_cpu, "--out", "plain", "--steps", 512, *TINY)
    assert weights(fake) == weights(plain)


@pytest.mark.parametrize(("trained", "tested"), [("mujoco", "genesis"), ("genesis", "mujoco")])
def test_a_policy_from_one_engine_walks_in_the_other(cli, trained, tested):
    assert cli("train", "walk", "--backend", "cpu", "--engine", trained, "--out", "run").status == 0
    outcome = cli("eval", "run", "--engine", tested)
    assert outcome.status == 0, outcome.out
