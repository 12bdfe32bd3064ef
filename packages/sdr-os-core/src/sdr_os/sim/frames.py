"""Where a robot's named bodies and sites are, within the bodies that an engine moves."""

from collections.abc import Mapping
from dataclasses import dataclass
from xml.etree.ElementTree import SubElement

import mujoco
import numpy as np
from numpy.typing import NDArray

from sdr_os.api import InputError, Robot
from sdr_os.errors import suggest
from sdr_os.robots.documents import compile_spec, to_spec
from sdr_os.robots.model import check_names, read_document


@dataclass(frozen=True)
class Frame:
    """A pose that is fixed in a body."""

    body: str
    """A name that `Scene.bodies` accepts."""
    position: tuple[float, ...] = (0.0, 0.0, 0.0)
    """In that body's frame, m."""
    quat: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0)


def frames(robot: Robot) -> Mapping[str, Frame]:
    """Every named body and site, and each foot's centre.

    A link that is merged into its parent is a frame in that parent, as a site is. Where names
    clash, a foot comes before a body, and a body before a site.
    """
    model = _bare_model(robot)
    data = mujoco.MjData(model)
    for name, position in robot.held.items():
        data.joint(name).qpos = position
    mujoco.mj_kinematics(model, data)
    carriers = _carriers(model, robot)

    def within(body: int, position: NDArray[np.float64], axes: NDArray[np.float64]) -> Frame:
        carrier, quat = data.body(carriers[body]), np.zeros(4)
        to_local = carrier.xmat.reshape(3, 3).T
        mujoco.mju_mat2Quat(quat, (to_local @ axes.reshape(3, 3)).ravel())
        return Frame(carrier.name, _tidy(to_local @ (position - carrier.xpos)), _tidy(quat))

    found = {
        site.name: within(model.site_bodyid[site.id], site.xpos, site.xmat)
        for site in map(data.site, range(model.nsite))
    }
    for body in map(data.body, range(model.nbody)):
        found[body.name] = within(body.id, body.xpos, body.xmat)
    found |= {foot.name: Frame(foot.body, foot.position) for foot in robot.feet}
    return {name: each for name, each in found.items() if name and each.body not in ("", "world")}


def imu_quat(robot: Robot) -> tuple[float, ...]:
    """The orientation, within the base, of the frame in which the robot's IMU reports."""
    frame = Frame(robot.base or "")
    if robot.base and robot.imu not in (None, robot.base):
        fixed = {name: each for name, each in frames(robot).items() if each.body == robot.base}
        if robot.imu not in fixed:
            cause = f"`imu` is '{robot.imu}', which is no link or site that is fixed to the base."
            raise InputError(cause, suggest(str(robot.imu), fixed))
        frame = fixed[robot.imu]
    turn, quat = np.zeros(4), np.zeros(4)
    mujoco.mju_euler2Quat(turn, np.array(robot.imu_rpy), "XYZ")
    mujoco.mju_mulQuat(quat, np.array(frame.quat), turn)
    return _tidy(quat)


def _bare_model(robot: Robot) -> mujoco.MjModel:
    """All links, without their shapes: meshes take most of the time that a model needs to load."""
    root = read_document(robot.model)
    root[:] = [part for part in root if part.tag in ("compiler", "default", "asset", "worldbody")]
    for parent in root.iter():
        parent[:] = [child for child in parent if child.tag not in ("geom", "mesh")]
    SubElement(root, "compiler", boundmass="1", boundinertia="1", fusestatic="false")
    spec = to_spec(root, robot.model)
    check_names(robot, "joint", list(robot.held), spec.joints)
    return compile_spec(spec, robot.model)


def _carriers(model: mujoco.MjModel, robot: Robot) -> list[int]:
    """For each body, the nearest at or above it that stays a body when fixed links are merged."""
    joints = map(model.joint, range(model.njnt))
    moving = {int(joint.bodyid[0]) for joint in joints if joint.name not in robot.held}
    carriers = [0]
    for body in range(1, model.nbody):
        parent = model.body_parentid[body]
        stays = body in moving or not parent or model.body(body).name in robot.lower_legs
        carriers.append(body if stays else carriers[parent])
    return carriers


def _tidy(values: NDArray[np.float64]) -> tuple[float, ...]:
    """Without rounding errors, so that a body's own frame is exactly the identity."""
    return tuple((values.round(12) + 0.0).tolist())
