"""The command `sdr-os-deploy`."""

import logging
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version
from logging.handlers import QueueHandler, QueueListener
from pathlib import Path
from queue import SimpleQueue
from typing import NoReturn

from sdr_os_deploy.errors import DeployError, RefusedError

PROGRAM = "sdr-os-deploy"
EPILOG = """Away from a terminal it reads one word a line: stand, run, damp, reset, or a
skill's name. Further commands, each with its own --help: wiring, conformance, replay."""
MODEL = "the robot to simulate: a name, a robot.toml or a URDF; default: the policy's own"


def domain(text: str) -> int:
    if not text.isdecimal() or int(text) > 232:
        raise ArgumentTypeError(f"a DDS domain is from 0 to 232, and not '{text}'")
    return int(text)


def seconds(text: str) -> float:
    if not 0 <= float(text) < 1e6:
        raise ArgumentTypeError(f"it must be seconds since the log began, and not '{text}'")
    return float(text)


def _robot_parser(command: str, description: str, files: str | int) -> ArgumentParser:
    parser = ArgumentParser(
        f"{PROGRAM} {command}".strip(), description=description, allow_abbrev=False
    )
    add = parser.add_argument
    add("policies", nargs=files, type=Path, metavar="POLICY.onnx", help="or a run's folder")
    add("--robot", required=True, help="unitree-go2, unitree-g1, sim, a plugin or FILE.py:CLASS")
    add("--interface", metavar="NAME", help="the network interface that leads to the robot")
    add("--domain", type=domain, default=0, metavar="N", help="the robot's DDS domain; default: 0")
    add("--release", action="store_true", help="switch off the maker's controller, if it runs")
    add("--trained-as", metavar="NAME", help="the robot's name in the files, if it is your own")
    add("--model", help=MODEL)
    return parser


def parsers() -> dict[str, tuple[str, ArgumentParser]]:
    """By command, the function that carries it out, and its arguments."""
    deploy = _robot_parser("", "Run exported policies on a robot.", "+")
    deploy.epilog = EPILOG
    add = deploy.add_argument
    add("--ros2", action="store_true", help="follow /cmd_vel on the domain ROS_DOMAIN_ID")
    add("--console", metavar="LINK", help="be driven from the console; `sdr-os serve` prints LINK")
    add("--log", type=Path, metavar="FILE.mcap", help="record readings and commands")
    add("--allow-failed", action="store_true", help="run a policy that failed its test")
    add("--version", action="version", version=version(PROGRAM))
    wiring = _robot_parser(
        "wiring", "With the motors off, confirm each joint's sign and zero, and the IMU's axes.", 1
    )
    conformance = _robot_parser("conformance", "Check a driver. It sends only damping.", 1)
    moves = "also stand, and move each joint a little; the feet must be off the ground"
    conformance.add_argument("--move", action="store_true", help=moves)
    replay = ArgumentParser(
        f"{PROGRAM} replay",
        description="Replay a log in simulation, and say where the robot differs from its model.",
        allow_abbrev=False,
    )
    add = replay.add_argument
    add("log", type=Path, metavar="FILE.mcap", help="what --log recorded")
    add("--model", help=MODEL)
    add("--start", type=seconds, metavar="S", help="from when; default: a typical stretch")
    return {
        "": ("session:deploy", deploy),
        "wiring": ("wiring:wiring", wiring),
        "conformance": ("conformance:conformance", conformance),
        "replay": ("replay:replay", replay),
    }


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("warning: " if record.levelno == logging.WARNING else "") + record.getMessage()


@contextmanager
def _messages() -> Iterator[None]:
    """Through a queue, since a terminal that has stalled must not hold up the loop."""
    queue: SimpleQueue[logging.LogRecord] = SimpleQueue()
    printer, handler = logging.StreamHandler(), QueueHandler(queue)
    printer.setFormatter(_Formatter())
    logger, listener = logging.getLogger("sdr_os_deploy"), QueueListener(queue, printer)
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    listener.start()
    try:
        yield
    finally:
        logger.removeHandler(handler)
        listener.stop()


def main(words: Sequence[str] | None = None) -> NoReturn:
    words, commands = list(sys.argv[1:] if words is None else words), parsers()
    function, parser = commands[words.pop(0) if words and words[0] in commands else ""]
    arguments = parser.parse_intermixed_args(words)
    module, _, name = function.partition(":")
    try:
        if os.name != "posix":
            raise RefusedError(f"{PROGRAM} does not run on Windows.", "Use a computer with Linux.")
        with _messages():
            sys.exit(getattr(import_module(f"sdr_os_deploy.{module}"), name)(arguments))
    except DeployError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(3)
    except KeyboardInterrupt:
        sys.exit(130)
