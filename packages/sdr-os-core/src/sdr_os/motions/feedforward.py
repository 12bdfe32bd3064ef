"""The joint targets at which the motors give the torques that a motion needs."""

import mujoco
import numpy as np
from scipy.ndimage import gaussian_filter1d

from sdr_os.motions.footing import Footing
from sdr_os.motions.puppet import JOINTS, Floats, Puppet, velocities

BLUR = 0.04
"""Of the torques, s. Accelerations from a recording are rough."""
MOST_EFFORT = 0.7
SLACK = (1e-3, 1e-3, 1e-3, 1e-4, 1e-4, 1e-4)
"""How little it matters that the ground cannot give all of the force and torque on the base."""


def feedforward(frames: Floats, footing: Footing, puppet: Puppet, dt: float) -> Floats:
    """(T, J), from inverse dynamics. The corners of the soles share the load by least squares."""
    robot, model, dofs = puppet.robot, puppet.model, puppet.dofs
    speeds = velocities(frames, dt)
    accelerations = np.gradient(speeds, dt, axis=0)
    corners, support = footing.corners(puppet), footing.support(puppet)
    carriers = np.repeat(model.site_bodyid[puppet.sites], corners.shape[2])
    torques, needed = np.zeros_like(frames[:, JOINTS]), np.zeros(model.nv)
    for t, data in enumerate(puppet.through(frames)):
        data.qvel[dofs], data.qacc[dofs] = speeds[t], accelerations[t]
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, needed)
        points = zip(corners[t].reshape(-1, 3), carriers, strict=True)
        rows = np.vstack([puppet.jacobian(point, body)[:3] for point, body in points])
        shared = rows[:, :6] * np.repeat(support[t].ravel(), 3)[:, None]
        forces = shared @ np.linalg.solve(rows[:, :6].T @ shared + np.diag(SLACK), needed[:6])
        torques[t] = needed[dofs[6:]] - forces @ rows[:, 6:]
    torques += robot.per_joint("armature") * accelerations[:, 6:]
    most = MOST_EFFORT * robot.per_joint("effort_limit")
    torques = gaussian_filter1d(torques.clip(-most, most), BLUR / dt, axis=0, mode="nearest")
    drag = (robot.per_joint("kd") + robot.per_joint("damping")) * speeds[:, 6:]
    return np.asarray(frames[:, JOINTS] + (torques + drag) / robot.per_joint("kp"))
