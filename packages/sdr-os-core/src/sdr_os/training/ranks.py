"""How rank 0 directs the others. It runs the loop, and they do each step that it orders.

A run of one process takes the same path, with nobody listening.
"""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event

from safetensors.numpy import load

from sdr_os.api import Group, InputError, Tensors
from sdr_os.config.sources import flatten
from sdr_os.errors import InterruptedRunError
from sdr_os.runs.checkpoints import Snapshot
from sdr_os.runs.receipt import Receipt
from sdr_os.training.plan import MACHINE_SETTINGS, Plan
from sdr_os.training.setup import Setup
from sdr_os.training.worker import Outcome, Worker, pack


@contextmanager
def assembled(plan: Plan) -> Iterator[Setup]:
    """This rank's setup, once all ranks have one and agree on what to learn."""
    setup = Setup(plan)
    with closing(setup.device.group), setup.working():
        _require_agreement(plan, setup.device.group)
        yield setup


class Leader(Worker):
    """Rank 0's worker, which has the others do the same."""

    def __init__(self, setup: Setup, start: Snapshot, stop: Event) -> None:
        _order(setup, "start")
        setup.device.group.exchange(pack(start.to_tensors()))
        super().__init__(setup, start, stop)

    def iterate(self, iteration: int) -> Outcome:
        _order(self.setup, "iterate", iteration)
        return super().iterate(iteration)

    def gather_environments(self) -> list[Tensors]:
        _order(self.setup, "gather")
        return super().gather_environments()

    def dismiss(self, path: Path, receipt: Receipt | None) -> None:
        """A run without a receipt was interrupted."""
        _order(self.setup, "end", str(path), receipt.model_dump_json() if receipt else None)


def follow(setup: Setup, stop: Event) -> tuple[Path, Receipt]:
    """Do as rank 0 says until the run ends, and give its folder and receipt."""
    group = setup.device.group
    while True:
        match json.loads(group.exchange(b"")[0]):
            case ["start"]:
                tensors = load(group.exchange(b"")[0])
                start = Snapshot.from_tensors(tensors, setup.plan.settings.network.activation)
                worker = Worker(setup, start, stop)
            case ["iterate", iteration]:
                worker.iterate(iteration)
            case ["gather"]:
                worker.gather_environments()
            case ["end", _, None]:
                raise InterruptedRunError(f"rank {setup.plan.place.rank} has stopped.")
            case ["end", path, receipt]:
                return Path(path), Receipt.model_validate_json(receipt)


def _order(setup: Setup, *words: str | int | None) -> None:
    setup.device.group.exchange(json.dumps(words).encode())


def _require_agreement(plan: Plan, group: Group) -> None:
    """Paths may differ between machines, so a task and a robot go by their names."""
    own = dict(flatten(plan.settings.model_dump()))
    own |= {"task": plan.task.name, "robot": plan.task.robot.name, "init_from": None}
    first, *others = map(json.loads, group.exchange(json.dumps(own).encode()))
    for rank, other in enumerate(others, 1):
        for key in sorted({*first, *other} - {*MACHINE_SETTINGS}):
            if first.get(key) != other.get(key):
                raise InputError(
                    f"rank {rank} has {key} = {other.get(key)}, and rank 0 has {first.get(key)}.",
                    "Give every machine the same command and SDR_OS_* variables.",
                )
