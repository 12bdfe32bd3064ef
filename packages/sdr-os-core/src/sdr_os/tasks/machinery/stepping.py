"""A rough gait from the legs' geometry, for the actor to correct.

With it a robot steps from its first episode, and does not have to discover stepping by chance.
The pattern does not balance the robot or make it keep to a speed: all of that is learnt.
"""

import numpy as np

from sdr_os.api import Robot
from sdr_os.tasks.machinery.interface import Stepping
from sdr_os.tasks.machinery.legs import Legs

LEAD_SECONDS = 0.05
"""Smoothing, delay and the motors make a foot lag behind its targets by about this much."""
RETRACTION = 0.1
"""A foot turns back this share of a cycle before it lands, so that it does not stub."""
OVERREACH = 1.2
"""Soft legs give, so their targets go this much further than the feet should."""
BRACE = 0.5
"""Fewer feet carry the weight while stepping, so all push down by this share of their sag."""
UNLOAD = 1.25
"""A foot that lifts first has to take back that push and its own sag."""
WIDEN = 0.2
"""A standing robot does not step to catch a push, so its feet stand this share further apart."""


def stepping(robot: Robot, lift: float) -> Stepping:
    """Feet that rise by `lift` m in turn, and stride as far as the command takes."""
    legs = Legs(robot)
    rows, sags, stance = [], [], np.zeros(len(robot.joints))
    for foot in robot.feet:
        x, y, _ = legs.place(foot)
        sag = legs.sag(foot, 9.81 * robot.mass / len(robot.feet))
        ways = ([1, 0, 0], [0, 1, 0], [-y, x, 0])
        travel = np.array([legs.stride(foot, way) for way in ways]) / robot.gait_hz
        # A foot is down for half a cycle: from a quarter of the travel ahead to as far behind.
        rows.append(
            [legs.move(foot, [0, 0, lift * OVERREACH]) + UNLOAD * sag, *(travel / 4 * OVERREACH)]
        )
        sags.append(sag)
        stance += legs.move(foot, [0, WIDEN * y, 0])
    offsets = np.vstack([*np.transpose(rows, (1, 0, 2)), -BRACE * np.sum(sags, axis=0), stance])
    phases = [foot.phase + LEAD_SECONDS * robot.gait_hz for foot in robot.feet]
    return Stepping(
        lift_phases=tuple(phases),
        stride_phases=tuple(phase + RETRACTION for phase in phases),
        actions=(offsets / robot.per_joint("action_scale")).round(4).tolist(),
    )
