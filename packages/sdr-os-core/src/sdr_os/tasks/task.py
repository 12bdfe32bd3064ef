"""A task: tables of small named terms, and the declarations around them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar, get_args

import numpy as np

from sdr_os.api import Array, InputError, Robot, Section
from sdr_os.api.engine import EXACT_STEP
from sdr_os.api.robot import Sensor
from sdr_os.errors import suggest
from sdr_os.sim.motors import LONGEST_DELAY
from sdr_os.tasks.state import State
from sdr_os.tasks.terrain import Course
from sdr_os.tasks.wiring import Block, Clock, History, Ramp, Reading, Stepping, Wiring

Term = Callable[[State], Array]
Function = TypeVar("Function", bound=Callable[..., Array])
Range = tuple[float, float]

SENSOR_NOISE = {"gyro": 0.2, "gravity": 0.05, "joint_pos": 0.01, "joint_vel": 1.5}
"""Half the width of the uniform noise on a legged robot's sensors."""
EASING = 0.25
"""The time constant of a ramp's end, as a share of its length. A robot lags behind its command,
and has to go on stepping until it has slowed down too."""


def symmetric(term: Function) -> Function:
    """Mark a term that gives the same value for a motion and for its left-right mirror image."""
    term.symmetric = True  # type: ignore[attr-defined]
    return term


class Reward:
    """A term of shape (N,), its weight per second, and the values of its parameters."""

    def __init__(self, term: Callable[..., Array], weight: float, **parameters: Any) -> None:
        self.term = term
        self.weight = weight
        self.parameters = parameters

    def __call__(self, state: State) -> Array:
        return self.term(state, **self.parameters)


@dataclass(frozen=True, kw_only=True)
class Command:
    """An input that a person sets on the robot, and that training draws at random."""

    ranges: tuple[Range, ...]
    rest: tuple[float, ...]
    """Its value when nothing is asked, which tests use for commands that they do not know."""
    mirror_signs: tuple[int, ...] | None = None
    """What each part is multiplied by in the mirror image; None if it has none."""
    part_at_rest: float = 0.25
    """The chance that a part is drawn at rest."""
    all_at_rest: float = 0.1
    seconds: float = 4.0
    """How long one lasts, on average."""
    ramp_seconds: float = 0.0
    """It changes no faster than from rest to the end of its range in this time, and eases into
    its new value. The exported graph applies this too."""

    def __post_init__(self) -> None:
        parts = np.shape(self.rest)
        signs = self.rest if self.mirror_signs is None else self.mirror_signs
        if len(parts) != 1 or np.shape(self.ranges) != (*parts, 2) or np.shape(signs) != parts:
            raise InputError(
                "a Command's ranges, rest and mirror_signs must each have one entry for each part.",
                "For one part, write ranges=((low, high),) and rest=(value,).",
            )

    def ramp(self, dt: float) -> Ramp:
        """For steps of `dt` seconds."""
        spans = zip(self.ranges, self.rest, strict=True)
        reach = [max(rest - low, high - rest, 0.01) for (low, high), rest in spans]
        pace = dt / self.ramp_seconds
        return Ramp(share=min(1.0, pace / EASING), most=tuple(each * pace for each in reach))


@dataclass(frozen=True, kw_only=True)
class Randomisation:
    """How environments and episodes differ. The defaults vary nothing."""

    friction: Range = (0.8, 0.8)
    payload: Range = (0.0, 0.0)
    """As a share of the robot's mass."""
    delay: Range = (0.0, 0.0)
    joint_drag: Range = (0.0, 0.0)
    """Factor on the description's joint friction; draws below 0 give none."""
    motor_curve: float = 0.0
    """The share of environments whose torque falls with speed."""
    noise: Mapping[str, float] = field(default_factory=dict)
    """Half the width of the uniform noise, by sensor."""
    push_speed: float = 0.0
    """The largest sudden change of the base's velocity along x and y, m/s."""
    push_seconds: float = 5.0
    """Average time between pushes."""
    start_joints: float = 0.0
    """How far driven joints start from the standing pose."""
    start_passive: float = 0.0
    """How far passive joints start from zero."""

    def __post_init__(self) -> None:
        for name in ("friction", "payload", "delay", "joint_drag"):
            span = getattr(self, name)
            if np.shape(span) != (2,) or not span[0] <= span[1]:
                raise InputError(f"the randomised {name} is {span}.", "Write (lowest, highest).")
        if self.delay[0] < 0 or self.delay[1] > LONGEST_DELAY:
            fix = f"Keep it from 0 to {LONGEST_DELAY} s."
            raise InputError(f"the randomised delay is {self.delay}.", fix)
        for name in sorted({*self.noise} - {*get_args(Sensor)}):
            fix = suggest(name, get_args(Sensor))
            raise InputError(f"there is noise for '{name}', which is no sensor.", fix)


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    """The registered task whose test this one must pass; a derived task keeps it."""
    robot: Robot
    actor: tuple[Block, ...]
    critic: Mapping[str, Term] = field(default_factory=dict)
    """What only the critic sees as well, each of shape (N, columns)."""
    rewards: Mapping[str, Reward]
    reward_floor: float | None = None
    """The least that the terms may add up to. At 0, ending an episode early never pays."""
    terminations: Mapping[str, Term]
    """Each gives a boolean (N,)."""
    metrics: Mapping[str, Term] = field(default_factory=dict)
    """Figures of shape (N,) whose averages are logged."""
    commands: Mapping[str, Command] = field(default_factory=dict)
    randomisation: Randomisation = field(default_factory=Randomisation)
    smoothing: float = 0.0
    """The share of the previous action that stays in the next one."""
    stepping: Stepping | None = None
    """A pattern that the actor corrects. It runs only if the actor has a `Clock`."""
    course: Course | None = None
    """None for level ground."""
    episode_seconds: float = 10.0
    control_dt: float = 0.02
    substeps: int = 2
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Learning settings that suit this task on this robot, by dotted name."""

    def __post_init__(self) -> None:
        if not self.rewards:
            raise InputError("the task has no reward terms.")
        for name, reward in self.rewards.items():
            if not isinstance(reward, Reward):
                raise InputError(f"'{name}' is not a Reward.", f"Write Reward({name}, weight).")
        if self.control_dt <= 0 or round(self.control_dt / EXACT_STEP, 6) % 1:
            raise InputError(f"control_dt is {self.control_dt}, not a multiple of 2 ms.")

    def with_rewards(self, /, **rewards: Reward) -> Self:
        """A copy with these terms added, or in place of those with the same names."""
        return replace(self, rewards={**self.rewards, **rewards})

    def reweighted(self, /, **weights: float) -> Self:
        """A copy with new weights for existing terms. A weight of 0 removes its term."""
        rewards = dict(self.rewards)
        for name, weight in weights.items():
            if name not in rewards:
                raise InputError(f"the task has no reward '{name}'.", suggest(name, self.rewards))
            rewards[name] = Reward(rewards[name].term, weight, **rewards[name].parameters)
        return replace(self, rewards={name: each for name, each in rewards.items() if each.weight})

    def with_command(self, name: str, command: Command, scale: float = 1.0) -> Self:
        """A copy with one more command, which the actor sees and the exported file takes."""
        actor = (*self.actor, Reading(name=name, scale=scale))
        return replace(self, commands={**self.commands, name: command}, actor=actor)

    def wiring(self) -> Wiring:
        """The actor's declaration with this robot's figures; refused if no robot could run it."""
        robot = self.robot
        defaults = tuple(joint.default for joint in robot.joints)
        at_rest = {
            "gyro": (0.0, 0.0, 0.0),
            "gravity": (0.0, 0.0, -1.0),
            "joint_pos": defaults,
            "joint_vel": (0.0,) * len(defaults),
            "passive_pos": (0.0,) * len(robot.passive),
            "passive_vel": (0.0,) * len(robot.passive),
        }
        known: dict[str, tuple[float, ...]] = {name: at_rest[name] for name in robot.sensors}
        known |= {name: command.rest for name, command in self.commands.items()}
        names = [_input_of(block) for block in self.actor]
        for name in names:
            if name is not None and name not in known:
                raise InputError(
                    f"the observation '{name}' cannot be exported: no sensor gives it.",
                    f"The actor may see {', '.join(known)}. Give anything else to the critic.",
                )
        return Wiring(
            inputs={name: known[name] for name in names if name},
            ramps={
                name: command.ramp(self.control_dt)
                for name, command in self.commands.items()
                if command.ramp_seconds and name in names
            },
            blocks=self.actor,
            default_targets=defaults,
            action_scale=tuple(joint.action_scale for joint in robot.joints),
            smoothing=self.smoothing,
            stepping=self.stepping if any(isinstance(b, Clock) for b in self.actor) else None,
            control_dt=self.control_dt,
        )


def _input_of(block: object) -> str | None:
    if not isinstance(block, Section):
        raise InputError(
            f"the observation '{getattr(block, '__name__', block)}' cannot be exported.",
            "The actor takes Reading, History, Clock and LastAction. Give code to the critic.",
        )
    if isinstance(block, Reading | History):
        return block.name
    return "command" if isinstance(block, Clock) else None
