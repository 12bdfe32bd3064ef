"""`sdr-os-deploy conformance`: whether a driver keeps the promises that the runtime relies on."""

import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from itertools import pairwise

import numpy as np

from sdr_os_deploy import checks
from sdr_os_deploy.driver import Driver, Floats, MotorCommand, Reading
from sdr_os_deploy.errors import DeployError
from sdr_os_deploy.findings import Findings
from sdr_os_deploy.guards import STALE_AFTER, Trip
from sdr_os_deploy.joints import Joints
from sdr_os_deploy.policy import OnnxPolicy
from sdr_os_deploy.runtime import TICK, Runtime
from sdr_os_deploy.session import connected, ending_on_signals
from sdr_os_deploy.skills import Skills
from sdr_os_deploy.sources.remote import stops

LISTENING = 1.0
LONGEST_READ, LONGEST_WRITE = 0.012, 0.002
"""s, for the median call. One slow call may be the computer's fault."""
NUDGE = 0.2
"""rad, by which --move moves each joint."""


def conformance(arguments: Namespace) -> int:
    policies, findings = [OnnxPolicy(path) for path in arguments.policies], Findings()
    with connected(policies, arguments) as driver:
        findings.add("it connects, and has the policy's joints", None)
        reading = checks.first_reading(driver)

        def plausible() -> None:
            checks.check_reading(reading, driver)
            checks.check_inputs(policies, reading)

        if not findings.add("a reading is plausible", _fault_of(plausible)):
            return findings.conclude()
        sound = check_reads(driver, policies[0].metadata["control_dt"], findings)
        driver.take_control()
        sound &= check_writes(driver, Joints(driver.motors, policies[0].metadata).damping, findings)
        if arguments.move and sound:
            check_motion(Runtime(driver, Skills(policies), reading), findings)
        elif sound:
            print("No motor was moved. With the robot's feet off the ground, add --move.")
    return findings.conclude()


def _fault_of(check: Callable[[], object]) -> str | None:
    try:
        check()
    except DeployError as error:
        return error.cause
    except Exception as error:
        return f"it raised {error!r}."
    return None


def _too_slow(durations: Sequence[float], limit: float) -> str | None:
    typical = float(np.median(durations))
    return f"it takes {1000 * typical:.0f} ms." if typical > limit else None


def check_reads(driver: Driver, control_dt: float, findings: Findings) -> bool:
    durations, times, readings, copies = [], [time.monotonic()], [], []
    while (began := time.monotonic()) < times[0] + LISTENING:
        reading = driver.read()
        durations.append(time.monotonic() - began)
        if reading:
            times.append(time.monotonic())
            readings.append(reading)
            copies.append(deepcopy(reading))
        time.sleep(max(0.0, TICK - durations[-1]))
    gap, rate = np.diff([*times, time.monotonic()]).max(), len(readings) / LISTENING
    rare = f"{rate:.0f} came in a second, up to {1000 * gap:.0f} ms apart."
    reused = any(
        isinstance(value, np.ndarray) and value.tobytes() != getattr(copy, name).tobytes()
        for reading, copy in zip(readings, copies, strict=True)
        for name, value in vars(reading).items()
    )
    faults = {
        "`read` returns soon": _too_slow(durations, LONGEST_READ),
        f"readings come at {1 / control_dt:.0f} Hz or more": (
            rare if rate * control_dt < 0.95 or gap > STALE_AFTER else None
        ),
        "a reading keeps its values": "a later `read` wrote to its arrays." if reused else None,
    }
    passed = [findings.add(name, fault) for name, fault in faults.items()]
    return all(passed)


def check_writes(driver: Driver, damping: MotorCommand, findings: Findings) -> bool:
    """From another thread during `read`, as when the loop hangs."""
    durations: list[float] = []
    faults: list[str | None] = []

    def write() -> None:
        for _ in range(40):
            began = time.monotonic()
            driver.write(damping)
            durations.append(time.monotonic() - began)
            time.sleep(TICK)

    thread = threading.Thread(target=lambda: faults.append(_fault_of(write)), daemon=True)
    thread.start()
    deadline = time.monotonic() + checks.PATIENCE
    while thread.is_alive() and time.monotonic() < deadline:
        driver.read()
        time.sleep(TICK)
    fault = (faults[0] or _too_slow(durations, LONGEST_WRITE)) if faults else "it hangs."
    return findings.add("`write` does not wait, and works from another thread", fault)


def check_motion(runtime: Runtime, findings: Findings) -> None:
    """Under every guard, it stands and then moves one joint at a time."""
    motors, clock = runtime.driver.motors, runtime.driver.options.clock
    middles = np.array([np.mean(motor.limits) for motor in motors])
    legs: list[list[tuple[float, Reading]]] = [[]]
    nudges: list[float] = []

    def script() -> Iterator[None]:
        undo = np.zeros(len(motors))
        for index in range(len(motors)):
            legs.append([legs[-1][-1]])
            nudges.append(np.copysign(NUDGE, middles[index] - legs[-1][0][1].joint_pos[index]))
            offsets = nudges[-1] * (np.arange(len(motors)) == index)
            runtime.nudge(offsets - undo)
            undo = offsets
            yield
        runtime.end()
        yield

    def observe(reading: Reading | None, _: MotorCommand | None) -> None:
        if reading and stops(reading):
            runtime.stop("remote")
        if runtime.trip:
            runtime.end()
        elif reading:
            legs[-1].append((clock(), reading))
            if runtime.status.standing:
                next(steps)

    steps = script()
    runtime.observers.append(observe)
    with ending_on_signals(runtime):
        runtime.begin()
        runtime.stand()
        runtime.run()
    trip = runtime.trip or Trip("stop", "")
    unfinished = trip.fault or next(steps, "finished") != "finished"
    if findings.add("it stands, and no guard trips", f"{trip.cause}." if unfinished else None):
        for index, motor in enumerate(motors):
            fault = _wrong_motion(legs[index + 1], index, nudges[index])
            findings.add(f"{motor.name} follows its target", fault)


def _wrong_motion(leg: Sequence[tuple[float, Reading]], index: int, nudge: float) -> str | None:
    moved = leg[-1][1].joint_pos[index] - leg[0][1].joint_pos[index]
    if not 0.3 < moved / nudge < 1.7:
        return f"it was told to move by {nudge:+.2f} rad, and moved by {moved:+.2f}."
    speeds: list[Floats] = [
        (later - time) * (one.joint_vel + other.joint_vel) / 2
        for (time, one), (later, other) in pairwise(leg)
    ]
    integral = np.sum(speeds, axis=0)[index]
    if not 0.5 < integral / moved < 2:
        return f"it moved by {moved:+.2f} rad, but its speeds add up to {integral:+.2f}."
    return None
