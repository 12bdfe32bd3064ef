"""What crosses a session's link: one JSON object in each message."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, RootModel

from sdr_os_deploy.driver import State
from sdr_os_gateway.refusals import Problem
from sdr_os_gateway.safety import StopCause
from sdr_os_gateway.wire import Incoming, Outgoing

MOST_PER_SECOND = 250

Count = Annotated[int, Field(ge=0, lt=2**53)]


class Message(Incoming):
    model_config = ConfigDict(strict=True)


class Drive(Message):
    """The driver's command. It is also the heartbeat, so it is sent while nothing is held, too."""

    type: Literal["drive"]
    seq: Annotated[Count, Field(ge=1)]
    """Rises with each message, from 1. One that has been overtaken is dropped."""
    frame: Count
    """The newest frame that the driver has. A command formed on an old picture is dropped."""
    hold: bool
    """Whether the hold-to-drive control is held."""
    velocity: tuple[float, float, float]
    """Forward m/s, left m/s and turn rad/s."""
    inputs: dict[str, list[float]] = Field(default_factory=dict)
    """The policy's further inputs, if it has any. Like the velocity, they count only while held."""


class Seen(Message):
    """From its first such message on, a client is never sent far ahead of what it has seen."""

    type: Literal["seen"]
    frame: Count


class Action(Message):
    """Anyone may `stop`, and `take` a free seat. The rest are the driver's."""

    type: Literal[
        "take", "leave", "stop", "arm", "push", "topple", "place", "pause", "play", "reset"
    ]
    frame: Count = 0
    """The newest frame that the sender has. To `arm`, it must be recent, and show the last stop."""


class Ask(Message):
    """The driver asks for a skill. It begins once the robot is in a state that the skill knows."""

    type: Literal["ask"]
    mode: str
    """A skill's name, a posture, or `stand`, which goes back to the last gait."""
    height: float | None = None
    """Of a jump, m; by default the middle of its range."""
    frame: Count
    """The newest frame that the driver has. A request formed on an old picture is refused."""


class Operate(Message):
    """For a robot that `sdr-os-deploy` runs, on which a plain `arm` is refused.

    `arm_robot` clears the stop and moves nothing. Then `stand` moves the joints slowly to the
    standing pose, and `run` starts the policy.
    """

    type: Literal["arm_robot", "stand", "run"]
    frame: Count
    """The newest frame that the driver has."""


class Load(Message):
    type: Literal["load"]
    checkpoint: Count | None
    """A checkpoint's step count; null for the run's best policy."""


class Offer(Message):
    """A WebRTC offer, with one negotiated data channel whose id is 0."""

    type: Literal["offer"]
    sdp: str


class ClientMessage(RootModel[Drive | Seen | Action | Ask | Operate | Load | Offer]):
    root: Drive | Seen | Action | Ask | Operate | Load | Offer = Field(discriminator="type")


class Hello(Outgoing):
    type: Literal["hello"] = "hello"
    viewer: int
    """This client's number, by which frames name the driver."""
    webrtc: bool
    stun_servers: tuple[str, ...]


class Answer(Outgoing):
    type: Literal["answer"] = "answer"
    sdp: str


class Refusal(Problem):
    type: Literal["refusal"] = "refusal"


class Motion(Outgoing):
    time: float
    """Simulated seconds since the last reset."""
    poses: list[float]
    """For each body, its position and its `wxyz` quaternion in the world."""
    velocity: list[float]
    """Measured forward m/s, left m/s and turn rad/s."""
    contacts: list[bool]
    """For each foot."""
    torques: list[float]
    """For each joint, N m."""
    fallen: bool
    ghost: list[float] | None = None
    """While a policy plays a clip, the `poses` that the clip has. Its place follows the robot's."""


class SkillState(Outgoing):
    skill: str | None
    """The task of the policy that drives; null while the robot lies limp."""
    mode: str
    """The skill or posture that it is in, or is about to be in."""
    waiting: bool
    """Whether `mode` waits for the robot to be still."""
    fallen: bool
    """Whether it is down, so that it can be asked only to get up."""
    note: str
    """Why the last request came to nothing, if it did."""
    played: float | None = None
    """How much of its clip the policy that drives has played, s; null if it has no clip."""


class Condition(BaseModel):
    """What a runtime reports of its robot, and the gateway passes on unchanged."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    state: State
    standing: bool
    """In the state stand, whether the joints have arrived."""
    guard: str | None
    """One that has tripped, until it is `reset`."""
    cause: str
    """Why it is in damping."""
    refusal: str
    """Why the robot refused the last request, if it did."""
    source: str | None
    """The command source that drives: the console, the remote or another."""
    reading_age: float
    """Seconds since the robot last sent its readings."""
    battery: float | None
    """From 0 to 1."""
    temperatures: dict[str, float]
    """Of the motors, °C."""
    joint_pos: dict[str, float]


class RuntimeState(Outgoing, Condition):
    """Of a robot that `sdr-os-deploy` runs."""

    tilt: tuple[float, float] | None
    """Roll and pitch, rad."""


class Frame(Motion):
    """A robot that `sdr-os-deploy` runs has no `contacts`, `torques` or measured `velocity`."""

    type: Literal["frame"] = "frame"
    frame: int
    command: tuple[float, float, float]
    """The velocity that the policy was given for this step."""
    inputs: dict[str, list[float]]
    """The further inputs that it was given. Those that are left out were at rest."""
    must_let_go: bool
    """Whether the driver holds a control that counts only once it has been let go."""
    seq: int
    """Of the driver's newest message that this step took into account."""
    driver: int | None
    seat_free: bool
    """Whether `take` would succeed."""
    viewers: int
    stop: StopCause | None
    """Why the stop is latched; null when armed."""
    paused: bool
    checkpoint: int | None
    policy_sha256: str | None
    """Of the `policy.onnx` that is being driven; null for a checkpoint, or for several skills."""
    skills: SkillState
    runtime: RuntimeState | None = None


class ServerMessage(RootModel[Hello | Answer | Refusal | Frame]):
    root: Hello | Answer | Refusal | Frame = Field(discriminator="type")
