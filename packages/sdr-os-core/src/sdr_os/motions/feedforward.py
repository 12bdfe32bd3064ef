"""The joint targets at which the motors give the torques that a motion needs."""

import mujoco
import numpy as np
from scipy.ndimage import gaussian_filter1d

from sdr_os.motions.footing import Footing
from sdr_os.motions.puppet import JOINTS, Floats, Puppet, velocities

BLUR = 0.035
"""Of accelerations, which are rough in a recording, and of torques, s."""
MOST_EFFORT = 0.7
SLACK = 1e-3
"""How little it matters that the ground cannot give all of the force and torque on the base."""


def feedforward(frames: Floats, footing: Footing, puppet: Puppet, dt: float) -> Floats:
    """(T, J), from inverse dynamics."""
    robot, model, dofs = puppet.robot, puppet.model, puppet.dofs
    speeds = velocities(frames, dt)
    accelerations = gaussian_filter1d(np.gradient(speeds, dt, axis=0), BLUR / dt, axis=0)
    corners, support = footing.corners(puppet), footing.support(puppet)
    carriers = np.repeat(model.site_bodyid[puppet.sites], corners.shape[2])
    torques, needed = np.zeros_like(frames[:, JOINTS]), np.zeros(model.nv)
    for t, data in enumerate(puppet.through(frames)):
        data.qvel[dofs], data.qacc[dofs] = speeds[t], accelerations[t]
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, needed)
        points = zip(corners[t].reshape(-1, 3), carriers, strict=True)
        rows = np.vstack([puppet.jacobian(point, body)[:3] for point, body in points])
        forces = _ground_forces(rows[:, :6], support[t].ravel(), needed[:6])
        torques[t] = needed[dofs[6:]] - forces @ rows[:, 6:]
    torques += robot.per_joint("armature") * accelerations[:, 6:]
    most = MOST_EFFORT * robot.per_joint("effort_limit")
    torques = gaussian_filter1d(torques.clip(-most, most), BLUR / dt, axis=0, mode="nearest")
    drag = (robot.per_joint("kd") + robot.per_joint("damping")) * speeds[:, 6:]
    return np.asarray(frames[:, JOINTS] + (torques + drag) / robot.per_joint("kp"))


def _ground_forces(rows: Floats, support: Floats, needed: Floats) -> Floats:
    """On the soles' corners, by least squares. A corner that would have to pull drops out."""
    for _ in range(3):
        shared = rows * np.repeat(support, 3)[:, None]
        forces = shared @ np.linalg.solve(rows.T @ shared + SLACK * np.eye(6), needed)
        support = support * (forces[2::3] > 0)
    return np.asarray(forces)
