"""Why each check of the walk test usually fails, and what to try."""

import numpy as np

from sdr_os.api import Robot
from sdr_os.tasks import Recording

OFTEN = 0.1
"""A motor that is at its limit for this share of the test is likely to be the cause."""
FALLS = ("falls", "robots that fall")
SPEEDS = ("mean linear error", "worst linear error", "error at the range's ends")
TURNS = ("mean turn error", "worst turn error", "turn error on rubber feet")
USUAL = {
    FALLS: "The stance may be too narrow or too soft to catch a shove. In robot.toml, try a "
    "wider `default` pose, a higher `kp` or a higher `gait_hz`.",
    SPEEDS: "The commands may be more than these legs can do. Try a narrower `command_range`.",
    TURNS: "The feet may slip or drag in a turn. Try a higher `rewards.track_turn_rate`, or a "
    "narrower `command_range`.",
    ("gentle commands' error",): "It has not yet learnt to keep a slow pace. Train on, or try a "
    "higher `rewards.hold_pace`.",
    ("foot lift",): "The legs may be too soft to lift a foot in time. Try a more negative "
    "`rewards.scuff`, or a higher `kp` in robot.toml.",
    ("foot lift standing",): "It shuffles to stay up, so the standing pose may be off balance. "
    "See `sdr-os robots check`, and `default` in robot.toml.",
    ("target jitter",): "The actions are rough. Try a more negative `rewards.action_change`.",
    ("landing speed",): "The feet stamp. Try a more negative `rewards.stamp`.",
    ("targets beyond limits",): "The task does not clip its targets. Use `actions=Actions()`.",
    ("legs collide",): "The feet pass too close. Try a more negative `rewards.crowding`, or a "
    "wider `default` pose in robot.toml.",
}


def advice(robot: Robot, recording: Recording) -> dict[str, str]:
    """By check. A motor at its limit explains falls and lost speed better than anything else."""
    found = {name: text for names, text in USUAL.items() for name in names}
    for reading, limit, share in (
        ("joint_vel", "velocity_limit", 0.75),
        ("torque", "effort_limit", 0.95),
    ):
        at_limit = (np.abs(recording[reading]) > share * robot.per_joint(limit)).mean(axis=(0, 1))
        if at_limit.max() > OFTEN:
            cause = (
                f"The motor '{robot.joint_names[at_limit.argmax()]}' is near its `{limit}` for "
                f"{at_limit.max():.0%} of the time. Check that figure in robot.toml, or try a "
                "narrower `command_range`."
            )
            found |= dict.fromkeys((*FALLS, *SPEEDS, *TURNS, "foot lift"), cause)
    return found
