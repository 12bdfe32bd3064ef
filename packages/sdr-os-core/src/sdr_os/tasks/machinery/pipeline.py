"""From raw readings to the actor's observation, and from its action to joint targets.

Training runs this on arrays, and export runs it on symbols, so the two cannot drift apart.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sdr_os.api import Array
from sdr_os.tasks.machinery.following import Follower, Following
from sdr_os.tasks.machinery.guide import Guide, from_tool
from sdr_os.tasks.machinery.interface import (
    ArmBlock,
    Block,
    Clock,
    FromTool,
    Gait,
    History,
    InverseKinematics,
    LastAction,
    Odometry,
    PolicyInterface,
    Reading,
    Reference,
    ReferencePose,
    Stepping,
    Trigger,
)
from sdr_os.tasks.machinery.kinematics import Kinematics
from sdr_os.tasks.machinery.odometer import Odometer
from sdr_os.tasks.machinery.patterns import pattern_for
from sdr_os.tasks.machinery.timer import Timer

ACTION_LIMIT = 4.0
STANDING = 0.01
"""A command whose parts add up to no more than this means: stand still."""


class Pipeline:
    """An interface in one array library.

    Its state is the smoothed action, the ramped commands, each block's memory, and then what
    actions are offsets from: the measured joint positions, or the step of the reference.
    """

    def __init__(
        self, interface: PolicyInterface, xp: Any, constant: Callable[[Any], Array]
    ) -> None:
        self.interface = interface
        self.joints, self.actions = len(interface.default_targets), len(interface.action_scale)
        self.state_size = self.actions
        self.phase_column: int | None = None
        self._ramped = {
            name: self._reserve(len(ramp.most)) for name, ramp in interface.ramps.items()
        }
        self._ramps = {
            name: constant(np.array(ramp.most)) for name, ramp in interface.ramps.items()
        }
        self._followers: dict[int, Follower] = {}
        self._odometer: Odometer | None = None
        self._guide: Guide | None = None
        self._kinematics = {
            x.chain: Kinematics(x.chain, xp, constant)
            for x in interface.blocks
            if isinstance(x, FromTool)
        }
        self.timer: Timer | None = None
        self._memories = [self._reserve(self._prepare(x, xp, constant)) for x in interface.blocks]
        scales = [block.scale for block in interface.blocks for _ in range(interface.width(block))]
        self.observation_size = len(scales)
        self._xp = xp
        self._scales = constant(np.array(scales))
        self._rest = {name: constant(np.array(rest)) for name, rest in interface.inputs.items()}
        self._default_targets = constant(np.array(interface.default_targets))
        self._action_scale = constant(np.array(interface.action_scale))
        acted = np.eye(self.joints)[list(interface.acted or range(self.joints))]
        if interface.acted:
            self._to_joints = constant(acted)
        if interface.limits:
            self._lowest, self._highest = map(constant, np.transpose(interface.limits))
        if interface.origin == "present":
            self._origin, self._is_acted = self._reserve(self.joints), constant(acted.sum(axis=0))
        if isinstance(interface.origin, Reference):
            self._origin, self._poses = self._reserve(1), constant(np.array(interface.origin.poses))
            targets = interface.origin.targets
            self._targets = constant(np.array(targets)) if targets else self._poses
        if interface.stepping:
            self._pattern = pattern_for(interface.stepping, xp, constant)

    def observe(self, inputs: Mapping[str, Array], state: Array) -> tuple[Array, Array]:
        """The observation, and the state with every block's memory moved on by one step."""
        xp, action, origin = self._xp, state[:, : self.actions], self.interface.origin
        offsets = self._offsets(inputs, state)
        seen, kept = [], [action, *(offsets[name] for name in self._ramps)]
        step = self._next_step(state, origin) if isinstance(origin, Reference) else None
        moving = is_moving(xp, offsets["command"]) if "command" in offsets else 1.0
        measured, moving = self._measure(offsets, state, moving)
        for block, columns in zip(self.interface.blocks, self._memories, strict=True):
            match block:
                case Reading() | LastAction():
                    seen.append(offsets[block.name] if block.kind == "reading" else action)
                case History(name=name):
                    seen.append(state[:, columns])
                    longer = xp.concat([offsets[name], state[:, columns]], axis=1)
                    kept.append(longer[:, : self.interface.width(block)])
                case ReferencePose():
                    seen.append(self._row(self._poses, step) - self._default_targets)
                case _ if follower := self._followers.get(id(block)):
                    value, memory = follower.advance(
                        offsets, state[:, self._origin], state[:, columns]
                    )
                    seen.append(value)
                    kept += memory
                case FromTool() | InverseKinematics():
                    value, memory = self._aim(block, inputs, state, columns)
                    seen.append(value)
                    kept += memory
                case Odometry():
                    seen.append(measured[:, : self.interface.width(block)])
                    kept.append(measured)
                case Trigger(name=name) if self.timer:
                    kept.append(self.timer.advance(offsets[name], state[:, columns]))
                    seen.append(self.timer.observe(kept[-1]))
                case Clock(hz=hz):
                    angle = state[:, columns] * math.tau
                    seen += [xp.sin(angle) * moving, xp.cos(angle) * moving]
                    phase = state[:, columns] + hz * self.interface.control_dt
                    kept.append(phase - xp.floor(phase))
        kept += [] if origin == "standing" else [offsets["joint_pos"] if step is None else step]
        return xp.concat(seen, axis=1) * self._scales, xp.concat(kept, axis=1)

    def act(self, action: Array, inputs: Mapping[str, Array], state: Array) -> tuple[Array, Array]:
        """The joint targets, and the smoothed action that replaces the state's first columns."""
        share = self.interface.smoothing
        bounded = self._xp.clip(action, -ACTION_LIMIT, ACTION_LIMIT)
        if isinstance(self.interface.stepping, Stepping):
            bounded = bounded + self._step(inputs, state)
        total = smoothed = state[:, : self.actions] * share + bounded * (1 - share)
        if isinstance(self.interface.stepping, Gait):
            total = smoothed + self._step(inputs, state)
        offsets = total * self._action_scale
        targets = (offsets @ self._to_joints if self.interface.acted else offsets) + self.origin(
            state
        )
        if self.interface.limits:
            targets = self._xp.minimum(self._xp.maximum(targets, self._lowest), self._highest)
        return targets, smoothed

    def origin(self, state: Array) -> Array:
        """The joint positions that an action of zero asks for."""
        if self._guide:
            return self._guide.setpoint(state[:, self._setpoint : self.state_size])
        if self.interface.origin == "standing":
            return self._default_targets
        if self.interface.origin == "present":
            return state[:, self._origin] * self._is_acted + self._default_targets
        return self._row(self._targets, state[:, self._origin])

    def reference(self, state: Array) -> tuple[Array, Array]:
        """The step (N, 1) of the actions' `Reference`, and its pose."""
        return state[:, self._origin], self._row(self._poses, state[:, self._origin])

    def skip_to(self, step: Array, mask: Array, state: Array) -> None:
        """Where `mask` (N,) is true, take up the actions' `Reference` at `step` (N,)."""
        column, last = self._origin.start, len(self._poses) - 1.0
        state[:, column] = self._xp.where(mask, self._xp.clip(step, 0.0, last), state[:, column])

    def in_force(self, name: str, inputs: Mapping[str, Array], state: Array) -> Array:
        """The command as the actor last saw it: on its ramp, if it has one."""
        if name not in self._ramps:
            return inputs[name]
        return state[:, self._ramped[name]] + self._rest[name]

    def is_alarmed(self, state: Array) -> Array:
        """(N, 1): 1.0 where a robot steps to catch itself, though it is told to stand."""
        return self._odometer.is_alarmed(state[:, self._odometry]) if self._odometer else 0.0

    def _prepare(self, block: Block, xp: Any, constant: Callable[[Any], Array]) -> int:
        """Make what runs the block, and give the size of its memory, which comes next."""
        interface = self.interface
        if isinstance(block, Clock):
            self.phase_column = self.state_size
        size = {"clock": 1, "history": interface.width(block)}.get(block.kind, 0)
        if isinstance(block, Odometry):
            self._odometer = Odometer(block, interface.control_dt, xp, constant)
            size = self._odometer.size
            self._odometry = slice(self.state_size, self.state_size + size)
        if isinstance(block, Trigger):
            self.timer = Timer(block, self.state_size, interface.control_dt, xp, constant)
            size = Timer.SIZE
        if isinstance(block, Following):
            follower = self._followers[id(block)] = Follower(block, interface, xp, constant)
            size = follower.size
        if isinstance(block, InverseKinematics):
            self._guide = Guide(block, interface, xp, constant)
            size, self._setpoint = self._guide.size, self.state_size
        return size

    def _aim(
        self, block: ArmBlock, inputs: Mapping[str, Array], state: Array, columns: slice
    ) -> tuple[Array, list[Array]]:
        """What the actor sees of an arm's block, and its next memory if it has one."""
        point, joint_pos = self.in_force(block.name, inputs, state), inputs["joint_pos"]
        if isinstance(block, FromTool):
            kinematics = self._kinematics[block.chain]
            return from_tool(kinematics, self._xp, point, joint_pos, block.within), []
        assert self._guide is not None
        value, plan = self._guide.advance(point, joint_pos, state[:, columns])
        return value, [plan]

    def _offsets(self, inputs: Mapping[str, Array], state: Array) -> dict[str, Array]:
        """Each input less its value at rest. Ramped commands have moved on by one step."""
        offsets = {name: inputs[name] - rest for name, rest in self._rest.items()}
        for name, most in self._ramps.items():
            before = state[:, self._ramped[name]]
            change = (offsets[name] - before) * self.interface.ramps[name].share
            offsets[name] = before + self._xp.clip(change / most, -1.0, 1.0) * most
        return offsets

    def _measure(
        self, offsets: Mapping[str, Array], state: Array, moving: Array
    ) -> tuple[Array, Array]:
        """The odometry's next memory, if there is one; and `moving`, which its alarm raises."""
        if not (odometer := self._odometer):
            return None, moving
        measured = odometer.advance(offsets, self._phase(state), moving, state[:, self._odometry])
        return measured, self._xp.maximum(moving, odometer.is_alarmed(measured))

    def _phase(self, state: Array) -> Array:
        assert self.phase_column is not None
        return state[:, self.phase_column : self.phase_column + 1]

    def _reserve(self, columns: int) -> slice:
        self.state_size += columns
        return slice(self.state_size - columns, self.state_size)

    def _next_step(self, state: Array, reference: Reference) -> Array:
        step, steps = state[:, self._origin] + 1.0, float(len(reference.poses))
        if reference.loops:
            return step - self._xp.floor((step + 0.5) / steps) * steps
        return self._xp.clip(step, 0.0, steps - 1)

    def _row(self, table: Array, step: Array) -> Array:
        row = self._xp.astype(self._xp.reshape(step, (-1,)), self._xp.int64)
        return self._xp.take(table, row, axis=0)

    def _step(self, inputs: Mapping[str, Array], state: Array) -> Array:
        command, errors = self.in_force("command", inputs, state), None
        moving = is_moving(self._xp, command)
        if self._odometer:
            moving = self._xp.maximum(moving, self.is_alarmed(state))
            errors = self._odometer.errors(state[:, self._odometry])
        return self._pattern(self._phase(state), command, moving, errors)


def is_moving(xp: Any, command: Array) -> Array:
    """(N, 1): 1.0 where the command asks for motion, 0.0 where it says to stand."""
    return xp.astype(xp.sum(xp.abs(command), axis=1, keepdims=True) > STANDING, xp.float32)
