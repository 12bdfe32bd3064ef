"""What a robot's runtime tells the gateway: one introduction, and then reports."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from sdr_os_gateway.teleop.messages import Condition, SkillState
from sdr_os_gateway.wire import Incoming

Span = tuple[float, float]


class FromRuntime(Incoming):
    # The robot's computer may have a later release.
    model_config = ConfigDict(extra="ignore")


class Outline(FromRuntime):
    """The part of a policy's metadata that says how it is driven."""

    task: str
    input_ranges: dict[str, list[Span]]
    inputs_at_rest: dict[str, list[float]]
    guards_off: list[str] | None = None
    postures: dict[str, list[float]] | None = None
    jump_heights: Span | None = None
    jump_seconds: float | None = None
    motion_seconds: float | None = None
    motion: dict[Literal["name"], str] | None = None


class Introduction(FromRuntime):
    type: Literal["introduction"]
    id: str = Field(pattern="^[0-9a-f]{16}$")
    """It stays the same when the runtime calls again."""
    robot: str
    driver: str
    real: bool
    joints: list[str]
    policies: list[Outline] = Field(min_length=1)


class Report(FromRuntime, Condition):
    type: Literal["report"]
    time: float
    """On the runtime's clock. Answers echo it, so that the runtime can tell which are late."""
    stops: int
    """How often damping has been latched, from any source."""
    commands: dict[str, list[float]]
    skills: SkillState | None
    base_quat: tuple[Annotated[float, Field(ge=-2, le=2)], ...] | None = Field(
        min_length=4, max_length=4
    )
