"""Getting from standing into a motion's first frame, and from its last frame back."""

from dataclasses import fields

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sdr_os.motions.cleaning import continuous
from sdr_os.motions.footing import Footing, fade
from sdr_os.motions.puppet import QUAT, Floats, Puppet, orientations, yaw_of, yawed

WAIT, SHIFT, STEP, SEAM = 0.5, 0.45, 0.4, 0.15
"""Seconds to stand still, to shift the weight, to step, and to get up to the motion's speed."""
SHORTEST = 1.0
"""Seconds for the joints to get there, if no foot has to step."""
LIFT, NEAR_ENOUGH = 0.05, 0.02
"""As shares of the standing height: how high a foot steps, and how far it may slide instead."""


def eased(
    frames: Floats, footing: Footing, puppet: Puppet, dt: float
) -> tuple[Floats, Footing, slice]:
    """The longer motion, and where the given one is in it."""
    given = [frames, *(getattr(footing, field.name) for field in fields(Footing))]
    before = _approach(*(each[0] for each in given), puppet=puppet, dt=dt)
    after = _approach(*(each[-1] for each in given), puppet=puppet, dt=dt)
    whole = [np.concatenate([a, b, c[::-1]]) for a, b, c in zip(before, given, after, strict=True)]
    own = slice(len(before[0]), len(before[0]) + len(frames))
    for each in whole:
        round_seams(each, own, dt)
    return continuous(whole[0]), Footing(*whole[1:]), own


def round_seams(rows: Floats, own: slice, dt: float) -> None:
    """In place, so that no speed jumps where the motion's `own` rows begin and end."""
    from_seam = np.abs(np.c_[: len(rows)] - [own.start, own.stop]).min(axis=1) * dt
    rounded = gaussian_filter1d(rows, SEAM / 3 / dt, axis=0, mode="nearest")
    rows += ((rounded - rows).T * fade(from_seam, (SEAM / 2, SEAM))).T


def away_from_ends(steps: int, dt: float, seconds: float = WAIT) -> Floats:
    """(T,) 0 in the first and the last frame, and 1 from this far away from them."""
    return 1 - fade(np.minimum(np.arange(steps), np.arange(steps)[::-1]) * dt, (0, seconds))


def _approach(
    frame: Floats,
    centres: Floats,
    yaws: Floats,
    tilts: Floats,
    stance: Floats,
    *,
    puppet: Puppet,
    dt: float,
) -> list[Floats]:
    """Frames and the fields of a `Footing` that end in these. The feet step there one by one."""
    size, yaw = puppet.robot.height, yaw_of(orientations(frame))
    footholds, standing = yawed(yaw).apply(puppet.footholds), puppet.standing.copy()
    standing[:2] = (centres - footholds).mean(axis=0)[:2]
    standing[QUAT] = yawed(yaw).as_quat(scalar_first=True)
    footholds[:, :2] += standing[:2]
    twists = (yaws - yaw + np.pi) % (2 * np.pi) - np.pi

    ways = np.linalg.norm(centres - footholds, axis=1) / size + 0.2 * np.abs(twists)
    # A foot that ends in the air goes last.
    order = [
        foot for foot in np.argsort(-stance.round(), kind="stable") if ways[foot] > NEAR_ENOUGH
    ]
    seconds = max(SHORTEST, len(order) * (SHIFT + STEP) + SHIFT * stance.min())
    times = np.arange(-WAIT, seconds, dt)
    blend = 1 - fade(times, (0, seconds))
    progress, raised = np.tile(blend[:, None], len(centres)), np.zeros((len(times), len(centres)))
    for turn, foot in enumerate(order):
        start = turn * (SHIFT + STEP) + SHIFT
        progress[:, foot] = 1 - fade(times, (start, start + STEP))
        raised[:, foot] = np.sin(np.pi * np.clip((times - start) / STEP, 0, 1)) ** 2
    path = footholds + progress[..., None] * (centres - footholds)
    path[..., 2] += LIFT * size * raised
    return [
        standing + blend[:, None] * (frame - standing),
        path,
        yaws - (1 - progress) * twists,
        progress[..., None] * tilts,
        fade(raised, (0, 0.2)) * (1 - progress * (1 - stance)),
    ]
