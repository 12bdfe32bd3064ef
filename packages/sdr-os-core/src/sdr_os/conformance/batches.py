"""Checks that an engine keeps its environments apart, and can be stopped and continued."""

from dataclasses import replace

import numpy as np
from safetensors.numpy import load, save

from sdr_os.api import Dynamics, Tensors
from sdr_os.conformance.figures import Figures, at_most, worst
from sdr_os.conformance.stand import Stand
from sdr_os.conformance.subject import Subject
from sdr_os.tasks.machinery.trials import Recording

SAME_MOTION = 0.002
"""How far joints may differ between two runs of the same motion, rad."""


def seven_environments(subject: Subject) -> Figures:
    """Seven motions give the same results, whichever environment each is run in."""
    stand = subject.seven
    yield at_most(0, "readings of the wrong shape or type", stand.misshapen())
    targets = stand.sway(15)
    first = _from_the_start(stand, targets)["joint_pos"]
    moved = _from_the_start(stand, np.roll(targets, 3, axis=1))["joint_pos"]
    yield at_most(SAME_MOTION, "joint difference", worst(np.roll(first, 3, axis=1) - moved), "rad")


def masked_reset(subject: Subject) -> Figures:
    """A reset makes the chosen environments as new, delayed targets too, and leaves the others."""
    stand, mask = subject.seven, np.array([1, 0, 0, 1, 1, 0, 0], dtype=bool)
    targets, pose = stand.sway(20), stand.pose()
    undisturbed = _from_the_start(stand, targets)["joint_pos"]
    _from_the_start(stand, targets[:10])
    stand.reset(mask, pose)
    now = {name: array[mask] for name, array in stand.read().items()}
    misplaced = [now[name] - x[mask] for name, x in vars(pose).items() if x.size]
    speeds = [now[name] for name in ("base_vel", "gyro", "joint_vel")]
    yield at_most(1e-5, "distance from the pose", worst(np.hstack(misplaced)))
    yield at_most(1e-5, "speed left", worst(np.hstack(speeds)))
    after = stand.run(np.where(mask[:, None], targets[:10], targets[10:]))["joint_pos"]
    restarted, others = (after - undisturbed[:10])[:, mask], (after - undisturbed[10:])[:, ~mask]
    yield at_most(SAME_MOTION, "difference from a new episode", worst(restarted), "rad")
    yield at_most(SAME_MOTION, "disturbance of the others", worst(others), "rad")


def engine_state(subject: Subject) -> Figures:
    """From a saved state it repeats what it did: bit for bit, if it says it is deterministic."""
    stand = subject.seven
    targets = stand.sway(20)
    _from_the_start(stand, targets[:10])
    state, before = through_a_file(stand.engine.state()), stand.read()["joint_pos"]
    first = stand.run(targets[10:])["joint_pos"]
    stand.engine.load_state(state)
    restored = stand.read()["joint_pos"]
    second = stand.run(targets[10:])["joint_pos"]
    limit = 0 if subject.plan.engine.deterministic and subject.device.deterministic else SAME_MOTION
    yield at_most(limit, "joint difference on loading", worst(restored - before), "rad")
    yield at_most(limit, "joint difference afterwards", worst(second - first), "rad")


def divergence(subject: Subject) -> Figures:
    """An environment pushed by NaN is flagged and can be reset. The others do not notice."""
    stand, victim = subject.seven, np.arange(7) == 2
    targets = stand.sway(5)
    undisturbed = _from_the_start(stand, targets)["joint_pos"]
    _from_the_start(stand, targets[:4])
    stand.push(np.where(victim[:, None], np.nan, 0.0))
    blown = stand.run(targets[4:])
    others = (blown["joint_pos"][0] - undisturbed[4])[~victim]
    yield at_most(0, "wrong flags", np.sum((blown["diverged"][0] > 0) != victim))
    yield at_most(0, "readings not finite", sum(not np.isfinite(a).all() for a in blown.values()))
    yield at_most(SAME_MOTION, "disturbance of the others", worst(others), "rad")
    stand.reset(victim, stand.pose())
    again = stand.run(targets)
    difference = (again["joint_pos"] - undisturbed)[:, victim]
    yield at_most(0, "flags after its reset", np.count_nonzero(again["diverged"]))
    yield at_most(SAME_MOTION, "difference from a new episode", worst(difference), "rad")


def through_a_file(state: Tensors) -> Tensors:
    """`state` as it comes back from a checkpoint."""
    return dict(load(save({name: np.asarray(each, order="C") for name, each in state.items()})))


def _from_the_start(stand: Stand, targets: np.ndarray) -> Recording:
    """With a delay, so that old targets are part of the state."""
    stand.start(stand.pose(), replace(Dynamics.nominal(7), delay=np.full(7, 0.04)))
    return stand.run(targets)
