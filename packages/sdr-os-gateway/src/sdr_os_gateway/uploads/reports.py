"""What is known of an uploaded robot."""

from sdr_os_gateway.teleop.stage import Scenery
from sdr_os_gateway.wire import Outgoing, Text

CHECK_FILE, STANCE_FILE = "check.json", "stance.json"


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


class Upload(RobotCheck):
    name: str
    """What a new run takes as its `robot`."""


class Stance(Scenery):
    poses: list[float]
    """For each body, its position and its `wxyz` quaternion, as in a frame."""
