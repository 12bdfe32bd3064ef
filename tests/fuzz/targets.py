"""Our own parsers, as functions of bytes. Each may accept its input or raise `InputError`.

Any other exception is a fault. The seeds are valid inputs, from which a fuzzer starts.
"""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from sdr_os.config import resolve, sources
from sdr_os.config.settings import RobotFileSettings
from sdr_os.errors import InputError
from sdr_os.policy.policy import Policy
from sdr_os.robots.importing import import_robot
from sdr_os.robots.storage import BUILTIN, read_robot
from sdr_os.runs import metrics
from sdr_os.runs.receipt import Receipt
from sdr_os_gateway.safety import STILL, DriveCommand, Interlock, InterlockError
from sdr_os_gateway.teleop.messages import Action, ClientMessage, Drive

ROOT = Path(__file__).parents[2]
OLD_RUN = max(ROOT.glob("tests/fixtures/runs/*/balance"))
RANGES = {"command": [(-1, 1)] * 3, "height": [(0.2, 0.4)]}


@dataclass(frozen=True)
class Target:
    parse: Callable[[Path], object]
    suffix: str
    seed: bytes

    def accepts(self, data: bytes, folder: Path) -> bool:
        path = folder / f"input{self.suffix}"
        path.write_bytes(data)
        try:
            self.parse(path)
        except InputError:
            return False
        return True


def settle(layer):
    resolve.check_names([layer], {})
    return resolve.resolve(resolve.in_force([layer]))


def settings_file(path):
    return settle(sources.from_file(path))


def flags(path):
    words = path.read_bytes().decode(errors="surrogateescape").splitlines()
    return settle(sources.from_mapping(sources.parse_assignments(words), "--set"))


def robot_file(path):
    return import_robot(path, RobotFileSettings())


def teleop(path):
    """One message a line. Whatever they say, the robot's command stays within its range."""
    interlock = Interlock(RANGES, 0.02, clock=lambda: 0.0)
    interlock.take(1)
    for line in path.read_bytes().splitlines():
        try:
            match ClientMessage.model_validate_json(line).root:
                case Drive(velocity=velocity, inputs=inputs, hold=hold, seq=seq, frame=frame):
                    interlock.drive(
                        1, DriveCommand(velocity, inputs), hold=hold, seq=seq, frame=frame
                    )
                case Action(type="stop"):
                    interlock.latch("button")
                case Action(type="arm", frame=frame):
                    interlock.arm(1, frame)
        except (ValidationError, InterlockError) as error:
            raise InputError(str(error)) from error
        command = interlock.step()
        assert all(math.isfinite(x) and abs(x) <= 1 for x in command.velocity)
        assert all(0.2 <= x <= 0.4 for values in command.inputs.values() for x in values)
        assert not interlock.stop or command.velocity == STILL


def _session():
    drive = {"type": "drive", "frame": 0, "velocity": [0.5, 0, 0], "inputs": {"height": [0.3]}}
    messages = [
        drive | {"seq": 1, "hold": False},
        drive | {"seq": 2, "hold": True},
        {"type": "stop"},
        drive | {"seq": 3, "hold": True},
        {"type": "arm", "frame": 4},
        {"type": "load", "checkpoint": None},
    ]
    return "\n".join(map(json.dumps, messages)).encode()


def _like(parse, path):
    return Target(parse, path.suffix, path.read_bytes())


TARGETS = {
    "settings": _like(settings_file, OLD_RUN / "config.toml"),
    "flags": Target(flags, ".txt", b"network.actor=[8, 8]\nrewards.torque=0\nppo.clip=0.1"),
    "description": _like(read_robot, BUILTIN / "go2" / "robot.toml"),
    "urdf": _like(robot_file, ROOT / "examples" / "robots" / "pup.urdf"),
    "mjcf": _like(robot_file, BUILTIN / "cartpole" / "robot.xml"),
    "metrics": _like(metrics.read_rows, OLD_RUN / "metrics.jsonl"),
    "receipt": _like(Receipt.read, OLD_RUN / "receipt.json"),
    "policy": _like(Policy.read, OLD_RUN / "policy.safetensors"),
    "teleop": Target(teleop, ".jsonl", _session()),
}
