"""The same task learns the same way in every framework, and runs move between them."""

from itertools import pairwise

import numpy as np
import pytest

import sdr_os
from sdr_os.config.sources import from_mapping
from sdr_os.conformance import Subject
from sdr_os.conformance.learners import ONE_BATCH
from sdr_os.conformance.script import HORIZON, ScriptedEnvironment
from sdr_os.learning.collector import Collector
from sdr_os.learning.networks import to_tensors
from sdr_os.math.arrays import NumpyArrays
from sdr_os.runs.checkpoints import latest_networks
from sdr_os.training.plan import make_plan
from sdr_os.training.setup import Setup

LEARNERS = {
    "jit": ("sdr_os_jit", {"backend": "cpu"}),
    "torch": ("sdr_os_torch", {"backend": "cpu"}),
    "rsl_rl": ("rsl_rl", {"backend": "cpu"}),
    "mlx": ("sdr_os_mlx", {"backend": "mlx", "mlx.compile": False}),
}


def choose(learner):
    module, settings = LEARNERS[learner]
    pytest.importorskip(module)
    return {"learner": learner, "threads": 1, **settings}


def walking_rig(learner, settings):
    given = {"task": "walk", "training.envs": 64, **choose(learner), **settings}
    return Setup(make_plan([from_mapping(given, "test")]))


def flat(networks):
    return np.concatenate([array.ravel() for array in to_tensors(networks).values()])


def assert_same_update(learners, rollout):
    before = flat(learners[0].networks())
    figures = [learner.learn(rollout, seed=1) for learner in learners]
    ours, theirs = (flat(learner.networks()) for learner in learners)
    assert np.median(np.abs(ours - before)) > 5e-4
    np.testing.assert_allclose(theirs, ours, rtol=0, atol=1e-4)
    assert figures[1] == pytest.approx(figures[0], abs=1e-4)


@pytest.mark.parametrize("activation", ["relu", "elu"])
@pytest.mark.parametrize("compiled", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_torch_and_mlx_agree_on_one_update_from_the_same_batch(activation, compiled):
    """It is the run's second update. Adam's very first step is a gradient's sign, so among
    18,000 weights it blows up the rounding error of any gradient that is next to zero.
    """
    settings = {"network.activation": activation}
    ours = walking_rig("torch", settings)
    theirs = walking_rig("mlx", settings | {"mlx.compile": compiled})
    first = ours.learner(ours.new_networks())
    first.iterate(seed=0)
    networks, horizon = first.networks(), ours.plan.settings.training.horizon
    second = theirs.learner(networks)
    second.load_state(first.state())
    rollout = Collector(ours.environment, networks, horizon).collect(networks, seed=1)
    assert_same_update([first, second], rollout)


@pytest.mark.parametrize("activation", ["relu", "elu"])
def test_torch_and_mlx_agree_on_the_first_update_of_small_networks(activation):
    environment = ScriptedEnvironment(NumpyArrays())
    networks = environment.networks(activation, mirrored=True)
    subjects = [
        Subject(
            choose(name)["backend"],
            learner=name,
            settings=choose(name) | {"training.horizon": HORIZON},
        )
        for name in ("torch", "mlx")
    ]
    learners = [
        each.plan.learner.create(environment, networks, each.plan.settings, each.device)
        for each in subjects
    ]
    assert_same_update(
        learners, Collector(environment, networks, HORIZON).collect(networks, seed=1)
    )


@pytest.mark.parametrize("symmetry", [True, False])
def test_rsl_rl_agrees_with_our_ppo_on_one_update(monkeypatch, symmetry):
    """To 1% of the change. The samples are the same, and one minibatch holds them all."""
    torch = pytest.importorskip("torch")
    ppo = ONE_BATCH.model_dump() | {"kl_target": 1e-5}
    settings = {"ppo": ppo, "network.symmetry": symmetry, "network.initial_std": 1.0}
    ours, theirs = walking_rig("torch", settings), walking_rig("rsl_rl", settings)
    start = ours.new_networks()
    learners = ours.learner(start), theirs.learner(start)
    # Our PPO does not clip the value loss. It explores with the environment's random stream.
    learners[1].algorithm.use_clipped_value_loss = False
    normal = theirs.environment.arrays.normal

    def sample(noise):
        return noise.mean + noise.stddev * torch.from_numpy(normal(*noise.mean.shape))

    monkeypatch.setattr(torch.distributions.Normal, "sample", sample)
    for learner in learners:
        learner.iterate(seed=1)
    before, mine, reference = map(to_tensors, (start, *(each.networks() for each in learners)))
    for name in before:
        change = np.abs(reference[name] - before[name]).sum()
        assert np.abs(mine[name] - reference[name]).sum() <= 0.01 * change, name


@pytest.mark.parametrize("learner", ["jit", "torch", "mlx"])
def test_a_late_update_aims_at_a_smaller_divergence(learner):
    """The target is so wide that the step size rises, until annealing narrows it."""
    settings = {"training.horizon": HORIZON, "ppo.kl_target": 100, "ppo.anneal_after": 1}
    given = choose(learner)
    subject = Subject(given["backend"], learner=learner, settings=given | settings)
    environment, plan, rates = ScriptedEnvironment(NumpyArrays()), subject.plan, []
    networks = environment.networks("relu", mirrored=True)
    rollout = Collector(environment, networks, HORIZON).collect(networks, seed=1)
    for steps in (0, 1e12):
        each = plan.learner.create(environment, networks, plan.settings, subject.device)
        each.load_state(each.state() | {"steps": np.full(1, steps, np.float32)})
        rates.append(each.learn(rollout, seed=1)["learning_rate"])
    assert rates[0] > plan.settings.ppo.learning_rate > rates[1]


@pytest.fixture(scope="module")
def train(tiny, tmp_path_factory):
    def train(learner, steps, **options):
        folder, settings = tmp_path_factory.mktemp("run"), tiny | choose(learner)
        settings |= options.pop("settings", {})
        return sdr_os.train("balance", out=folder, steps=steps, settings=settings, **options)

    return train


@pytest.mark.parametrize("learner", ["torch", "rsl_rl", "mlx"])
def test_stopping_and_resuming_gives_the_weights_of_one_run(train, learner):
    stopped, whole = train(learner, 256), train(learner, 512)
    assert stopped.weights_sha256 != whole.weights_sha256
    assert sdr_os.resume(stopped.run, steps=512).weights_sha256 == whole.weights_sha256


@pytest.mark.parametrize(("source", "heir"), list(pairwise([*LEARNERS, "jit", "rsl_rl", "torch"])))
def test_a_checkpoint_from_one_learner_starts_another(train, source, heir):
    choose(heir)
    first = train(source, 128, seed=7)
    slowly = {"ppo.learning_rate": 1e-5, "ppo.epochs": 1}
    second = train(heir, 128, init_from=first.run, settings=slowly)
    old, new = (latest_networks(each.run).networks for each in (first, second))
    assert new.samples == old.samples + 128
    for (was, _), (now, _) in zip(old.actor + old.critic, new.actor + new.critic, strict=True):
        assert 0 < np.abs(now - was).max() < 1e-3
