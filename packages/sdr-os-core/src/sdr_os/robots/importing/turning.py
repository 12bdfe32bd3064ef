"""Describing a robot again after a quarter turn, which changes what its left and right are."""

from sdr_os.api import InputError, Robot
from sdr_os.robots.importing.description import describe
from sdr_os.robots.importing.source import Motor, Source
from sdr_os.robots.model import load_links
from sdr_os.robots.notes import Notes

OF_JOINTS = ("default", "mirror", "mirror_sign", "sideways")
OF_ROBOT = ("height", "leg_length", "command_range", "feet")


def describe_again(robot: Robot, notes: Notes) -> Robot:
    """What follows from the geometry is found anew. The motors' figures stay."""
    motors = {
        joint.name: Motor(joint.effort_limit, joint.velocity_limit, joint.kp, joint.kd)
        for joint in robot.joints
    }
    found = describe(Source(robot.model, load_links(robot), Notes(), motors=motors), robot.model)
    twins = {joint.name: joint for joint in found.joints}
    if not found.feet or twins.keys() != motors.keys():
        raise InputError(
            f"with {robot.front} as its `front`, the legs of {robot.name} are no left-right pairs.",
            "Choose another axis in robot.toml.",
        )
    joints = []
    for joint in robot.joints:
        figures = {key: getattr(twins[joint.name], key) for key in OF_JOINTS}
        figures["default"] = min(max(figures["default"], joint.limits[0]), joint.limits[1])
        joints.append(joint.model_copy(update=figures))
    notes.warnings.append(
        f"`front` turns the robot by a quarter, so {', '.join((*OF_JOINTS, *OF_ROBOT))} are "
        "found anew. To edit those, write it out with `sdr-os robots check --write`."
    )
    figures = {key: getattr(found, key) for key in OF_ROBOT}
    return robot.model_copy(update={"joints": tuple(joints), **figures})
