"""What the actor sees and how its actions become joint targets, as a declaration.

Training and the exported graph both run `Circuit`, so the two cannot drift apart.
"""

import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from sdr_os.api import Array, Section

ACTION_LIMIT = 4.0
STANDING = 0.01
"""A command whose parts add up to no more than this means: stand still."""


class Reading(Section):
    """A sensor or a command, as `(value - its value at rest) * scale`."""

    kind: Literal["reading"] = "reading"
    name: str
    scale: float = 1.0


class History(Section):
    """What a `Reading` of this name gave in the steps before this one, newest first."""

    kind: Literal["history"] = "history"
    name: str
    steps: int = Field(ge=1, le=100)
    scale: float = 1.0


class Clock(Section):
    """Sine and cosine of the gait's phase; both zero while told to stand."""

    kind: Literal["clock"] = "clock"
    hz: float = Field(gt=0)
    scale: float = 1.0


class LastAction(Section):
    """The previous action, after smoothing."""

    kind: Literal["last_action"] = "last_action"
    scale: float = 1.0


Block = Annotated[Reading | History | Clock | LastAction, Field(discriminator="kind")]


class Stepping(Section):
    """What is added to the actor's action: a periodic pattern, or a stance if told to stand."""

    lift_phases: tuple[float, ...]
    """Of each foot's rise and fall, from the clock's."""
    stride_phases: tuple[float, ...]
    """Of each foot's travel to and fro."""
    actions: tuple[tuple[float, ...], ...]
    """(4 x feet + 2, joints): what is added for each foot's lift, for its stride per unit of
    the forward, left and turn command, all the time while moving, and while standing."""


class Ramp(Section):
    """How far a command moves in one step, on its way to a new value."""

    share: float = Field(gt=0, le=1)
    """Of the way that is left."""
    most: tuple[float, ...]
    """The limit for each part."""


class Wiring(Section):
    inputs: dict[str, tuple[float, ...]]
    """Each raw input's value at rest."""
    ramps: dict[str, Ramp] = Field(default_factory=dict)
    blocks: tuple[Block, ...]
    default_targets: tuple[float, ...]
    action_scale: tuple[float, ...]
    smoothing: float
    """The share of the previous action that stays in the next one."""
    stepping: Stepping | None = None
    control_dt: float

    def width(self, block: Block) -> int:
        """How many columns of the observation `block` fills."""
        if isinstance(block, Reading | History):
            return len(self.inputs[block.name]) * (block.steps if block.kind == "history" else 1)
        return 2 if isinstance(block, Clock) else len(self.default_targets)


class Circuit:
    """A wiring in one array library.

    Its state is the smoothed action, then the ramped commands, then each block's memory.
    """

    def __init__(self, wiring: Wiring, xp: Any, constant: Callable[[Any], Array]) -> None:
        self.wiring = wiring
        self.joints = len(wiring.default_targets)
        self.state_size = self.joints
        self.phase_column: int | None = None
        self._ramped = {name: self._reserve(len(ramp.most)) for name, ramp in wiring.ramps.items()}
        self._ramps = {name: constant(np.array(ramp.most)) for name, ramp in wiring.ramps.items()}
        self._memories = []
        for block in wiring.blocks:
            if isinstance(block, Clock):
                self.phase_column = self.state_size
            size = {"clock": 1, "history": wiring.width(block)}.get(block.kind, 0)
            self._memories.append(self._reserve(size))
        scales = [block.scale for block in wiring.blocks for _ in range(wiring.width(block))]
        self.observation_size = len(scales)
        self._xp = xp
        self._scales = constant(np.array(scales))
        self._rest = {name: constant(np.array(rest)) for name, rest in wiring.inputs.items()}
        self._default_targets = constant(np.array(wiring.default_targets))
        self._action_scale = constant(np.array(wiring.action_scale))
        if wiring.stepping:
            self._lift_phases = constant(np.array([wiring.stepping.lift_phases]))
            self._stride_phases = constant(np.array([wiring.stepping.stride_phases]))
            self._step_actions = constant(np.array(wiring.stepping.actions))

    def observe(self, inputs: Mapping[str, Array], state: Array) -> tuple[Array, Array]:
        """The observation, and the state with every block's memory moved on by one step."""
        xp, action = self._xp, state[:, : self.joints]
        offsets = {name: inputs[name] - rest for name, rest in self._rest.items()}
        for name, most in self._ramps.items():
            before = state[:, self._ramped[name]]
            change = (offsets[name] - before) * self.wiring.ramps[name].share
            offsets[name] = before + xp.clip(change / most, -1.0, 1.0) * most
        seen, kept = [], [action, *(offsets[name] for name in self._ramps)]
        for block, columns in zip(self.wiring.blocks, self._memories, strict=True):
            match block:
                case Reading(name=name):
                    seen.append(offsets[name])
                case LastAction():
                    seen.append(action)
                case History(name=name):
                    seen.append(state[:, columns])
                    longer = xp.concat([offsets[name], state[:, columns]], axis=1)
                    kept.append(longer[:, : self.wiring.width(block)])
                case Clock(hz=hz):
                    angle, moving = state[:, columns] * math.tau, is_moving(xp, offsets["command"])
                    seen += [xp.sin(angle) * moving, xp.cos(angle) * moving]
                    phase = state[:, columns] + hz * self.wiring.control_dt
                    kept.append(phase - xp.floor(phase))
        return xp.concat(seen, axis=1) * self._scales, xp.concat(kept, axis=1)

    def act(self, action: Array, inputs: Mapping[str, Array], state: Array) -> tuple[Array, Array]:
        """The joint targets, and the smoothed action that replaces the state's first columns."""
        share = self.wiring.smoothing
        bounded = self._xp.clip(action, -ACTION_LIMIT, ACTION_LIMIT)
        if self.wiring.stepping:
            bounded = bounded + self._step(self.in_force("command", inputs, state), state)
        smoothed = state[:, : self.joints] * share + bounded * (1 - share)
        return smoothed * self._action_scale + self._default_targets, smoothed

    def in_force(self, name: str, inputs: Mapping[str, Array], state: Array) -> Array:
        """The command as the actor last saw it: on its ramp, if it has one."""
        if name not in self._ramps:
            return inputs[name]
        return state[:, self._ramped[name]] + self._rest[name]

    def _reserve(self, columns: int) -> slice:
        self.state_size += columns
        return slice(self.state_size - columns, self.state_size)

    def _step(self, command: Array, state: Array) -> Array:
        assert self.phase_column is not None
        xp, column = self._xp, self.phase_column
        phase, moving = state[:, column : column + 1], is_moving(xp, command)
        wave = xp.sin((phase + self._lift_phases) * math.tau)
        lift = (xp.abs(wave) + wave) * (moving * 0.5)
        cycle = phase + self._stride_phases
        # From -1 at lift-off to 1 at touch-down and back, at a steady speed.
        stride = xp.abs(cycle - xp.floor(cycle) - 0.5) * -4.0 + 1.0
        strides = [stride * command[:, part : part + 1] for part in range(3)]
        return xp.concat([lift, *strides, moving, 1.0 - moving], axis=1) @ self._step_actions


def is_moving(xp: Any, command: Array) -> Array:
    """(N, 1): 1.0 where the command asks for motion, 0.0 where it says to stand."""
    return xp.astype(xp.sum(xp.abs(command), axis=1, keepdims=True) > STANDING, xp.float32)
