"""`policy.safetensors`: the networks, with all that is needed to export them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from sdr_os.api import Check, Joint, Networks, Section
from sdr_os.learning.networks import from_tensors, to_tensors
from sdr_os.policy.tensor_file import read_tensors, write_tensors
from sdr_os.sim.frames import imu_quat
from sdr_os.tasks import Task
from sdr_os.tasks.machinery.interface import PolicyInterface


class Mounting(Section):
    """How the IMU lies in the base. Networks see the base's frame, and the graph turns into it."""

    front: str | None = None
    frame: str | None = None
    quat: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0)


class PolicyHeader(Section):
    format_version: int = 1
    task: str
    """The registered task whose test applies, unless the metadata says `own_test`."""
    robot: str
    activation: Literal["relu", "elu"]
    wiring: PolicyInterface
    joints: tuple[Joint, ...]
    held: dict[str, float]
    command_ranges: dict[str, tuple[tuple[float, float], ...]]
    critic: tuple[str, ...] | None = None
    """The names of the critic's own observations, in their order. Release 0.1.0 stored none."""
    imu: Mounting = Mounting()
    checks: tuple[Check, ...] = ()
    """What the full test found. Empty if these networks have not taken it."""


@dataclass(frozen=True)
class Policy:
    header: PolicyHeader
    networks: Networks

    @classmethod
    def of(cls, task: Task, networks: Networks) -> Self:
        header = PolicyHeader(
            task=task.name,
            robot=task.robot.name,
            activation=networks.activation,
            wiring=task.interface(),
            joints=task.robot.joints,
            held=task.robot.held,
            command_ranges={name: command.ranges for name, command in task.commands.items()},
            critic=tuple(task.critic),
            imu=Mounting(front=task.robot.front, frame=task.robot.imu, quat=imu_quat(task.robot)),
        )
        return cls(header, networks)

    @classmethod
    def read(cls, path: Path) -> Self:
        header, tensors = read_tensors(path, PolicyHeader)
        return cls(header, from_tensors(tensors, header.activation))

    def with_checks(self, checks: tuple[Check, ...]) -> Self:
        return replace(self, header=self.header.model_copy(update={"checks": checks}))

    def write(self, path: Path) -> None:
        write_tensors(path, self.header, to_tensors(self.networks))


def difference(stored: PolicyHeader, wanted: PolicyHeader) -> str | None:
    """A sentence on why networks for the one would misread the other; None if they would not."""
    parts: dict[str, Callable[[PolicyHeader], Sequence[object]]] = {
        "joints": lambda each: [joint.name for joint in each.joints],
        "actor's inputs": lambda each: each.wiring.layout,
        "joints that act": lambda each: [*(each.wiring.acted or range(len(each.joints)))],
    }
    # A critic's term may be renamed, but must keep its place.
    if stored.critic and {*stored.critic} == {*(wanted.critic or ())}:
        parts["critic's inputs"] = lambda each: each.critic or ()
    for name, of in parts.items():
        if of(stored) != of(wanted):
            was, now = (", ".join(map(str, of(each))) for each in (stored, wanted))
            return f"The {name} were {was}; now they are {now}."
    return None
