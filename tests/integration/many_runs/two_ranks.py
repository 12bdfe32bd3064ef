"""What each rank does for test_torchrun.py. It leaves what it found in rank<N>.npz."""

import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from safetensors.numpy import load

from sdr_os.api.device import Alone
from sdr_os.config.sources import from_mapping
from sdr_os.learning.collector import Collector, Rollout
from sdr_os.learning.networks import to_tensors
from sdr_os.training.place import Place
from sdr_os.training.plan import make_plan
from sdr_os.training.ranks import assembled
from sdr_os.training.setup import Setup
from sdr_os.training.worker import pack
from sdr_os_torch.gpu.fake_graph import FakeGraph
from sdr_os_torch.gpu.graphs import GraphArrays

ENVS, HORIZON, MINIBATCHES = 16, 8, 4


def plan_for(envs, *place):
    sizes = {"training.envs": envs, "training.horizon": HORIZON, "ppo.minibatches": MINIBATCHES}
    # A target that the divergence crosses, so that the step size depends on sharing it.
    given = {"task": "walk", "backend": "cpu", "threads": 1, "ppo.kl_target": 0.002, **sizes}
    return make_plan([from_mapping(given | {"learner": sys.argv[1]}, "test")], *place)


def learnt(learner, rollout, seeds):
    figures = [learner.learn(rollout, seed) for seed in seeds][-1]
    return to_tensors(learner.networks()) | {name: np.array(x) for name, x in figures.items()}


def joined_order(seeds):
    """The shuffle with which each minibatch of one process is those of the ranks together."""
    parts = []
    for rank, seed in enumerate(seeds):
        step, env = np.divmod(np.random.default_rng(seed).permutation(ENVS * HORIZON), ENVS)
        parts.append((step * 2 * ENVS + rank * ENVS + env).reshape(MINIBATCHES, -1))
    return np.concatenate(parts, axis=1).ravel()


def gloo_threads():
    return sum("gloo" in name.read_text() for name in Path("/proc/self/task").glob("*/comm"))


def main():
    place = Place.from_environment()
    with assembled(plan_for(ENVS, place)) as setup:
        setup.device.group.watch()
        start, device, seed = setup.new_networks(), setup.device, setup.plan.seed
        rollout = Collector(setup.environment, start, HORIZON).collect(start, seed)
        found = {"start": to_tensors(start), "seen": {"rewards": rollout.rewards}}
        found["shared"] = learnt(setup.learner(start), rollout, [place.rank])
        found["thrice"] = learnt(setup.learner(start), rollout, [1, 2, 3])
        if setup.plan.learner.name == "torch":
            setup.device = replace(device, arrays=GraphArrays("cpu", FakeGraph, "graphs"))
        found["replayed"] = learnt(setup.learner(start), rollout, [1, 2, 3])
        setup.device = replace(device, group=Alone())
        found["unshared"] = learnt(setup.learner(start), rollout, [place.rank])
    found["threads"] = {"first": gloo_threads()}
    # A second meeting, as when one script trains twice.
    with assembled(plan_for(ENVS, place)) as setup:
        setup.device.group.watch()
        both = list(map(load, setup.device.group.exchange(pack(rollout._asdict()))))

    joined = Rollout(*(np.concatenate([x[name] for x in both], axis=1) for name in Rollout._fields))
    learner, order = Setup(plan_for(2 * ENVS)).learner(start), joined_order([0, 1])
    with patch("numpy.random.default_rng") as generator:
        generator().permutation.return_value = order
        found["joined"] = learnt(learner, joined, [0])
    found["threads"]["second"] = gloo_threads()
    flat = {f"{case}/{name}": x for case, arrays in found.items() for name, x in arrays.items()}
    np.savez(f"rank{place.rank}.npz", **flat)


if __name__ == "__main__":
    main()
