"""What is known of an uploaded robot."""

from sdr_os.api import CoupledJoint, Gripper
from sdr_os_gateway.teleop.stage import Scenery
from sdr_os_gateway.wire import Outgoing, Text

CHECK_FILE, STANCE_FILE = "check.json", "stance.json"


class ToolPoint(Outgoing):
    link: Text
    offset: list[float]


class ArmCheck(Outgoing):
    tool: ToolPoint
    gripper: Gripper | None
    coupled: list[CoupledJoint]
    reach_m: float
    sag_m: float
    """Of the tool in the home pose, before any policy corrects it."""


class RobotCheck(Outgoing):
    """What `sdr-os robots check --json` prints, and the file that it was given."""

    format_version: int = 1
    file: Text
    ok: bool
    stands: bool
    mass_kg: float
    joints: list[Text]
    feet: list[Text]
    repairs: list[Text]
    warnings: list[Text]
    arm: ArmCheck | None = None
    """Null for a robot that is no arm."""


class Upload(RobotCheck):
    name: str
    """What a new run takes as its `robot`."""


class Stance(Scenery):
    poses: list[float]
    """For each body, its position and its `wxyz` quaternion, as in a frame."""
