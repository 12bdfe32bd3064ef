"""Which poses of its base a robot can take with its feet in place."""

import mujoco
import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Robot, Scene
from sdr_os.sim.mujoco_scene import compile_scene

STEPS, TOLERANCE = 12, 1e-3
MARGIN = 0.05
"""To the joints' limits, rad."""


def can_reach(robot: Robot, poses: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each row of height, roll, pitch and yaw: whether the legs reach the standing pose's
    footholds within their limits, while only the feet touch anything."""
    scene = Scene(robot=robot, envs=1, control_dt=0.02, substeps=1, exact=True, self_collision=True)
    model = compile_scene(scene)
    data, joints = mujoco.MjData(model), [model.joint(name).id for name in robot.joint_names]
    angles, speeds = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
    sites = [model.site(f"sdr_os/{foot.name}").id for foot in robot.feet]
    soles = {model.geom(name).id for foot in robot.feet for name in foot.geoms}
    lowest, highest = (robot.per_joint("limits") + np.array([MARGIN, -MARGIN])).T
    jacobian = np.zeros((len(sites), 3, model.nv))

    def place(height: float, *turns: float) -> None:
        data.qpos[:3], data.qpos[angles] = (0, 0, height), robot.per_joint("default")
        mujoco.mju_euler2Quat(data.qpos[3:7], np.array(turns), "XYZ")
        mujoco.mj_kinematics(model, data)

    def reaches(pose: NDArray[np.float64]) -> bool:
        place(*pose)
        for _ in range(STEPS):
            error = (footholds - data.site_xpos[sites]).ravel()
            if np.abs(error).max() < TOLERANCE:
                mujoco.mj_collision(model, data)
                return all(soles & {*pair} for pair in data.contact.geom.tolist())
            mujoco.mj_comPos(model, data)
            for rows, site in zip(jacobian, sites, strict=True):
                mujoco.mj_jacSite(model, data, rows, None, site)
            change = np.linalg.lstsq(jacobian.reshape(len(error), -1)[:, speeds], error)[0]
            data.qpos[angles] = (data.qpos[angles] + change.clip(-0.5, 0.5)).clip(lowest, highest)
            mujoco.mj_kinematics(model, data)
        return False

    place(robot.height, 0.0, 0.0, 0.0)
    footholds = data.site_xpos[sites]
    return np.array([reaches(pose) for pose in poses])
