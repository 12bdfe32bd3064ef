"""Checks of a device and its arrays."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np

from sdr_os.api import Arrays
from sdr_os.conformance.figures import Figures, at_most, worst
from sdr_os.conformance.subject import NotApplicableError, Subject
from sdr_os.learning.networks import initial_networks
from sdr_os.tasks import walk
from sdr_os.tasks.machinery.environment import TaskEnvironment

PETABYTE = (2**16, 2**16, 2**16)
"""The shape of a float32 array that is beyond any address space, so asking for it is harmless."""

HOST_READS = (
    *("__array__", "__bool__", "__float__", "__index__", "__int__"),
    *("cpu", "item", "nonzero", "numpy", "tolist"),
)
"""The methods with which an array waits for its device."""


def arrays(subject: Subject) -> Figures:
    """Values reach the device and return as copies, seeds repeat, and captured work runs once."""
    library, values = subject.device.arrays, np.arange(6, dtype=np.float32).reshape(2, 3)
    there = library.asarray(values)
    back = library.to_numpy(there)
    yield at_most(0, "error after a round trip", worst(back - values))
    there[...] = there + 1
    yield at_most(0, "copies that share memory", back[0, 0] != 0 or values[0, 0] != 0)
    yield at_most(0, "floats not float32", library.to_numpy(library.asarray([0.1])).dtype != "f4")
    # With arrays that `xp` leaves on the host, a GPU raises here.
    xp = library.xp
    made = library.zeros(3) + xp.zeros((3,)) + xp.ones((3,)) + xp.arange(3)
    yield at_most(0, "error in arrays that xp makes", worst(library.to_numpy(made) - [1, 2, 3]))

    first, again, other = (_draw(library, seed) for seed in (1, 1, 2))
    moments = np.array([first.mean(axis=1), first.std(axis=1)])
    yield at_most(0, "difference from the same seed", worst(first - again))
    yield at_most(0.01, "share of draws that another seed repeats", np.mean(first == other))
    yield at_most(0.05, "error in mean and deviation", worst(moments - [[0.5, 0], [12**-0.5, 1]]))

    count = library.zeros(1)

    def add_one() -> None:
        count[...] = count + 1

    captured = library.capture(add_one)
    for _ in range(6):
        captured()
    yield at_most(0, "captured work done too often or seldom", worst(library.to_numpy(count) - 6))


def out_of_memory(subject: Subject) -> Figures:
    """The device knows its own out-of-memory error from others, and works on after it."""
    device, recognised = subject.device, False
    try:
        device.arrays.zeros(*PETABYTE)
        device.synchronize()
    except Exception as error:
        recognised = device.is_out_of_memory(error)
    yield at_most(0, "full memory that went unrecognised", not recognised)
    yield at_most(0, "other errors taken for it", device.is_out_of_memory(RuntimeError("shape")))
    yield at_most(0, "error afterwards", worst(device.arrays.to_numpy(device.arrays.zeros(3))))


def no_host_reads(subject: Subject) -> Figures:
    """While `walk` trains, no step of the environment and no captured work waits for the device.

    Reads inside a simulator's own library are not counted: a plugin cannot mend them.
    """
    engine, device, plan = subject.seven.engine, subject.device, subject.plan
    training = plan.settings.training.model_copy(update={"envs": 7, "horizon": 8})
    settings = plan.settings.model_copy(update={"training": training})
    wire = Tripwire(device.arrays)
    with ExitStack() as patches:
        for library in {device.arrays, engine.arrays}:
            if library.library == device.arrays.library:
                patches.enter_context(patch.object(library, "capture", wire.around))
        environment = device.adapt(TaskEnvironment(walk(subject.robot), engine, seed=0))
        if environment.arrays.library == device.arrays.library:
            patches.enter_context(patch.object(environment, "step", wire.around(environment.step)))
        networks = initial_networks(environment, settings.network, None, seed=0)
        learner = plan.learner.create(environment, networks, settings, device)
        wire.packages |= {type(each).__module__.partition(".")[0] for each in (engine, learner)}
        # A first iteration may compile, and read what it needs for that.
        learner.iterate(seed=0)
        with wire.armed():
            learner.iterate(seed=1)
    if not wire.watched:
        raise NotApplicableError("neither the engine nor captured work is on the device")
    places = "".join(f", in {place}" for place in sorted(set(wire.reads))[:3])
    yield at_most(0, f"host reads{places}", len(wire.reads))


class Tripwire:
    """Notes where device arrays are read, inside the functions that it is put `around`."""

    def __init__(self, library: Arrays) -> None:
        self._library, self._depth = library, 0
        self.packages = {"sdr_os"}
        self.reads: list[str] = []
        self.watched = False

    def around(self, work: Callable[..., None]) -> Callable[..., None]:
        def watched(*arguments: Any) -> None:
            self._depth, self.watched = self._depth + 1, True
            try:
                work(*arguments)
            finally:
                self._depth -= 1

        return watched

    @contextmanager
    def armed(self) -> Iterator[None]:
        kind = type(self._library.zeros(1))
        if kind is np.ndarray:
            raise NotApplicableError("the device's arrays are on the host")
        methods = [(kind, name) for name in HOST_READS if hasattr(kind, name)]
        with ExitStack() as patches:
            for owner, name in [*methods, (type(self._library), "to_numpy")]:
                patches.enter_context(patch.object(owner, name, self._spy(getattr(owner, name))))
            yield

    def _spy(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def spy(*arguments: Any, **options: Any) -> Any:
            if self._depth:
                caller = inspect.stack(context=0)[1]
                module = caller.frame.f_globals["__name__"]
                if module.partition(".")[0] in self.packages:
                    self.reads.append(f"{module}:{caller.lineno}")
            return method(*arguments, **options)

        return spy


def _draw(library: Arrays, seed: int) -> np.ndarray:
    library.seed(seed)
    return np.stack([library.to_numpy(draw(10_000)) for draw in (library.uniform, library.normal)])
