"""What can be timed. The command line, the workers and `benchmarks/` all time these."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import Any

import numpy as np

from sdr_os.api import Arrays, InputError, Layers
from sdr_os.config.resolve import in_force
from sdr_os.config.sources import from_environment, from_mapping
from sdr_os.conformance.reference import Actor
from sdr_os.errors import suggest
from sdr_os.learning.collector import Collector, mirror_on
from sdr_os.learning.learner import PpoLearner
from sdr_os.learning.networks import mean_action, plain_dense
from sdr_os.training.plan import Plan, make_plan
from sdr_os.training.setup import Setup
from sdr_os_bench import checks, roofline
from sdr_os_bench.launches import Launch, launch
from sdr_os_bench.records import Agreement, Work
from sdr_os_bench.update_checks import check_update, precision

Overrides = Mapping[str, Any]
"""Training settings by dotted name."""

WARM_UP_CALLS = 4
"""A backend captures its graphs and compiles within the first few."""

# Patterns of settings' names.
LOOP = ("training.averaging", "training.budget", "training.steps", "training.*checkpoint*",
        "training.screen_every")  # fmt: skip
LEARNING = ("learner", "ppo.*", "network.critic")
ACTING = ("network.actor", "network.activation", "network.symmetry")
SCORING = ("rewards.*", "command_range")


def plan_for(settings: Overrides) -> Plan:
    layers = [from_environment(), from_mapping(settings, "argument")]
    if any(each.key == "init_from" for each in in_force(layers)):
        raise InputError("init_from is set, and benchmarks start from new networks.", "Unset it.")
    return make_plan(layers)


class Case(ABC):
    """Use one inside `setup.working()`, and warm it up before its first sample."""

    learns = False
    own_processes = False
    """Whether each sample starts a process."""
    ignores: tuple[str, ...] = LOOP
    """The settings that have no bearing on its time."""

    def __init__(self, settings: Overrides) -> None:
        self.settings, self.plan = settings, plan_for(settings)
        self.training = self.plan.settings.training
        self._seeds = count(self.plan.settings.seed)

    @cached_property
    def setup(self) -> Setup:
        return Setup(self.plan)

    @abstractmethod
    def call(self) -> None:
        """What is timed."""

    @abstractmethod
    def check(self) -> dict[str, Agreement]:
        """Compare what `call` computes with references, by the name of each result."""

    def prepare(self) -> None:  # noqa: B027
        """What comes before each call, untimed."""

    def work(self) -> Work:
        return Work(steps=self.plan.steps_per_iteration)

    @property
    def arrays(self) -> Arrays:
        """Where the case computes."""
        return self.setup.device.arrays if self.learns else self.setup.environment.arrays

    @property
    def seeds(self) -> tuple[int, ...] | None:
        """Of the samples so far, where a seed decides how long one takes."""
        return None

    @property
    def dtype(self) -> str:
        return precision(self.setup) if self.learns else "float32"

    def warm_up(self) -> None:
        for _ in range(WARM_UP_CALLS):
            self.sample()

    def sample(self) -> float:
        """The seconds that one call takes, until the device has finished it."""
        self.prepare()
        self.setup.device.synchronize()
        began = perf_counter()
        self.call()
        self.setup.device.synchronize()
        return perf_counter() - began


class Physics(Case):
    """A horizon of the engine's steps towards random targets, always from the same state."""

    ignores = LOOP + LEARNING + ACTING + SCORING

    def __init__(self, settings: Overrides) -> None:
        super().__init__(settings)
        self._engine, horizon = self.setup.environment.engine, self.training.horizon
        self._targets = [self.arrays.asarray(t) for t in checks.random_targets(self.setup, horizon)]
        # Robots are dropped at the start, and cost less while they are in the air.
        self.call()
        self._start = self._engine.state()

    def prepare(self) -> None:
        self._engine.load_state(self._start)

    def call(self) -> None:
        for targets in self._targets:
            self._engine.step(targets)

    def check(self) -> dict[str, Agreement]:
        return {"joints' motion": checks.check_physics(self.setup)}


class TaskStep(Case):
    """A horizon of the task's steps, physics included, with random actions."""

    ignores = LOOP + LEARNING + ACTING

    def __init__(self, settings: Overrides) -> None:
        super().__init__(settings)
        actions = checks.random_actions(self.setup, self.training.horizon)
        self._actions = [self.arrays.asarray(row) for row in actions]

    def call(self) -> None:
        for actions in self._actions:
            self.setup.environment.step(actions)

    def check(self) -> dict[str, Agreement]:
        return checks.check_task(self.setup)


class Inference(Case):
    """A horizon of the actor's decisions, where training makes them: beside the physics."""

    ignores = (*LOOP, *LEARNING, *SCORING, "network.initial_std")

    def __init__(self, settings: Overrides) -> None:
        super().__init__(settings)
        networks, random = self.setup.new_networks(), np.random.default_rng(0)
        # New networks have no biases, so a lost one would go unseen.
        biased: Layers = tuple(
            (weight, random.normal(0, weight.std(), bias.shape).astype(np.float32))
            for weight, bias in networks.actor
        )
        self._networks, arrays = replace(networks, actor=biased), self.arrays
        self._seen = arrays.asarray(random.normal(size=self.setup.environment.observation.shape))
        self._means = arrays.asarray(np.zeros((self.training.envs, self.setup.environment.actions)))
        layers = [[arrays.asarray(array) for array in layer] for layer in biased]
        dense, mirror = (
            plain_dense(arrays.xp, networks.activation),
            mirror_on(arrays, networks.mirror),
        )

        def decide() -> None:
            self._means[...] = mean_action(arrays.xp, dense, layers, mirror, self._seen)

        self._decide = arrays.capture(decide)

    def call(self) -> None:
        for _ in range(self.training.horizon):
            self._decide()

    def check(self) -> dict[str, Agreement]:
        self.call()
        found, seen = map(self.arrays.to_numpy, (self._means, self._seen))
        wanted = Actor(self._networks).forward(seen.astype(np.float64))
        return {"action": checks.agreement(found, wanted, "the actor in float64", checks.ROUNDING)}

    def work(self) -> Work:
        products = roofline.acting(self._networks, self.training.envs) * self.training.horizon
        return roofline.work_of(products, self.plan.steps_per_iteration, self.dtype)


class Iteration(Case):
    """Collecting a rollout and learning from it."""

    learns = True

    def __init__(self, settings: Overrides) -> None:
        super().__init__(settings)
        self._learner = self.setup.learner(self.setup.new_networks())

    def call(self) -> None:
        self._learner.iterate(next(self._seeds))
        self.setup.environment.take_statistics()

    def check(self) -> dict[str, Agreement]:
        return _check_iteration(self.setup)

    def work(self) -> Work:
        return roofline.work_of(self._products(), self.plan.steps_per_iteration, self.dtype)

    def _products(self) -> list[roofline.Product]:
        acting = roofline.acting(self._learner.networks(), self.training.envs)
        return acting * self.training.horizon + self._learning()

    def _learning(self) -> list[roofline.Product]:
        sizes = self.training.envs, self.training.horizon
        networks, turns = self._learner.networks(), isinstance(self._learner, PpoLearner)
        return roofline.learning(networks, *sizes, self.plan.settings.ppo, turns=turns)


class Update(Iteration):
    """Learning from a rollout, which is collected afresh outside the timing."""

    def __init__(self, settings: Overrides) -> None:
        super().__init__(settings)
        if not isinstance(self._learner, PpoLearner):
            raise InputError(
                f"the learner '{self.plan.learner.name}' cannot update without collecting.",
                "Use --case iteration.",
            )
        self._ppo = self._learner
        networks = self._ppo.networks()
        self._collector = Collector(self.setup.environment, networks, self.training.horizon)

    def prepare(self) -> None:
        self._rollout = self._collector.collect(self._ppo.networks(), next(self._seeds))

    def call(self) -> None:
        self._ppo.learn(self._rollout, next(self._seeds))

    def check(self) -> dict[str, Agreement]:
        return check_update(self.setup)

    def _products(self) -> list[roofline.Product]:
        return self._learning()


class StartUp(Case):
    """From starting `sdr-os train` to the end of its first iteration."""

    learns = own_processes = True
    ignores = ()

    def call(self) -> None:
        self._latest = launch(self.settings, lambda run, _: _has_rows(run.metrics))

    def check(self) -> dict[str, Agreement]:
        return _check_iteration(self.setup)

    def warm_up(self) -> None:
        """One start fills the caches of files, bytecode and kernels."""
        StartUp.call(self)

    def sample(self) -> float:
        self.call()
        return self._latest.rows[0]["seconds"]


class TimeToWalk(StartUp):
    """From starting `sdr-os train` to a passing policy on disk; each sample has the next seed."""

    def __init__(self, settings: Overrides) -> None:
        super().__init__(settings)
        require_open_end(self.plan)
        self._launches: list[Launch] = []

    def call(self) -> None:
        self._launches.append(launch({**self.settings, "seed": next(self._seeds)}))

    def check(self) -> dict[str, Agreement]:
        passes = [each.passed for each in self._launches]
        test = checks.agreement(passes, [True] * len(passes), "every seed passing", checks.ROUNDING)
        return super().check() | {"test's verdict": test}

    @property
    def seeds(self) -> tuple[int, ...]:
        first = self.plan.settings.seed
        return tuple(range(first, first + len(self._launches)))

    def work(self) -> Work:
        return Work(steps=fmean(each.steps for each in self._launches))

    def sample(self) -> float:
        self.call()
        return self._launches[-1].seconds


CASES: dict[str, type[Case]] = {
    "physics": Physics,
    "task-step": TaskStep,
    "inference": Inference,
    "update": Update,
    "iteration": Iteration,
    "start-up": StartUp,
    "time-to-walk": TimeToWalk,
}


def find_case(name: str) -> type[Case]:
    if name not in CASES:
        raise InputError(f"unknown case '{name}'.", suggest(name, CASES))
    return CASES[name]


def require_open_end(plan: Plan) -> None:
    if plan.settings.training.steps:
        raise InputError(
            "training.steps is set, so a run would not stop when it passes.",
            "To limit a run, set training.budget.",
        )


def _check_iteration(setup: Setup) -> dict[str, Agreement]:
    return checks.check_task(setup) | check_update(setup)


def _has_rows(metrics: Path) -> bool:
    return metrics.exists() and metrics.stat().st_size > 0
