"""The policy's interface: what the actor observes, and how its actions become joint targets.

It is data, so that it can be stored with the networks and exported without the task's code.
"""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from sdr_os.api import Section
from sdr_os.tasks.machinery.kinematics import Chain, Vector

Rows = tuple[tuple[float, ...], ...]
"""One for each step of the actions' `Reference`."""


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
    """Sine and cosine of the gait's phase; both zero while a "command" says to stand."""

    kind: Literal["clock"] = "clock"
    hz: float = Field(gt=0)
    scale: float = 1.0


class LastAction(Section):
    """The previous action, after smoothing."""

    kind: Literal["last_action"] = "last_action"
    scale: float = 1.0


class ReferencePose(Section):
    """The joint positions of the actions' `Reference` in this step, less the standing pose."""

    kind: Literal["reference"] = "reference"
    scale: float = 1.0


class Cue(Section):
    """This step's row of a table, such as what is coming in the actions' `Reference`."""

    kind: Literal["cue"] = "cue"
    rows: Rows
    scale: float = 1.0


class Deviation(Section):
    """A sensor, less what it reads in this step of the actions' `Reference`."""

    kind: Literal["deviation"] = "deviation"
    name: str
    rows: Rows
    """What it reads there."""
    parts: tuple[int, ...] | None = None
    """Which of the sensor's columns; by default all."""
    scale: float = 1.0


class BaseError(Section):
    """How far the base is from the actions' `Reference`, as its legs and its IMU measure that.

    It gives the errors of the lean (3), of the heading (1), of each foot's place (3 each), and two
    averages of the velocity's (3 each). `base_error(motion, robot)` makes one.
    """

    SENSORS: ClassVar = ("gyro", "gravity", "joint_pos")
    kind: Literal["base_error"] = "base_error"
    joints: tuple[int, ...]
    """Those that move the feet."""
    feet: int
    rows: Rows
    """The reference's gravity, its gyro, the positions of those joints, each foot's share of the
    stance, and the Jacobian (3 x feet, 3 + joints) of the feet."""
    lean_seconds: float = Field(default=0.25, gt=0)
    """The gyro is trusted over this time, and gravity beyond it."""
    heading_seconds: float = Field(default=10.0, gt=0)
    """An error of heading is forgotten over this time, so that the gyro's bias does not add up."""
    speed_seconds: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] = (
        0.05,
        0.06,
    )
    """The time constants of the two averages. The second is an average of the first."""
    scale: float = 1.0


class Trigger(Section):
    """A command of one part that sets off a move, such as a jump, by turning non-zero.

    The move lasts `seconds`, whatever the command does meanwhile. The actor sees the value that
    set it off, and `marks` columns that rise and fall in turn as it goes on; at other times, zeros.
    """

    kind: Literal["trigger"] = "trigger"
    name: str
    seconds: float = Field(gt=0)
    marks: int = Field(default=16, ge=2, le=100)
    scale: float = 1.0


class Odometry(Section):
    """How far the base's motion is from the "command", as the legs and the gyro measure it.

    It gives forward, left and turn, as a quick average and as a slow average of that.
    `odometry(robot)` makes one, for `Task.odometry`.
    """

    kind: Literal["odometry"] = "odometry"
    seconds: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]]
    """The time constants of the two averages."""
    most_error: float = Field(gt=0)
    """The slow one takes in no more than this, so a shove or a wall does not wind it up."""
    phases: tuple[float, ...]
    """Of each foot in the `Clock`'s cycle. Only a foot whose turn it is to stand counts."""
    jacobian: tuple[tuple[float, ...], ...]
    """(joints + 3, 2 x feet): how each joint, then each of the base's turns, moves the feet
    along x, and then along y."""
    alarm_speed: float = Field(gt=0)
    """A robot that is told to stand, and finds itself this fast, steps to catch itself, m/s."""
    alarm_seconds: float = Field(ge=0)
    """For so long."""
    scale: float = 1.0


class FromTool(Section):
    """An input of three parts less the position of an arm's tool, as its joints measure that.

    The actor also sees the Jacobian step of the chain's joints that would take the tool there.
    """

    kind: Literal["from_tool"] = "from_tool"
    name: str
    chain: Chain
    """`Arm(robot).chain`"""
    within: float | None = Field(default=None, gt=0)
    """For a close look: the difference is clipped to this along each axis, m."""
    scale: float = 1.0


class InverseKinematics(Section):
    """A setpoint for an arm's joints that takes its tool to an input, around table and self.

    Actions are offsets from it. The actor sees how far the joints are behind it, and how it moves.
    `inverse_kinematics(arm, name)` makes one.
    """

    kind: Literal["inverse_kinematics"] = "inverse_kinematics"
    name: str
    chain: Chain
    speeds: tuple[float, ...]
    """The most at which it moves each of the chain's joints, rad/s."""
    corner: Vector
    """The lowest of a grid over the workspace."""
    cell: float = Field(gt=0)
    shape: tuple[int, int, int]
    cells: tuple[int, ...]
    """For each cell, which of the rows it uses, with z running fastest."""
    rows: tuple[tuple[float, ...], ...]
    """The lowest and highest corner of a box to which the goal is clipped, and then the chain's
    posture from which Jacobian steps go there."""
    scale: float = 1.0

    @property
    def ranges(self) -> tuple[tuple[float, float], ...]:
        """Of the grid, along x, y and z."""
        ends = zip(self.corner, self.shape, strict=True)
        return tuple((low, round(low + count * self.cell, 4)) for low, count in ends)


ArmBlock = FromTool | InverseKinematics
AnyBlock = (
    ArmBlock
    | Reading
    | History
    | Clock
    | LastAction
    | ReferencePose
    | Cue
    | Deviation
    | BaseError
    | Trigger
    | Odometry
)
Block = Annotated[AnyBlock, Field(discriminator="kind")]


class Reference(Section):
    """A motion that starts with each episode. The exported file holds it."""

    poses: tuple[tuple[float, ...], ...] = Field(min_length=1)
    """(steps, J) positions of all joints, one row for each control step."""
    loops: bool = False
    """Otherwise the last pose is held."""
    targets: Rows = ()
    """(steps, J) what an action of zero asks for, if that is not the pose itself: feedforward."""


class Stepping(Section):
    """What is added to the actor's action: a periodic pattern, or a stance if told to stand."""

    lift_phases: tuple[float, ...]
    """Of each foot's rise and fall, from the clock's."""
    stride_phases: tuple[float, ...]
    """Of each foot's travel to and fro."""
    actions: tuple[tuple[float, ...], ...]
    """(4 x feet + 2, joints): what is added for each foot's lift, for its stride per unit of
    the forward, left and turn command, all the time while moving, and while standing."""


class Gait(Section):
    """The same as a Fourier series of the clock's phase, added after the smoothing."""

    harmonics: int = Field(ge=1)
    actions: tuple[tuple[float, ...], ...]
    """(4 x (2 x harmonics + 1) + 1, joints). The sines, the cosines and 1 come four times: as they
    are, and times forward, left and turn. The last row is for standing."""
    feedback: tuple[float, ...] = ()
    """How much of each column of the actor's `Odometry` is added to that command."""


class Ramp(Section):
    """How far a command moves in one step, on its way to a new value."""

    share: float = Field(gt=0, le=1)
    """Of the way that is left."""
    most: tuple[float, ...]
    """The limit for each part."""


class PolicyInterface(Section):
    inputs: dict[str, tuple[float, ...]]
    """Each raw input's value at rest."""
    ramps: dict[str, Ramp] = Field(default_factory=dict)
    blocks: tuple[Block, ...]
    default_targets: tuple[float, ...]
    action_scale: tuple[float, ...]
    smoothing: float
    """The share of the previous action that stays in the next one."""
    stepping: Stepping | Gait | None = None
    control_dt: float
    acted: tuple[int, ...] | None = None
    """The joint of each action; None for all, in their order."""
    origin: Literal["standing", "present"] | Reference = "standing"
    """What actions are offsets from."""
    limits: tuple[tuple[float, float], ...] | None = None
    """The lowest and highest target of each joint."""
    sensors: dict[str, str] = Field(default_factory=dict)
    """The meaning of each input that is one of the task's own sensors."""
    metadata: dict[str, Any] = Field(default_factory=dict)

    def width(self, block: Block) -> int:
        """How many columns of the observation `block` fills."""
        if isinstance(block, Reading | History):
            return len(self.inputs[block.name]) * (block.steps if block.kind == "history" else 1)
        if isinstance(block, Clock):
            return 2
        if isinstance(block, Cue | Deviation):
            return len(block.rows[0])
        if isinstance(block, BaseError):
            return 10 + 3 * block.feet
        if isinstance(block, ArmBlock):
            return len(block.chain.links) + (3 if block.kind == "from_tool" else len(block.speeds))
        if isinstance(block, Trigger):
            return 1 + block.marks
        if isinstance(block, Odometry):
            return 3 * len(block.seconds)
        return len(self.action_scale if isinstance(block, LastAction) else self.default_targets)

    @property
    def layout(self) -> list[str]:
        """The actor's inputs in their order. Networks fit another interface with the same."""
        names = [
            f"history of {x.name}" if isinstance(x, History) else getattr(x, "name", x.kind)
            for x in self.blocks
        ]
        return [f"{name} ({self.width(x)})" for name, x in zip(names, self.blocks, strict=True)]
