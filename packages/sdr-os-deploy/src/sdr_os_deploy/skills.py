"""Several policies of one robot, driven as one.

A policy takes over only from a state that it was trained for: the robot stands still, or, for
getting up, lies still. That is judged from the IMU and the joints alone. The owner calls `step`
once for each control step and passes on what the operator asks, never from two threads at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sdr_os_deploy import rotations
from sdr_os_deploy.clips import Clip
from sdr_os_deploy.kinds import Metadata, has_goal, kind_of, mismatch, widest_ranges
from sdr_os_deploy.stillness import LIMP_DRIFT, STILL_DRIFT, Stillness

STANDING_TILT, STANDING_OFFSET = 0.2, 0.35
"""rad: of the base from level, and of any joint from the default pose."""
FALLEN_TILT = 1.0
SLUMPED_SECONDS = 3.0
"""A robot is down, though it has not tipped over, once its joints have been further than
`STANDING_OFFSET` from the default pose on average for this long. On stairs, only a few are."""
RAMP_SECONDS = 1.5
"""For a commanded pose to cross its whole range."""
PATIENCE = 6.0
"""s. A request that has waited this long is dropped, so that it surprises nobody later."""
STAND = "stand"
PASSING = ("jump", "clip", "get-up")
"""The kinds of skill that are no mode to stay in."""


class Policy(Protocol):
    """An exported policy. Every array has a batch axis in front."""

    @property
    def metadata(self) -> Metadata: ...

    def start(self, batch: int) -> NDArray[np.float32]:
        """The zero state."""

    def __call__(
        self, readings: Mapping[str, NDArray[Any]], state: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The joint targets and the next state, from every input in `inputs_at_rest`."""


class SkillError(ValueError):
    """Policies that do not go together, or a request that cannot be met."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.cause, self.fix = cause, fix


@dataclass(frozen=True)
class SkillStatus:
    skill: str | None
    """The task of the policy that drives; None while the robot lies limp."""
    mode: str
    """What it does or is about to do: one of `Skills.modes`, but never `stand`."""
    waiting: bool
    """Whether `mode` waits for the robot to be still."""
    fallen: bool
    """Whether it is down, and not yet standing again."""
    note: str
    """Why the last request came to nothing, if it did."""
    played: float | None = None
    """How much of its clip the policy that drives has played, s; None if it has no clip."""


class Skills:
    _state: NDArray[np.float32]

    def __init__(self, policies: Sequence[Policy], level: ArrayLike | None = None) -> None:
        """The first gait is the one to start in. A single policy drives whatever happens.

        `level` is the `gravity` that a level robot reads. By default, the files say.
        """
        self.policies = _by_task(policies)
        self.kinds = {name: kind_of(each.metadata) for name, each in self.policies.items()}
        first = policies[0].metadata
        self.dt: float = first["control_dt"]
        self._level = first["inputs_at_rest"].get("gravity") if level is None else level
        self._imu_quat = first.get("imu_quat", rotations.IDENTITY) if level is None else None
        self._clips = {name: _clip_of(each.metadata) for name, each in self.policies.items()}
        self._postures = {
            posture: name
            for name, kind in self.kinds.items()
            if kind == "pose"
            for posture in self.policies[name].metadata["postures"]
            if posture not in (*self.policies, STAND)
        }
        order = ("gait", "pose", "other", "clip", "jump", "get-up")
        self._first = min(self.kinds, key=lambda name: order.index(self.kinds[name]))
        self.get_up = next((name for name, kind in self.kinds.items() if kind == "get-up"), None)
        """The mode that gets the robot up, if there is one."""
        self.reset()

    @property
    def modes(self) -> tuple[str, ...]:
        """What can be asked for: each task's name, each posture, and `stand`."""
        return (*self.policies, *self._postures, STAND)

    @property
    def metadata(self) -> Metadata:
        """Of the policy that gave the last targets: its gains and limits go with them."""
        return self.policies[self._skill].metadata

    @property
    def guards_off(self) -> frozenset[str]:
        """A robot that lies limp may lie any way up."""
        return frozenset(["tilt"] if self._limp else self.metadata.get("guards_off", ()))

    @property
    def clip(self) -> Clip | None:
        """Of the policy that drives."""
        return None if self._limp else self._clips[self._skill]

    @property
    def clip_left(self) -> float:
        """How much of it is still to play, s."""
        return max(0.0, round(self.clip.seconds - self._elapsed, 6)) if self.clip else 0.0

    @property
    def expected_joint_pos(self) -> NDArray[Any] | None:
        """Where a clip has the joints now."""
        return self.clip.at(self._elapsed)[1] if self.clip else None

    @property
    def expected_gravity(self) -> ArrayLike | None:
        """What the robot should read now: that it is level, unless a clip has it lean."""
        if not self.clip or self._level is None:
            return self._level
        mounting = rotations.IDENTITY if self._imu_quat is None else self._imu_quat
        return rotations.gravity(rotations.multiply(self.clip.at(self._elapsed)[0], mounting))

    @property
    def kept(self) -> dict[str, tuple[float, ...]]:
        """The commands that stay in force without being repeated: an arm's goal."""
        goal = self.commanded.get("goal") if has_goal(self.metadata) else None
        return {} if goal is None else {"goal": tuple(np.asarray(goal, float).tolist())}

    @property
    def input_ranges(self) -> dict[str, list[tuple[float, float]]]:
        return widest_ranges([policy.metadata for policy in self.policies.values()])

    @property
    def status(self) -> SkillStatus:
        skill = None if self._limp else self._skill
        waiting = self._mode == self.get_up if self._limp else self._wanted != self._skill
        played = round(self.clip.seconds - self.clip_left, 3) if self.clip else None
        return SkillStatus(
            skill, self._mode, waiting or self._again, self._fallen, self._note, played
        )

    def reset(self, lying: bool = False) -> None:
        """Start again, standing; or `lying` limp until it is asked to get up."""
        self._home = self._mode = self._first
        self._stillness, self._note = Stillness(self.dt), ""
        self._height = self._waited = self._slumped = 0.0
        self._hand_to(self._first)
        self._limp = self._fallen = lying
        self.commanded: dict[str, ArrayLike] = {}
        """The commands that the policy got in the last step. Those left out were at rest."""

    def ask(self, mode: str, height: float | None = None) -> None:
        """Change to a mode as soon as that is safe. `stand` goes back to the last gait.

        `height` is that of a jump, m; by default, the middle of its range.
        """
        if mode not in self.modes:
            raise SkillError(
                f"no skill is called '{mode[:40]}'.", f"Choose from {', '.join(self.modes)}."
            )
        if self._fallen and mode != self.get_up:
            fix = f"Ask for {self.get_up} first." if self.get_up else "It has no skill to get up."
            raise SkillError("the robot has fallen.", fix)
        if self.clip_left:
            raise SkillError(
                f"the robot is in the middle of its clip, with {self.clip_left:.1f} s to go.",
                "It can keep its balance only by going on, and stands when the clip ends.",
            )
        kind = self.kinds.get(mode)
        self._again = kind == "clip" and mode == self._skill
        self._height = self._checked_height(mode, height) if kind == "jump" else 0.0
        if kind == "gait":
            self._home = mode
        self._mode, self._waited, self._note = self._home if mode == STAND else mode, 0.0, ""

    def cancel(self) -> None:
        """For a stop: drop what has not begun, and give up getting up. A jump or a clip goes on."""
        if self._fallen:
            self._go_limp()
        elif self._wanted != self._skill or self.kinds[self._skill] == "jump" or self._again:
            self._stay()

    def replace(self, policy: Policy) -> None:
        """Put in another checkpoint of a task. They share their state, so it goes on in stride."""
        task = policy.metadata["task"]
        if task == self._skill and policy.start(1).shape != self._state.shape:
            self._state = policy.start(1)
        self.policies[task], self._clips[task] = policy, _clip_of(policy.metadata)

    def step(
        self, readings: Mapping[str, ArrayLike], commands: Mapping[str, ArrayLike] | None = None
    ) -> NDArray[np.float32] | None:
        """The joint targets; or None while the robot lies limp, when its motors should only damp.

        Both arguments go by the names of the files' inputs, with no batch axis, and with joints in
        the files' order. `commands` are the operator's, such as `command` and `pose`. They are kept
        within the ranges of the policy that drives. An input that is left out is at rest, but an
        arm keeps its last goal.
        """
        measured = {name: np.asarray(value) for name, value in readings.items()}
        if "joint_pos" in measured:
            most_drift = LIMP_DRIFT if self._limp else STILL_DRIFT
            self._stillness.watch(measured["joint_pos"], measured.get("gyro", 0.0), most_drift)
        if len(self.policies) > 1 or self._limp:
            self._supervise(measured)
        if self.clip and not self.clip_left:
            self._after_clip(measured)
        self.commanded = {} if self._limp else self._commands(commands or {})
        if self._limp:
            return None
        self._elapsed += self.dt
        ranges = self.metadata["input_ranges"]
        given = {name: value for name, value in measured.items() if name not in ranges}
        inputs = {
            name: np.array([self.commanded.get(name, given.get(name, rest))], np.float32)
            for name, rest in self.metadata["inputs_at_rest"].items()
        }
        targets, self._state = self.policies[self._skill](inputs, self._state)
        return np.asarray(targets[0])

    @property
    def _wanted(self) -> str:
        return self._postures.get(self._mode, self._mode)

    def _supervise(self, measured: Mapping[str, NDArray[Any]]) -> None:
        tilt = self._tilt(measured)
        if tilt > FALLEN_TILT and "tilt" not in self.guards_off:
            self._go_limp()
        offsets = np.abs(measured["joint_pos"] - self.metadata["default_joint_pos"])
        still, stands = self._stillness.still, self._stands(measured)
        is_slumped = self._mode == self.get_up and offsets.mean() > STANDING_OFFSET
        self._slumped = self._slumped + self.dt if is_slumped else 0.0
        if self._limp:
            if self._mode == self.get_up:
                self._wait_for(still, "lie still")
        elif self.kinds[self._skill] == "get-up" and self._mode == self._skill:
            if stands:
                self._mode, self._fallen = self._home, False
            elif self._elapsed > PATIENCE and (self._fallen or tilt > FALLEN_TILT):
                self._go_limp()
                self._note = "It could not get up."
        elif self._wanted != self._skill:
            if self.get_up and self._slumped > SLUMPED_SECONDS:
                self._go_limp()
                self._mode, self._waited = self.get_up, 0.0
            else:
                self._wait_for(stands and not self._busy, "stand still")

    def _stands(self, measured: Mapping[str, NDArray[Any]]) -> bool:
        offsets = np.abs(measured["joint_pos"] - self.metadata["default_joint_pos"])
        is_upright = self._tilt(measured) < STANDING_TILT and offsets.max() < STANDING_OFFSET
        return bool(self._stillness.still and is_upright)

    def _after_clip(self, measured: Mapping[str, NDArray[Any]]) -> None:
        """Its policy stands until it plays again, or until the skill before it takes over."""
        if self._again:
            self._wait_for(self._stands(measured), "stand still")
        elif self._mode == self._skill:
            self._mode = self._home

    def _wait_for(self, ready: bool, state: str) -> None:
        self._waited += self.dt
        if ready:
            self._hand_to(self._wanted)
        elif self._waited > PATIENCE:
            self._note = f"It did not {state}, so it could not change to {self._mode}."
            self._stay()

    def _hand_to(self, skill: str) -> None:
        policy = self.policies[skill]
        self._skill, self._state, self._limp = skill, policy.start(1), False
        self._elapsed = self._waited = 0.0
        self._pose = self._rest = np.array(policy.metadata["inputs_at_rest"].get("pose", ()))
        self._jumped_at: float | None = None
        self._again = False
        # The robot has yet to show that it is still under this policy.
        self._stillness.restart()

    def _go_limp(self) -> None:
        self._limp = self._fallen = True
        self._mode, self._height, self._again = self._home, 0.0, False
        self._stillness.restart()

    def _stay(self) -> None:
        """Forget the request."""
        kind, self._height, self._again = self.kinds[self._skill], 0.0, False
        if kind == "gait":
            self._home = self._skill
        self._mode = self._home if self._limp or kind in PASSING else self._skill
        self._waited = 0.0

    @property
    def _busy(self) -> bool:
        return self._jumped_at is not None or not np.array_equal(self._pose, self._rest)

    def _tilt(self, measured: Mapping[str, NDArray[Any]]) -> float:
        if (expected := self.expected_gravity) is None or "gravity" not in measured:
            return 0.0
        down = measured["gravity"]
        return float(np.arccos(np.clip(down @ expected / np.linalg.norm(down), -1.0, 1.0)))

    def _commands(self, wanted: Mapping[str, ArrayLike]) -> dict[str, ArrayLike]:
        kind, ranges = self.kinds[self._skill], self.metadata["input_ranges"]
        given: dict[str, ArrayLike] = {}
        if self._mode == self._skill:
            for name in wanted.keys() & ranges.keys():
                given[name] = np.clip(wanted[name], *np.transpose(ranges[name]))
        given = {**self.kept, **given}
        if kind != "gait" and self._wanted != self._skill and self._busy:
            self._stillness.restart()
        if kind == "pose":
            posture = self.metadata["postures"].get(self._mode)
            given["pose"] = self._ramp(given.get("pose", posture or self._rest), ranges["pose"])
        elif kind == "jump" and (self._height or self._jumped_at is not None):
            given["jump"] = [self._jump()]
        return given

    def _ramp(self, goal: ArrayLike, ranges: ArrayLike) -> NDArray[Any]:
        """In a straight line, since the poses between two that it can hold are ones it can too."""
        way = np.subtract(goal, self._pose)
        steps = np.max(np.abs(way) / np.maximum(np.ptp(ranges, axis=1), 1e-6)) * RAMP_SECONDS
        steps /= self.dt
        self._pose = np.array(goal, float) if steps <= 1 else self._pose + way / steps
        return self._pose

    def _jump(self) -> float:
        if self._jumped_at is None:
            if self._mode != self._skill:
                return 0.0
            if not self._stillness.still:
                self._waited += self.dt
                if self._waited > PATIENCE:
                    self._note = "It did not stand still, so it could not jump."
                    self._stay()
                return 0.0
            self._jumped_at, self._trigger, self._height = self._elapsed, self._height, 0.0
        if self._elapsed - self._jumped_at < self.metadata["jump_seconds"]:
            return self._trigger
        self._jumped_at, self._waited = None, 0.0
        self._stillness.restart()
        if self._mode == self._skill:
            self._mode = self._home
        return 0.0

    def _checked_height(self, skill: str, height: float | None) -> float:
        if self._jumped_at is not None:
            raise SkillError("the robot is in the middle of a jump.")
        low, high = self.policies[skill].metadata["jump_heights"]
        if height is not None and not low <= height <= high:
            raise SkillError("that height is out of range.", f"It jumps {low:g} to {high:g} m.")
        return float((low + high) / 2 if height is None else height)


def _clip_of(metadata: Metadata) -> Clip | None:
    try:
        return Clip(metadata) if kind_of(metadata) == "clip" else None
    except (KeyError, TypeError, ValueError):
        raise SkillError(
            f"the clip of '{metadata['task']}' is damaged.", "Export it again."
        ) from None


def _by_task(policies: Sequence[Policy]) -> dict[str, Policy]:
    if not policies:
        raise SkillError("there is no policy to run.")
    named: dict[str, Policy] = {}
    for policy in policies:
        first, task = policies[0].metadata, policy.metadata["task"]
        if task in named:
            raise SkillError(f"two policies are for the task '{task}'.", "Give one of them.")
        if key := mismatch(first, policy.metadata):
            raise SkillError(
                f"'{first['task']}' and '{task}' differ in their `{key}`.",
                "Train every skill on the same robot.",
            )
        named[task] = policy
    return named
