"""The reference engine, and the parts that other engines share with it."""

from sdr_os.sim.dynamics import gravity
from sdr_os.sim.frames import Frame, frames
from sdr_os.sim.motors import Motors
from sdr_os.sim.poses import standing_pose
from sdr_os.sim.sensors import Sensors

__all__ = ["Frame", "Motors", "Sensors", "frames", "gravity", "standing_pose"]
