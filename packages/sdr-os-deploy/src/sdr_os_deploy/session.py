"""From the command line's files and options to a robot that may be driven."""

import gc
import logging
import os
import signal
import traceback
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sdr_os_deploy import checks
from sdr_os_deploy.driver import Driver, MotorCommand, Options, Reading
from sdr_os_deploy.drivers import find_driver
from sdr_os_deploy.errors import DeployError, RefusedError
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
        model=arguments.model or (str(stored.resolve()) if stored.is_file() else None),
        metadata={key: value for each in policies[::-1] for key, value in each.metadata.items()},
    )

    def check() -> None:
        checks.check_motors(driver)
        for policy in policies:
            checks.check_robot(policy, driver, arguments.trained_as)

    with _naming_faults(arguments.robot), closing(find_driver(arguments.robot)(options)) as driver:
        check()
        driver.connect()
        # Only the robot itself can say which variant it is.
        check()
        yield driver


@contextmanager
def _naming_faults(driver: str) -> Iterator[None]:
    """Of a driver's own code. Python's exit status for them would be that of a failed check."""
    try:
        yield
    except (DeployError, OSError):
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} with the driver '{driver}': {error}"
        raise DeployError(cause, f"It is from {place.filename}, line {place.lineno}.") from None


def deploy(arguments: Namespace) -> int:
    policies = [OnnxPolicy(path) for path in arguments.policies]
    for policy in policies:
        checks.check_file(policy, arguments.allow_failed)
    try:
        skills = Skills(policies)
    except SkillError as error:
        raise RefusedError(error.cause, error.fix) from None
    checks.check_hand_overs(skills)
    with ExitStack() as stack:
        driver = stack.enter_context(connected(policies, arguments))
        reading = checks.first_reading(driver)
        checks.check_reading(reading, driver)
        checks.check_inputs(policies, reading)
        runtime = Runtime(driver, skills, reading)
        stack.enter_context(remote(runtime))
        _add_options(stack, runtime, arguments)
        # Otherwise a full collection, over all that was imported, would now and then stop the loop.
        gc.freeze()
        stack.callback(gc.unfreeze)
        driver.take_control()
        runtime.begin()
        signals = stack.enter_context(ending_on_signals(runtime))
        kind = "a REAL robot" if driver.real else "a simulation"
        logger.info("passive: %s on %s, %s.", ", ".join(skills.policies), arguments.robot, kind)
        stack.enter_context(terminal(runtime))
        if not os.isatty(0):
            _end_on_fault(runtime)
        runtime.run()
    return 3 if runtime.faulted else 130 if signals else 0


def _add_options(stack: ExitStack, runtime: Runtime, arguments: Namespace) -> None:
    """The further command sources, and the log. Each imports its libraries only if asked for."""
    if arguments.log:
        from sdr_os_deploy.log.recorder import recording

        stack.enter_context(recording(runtime, arguments.log))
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
def ending_on_signals(runtime: Runtime) -> Iterator[list[int]]:
    """It gives the list of those that came."""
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
