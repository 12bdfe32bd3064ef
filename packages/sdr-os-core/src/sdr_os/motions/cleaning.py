"""Repairs that look at one column of a motion at a time. Each changes the frames in place."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter

from sdr_os.api import Robot
from sdr_os.motions.puppet import JOINTS, POSITION, QUAT, Floats, orientations

SPIKE = 0.2
"""How far a joint may be from the median of five frames around it, rad."""
LEAP, LEAP_TURN, LEAP_FRAMES = 0.06, 0.2, 3
"""How far the base may be from where it is around that time, in standing heights and in rad; and
for how many frames a leap lasts at most."""
DENSE = 30.0
"""Frames a second. With fewer, a real move looks like a spike, so those limits grow."""
FASTEST = 0.6
"""As a share of a motor's top speed. It has little torque left beyond."""
BLUR = 0.02
"""The deviation of the filter that takes out a recording's jitter, s."""


def continuous(frames: Floats) -> Floats:
    """With unit quaternions whose sign never flips, so that they can be filtered."""
    quat = frames[:, QUAT] / np.linalg.norm(frames[:, QUAT], axis=1, keepdims=True)
    flips = np.where(np.vecdot(quat[1:], quat[:-1]) < 0, -1, 1)
    frames[:, QUAT] = quat * np.cumprod(np.r_[1, flips])[:, None]
    return frames


def bridge_leaps(frames: Floats, robot: Robot, fps: float) -> list[str]:
    """Fill in the base's pose where it leaps away, and is back within a few frames."""
    slack, axes = _slack(fps), orientations(frames).as_matrix().reshape(-1, 9)
    is_off = _is_leap(frames[:, POSITION], slack * LEAP * robot.height)
    is_off |= _is_leap(axes, slack * LEAP_TURN)
    if is_off.all() or not is_off.any():
        return []
    kept, rows = continuous(frames[~is_off]), np.arange(len(frames))
    for column in range(QUAT.stop):
        frames[:, column] = np.interp(rows, rows[~is_off], kept[:, column])
    continuous(frames)
    return [
        f"Bridged leaps of the root in {is_off.sum()} of the frames. "
        f"The first was at {is_off.argmax() / fps:.1f} s."
    ]


def _is_leap(values: Floats, least: float) -> NDArray[np.bool_]:
    """(T,) whether a row is further from those around it than its usual steps explain."""

    def medians(rows: Floats, reach: int) -> Floats:
        width = min(2 * reach + 1, len(rows))
        inner = np.median(sliding_window_view(rows, width, axis=0), axis=2)
        return np.asarray(inner[(np.arange(len(values)) - reach).clip(0, len(inner) - 1)])

    usual = medians(np.abs(np.diff(values, axis=0)), LEAP_FRAMES + 1)
    away = np.abs(values - medians(values, LEAP_FRAMES))
    return np.asarray((away > least + LEAP_FRAMES * usual).any(axis=1))


def _slack(fps: float) -> float:
    """A given acceleration takes a body further in a frame, by the square of its length."""
    return max(1.0, DENSE / fps) ** 2


def smooth_glitches(frames: Floats, robot: Robot, fps: float) -> list[str]:
    """Remove spikes, and spread any jump over as many frames as its motor needs."""
    joints, most = frames[:, JOINTS], FASTEST * robot.per_joint("velocity_limit") / fps
    steps, median = np.abs(np.diff(joints, axis=0)), median_filter(joints, (5, 1), mode="mirror")
    changed = np.abs(joints - median) > SPIKE * _slack(fps)
    joints[changed] = median[changed]
    for column, longest in enumerate(most):
        # Frame by frame, a high rate would take many thousands of turns.
        changed[:, column] |= _spread(joints[:, column], longest, max(1, round(fps / 60)))
    if not changed.any():
        return []
    frame, joint = np.unravel_index((steps * (changed[1:] | changed[:-1])).argmax(), steps.shape)
    return [
        f"Smoothed glitches in {changed.any(axis=1).sum()} frames. The worst was "
        f"{steps[frame, joint] * fps:.0f} rad/s, in {robot.joint_names[joint]} "
        f"at {frame / fps:.1f} s."
    ]


def _spread(angles: Floats, most: float, blur: int) -> NDArray[np.bool_]:
    """Smooth them over `blur` frames until no step is over `most`. Gives where that was."""
    changed = np.zeros(len(angles), dtype=bool)
    while (too_fast := np.abs(np.diff(angles)) > most).any():
        near = maximum_filter1d(np.r_[too_fast, False], 4 * blur + 1)
        angles[near] = gaussian_filter1d(angles, blur, mode="nearest")[near]
        changed |= near
    return changed


def resampled(frames: Floats, fps: float, dt: float) -> Floats:
    times = np.arange(len(frames)) / fps
    calm = gaussian_filter1d(frames, BLUR * fps, axis=0, mode="nearest")
    curve = make_interp_spline(times, calm, k=min(3, len(frames) - 1))
    return continuous(curve(np.linspace(0, times[-1], max(2, round(times[-1] / dt) + 1))))


def respect_limits(frames: Floats, robot: Robot) -> list[str]:
    within = frames[:, JOINTS].clip(*robot.per_joint("limits").T)
    excess = np.abs(frames[:, JOINTS] - within).max(axis=0)
    frames[:, JOINTS] = within
    if not (count := np.count_nonzero(excess > 1e-3)):
        return []
    return [
        f"Kept {count} of the joints within their limits. "
        f"{robot.joint_names[excess.argmax()]} went {excess.max():.2f} rad past them."
    ]
