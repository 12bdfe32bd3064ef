"""From the command line's files and options to a robot that may be driven."""

import logging
import os
import signal
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sdr_os_deploy import checks
from sdr_os_deploy.driver import Driver, MotorCommand, Options, Reading
from sdr_os_deploy.drivers import find_driver
from sdr_os_deploy.errors import RefusedError
from sdr_os_deploy.guards import Trip
from sdr_os_deploy.policy import OnnxPolicy
from sdr_os_deploy.runtime import Runtime
from sdr_os_deploy.skills import SkillError, Skills
from sdr_os_deploy.sources.remote import remote
from sdr_os_deploy.sources.terminal import terminal

logger = logging.getLogger(__name__)

SIGNALS = (
    "SIGINT",
    "SIGTERM",
    "SIGHUP",
    "SIGQUIT",
    "SIGTSTP",
    "SIGTTIN",
    "SIGTTOU",
    "SIGUSR1",
    "SIGUSR2",
    "SIGALRM",
    "SIGXCPU",
)
"""Those that would end or suspend the program, and leave the motors on their last targets."""


@contextmanager
def connected(policies: Sequence[OnnxPolicy], arguments: Namespace) -> Iterator[Driver]:
    stored = Path(policies[0].path).parent / "robot" / "robot.toml"
    options = Options(
        interface=arguments.interface,
        domain=arguments.domain,
        release=arguments.release,
        model=arguments.model or (str(stored) if stored.is_file() else None),
        metadata=policies[0].metadata,
    )

    def check() -> None:
        for policy in policies:
            checks.check_robot(policy, driver, arguments.trained_as)

    with closing(find_driver(arguments.robot)(options)) as driver:
        check()
        driver.connect()
        # Only the robot itself can say which variant it is.
        check()
        yield driver


def deploy(arguments: Namespace) -> int:
    policies = [OnnxPolicy(path) for path in arguments.policies]
    for policy in policies:
        checks.check_file(policy, arguments.allow_failed)
    try:
        skills = Skills(policies)
    except SkillError as error:
        raise RefusedError(error.cause, error.fix) from None
    with ExitStack() as stack:
        driver = stack.enter_context(connected(policies, arguments))
        reading = checks.first_reading(driver)
        checks.check_reading(reading, driver)
        checks.check_inputs(policies, reading)
        runtime = Runtime(driver, skills, reading)
        stack.enter_context(remote(runtime))
        _add_options(stack, runtime, arguments)
        runtime.begin()
        signals = stack.enter_context(_ending_on_signals(runtime))
        kind = "a REAL robot" if driver.real else "a simulation"
        logger.info("passive: %s on %s, %s.", ", ".join(skills.policies), arguments.robot, kind)
        stack.enter_context(terminal(runtime))
        if not os.isatty(0):
            _end_on_fault(runtime)
        runtime.run()
    return 3 if runtime.faulted else 130 if signals else 0


def _add_options(stack: ExitStack, runtime: Runtime, arguments: Namespace) -> None:
    """The further command sources, and the log. Each imports its libraries only if asked for."""
    if arguments.console is not None:
        from sdr_os_deploy.sources.console import console

        stack.enter_context(console(runtime, arguments.console, arguments.robot))
    if arguments.ros2:
        from sdr_os_deploy.sources.ros2 import ros2

        stack.enter_context(ros2(runtime, arguments.interface or "lo"))


def _end_on_fault(runtime: Runtime) -> None:
    """A script learns of a fault from the exit status. Only a fall is left for it to mend."""

    def observe(_: Reading | None, __: MotorCommand | None) -> None:
        trip = runtime.trip
        if trip and trip.fault and not (trip.guard == "tilt" and runtime.skills.get_up):
            runtime.end()

    runtime.observers.append(observe)


@contextmanager
def _ending_on_signals(runtime: Runtime) -> Iterator[list[int]]:
    received: list[int] = []

    def handle(number: int, _: object) -> None:
        received.append(number)
        runtime.end(Trip("signal", f"it got the signal {signal.Signals(number).name}"))

    before = {name: signal.signal(getattr(signal, name), handle) for name in SIGNALS}
    try:
        yield received
    finally:
        for name, handler in before.items():
            signal.signal(getattr(signal, name), handler)
