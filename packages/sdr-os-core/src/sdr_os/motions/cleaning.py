"""Repairs that look at one column of a motion at a time. Each changes the frames in place."""

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import binary_dilation, gaussian_filter1d, median_filter

from sdr_os.api import Robot
from sdr_os.motions.puppet import JOINTS, QUAT, Floats

SPIKE = 0.2
"""How far a joint may be from the median of five frames around it, rad."""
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


def smooth_glitches(frames: Floats, robot: Robot, fps: float) -> list[str]:
    """Remove spikes, and spread any jump over as many frames as its motor needs."""
    joints, most = frames[:, JOINTS], FASTEST * robot.per_joint("velocity_limit") / fps
    steps, median = np.abs(np.diff(joints, axis=0)), median_filter(joints, (5, 1), mode="mirror")
    changed = np.abs(joints - median) > SPIKE
    joints[changed] = median[changed]
    while (too_fast := np.abs(np.diff(joints, axis=0)) > most).any():
        near = binary_dilation(np.pad(too_fast, ((0, 1), (0, 0))), np.ones((5, 1)))
        joints[near] = gaussian_filter1d(joints, 1.0, axis=0, mode="nearest")[near]
        changed |= near
    if not changed.any():
        return []
    frame, joint = np.unravel_index((steps * (changed[1:] | changed[:-1])).argmax(), steps.shape)
    return [
        f"Smoothed glitches in {changed.any(axis=1).sum()} frames. The worst was "
        f"{steps[frame, joint] * fps:.0f} rad/s, in {robot.joint_names[joint]} "
        f"at {frame / fps:.1f} s."
    ]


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
