"""The states, and the loop that takes each reading to a command.

`run` keeps the loop on a thread of its own and watches it, so that a loop that hangs still ends in
damping. Every other public method may be called from any thread. A request that cannot be met
raises `RefusedError` and changes nothing.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from sdr_os_deploy import guards, rotations
from sdr_os_deploy.checks import first_reading, measured_inputs
from sdr_os_deploy.driver import Driver, Floats, MotorCommand, Reading, State
from sdr_os_deploy.errors import RefusedError
from sdr_os_deploy.guards import OVERRUN_AFTER, STALE_AFTER, Trip
from sdr_os_deploy.joints import Joints, Ramp
from sdr_os_deploy.seat import QUIET_AFTER, Commands, Seat
from sdr_os_deploy.skills import STAND, SkillError, Skills
from sdr_os_deploy.status import Status

logger = logging.getLogger(__name__)

TICK = 0.005
"""s. Guards and torque limits see readings this often, which is more often than a policy does."""
MOST_LOST, FORGIVEN = 0.15, 0.2
"""The s of control steps that a slow loop may miss, and the s of those forgotten in each s."""
OFF_POSE = 0.5
"""rad. A joint that ends the ramp this far from its target is blocked, or its motor is dead."""
LAST_DAMPING, SETTLED = (0.3, 3.0), 0.2
"""Before it exits, it damps for between these s, until no joint moves faster than this, rad/s."""
LOW_BATTERY = 0.2

Observer = Callable[[Reading | None, MotorCommand | None], None]


class Runtime:
    def __init__(self, driver: Driver, skills: Skills, reading: Reading) -> None:
        """The driver has connected, and given this reading."""
        self.driver, self.skills, self._clock = driver, skills, driver.options.clock
        self.observers: list[Observer] = []
        """Called by the loop after each tick, with what it read and sent. None may wait."""
        self.faulted = False
        """Whether a guard has ever tripped on something that went wrong."""
        self.steps = 0
        """How often the policy has been called."""
        self._joints = {
            task: Joints(driver.motors, policy.metadata) for task, policy in skills.policies.items()
        }
        self._level = np.array(skills.metadata["inputs_at_rest"].get("gravity", (0, 0, -1)), float)
        self._imu_quat = skills.metadata.get("imu_quat", rotations.IDENTITY)
        self._state: State = "passive"
        self._trip: Trip | None = None
        """While this is set, the state is damping whatever `_state` says."""
        inputs = {name for x in skills.policies.values() for name in x.metadata["inputs_at_rest"]}
        self._needed = sorted(guards.arrays(reading).keys() & {"quat", *inputs})
        self._reading, self._unsound, self._seat = reading, guards.unsound(reading), Seat()
        self._read_at = self._ticked_at = self._sent_at = self._due = self._clock()
        self._ramp = Ramp(reading.joint_pos, reading.joint_pos, self._due)
        self._targets: Floats | None = None
        self._run_next = self._halted = self._warned = self._begun = self._done = False
        self._lost, self._clip_watch = 0.0, guards.ClipWatch()
        self._ended_at: float | None = None
        # A stop must get through while a step or a write hangs, so it waits for neither of these.
        self._stepping, self._writing = threading.RLock(), threading.Lock()
        self._latching = threading.RLock()

    @property
    def state(self) -> State:
        return "damping" if self._trip else self._state

    @property
    def takes_commands(self) -> bool:
        """Whether a policy runs, which is neither getting up nor told to stand still."""
        return self.state == "policy" and not self._halted and not self.skills.status.fallen

    @property
    def trip(self) -> Trip | None:
        return self._trip

    @property
    def status(self) -> Status:
        now, reading, state, names = self._clock(), self._reading, self.state, self._active.names
        heat, quat = reading.temperatures, reading.quat
        if quat is not None:
            quat = rotations.multiply(quat, rotations.inverse(self._imu_quat))
        return Status(
            state=state,
            standing=state == "stand" and now >= self._ramp.ends_at,
            real=self.driver.real,
            trip=self._trip,
            skills=self.skills.status if state == "policy" else None,
            source=self._seat.source(now),
            commands={**self.skills.kept, **self._seat.commands(now)},
            reading_age=now - self._read_at,
            battery=reading.battery,
            temperatures={} if heat is None else dict(zip(names, heat.tolist(), strict=True)),
            joint_pos=dict(zip(names, reading.joint_pos.tolist(), strict=True)),
            base_quat=None if quat is None else tuple(quat.tolist()),
        )

    def begin(self) -> None:
        """Once the driver has taken control. Until then nothing is sent, and no request is met."""
        self._take(first_reading(self.driver), self._clock())
        self._begun = True

    def stand(self) -> None:
        """Ramp to the start pose. A policy that runs keeps the balance, and takes no commands."""
        with self._request() as (state, trip):
            self._run_next = False
            if state == "policy":
                self.skills.ask(STAND)
                self._halted = True
                self._seat.vacate()
                logger.info("policy: standing still until `run`.")
            elif state != "stand":
                self._require_fit(trip)
                self.skills.reset()
                self._enter("stand", trip)

    def nudge(self, offsets: Floats) -> None:
        """In the state stand, ramp on by these angles. It is for checking a driver."""
        with self._request() as (state, _):
            if state == "stand":
                now = self._clock()
                self._ramp = Ramp(self._ramp.at(now), self._ramp.end + offsets, now)

    def start_policy(self) -> None:
        """From stand, once the ramp has ended. A lone skill that gets up needs no stand.

        A clip that has ended plays again.
        """
        with self._request() as (state, _):
            if state == "stand":
                self._run_next = True
            elif state == "policy":
                if self.skills.clip and self.skills.status.mode == self.skills.status.skill:
                    self.skills.ask(self.skills.status.mode)
                self._halted = False
            elif list(self.skills.policies) == [self.skills.get_up]:
                self.choose(str(self.skills.get_up))
            else:
                raise RefusedError("the robot is not standing.", "Ask for `stand` first.")

    def choose(self, mode: str, height: float | None = None) -> None:
        """One of `skills.modes`. Getting up may begin from passive, or after a fall."""
        with self._request() as (state, trip):
            if state == "policy":
                self.skills.ask(mode, height)
                self._halted = False
            elif mode == self.skills.get_up and state != "stand":
                self._require_fit(None if trip and trip.guard == "tilt" else trip, off=["tilt"])
                self.skills.reset(lying=True)
                self.skills.ask(mode)
                self._enter("policy", trip)
            else:
                raise RefusedError("no policy is running.", "Ask for `stand`, and then for `run`.")

    def reset(self) -> None:
        """Acknowledge a guard. The motors go on damping, but `stand` is accepted again."""
        with self._request() as (_, trip), self._latching:
            if trip and trip.fault and self._trip is trip:
                self._trip = Trip("stop", f"the guard {trip.guard} was reset")
                logger.info("damping: %s.", self._trip.cause)

    def drive(self, source: str, commands: Commands, lasts: float = QUIET_AFTER) -> bool:
        """Whether they count: a policy must run, and no other source may be driving it."""
        with self._stepping:
            if self.state != "policy" or self._halted:
                return False
            return self._seat.offer(source, commands, self._clock(), lasts)

    def cancel(self) -> None:
        """Drop a change of skill, or a start of the policy, that has not begun."""
        with self._stepping:
            self._run_next = False
            if self.state == "policy":
                self.skills.cancel()

    def stop(self, source: str) -> None:
        self.latch(Trip("stop", f"stopped from the {source}"))

    def end(self, trip: Trip | None = None) -> None:
        """Damp until the robot has settled, and then let `run` return."""
        if self._ended_at is None:
            self._ended_at = self._clock()
        self.latch(trip or Trip("stop", "the program is ending"))

    def latch(self, trip: Trip) -> None:
        with self._latching:
            before = self._trip
            counts = before is None or trip.outranks(before)
            # Always a new object, so that a request which began earlier cannot clear it.
            self._trip = replace(before if before and not counts else trip)
            self.faulted |= trip.fault
            self._seat.vacate()
        if counts and trip.fault:
            logger.error("damping: the guard %s tripped: %s.", trip.guard, trip.cause)
        elif counts:
            logger.info("damping: %s.", trip.cause)

    def run(self) -> None:
        """Until `end`."""
        self._ticked_at = self._clock()
        loop = threading.Thread(target=self._loop, name="control loop", daemon=True)
        loop.start()
        try:
            while not self._has_ended():
                time.sleep(TICK)
                self.watch()
        except BaseException as error:
            self.end(_caught(error))
            self._send(self._active.damping)
            raise
        finally:
            self._done = True
            loop.join(OVERRUN_AFTER)

    def watch(self) -> None:
        """Stands in for a loop that has stopped ticking."""
        self._check_pace()
        if self._trip and self._clock() - self._sent_at > 3 * TICK:
            self._send(self._active.damping)

    def tick(self) -> None:
        """Read, decide and send, once."""
        reading = command = None
        try:
            reading = self.driver.read()
            with self._stepping:
                command = self._decide(reading)
        except BaseException as error:
            self.latch(_caught(error))
        command = self._send(command)
        for observer in self.observers:
            try:
                observer(reading, command)
            except BaseException as error:
                self.latch(_caught(error))

    @property
    def _active(self) -> Joints:
        return self._joints[self.skills.metadata["task"]]

    def _loop(self) -> None:
        due = time.monotonic()
        while not self._done:
            self.tick()
            now = time.monotonic()
            due = max(due + TICK, now)
            time.sleep(due - now)

    def _has_ended(self) -> bool:
        if self._ended_at is None:
            return False
        damped, (least, most) = self._clock() - self._ended_at, LAST_DAMPING
        return damped > most or (damped > least and np.abs(self._reading.joint_vel).max() < SETTLED)

    def _check_pace(self) -> None:
        late = self._clock() - self._ticked_at
        if late > OVERRUN_AFTER and self.state in ("stand", "policy"):
            self.latch(Trip("overrun", f"the loop stood still for {late * 1000:.0f} ms"))

    def _send(self, command: MotorCommand | None) -> MotorCommand | None:
        if not self._writing.acquire(timeout=TICK):
            return None
        try:
            if self._trip:
                command = self._active.damping
            if command and self._begun:
                self.driver.write(command)
                self._sent_at = self._clock()
            return command
        except BaseException as error:
            self.latch(_caught(error))
            return None
        finally:
            self._writing.release()

    def _decide(self, reading: Reading | None) -> MotorCommand | None:
        self._check_pace()
        now = self._ticked_at = self._clock()
        if reading:
            self._take(reading, now)
        if self.state not in ("stand", "policy"):
            return None
        if trip := self._unfit(self.skills.guards_off if self._state == "policy" else ()):
            self.latch(trip)
        if trip or not reading:
            return None
        if self._run_next and now >= self._ramp.ends_at:
            self._leave_stand(now)
        if self._state == "stand":
            return self._active.command("stand", self._ramp.at(now), reading)
        if now >= self._due - TICK / 2:
            self._step(reading, now)
        if self._targets is None or self._trip:
            return self._active.damping
        targets = self._active.merge(self._ramp.at(now), self._targets)
        return self._active.command("policy", targets, reading)

    def _take(self, reading: Reading, now: float) -> None:
        self._unsound = guards.unsound(reading, self._needed)
        if not self._unsound:
            self._reading, self._read_at = reading, now
        if reading.battery is not None and reading.battery < LOW_BATTERY and not self._warned:
            self._warned = True
            logger.warning("the battery is at %.0f%%.", 100 * reading.battery)

    def _unfit(self, off: Sequence[str] | frozenset[str]) -> Trip | None:
        if self._unsound:
            return self._unsound
        if (age := self._clock() - self._read_at) > STALE_AFTER:
            return Trip("stale", f"the robot has sent no new reading for {age * 1000:.0f} ms")
        follows_clip = self.state == "policy" and self.skills.clip
        level = self.skills.expected_gravity if follows_clip else None
        level = self._level if level is None else np.asarray(level)
        return guards.beyond_limits(self._reading, self._active, level, off)

    def _leave_stand(self, now: float) -> None:
        self._run_next, errors = False, np.abs(self._reading.joint_pos - self._ramp.end)
        if errors.max() > OFF_POSE:
            name = self._active.names[errors.argmax()]
            logger.warning("no policy starts: %s is %.2f rad from its pose.", name, errors.max())
            return
        self._state, self._due = "policy", now
        logger.info("policy: %s is running.", self.skills.metadata["task"])

    def _step(self, reading: Reading, now: float) -> None:
        skills, late = self.skills, now - self._due
        self._lost = max(0.0, self._lost - FORGIVEN * skills.dt)
        if late > skills.dt:
            # Steps that were missed are not made up for in a burst.
            self._lost, self._due = self._lost + late, now
        self._due += skills.dt
        if self._lost > MOST_LOST:
            self.latch(Trip("overrun", f"the loop cannot keep to {1 / skills.dt:.0f} Hz"))
            return
        inputs, before = measured_inputs(reading), skills.status
        for name in ("joint_pos", "joint_vel"):
            inputs[name] = inputs[name][self._active.driven]
        targets = skills.step(inputs, self._seat.commands(now))
        self._targets, after = None if targets is None else targets.astype(float), skills.status
        self.steps += 1
        if targets is not None and not np.isfinite(targets).all():
            self.latch(Trip("non_finite", "the policy's target is not a number"))
        if after.note and after.note != before.note:
            logger.warning("%s", after.note)
        if after.skill is None and not after.waiting:
            self.latch(Trip("stop", "the robot is down"))
        elif after.skill and after.skill != before.skill:
            logger.info("policy: %s is running.", after.skill)
        self._watch_clip(inputs["joint_pos"], before.played)

    def _watch_clip(self, joint_pos: Floats, played_before: float | None) -> None:
        skills, played = self.skills, self.skills.status.played
        expected = None if "off_clip" in skills.guards_off else skills.expected_joint_pos
        errors = None if expected is None else joint_pos - expected
        if trip := self._clip_watch.step(errors, skills.metadata["joints"], skills.dt):
            self.latch(trip)
        if not (clip := skills.clip) or played == played_before:
            return
        if not played_before or (played or 0.0) < played_before:
            logger.info("policy: playing %r, for %.1f s.", clip.name[:80], clip.seconds)
        elif not skills.clip_left:
            word = "run" if len(skills.policies) == 1 else skills.metadata["task"]
            logger.info("policy: the clip has ended, and it stands. `%s` plays it again.", word)

    @contextmanager
    def _request(self) -> Iterator[tuple[State, Trip | None]]:
        with self._stepping:
            trip = self._trip
            if not self._begun or self._ended_at is not None:
                raise RefusedError(f"the program is {'ending' if self._begun else 'starting'}.")
            try:
                yield "damping" if trip else self._state, trip
            except SkillError as error:
                raise RefusedError(error.cause, error.fix) from None

    def _require_fit(self, trip: Trip | None, off: Sequence[str] = ()) -> None:
        if trip and trip.fault:
            get_up = trip.guard == "tilt" and self.skills.get_up
            raise RefusedError(
                f"the guard {trip.guard} has tripped: {trip.cause}.",
                f"Ask for `{get_up}`, or set it upright and ask for `reset`."
                if get_up
                else "See to the cause, and then ask for `reset`.",
            )
        if unfit := self._unfit(off):
            get_up = unfit.guard == "tilt" and self.skills.get_up
            raise RefusedError(f"{unfit.cause}.", f"Ask for `{get_up}`." if get_up else "")

    def _enter(self, state: State, cleared: Trip | None) -> None:
        now, present = self._clock(), self._reading.joint_pos
        self._ramp = Ramp(present, self._active.start_pose(present), now)
        self._targets, self._due, self._ticked_at, self._lost = None, now, now, 0.0
        self._run_next = self._halted = False
        self._clip_watch = guards.ClipWatch()
        with self._latching:
            if self._trip is not cleared:
                raise RefusedError("it was stopped in the meantime.")
            self._state, self._trip = state, None
        if state == "stand":
            logger.info("stand: moving to the start pose in %.1f s.", self._ramp.ends_at - now)


def _caught(error: BaseException) -> Trip:
    said = getattr(error, "cause", None) or f"{type(error).__name__}: {error}"
    return Trip("exception", str(said).rstrip("."))
