"""How high a robot's motors could throw it."""

import numpy as np

from sdr_os.api import Robot
from sdr_os.robots.guesses import GRAVITY
from sdr_os.tasks.machinery.legs import Legs

CROUCH, STRETCH, SLICES = 0.55, 1.15, 30
"""The push starts and ends at these shares of the standing height, or where the legs do."""


def highest_jump(robot: Robot) -> float:
    """By how much the base could rise above its standing height, m. It errs on the high side.

    From a deep crouch, every motor gives what its torque, speed and stiffness allow, and all that
    work lifts the robot.
    """
    legs, (lowest, highest) = Legs(robot), robot.per_joint("limits").T
    default, kp, kd, effort, top_speed = map(
        robot.per_joint, ("default", "kp", "kd", "effort_limit", "velocity_limit")
    )
    shifts = (1 - np.linspace(CROUCH, STRETCH, SLICES)) * robot.height
    offsets = [sum(legs.move(foot, [0, 0, shift]) for foot in robot.feet) for shift in shifts]
    angles = np.clip(default + np.array(offsets), lowest, highest)
    heights = [-np.mean([legs.place(foot, x - default)[2] for foot in robot.feet]) for x in angles]
    apex = heights[0]
    for index in np.flatnonzero(np.diff(heights) > 1e-4):
        turn, rise = angles[index + 1] - angles[index], heights[index + 1] - heights[index]
        speeds = np.sqrt(2 * GRAVITY * max(apex - heights[index], 0.0)) * np.abs(turn) / rise
        room = np.abs(np.where(turn > 0, highest, lowest) - angles[index])
        torques = np.minimum(kp * room - kd * speeds, effort * (2 - 2 * speeds / top_speed))
        apex += torques.clip(0, effort) @ np.abs(turn) / (GRAVITY * robot.mass)
    return float(apex + np.mean([foot.radius for foot in robot.feet]) - robot.height)
