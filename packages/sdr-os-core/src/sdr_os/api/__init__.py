"""Everything that a plugin implements or is handed."""

from sdr_os.api.descriptors import (
    BackendDescriptor,
    CommandDescriptor,
    EngineDescriptor,
    LearnerDescriptor,
    LibraryDescriptor,
    Probe,
    RobotDescriptor,
    TaskDescriptor,
    lazy,
)
from sdr_os.api.device import Array, Arrays, Device, Group, Stages, Tensors
from sdr_os.api.engine import Ability, Box, Dynamics, Engine, Pose, Readings, Scene, Terrain
from sdr_os.api.hooks import API_VERSION, hookimpl
from sdr_os.api.learner import Environment, Layers, Learner, Mirror, Networks
from sdr_os.api.robot import CoupledJoint, Foot, Gripper, Joint, Robot, Tool
from sdr_os.api.verdict import Check, Controller, Exam, Verdict
from sdr_os.config.settings import Section, Settings
from sdr_os.errors import InputError, RunError

__all__ = [
    "API_VERSION",
    "Ability",
    "Array",
    "Arrays",
    "BackendDescriptor",
    "Box",
    "Check",
    "CommandDescriptor",
    "Controller",
    "CoupledJoint",
    "Device",
    "Dynamics",
    "Engine",
    "EngineDescriptor",
    "Environment",
    "Exam",
    "Foot",
    "Gripper",
    "Group",
    "InputError",
    "Joint",
    "Layers",
    "Learner",
    "LearnerDescriptor",
    "LibraryDescriptor",
    "Mirror",
    "Networks",
    "Pose",
    "Probe",
    "Readings",
    "Robot",
    "RobotDescriptor",
    "RunError",
    "Scene",
    "Section",
    "Settings",
    "Stages",
    "TaskDescriptor",
    "Tensors",
    "Terrain",
    "Tool",
    "Verdict",
    "hookimpl",
    "lazy",
]
