"""All that a task and its test are written with, and the built-in tasks to derive from."""

from sdr_os.api import Box
from sdr_os.math.rotations import local_gravity, to_local, to_world
from sdr_os.motions.files import read_motion
from sdr_os.motions.motion import Motion
from sdr_os.motions.prepared import PreparedMotion, link_positions, prepare_motion
from sdr_os.robots.proportions import Proportions
from sdr_os.sim import standing_pose
from sdr_os.tasks.machinery.actions import Actions
from sdr_os.tasks.machinery.arm import Arm
from sdr_os.tasks.machinery.bodies import Body
from sdr_os.tasks.machinery.commands import Command
from sdr_os.tasks.machinery.course import Course
from sdr_os.tasks.machinery.editions import by_edition
from sdr_os.tasks.machinery.falls import fallen_poses
from sdr_os.tasks.machinery.following import base_error
from sdr_os.tasks.machinery.gait import gait
from sdr_os.tasks.machinery.grasp import Grasp
from sdr_os.tasks.machinery.interface import (
    Clock,
    Cue,
    Deviation,
    FromTool,
    History,
    InverseKinematics,
    LastAction,
    Reading,
    Reference,
    ReferencePose,
    Trigger,
)
from sdr_os.tasks.machinery.leap import highest_jump
from sdr_os.tasks.machinery.legs import foot_gap, footholds
from sdr_os.tasks.machinery.odometer import odometry
from sdr_os.tasks.machinery.pipeline import STANDING
from sdr_os.tasks.machinery.posture_table import inverse_kinematics
from sdr_os.tasks.machinery.randomisation import Randomisation
from sdr_os.tasks.machinery.reach import can_reach
from sdr_os.tasks.machinery.sensors import SENSOR_NOISE, Sensor
from sdr_os.tasks.machinery.state import State
from sdr_os.tasks.machinery.stepping import stepping
from sdr_os.tasks.machinery.task import Reward, Task, symmetric
from sdr_os.tasks.machinery.trials import Recording, Trials, heading, run_trials

# isort: split
# These are written with the names above, as a user's file is.
from sdr_os.tasks import terms, terrain
from sdr_os.tasks.builtin.balance import balance
from sdr_os.tasks.builtin.track import track
from sdr_os.tasks.builtin.walk import walk as _walk
from sdr_os.tasks.builtin.walk_basic import walk_basic
from sdr_os.tasks.builtin.walk_rough import walk_rough as _walk_rough
from sdr_os.tasks.builtin.walk_rough import walk_rough_basic as _walk_rough_basic

walk = by_edition("walk", first=walk_basic, present=_walk)
walk_rough = by_edition("walk-rough", first=_walk_rough_basic, present=_walk_rough)

__all__ = [
    "SENSOR_NOISE",
    "STANDING",
    "Actions",
    "Arm",
    "Body",
    "Box",
    "Clock",
    "Command",
    "Course",
    "Cue",
    "Deviation",
    "FromTool",
    "Grasp",
    "History",
    "InverseKinematics",
    "LastAction",
    "Motion",
    "PreparedMotion",
    "Proportions",
    "Randomisation",
    "Reading",
    "Recording",
    "Reference",
    "ReferencePose",
    "Reward",
    "Sensor",
    "State",
    "Task",
    "Trials",
    "Trigger",
    "balance",
    "base_error",
    "can_reach",
    "fallen_poses",
    "foot_gap",
    "footholds",
    "gait",
    "heading",
    "highest_jump",
    "inverse_kinematics",
    "link_positions",
    "local_gravity",
    "odometry",
    "prepare_motion",
    "read_motion",
    "run_trials",
    "standing_pose",
    "stepping",
    "symmetric",
    "terms",
    "terrain",
    "to_local",
    "to_world",
    "track",
    "walk",
    "walk_basic",
    "walk_rough",
]
