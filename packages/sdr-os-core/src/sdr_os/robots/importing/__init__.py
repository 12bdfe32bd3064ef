"""From a maker's URDF, MJCF or xacro file to a repaired model and its description."""

from sdr_os.robots.importing.pipeline import import_robot
from sdr_os.robots.importing.turning import describe_again

__all__ = ["describe_again", "import_robot"]
