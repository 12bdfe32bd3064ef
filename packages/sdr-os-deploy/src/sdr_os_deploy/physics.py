"""A robot in MuJoCo, for rehearsal and replay. Only this module uses core, if it is installed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdr_os_deploy.errors import RefusedError, needing

with needing("sdr-os", "simulation"):
    from sdr_os.api import Robot, Scene
    from sdr_os.errors import InputError
    from sdr_os.robots.lookup import find_robot
    from sdr_os.sim.mujoco_scene import compile_scene

STEP = 0.002
"""s, as in the tests that a policy has passed."""


def load(name: str) -> tuple[Robot, Any]:
    """The description, and its model on a floor. Motors are left to `qfrc_applied`."""
    import mujoco

    try:
        robot = find_robot(name)
        model = compile_scene(Scene(robot=robot, envs=1, control_dt=STEP, substeps=1, exact=True))
    except InputError as error:
        fix = "Give the robot that the policy was trained on with --model, such as RUN/robot."
        raise RefusedError(error.cause, fix) from None
    for part in (mujoco.mjtDisableBit.mjDSBL_ACTUATION, mujoco.mjtDisableBit.mjDSBL_SENSOR):
        model.opt.disableflags |= part.value
    return robot, model


def addresses(model: Any, names: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Of these joints, in `qpos` and in `qvel`."""
    joints = np.array([model.joint(name).id for name in names], np.intp)
    return model.jnt_qposadr[joints], model.jnt_dofadr[joints]
