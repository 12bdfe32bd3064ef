"""Whether a learner's update is right: how it changes the weights, against plain PPO."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np

from sdr_os.api import Array, Environment, Learner, Networks
from sdr_os.conformance.reference import (
    Experience,
    Sides,
    reference_update,
    turned,
    weights_of,
)
from sdr_os.learning.learner import PpoLearner
from sdr_os.learning.objective import LEARNING_RATES
from sdr_os.training.setup import Setup
from sdr_os_bench.checks import agreement
from sdr_os_bench.records import Agreement

UPDATE = {True: 0.01, False: 0.15}
"""By whether layers are float32. Adam makes a whole step of a gradient that rounding flipped."""
SEED = 1


def precision(setup: Setup) -> str:
    """What the learner's layers compute in."""
    return str(getattr(setup.device, "precision", "float32")).rpartition(".")[2]


def check_update(setup: Setup) -> dict[str, Agreement]:
    """Learners shuffle differently, so any is held to two steps on the whole batch."""
    rate, start = 1e-4, setup.new_networks()
    whole = {"epochs": 2, "minibatches": 1, "learning_rate": rate, "kl_target": 1e9}
    learner, recorder = _learner(setup, start, whole)
    learner.iterate(SEED)
    found, ppo = learner.networks(), setup.plan.settings.ppo
    # Learners differ, harmlessly, in whether a divergence of exactly zero raises the step size.
    for first in (1.5 * rate, rate):
        wanted = reference_update(start, recorder.experience(), ppo, [first, 1.5 * first])
        parts = dict(_compare(setup, "update", start, found, wanted, ((), ())))
        if all(part.passed for part in parts.values()):
            break
    return parts | (_check_minibatches(setup, start) if isinstance(learner, PpoLearner) else {})


def _check_minibatches(setup: Setup, start: Networks) -> dict[str, Agreement]:
    """Our own PPO is held to every epoch and minibatch too, along axes that are not plain.

    The axes are random: a gradient's own have directions that hold nothing but rounding.
    """
    # Every divergence is above this target, so the step size stays at its lowest.
    ppo, rate = setup.plan.settings.ppo, LEARNING_RATES[0]
    learner, recorder = _learner(setup, start, {"learning_rate": rate, "kl_target": -1.0})
    random, state = np.random.default_rng(0), learner.state()
    for name in [name for name in state if name.startswith("directions.")]:
        state[name] = np.linalg.qr(random.normal(size=state[name].shape))[0].astype(np.float32)
    learner.load_state(state)
    learner.iterate(SEED)

    order = np.random.default_rng(SEED).permutation(setup.plan.steps_per_iteration)
    batches = np.split(order[: len(order) - len(order) % ppo.minibatches], ppo.minibatches)
    rates, axes = [rate] * ppo.epochs * ppo.minibatches, _axes(state, start)
    wanted = reference_update(start, recorder.experience(), ppo, rates, batches, axes)
    return dict(_compare(setup, "update in minibatches", start, learner.networks(), wanted, axes))


def _learner(setup: Setup, start: Networks, changes: dict[str, Any]) -> tuple[Learner, "_Recorder"]:
    settings, recorder = setup.plan.settings, _Recorder(setup.environment)
    settings = settings.model_copy(update={"ppo": settings.ppo.model_copy(update=changes)})
    create = setup.plan.learner.create
    return create(cast(Environment, recorder), start, settings, setup.device), recorder


def _axes(state: dict[str, Array], networks: Networks) -> tuple[list[Sides], list[Sides]]:
    """A learner numbers its matrices from `log_std`, which the reference has after the actor."""
    depth = len(networks.actor)
    deviations, *layers = (
        (state.get(f"directions.{index}.rows"), state.get(f"directions.{index}.columns"))
        for index in range(1 + depth + len(networks.critic))
    )
    return [*layers[:depth], deviations], layers[depth:]


def _compare(
    setup: Setup,
    what: str,
    start: Networks,
    found: Networks,
    wanted: Networks,
    axes: Sequence[Sequence[Sides]],
) -> Iterator[tuple[str, Agreement]]:
    """Along Adam's axes, where a flipped step spoils one value and not a whole layer."""
    tolerance = UPDATE[precision(setup) == "float32"]
    for half, name in enumerate(("actor", "critic")):
        was, ours, theirs = (
            np.concatenate([each.ravel() for each in turned(weights[half], axes[half])])
            for weights in map(weights_of, (start, found, wanted))
        )
        yield f"{name}'s {what}", agreement(ours - was, theirs - was, "PPO in float64", tolerance)


class _Recorder:
    """An environment that notes what passes through it."""

    def __init__(self, environment: Environment) -> None:
        self._environment, self._copy = environment, environment.arrays.to_numpy
        self._first = self._copy(environment.observation)
        self._rows: list[list[Array]] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._environment, name)

    def step(self, actions: Array) -> None:
        self._environment.step(actions)
        row = (self.observation, actions, self.reward, self.done, self.timed_out)
        self._rows.append([self._copy(array) for array in row])

    def experience(self) -> Experience:
        later, *rest = (np.array(each, dtype=np.float64) for each in zip(*self._rows, strict=True))
        return Experience(np.concatenate([self._first[None], later]), *rest)
