"""Domain randomisation: how the simulated robots, their starts and their pushes differ."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self, get_args

import numpy as np

from sdr_os.api import Ability, Array, Dynamics, InputError, Pose, Robot
from sdr_os.config.randomisation import RandomisationSettings
from sdr_os.config.resolve import validate
from sdr_os.config.sources import from_mapping
from sdr_os.sim.motors import LONGEST_DELAY
from sdr_os.tasks.machinery.state import StartTerm, State, Term

Range = tuple[float, float]
PER_JOINT = ("kp", "kd", "strength", "joint_zero", "armature", "link_mass")
PER_AXIS = ("centre_of_mass", "gyro_bias", "imu_tilt")
PER_OBJECT = ("object_mass", "object_friction", "object_hardness")
ABILITIES: dict[str, Ability] = {"kp": "gains", "kd": "gains", **{x: x for x in get_args(Ability)}}
ABILITIES.update(dict.fromkeys(PER_OBJECT, "objects"), gripper_zero="joint_zero")
OPTIONAL = (*PER_JOINT, *PER_AXIS, "slope", *PER_OBJECT, "gripper_zero")
"""The fields that `Dynamics` leaves alone by default."""


@dataclass(frozen=True, kw_only=True)
class Randomisation:
    """How environments and episodes differ. The defaults vary nothing.

    Each field is also a setting, `randomisation.<name>`, and the settings' reference gives its
    meaning. A range is (lowest, highest), from which each environment draws once.
    """

    friction: Range = (0.8, 0.8)
    payload: Range = (0.0, 0.0)
    delay: Range = (0.0, 0.0)
    joint_drag: Range = (0.0, 0.0)
    motor_curve: float = 0.0
    kp: Range = (1.0, 1.0)
    kd: Range = (1.0, 1.0)
    strength: Range = (1.0, 1.0)
    joint_zero: Range = (0.0, 0.0)
    armature: Range = (1.0, 1.0)
    link_mass: Range = (1.0, 1.0)
    centre_of_mass: Range = (0.0, 0.0)
    slope: Range = (0.0, 0.0)
    gyro_bias: Range = (0.0, 0.0)
    imu_tilt: Range = (0.0, 0.0)
    object_mass: Range = (1.0, 1.0)
    object_friction: Range = (1.0, 1.0)
    object_hardness: Range = (1.0, 1.0)
    gripper_zero: Range = (0.0, 0.0)
    noise: Mapping[str, float] = field(default_factory=dict)
    push_speed: float = 0.0
    push_seconds: float = 5.0
    start_joints: float = 0.0
    start_passive: float = 0.0

    def __post_init__(self) -> None:
        for name in ("friction", "payload", "delay", "joint_drag", *OPTIONAL):
            span = getattr(self, name)
            if np.shape(span) != (2,) or not span[0] <= span[1]:
                raise InputError(f"the randomised {name} is {span}.", "Write (lowest, highest).")
        for name in (name for name in PER_OBJECT if getattr(self, name)[0] <= 0):
            raise InputError(f"the randomised {name} is {getattr(self, name)}.", "Keep it above 0.")
        if self.delay[0] < 0 or self.delay[1] > LONGEST_DELAY:
            fix = f"Keep it from 0 to {LONGEST_DELAY} s."
            raise InputError(f"the randomised delay is {self.delay}.", fix)

    def with_settings(self, settings: RandomisationSettings) -> Self:
        given = settings.model_dump(exclude_none=True)
        given["noise"] = {**self.noise, **settings.noise}
        return replace(self, **given)

    def as_settings(self) -> RandomisationSettings:
        values = {k: x if k == "noise" else np.asarray(x).tolist() for k, x in vars(self).items()}
        return validate(RandomisationSettings, from_mapping(values, "the task's randomisation"))

    @property
    def needs(self) -> frozenset[Ability]:
        """What an engine must be able to vary."""
        return frozenset(ABILITIES[name] for name in self._varied() if name in ABILITIES)

    def dynamics(self, robot: Robot, count: int, seed: int, physics_step: float = 0.0) -> Dynamics:
        """A draw for `count` robots."""
        random, varied = np.random.default_rng(seed), self._varied()
        # Delays are rounded to a physics step. Half a step more at each end gives all equal shares.
        shortest, longest = np.add(self.delay, (-physics_step / 2.001, physics_step / 2.001))
        drawn: dict[str, Any] = {
            "friction": random.uniform(*self.friction, count),
            "payload": random.uniform(*self.payload, count) * robot.mass,
            "delay": random.uniform(shortest, longest, count).clip(*self.delay),
            "joint_drag": random.uniform(*self.joint_drag, count).clip(min=0),
            "motor_curve": random.random(count) < self.motor_curve,
        }
        for name in varied:
            columns = len(robot.joints) if name in PER_JOINT else 3 if name in PER_AXIS else 1
            low, high = getattr(self, name)
            drawn[name] = random.uniform(low, high, (count, columns))
        if "object_hardness" in varied:
            low, high = np.log(self.object_hardness)
            drawn["object_hardness"] = np.exp(random.uniform(low, high, (count, 1)))
        if (zero := drawn.pop("gripper_zero", None)) is not None and robot.gripper:
            is_gripper = np.array(robot.joint_names) == robot.gripper.joint
            drawn["joint_zero"] = drawn.get("joint_zero", 0.0) + zero * is_gripper
        if "slope" in varied:
            uphill = random.uniform(-np.pi, np.pi, (count, 1))
            drawn["slope"] = np.tan(drawn["slope"]) * np.hstack([np.cos(uphill), np.sin(uphill)])
        return Dynamics(**drawn)

    def starts(self) -> dict[str, StartTerm]:
        terms: dict[str, StartTerm] = {}
        if self.start_joints:
            terms["start_joints"] = partial(scattered_joints, width=self.start_joints)
        if self.start_passive:
            terms["start_passive"] = partial(scattered_passive, width=self.start_passive)
        return terms

    def disturbances(self) -> dict[str, Term]:
        term = partial(push, speed=self.push_speed, seconds=self.push_seconds)
        return {"push_speed": term} if self.push_speed else {}

    def _varied(self) -> list[str]:
        return [x for x in OPTIONAL if tuple(getattr(self, x)) != getattr(Randomisation, x)]


def scattered_joints(state: State, pose: Pose, width: float) -> Pose:
    xp, (lowest, highest) = state.xp, state.constant(state.robot.per_joint("limits").T)
    angles = pose.joint_pos + state.uniform(len(state.robot.joints), -width, width)
    return replace(pose, joint_pos=xp.minimum(xp.maximum(angles, lowest), highest))


def scattered_passive(state: State, pose: Pose, width: float) -> Pose:
    return replace(pose, passive_pos=state.uniform(len(state.robot.passive), -width, width))


def push(state: State, speed: float, seconds: float) -> Array:
    level = state.uniform(2, -speed, speed) * state.every(seconds)
    return state.xp.concat([level, state.xp.zeros_like(level[:, :1])], axis=1)
