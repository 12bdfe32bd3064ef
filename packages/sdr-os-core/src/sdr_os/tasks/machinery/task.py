"""A task: tables of small named terms, and the declarations around them."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal, Self, TypeVar, get_args

import numpy as np

from sdr_os.api import Array, Box, InputError, Robot, Section
from sdr_os.api.engine import EXACT_STEP
from sdr_os.api.robot import Sensor as RobotSensor
from sdr_os.errors import suggest
from sdr_os.tasks.machinery.actions import Actions
from sdr_os.tasks.machinery.commands import Command
from sdr_os.tasks.machinery.course import TERRAIN, Course
from sdr_os.tasks.machinery.following import Following, check_follower
from sdr_os.tasks.machinery.interface import (
    AnyBlock,
    ArmBlock,
    BaseError,
    Block,
    Clock,
    Deviation,
    Gait,
    History,
    InverseKinematics,
    Odometry,
    PolicyInterface,
    Reading,
    Reference,
    ReferencePose,
    Stepping,
    Trigger,
)
from sdr_os.tasks.machinery.randomisation import Randomisation
from sdr_os.tasks.machinery.sensors import Sensor, at_rest
from sdr_os.tasks.machinery.state import StartTerm, State, Term

Function = TypeVar("Function", bound=Callable[..., Array])

OWN_TEST = "own_test"
"""True in the metadata of a policy whose test is in its task's file."""
TERM_TABLES = ("critic", "terminations", "metrics", "starts", "disturbances", "curricula", "groups")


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
class Task:
    name: str
    """Without a test of its own, that of the registered task whose test it must pass."""
    robot: Robot
    actor: tuple[Block, ...]
    """What the policy observes."""
    odometry: Odometry | None = None
    """Observed as well, if the actor has a `Clock` and reads the gyro and the joints' positions."""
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
    sensors: Mapping[str, Sensor] = field(default_factory=dict)
    """What the actor may read beside the robot's own sensors and the commands."""
    actions: Actions = field(default_factory=lambda: Actions(within_limits=False))
    starts: Mapping[str, StartTerm] = field(default_factory=dict)
    """Each gets the state and the `Pose` so far, and gives a changed one. The first gets the
    standing pose, after the randomisation and the course have changed it."""
    reference_start: Term | None = None
    """Gives the step (N,) of the actions' `Reference` at which a new episode takes it up. By
    default, and always in the exported file, that is its first."""
    disturbances: Mapping[str, Term] = field(default_factory=dict)
    """Each gives what is added to the base's velocity before a step, (N, 3) in the world."""
    curricula: Mapping[str, Term] = field(default_factory=dict)
    """Each gives the level (N,) that `state.levels[name]` takes if the episode ends now."""
    groups: Mapping[str, Term] = field(default_factory=dict)
    """Further observation groups (N, columns), for a learner that asks for them by name."""
    bodies: tuple[str, ...] = ()
    """The bodies, sites and feet that terms read with `state.body`."""
    objects: tuple[Box, ...] = ()
    """Free objects, which starts place and terms read."""
    collisions: Literal["feet", "all"] = "feet"
    """Which shapes touch the ground in training."""
    self_collision: bool | tuple[tuple[str, str], ...] = False
    """Whether the robot's own parts collide in training; or which pairs of bodies do."""
    randomisation: Randomisation = field(default_factory=Randomisation)
    smoothing: float = 0.0
    """The share of the previous action that stays in the next one."""
    stepping: Stepping | Gait | None = None
    """A pattern that the actor corrects. It runs only if the actor has a `Clock`."""
    course: Course | None = None
    """None for level ground."""
    episode_seconds: float = 10.0
    control_dt: float = 0.02
    substeps: int = 2
    """Physics steps in a control step: the decimation."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """More for the exported file's metadata, in JSON's types."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Learning settings that suit this task on this robot, by dotted name."""

    def __post_init__(self) -> None:
        self._check_types()
        self._check_values()
        self._check_names()
        self.actions.check(self.robot)
        try:
            json.dumps(dict(self.metadata), allow_nan=False)
        except (TypeError, ValueError) as error:
            fix = "Use numbers, text, lists and dicts. An array has `tolist()`."
            raise InputError(f"the metadata cannot be written as JSON: {error}.", fix) from error

    @property
    def noise(self) -> dict[str, float]:
        """By sensor, in training. The randomisation's replaces a `Sensor`'s own."""
        own = {name: sensor.noise for name, sensor in self.sensors.items()}
        return own | {**self.randomisation.noise}

    @property
    def all_starts(self) -> dict[str, StartTerm]:
        course = {TERRAIN: self.course.start()} if self.course else {}
        return self.randomisation.starts() | course | {**self.starts}

    @property
    def all_disturbances(self) -> dict[str, Term]:
        return self.randomisation.disturbances() | {**self.disturbances}

    @property
    def all_curricula(self) -> dict[str, Term]:
        return ({TERRAIN: self.course.curriculum()} if self.course else {}) | {**self.curricula}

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

    def with_sensor(self, name: str, sensor: Sensor, scale: float = 1.0) -> Self:
        """A copy with one more sensor, which the actor sees and the exported file takes."""
        actor = (*self.actor, Reading(name=name, scale=scale))
        return replace(self, sensors={**self.sensors, name: sensor}, actor=actor)

    def interface(self) -> PolicyInterface:
        """The actor's declaration with this robot's figures; refused if no robot could run it."""
        robot, actions, inputs = self.robot, self.actions, self._inputs()
        objects = [
            {k: np.asarray(x).tolist() for k, x in vars(box).items()} for box in self.objects
        ]
        return PolicyInterface(
            inputs=inputs,
            ramps={
                name: command.ramp(self.control_dt)
                for name, command in self.commands.items()
                if command.ramp_seconds and name in inputs
            },
            blocks=self._blocks,
            default_targets=tuple(joint.default for joint in robot.joints),
            action_scale=actions.scales(robot),
            smoothing=self.smoothing,
            stepping=self._stepping() if "command" in inputs else None,
            control_dt=self.control_dt,
            acted=actions.indices(robot) if actions.joints else None,
            origin=actions.origin,
            limits=tuple(joint.limits for joint in robot.joints) if actions.within_limits else None,
            sensors={name: each.meaning for name, each in self.sensors.items() if name in inputs},
            metadata=({"objects": objects} if objects else {}) | dict(self.metadata),
        )

    wiring = interface
    """Its name in release 0.1.0."""

    @property
    def _has_clock(self) -> bool:
        return any(isinstance(block, Clock) for block in self.actor)

    @property
    def _blocks(self) -> tuple[Block, ...]:
        """Odometry must not bring back an input that a person has taken from the actor."""
        read = {self._input_of(block) for block in self.actor}
        if self.odometry and self._has_clock and {"command", "gyro", "joint_pos"} <= read:
            return (*self.actor, self.odometry)
        return tuple(self.actor)

    def _inputs(self) -> dict[str, tuple[float, ...]]:
        """Each raw input's value at rest."""
        own: dict[str, Command | Sensor] = {**self.commands, **self.sensors}
        known = at_rest(self.robot) | {name: each.rest for name, each in own.items()}
        names = [name for block in self.actor if (name := self._input_of(block))]
        for name in [name for name in names if name not in known]:
            raise InputError(
                f"the observation '{name}' cannot be exported: no sensor gives it.",
                f"The actor may see {', '.join(known)}. Declare anything else as a Sensor, "
                "or give it to the critic.",
            )
        if not self.actor:
            raise InputError("the actor observes nothing.", 'Give it Reading(name="joint_pos").')
        names += ["joint_pos"] if self.actions.origin == "present" else []
        names += BaseError.SENSORS * any(isinstance(x, BaseError) for x in self.actor)
        for block in (block for block in self.actor if isinstance(block, ArmBlock)):
            self._check_arm_block(block, known)
            names.append("joint_pos")
        return {name: known[name] for name in names}

    def _input_of(self, block: object) -> str | None:
        if not isinstance(block, AnyBlock):
            raise InputError(
                f"the observation '{getattr(block, '__name__', block)}' cannot be exported.",
                "The actor takes blocks such as Reading. Put code in a Sensor, or in the critic.",
            )
        if isinstance(block, Odometry):
            raise InputError("odometry is no part of `actor`.", "Write odometry=odometry(robot).")
        if isinstance(block, ReferencePose | Following):
            self._check_follower(block)
        if isinstance(block, Trigger):
            self._check_trigger(block)
        if isinstance(block, Reading | History | Deviation | Trigger | ArmBlock):
            return block.name
        return "command" if isinstance(block, Clock) and "command" in self.commands else None

    def _check_follower(self, block: ReferencePose | Following) -> None:
        kind, reference = type(block).__name__, self.actions.origin
        if not isinstance(reference, Reference):
            raise InputError(f"the actor sees a {kind}, and the actions have no Reference.")
        if not isinstance(block, ReferencePose):
            own: dict[str, Command | Sensor] = {**self.commands, **self.sensors}
            inputs = at_rest(self.robot) | {name: each.rest for name, each in own.items()}
            check_follower(block, len(reference.poses), inputs)

    def _check_arm_block(self, block: ArmBlock, known: Mapping[str, tuple[float, ...]]) -> None:
        if len(known[block.name]) != 3 or "joint_pos" not in known:
            kind = type(block).__name__
            raise InputError(f"the {kind} '{block.name}' needs three parts, and joint_pos.")
        plans = sum(isinstance(each, InverseKinematics) for each in self.actor)
        if plans > (self.actions.origin == "standing"):
            fix = "Give the actor one at most, and leave out the actions' `origin`."
            raise InputError("an InverseKinematics is what the actions are offsets from.", fix)

    def _check_trigger(self, block: Trigger) -> None:
        if block.name not in self.commands or len(self.commands[block.name].rest) != 1:
            raise InputError(
                f"the Trigger '{block.name}' needs a command of that name and one part."
            )
        if sum(isinstance(each, Trigger) for each in self.actor) > 1:
            raise InputError("the actor has more than one Trigger.")

    def _stepping(self) -> Stepping | Gait | None:
        """In units of this task's actions."""
        if not (self.stepping and self._has_clock):
            return None
        if self.actions.origin == "present":
            fix = "Set stepping=None."
            raise InputError("a stepping pattern cannot be added to the present positions.", fix)
        acted = list(self.actions.indices(self.robot))
        factors = self.robot.per_joint("action_scale")[acted] / self.actions.scales(self.robot)
        pattern = np.array(self.stepping.actions)[:, acted] * factors
        return self.stepping.model_copy(update={"actions": tuple(map(tuple, pattern.tolist()))})

    def _check_types(self) -> None:
        for table in (*TERM_TABLES, "rewards", "commands", "sensors"):
            if not isinstance(getattr(self, table), Mapping):
                raise InputError(
                    f"the task's {table} is no dict.", f'Write {table}={{"name": ...}}.'
                )
        for entries, kind, arguments in (
            (self.rewards, Reward, "term, weight"),
            (self.commands, Command, "ranges=..., rest=..."),
            (self.sensors, Sensor, "term=..., rest=..."),
        ):
            for name in [name for name, each in entries.items() if not isinstance(each, kind)]:
                fix = f"Write {kind.__name__}({arguments})."
                raise InputError(f"'{name}' is not a {kind.__name__}.", fix)
        parts = {"actions": Actions, "randomisation": Randomisation}
        for name, wanted in (parts | ({"course": Course} if self.course else {})).items():
            if not isinstance(part := getattr(self, name), wanted):
                fix = f"Write {name}={wanted.__name__}(...)."
                raise InputError(f"the task's {name} is of the type {type(part).__name__}.", fix)
        if not isinstance(self.objects, tuple) or not all(isinstance(x, Box) for x in self.objects):
            raise InputError(
                "the task's objects are no tuple of Box.", "Write objects=(Box(...),)."
            )
        if isinstance(self.actor, Section):
            raise InputError("the actor is one block, where a list belongs.", "Add a comma.")

    def _check_values(self) -> None:
        if not self.rewards:
            raise InputError("the task has no reward terms.")
        for name, reward in self.rewards.items():
            if not isinstance(reward.weight, Real) or not math.isfinite(reward.weight):
                fix = "Write Reward(term, weight), with a number."
                raise InputError(f"the reward '{name}' has the weight {reward.weight!r}.", fix)
        if self.control_dt <= 0 or round(self.control_dt / EXACT_STEP, 6) % 1:
            raise InputError(f"control_dt is {self.control_dt}, not a multiple of 2 ms.")
        if self.substeps < 1:
            raise InputError(f"substeps is {self.substeps}.", "It must be 1 or more.")
        if not 0 < self.episode_seconds < math.inf:
            fix = "It must be above 0, and finite."
            raise InputError(f"episode_seconds is {self.episode_seconds}.", fix)
        if not 0 <= self.smoothing < 1:
            fix = "It must be from 0 to below 1, at which no action would have an effect."
            raise InputError(f"smoothing is {self.smoothing}.", fix)
        if self.reference_start and not isinstance(self.actions.origin, Reference):
            raise InputError("the task has a reference_start, and its actions have no Reference.")
        if self.collisions not in ("feet", "all"):
            raise InputError(f"collisions is {self.collisions!r}.", 'Write "feet" or "all".')

    def _check_names(self) -> None:
        taken = (*get_args(RobotSensor), "state")
        for name in self.commands.keys() & taken:
            raise InputError(f"the command '{name}' has the name of another input.")
        for name in self.sensors.keys() & {*taken, *self.commands}:
            raise InputError(f"the sensor '{name}' has the name of another input.")
        sensors = (*get_args(RobotSensor), *self.sensors)
        for name in sorted(self.randomisation.noise.keys() - sensors):
            fix = suggest(name, sensors)
            raise InputError(f"there is noise for '{name}', which is no sensor.", fix)
        for name in {"policy", "critic"} & {*self.groups}:
            raise InputError(f"every task has the observation group '{name}'.", "Rename yours.")
