"""The action space: which joints the actor moves, and from where."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Literal

from sdr_os.api import InputError, Robot
from sdr_os.errors import suggest
from sdr_os.tasks.machinery.interface import Reference


@dataclass(frozen=True, kw_only=True)
class Actions:
    """A joint's target is its `origin` plus the smoothed action times `scale`."""

    joints: tuple[str, ...] | None = None
    """By default all. The others hold the standing pose, or follow the reference."""
    origin: Literal["standing", "present"] | Reference = "standing"
    """The standing pose, the joint positions as measured in this step, or a motion."""
    scale: float | Mapping[str, float] | None = None
    """Radians for an action of 1: for all, or by joint. By default, a joint's `action_scale`."""
    within_limits: bool = True
    """Keep the targets inside the joints' limits, also in the exported file."""

    def check(self, robot: Robot) -> None:
        names, origin = robot.joint_names, self.origin
        if self.joints is not None:
            chosen = [] if isinstance(self.joints, str) else list(self.joints)
            if not chosen or len(set(chosen)) < len(chosen):
                fix = 'Write joints=("name",), with each name once.'
                raise InputError(f"the actions' joints are {self.joints!r}.", fix)
            for name in sorted({*chosen} - {*names}):
                raise InputError(
                    f"{robot.name} has no driven joint '{name}'.", suggest(name, names)
                )
        if isinstance(origin, Reference):
            if len(origin.targets) not in (0, len(origin.poses)):
                raise InputError("the reference must have one row of targets for each pose.")
            if any(len(pose) != len(names) for pose in (*origin.poses, *origin.targets)):
                raise InputError(f"each pose of the reference must have all {len(names)} joints.")
        elif not isinstance(origin, str) or origin not in ("standing", "present"):
            fix = 'Write "standing", "present" or a Reference.'
            raise InputError(f"the actions' origin is {reprlib.repr(origin)}.", fix)
        if origin == "present" and "joint_pos" not in robot.sensors:
            raise InputError(f"{robot.name} has no sensor for the present joint positions.")
        self._check_scales(robot)

    def indices(self, robot: Robot) -> tuple[int, ...]:
        return tuple(map(robot.joint_names.index, self.joints or robot.joint_names))

    def scales(self, robot: Robot) -> tuple[float, ...]:
        given, joints = self._given_scales(robot), (robot.joints[i] for i in self.indices(robot))
        return tuple(given.get(joint.name, joint.action_scale) for joint in joints)

    def _given_scales(self, robot: Robot) -> Mapping[str, float]:
        if self.scale is None or isinstance(self.scale, Mapping):
            return self.scale or {}
        return dict.fromkeys(robot.joint_names, self.scale)

    def _check_scales(self, robot: Robot) -> None:
        for name, scale in self._given_scales(robot).items():
            if name not in robot.joint_names:
                fix = suggest(str(name), robot.joint_names)
                raise InputError(f"{robot.name} has no driven joint '{name}'.", fix)
            if not (isinstance(scale, Real) and scale > 0):
                fix = "It must be one number above 0, or a dict of those by joint."
                raise InputError(f"the actions' scale is {self.scale}.", fix)
