"""Taking an arm around the body, where easing in or out would take it through.

A fit sees one frame at a time. It keeps the arm on the near side, and then on the far side.
"""

from itertools import product

import numpy as np

from sdr_os.motions.easing import WAIT, round_seams
from sdr_os.motions.fitting import overlaps
from sdr_os.motions.footing import fade
from sdr_os.motions.puppet import JOINTS, Floats, Puppet

SWINGS = (0.3, -0.3, 0.6, -0.6)
"""By which one joint leaves the straight way, rad."""
TOUCH = 0.001
"""An overlap that does not count, m."""


def detour(frames: Floats, recorded: slice, puppet: Puppet, dt: float) -> bool:
    """Change the easing in place, if it has an overlap that can be lessened. Says whether."""
    has_changed = False
    for way in (frames[: recorded.start + 1], frames[recorded.stop - 1 :][::-1]):
        if (depth := overlaps(way, puppet).max()) > TOUCH:
            others = _other_ways(way, puppet, dt)
            depths = np.array([overlaps(each, puppet).max() for each in others]).clip(TOUCH)
            if depths.min(initial=depth) < depth - TOUCH:
                way[:], has_changed = others[depths.argmin()], True
    if has_changed:
        round_seams(frames[:, JOINTS], recorded, dt)
    return has_changed


def _other_ways(way: Floats, puppet: Puppet, dt: float) -> list[Floats]:
    """From its first frame to its last, the least roundabout first. The legs keep their way."""
    upper = JOINTS.start + np.flatnonzero(~puppet.in_legs)
    share = 1 - fade(np.arange(len(way), dtype=np.float64) * dt, (WAIT, (len(way) - 1) * dt))
    straight, ways = way.copy(), []
    straight[:, upper] = way[0, upper] + share[:, None] * (way[-1, upper] - way[0, upper])
    for swing, column in product(SWINGS, upper):
        ways.append(other := straight.copy())
        other[:, column] += swing * np.sin(np.pi * share)
        other[:, JOINTS] = other[:, JOINTS].clip(*puppet.robot.per_joint("limits").T)
    return ways
