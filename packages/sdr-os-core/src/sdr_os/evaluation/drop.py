"""The drop test: does the robot stand when its motors hold the standing pose, and if not, why?"""

from collections.abc import Iterator
from dataclasses import dataclass

import mujoco
import numpy as np

from sdr_os.api import Foot, Robot, Scene
from sdr_os.api.engine import EXACT_STEP
from sdr_os.robots.guesses import least_armature
from sdr_os.robots.notes import listed
from sdr_os.sim.ground import GROUND
from sdr_os.sim.mujoco_engine import MujocoEngine

SECONDS = 3.0
DROP = 0.03
"""As a share of leg length."""
MOST_TILT, MOST_SAG, MOST_SPEED = np.radians(15), 0.25, 0.5
"""Sag is a share of leg length. Speed is the joints' RMS over the last half second, rad/s."""


@dataclass(frozen=True)
class Landing:
    problems: list[str]
    """What went wrong, then its likely causes. Empty for a robot that stands."""
    warnings: list[str]

    @property
    def stands(self) -> bool:
        return not self.problems


def drop_test(robot: Robot) -> Landing:
    """Under the walk test's physics, and like it without joint friction, which would help."""
    scene = Scene(robot=robot, envs=1, control_dt=EXACT_STEP, substeps=1, exact=True)
    model = MujocoEngine(scene).model
    if robot.base is None or not robot.feet:
        return Landing(["it has no legs to stand on."], [])
    for name in robot.joint_names:
        model.joint(name).frictionloss = model.joint(name).damping = 0.0
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET.value
    data = mujoco.MjData(model)
    _place(robot, model, data)
    gaps, off_centre = _foot_gaps(robot, model, data), _is_off_centre(robot, model, data)
    warnings = list(_stale_figures(robot, model, gaps))
    data.ctrl += _preload(robot, model, data)
    data.qpos[2] += DROP * robot.leg_length - gaps.min()
    start = data.qpos[2] - DROP * robot.leg_length
    speed, strain = _settle(robot, model, data)
    problems = list(_symptoms(robot, model, data, start, speed))
    if problems:
        problems += _causes(robot, gaps, off_centre, speed, strain)
    return Landing(problems, warnings)


def _place(robot: Robot, model: mujoco.MjModel, data: mujoco.MjData) -> None:
    data.qpos[:7] = (0, 0, robot.height, 1, 0, 0, 0)
    data.ctrl = robot.per_joint("default")
    for joint in robot.joints:
        data.joint(joint.name).qpos = joint.default
    mujoco.mj_forward(model, data)


def _preload(robot: Robot, model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
    """The shift of each target that carries the weight, as far as a policy's action could go.

    Gains that are good for walking are soft: without this, even a Go2 slowly sits down.
    """
    pushes = []
    for foot in robot.feet:
        jacobian, body = np.zeros((6, model.nv)), model.body(foot.body).id
        mujoco.mj_jac(model, data, jacobian[:3], jacobian[3:], _centre(foot, data), body)
        # Only a biped's flat soles take a moment.
        pushes.append(jacobian if len(robot.feet) == 2 else jacobian[:3])
    ground, weight = np.concatenate(pushes).T, data.qfrc_bias
    torque = weight - ground @ np.linalg.lstsq(ground[:6], weight[:6])[0]
    shift = torque[[model.joint(name).dofadr[0] for name in robot.joint_names]]
    reach = robot.per_joint("action_scale")
    return np.asarray(np.clip(shift / robot.per_joint("kp"), -reach, reach))


def _foot_gaps(robot: Robot, model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
    ground = model.geom(GROUND).id

    def gap(geom: str) -> float:
        return float(mujoco.mj_geomDistance(model, data, ground, model.geom(geom).id, 100, None))

    return np.array([min(map(gap, foot.geoms)) for foot in robot.feet])


def _is_off_centre(robot: Robot, model: mujoco.MjModel, data: mujoco.MjData) -> bool:
    geoms = [model.geom(name).id for foot in robot.feet for name in foot.geoms]
    centres, reach = data.geom_xpos[geoms, :2], model.geom_rbound[geoms, None]
    weight = data.body(robot.base).subtree_com[:2]
    return bool(np.any((weight < (centres - reach).min(0)) | (weight > (centres + reach).max(0))))


def _stale_figures(robot: Robot, model: mujoco.MjModel, gaps: np.ndarray) -> Iterator[str]:
    """Two figures follow from the others, and an edit can leave them behind."""
    if abs(gaps.min()) > 0.01 * robot.leg_length:
        yield f"`height` should be {robot.height - gaps.min():.4f} for the feet to just touch."
    if abs((mass := model.body_mass.sum()) - robot.mass) > 0.01 * mass:
        yield f"`mass` should be {mass:.3f}, as in the model, which is where to change it."


def _settle(robot: Robot, model: mujoco.MjModel, data: mujoco.MjData) -> tuple[float, np.ndarray]:
    """Give the joints' final speed, and each one's share of time at full torque while upright."""
    speeds: list[float] = []
    saturated: list[np.ndarray] = []
    efforts = robot.per_joint("effort_limit")
    for _ in range(round(SECONDS / EXACT_STEP)):
        mujoco.mj_step(model, data)
        if not np.abs(data.qvel).max() < 1e4:
            return np.inf, np.zeros(len(efforts))
        speeds.append(np.mean(data.actuator_velocity**2))
        if not saturated or (_tilt(data) < MOST_TILT and not _grounded(robot, model, data)):
            saturated.append(np.abs(data.actuator_force) >= 0.999 * efforts)
    return float(np.sqrt(np.mean(speeds[-round(0.5 / EXACT_STEP) :]))), np.mean(saturated, axis=0)


def _tilt(data: mujoco.MjData) -> float:
    return float(np.arccos(np.clip(1 - 2 * (data.qpos[4] ** 2 + data.qpos[5] ** 2), -1, 1)))


def _grounded(robot: Robot, model: mujoco.MjModel, data: mujoco.MjData) -> list[str]:
    """The bodies above the knees that touch the ground."""
    allowed = {"world", *robot.lower_legs}
    bodies = set(model.geom_bodyid[data.contact.geom].ravel().tolist())
    return sorted({model.body(body).name for body in bodies} - allowed)


def _resting_shins(robot: Robot, model: mujoco.MjModel, data: mujoco.MjData) -> list[str]:
    """Shapes beside a foot may brush the ground; these touch it far up the leg."""
    feet, far = np.array([_centre(foot, data) for foot in robot.feet]), 0.2 * robot.leg_length
    contacts = [
        each for each in data.contact if np.linalg.norm(feet - each.pos, axis=1).min() > far
    ]
    soles = {model.geom(name).id for foot in robot.feet for name in foot.geoms}
    shins = {model.geom_bodyid[each.geom].max() for each in contacts if not soles & set(each.geom)}
    return sorted(model.body(shin).name for shin in shins)


def _centre(foot: Foot, data: mujoco.MjData) -> np.ndarray:
    body = data.body(foot.body)
    return np.asarray(body.xpos + body.xmat.reshape(3, 3) @ foot.position)


def _symptoms(
    robot: Robot, model: mujoco.MjModel, data: mujoco.MjData, start: float, speed: float
) -> Iterator[str]:
    gaps = _foot_gaps(robot, model, data) if np.isfinite(speed) else np.zeros(len(robot.feet))
    lifted = [
        f.name for f, gap in zip(robot.feet, gaps, strict=True) if gap > 0.005 * robot.leg_length
    ]
    if np.isinf(speed):
        yield "the simulation blew up."
    elif _tilt(data) > MOST_TILT:
        yield f"it tipped by {np.degrees(_tilt(data)):.0f} degrees."
    elif grounded := _grounded(robot, model, data):
        yield f"it came to rest on {listed(grounded)}."
    elif start - data.qpos[2] > MOST_SAG * robot.leg_length:
        yield f"it sank by {start - data.qpos[2]:.2f} m."
    elif shins := _resting_shins(robot, model, data):
        yield f"it rests on its lower legs, not its feet: {listed(shins)}."
    elif speed > MOST_SPEED:
        yield f"its joints keep shaking, at {speed:.1f} rad/s."
    elif lifted:
        yield f"these feet stay in the air: {listed(lifted)}."


def _causes(
    robot: Robot, gaps: np.ndarray, off_centre: bool, speed: float, strain: np.ndarray
) -> Iterator[str]:
    """The likeliest cause alone, with the key of robot.toml that mends it."""
    jumpy = [j.name for j in robot.joints if 2 * j.armature < least_armature(j.kp, j.kd)]
    weak = [name for name, share in zip(robot.joint_names, strain, strict=True) if share > 0.3]
    if jumpy and speed > MOST_SPEED:
        yield f"{listed(jumpy, 4)} are too light for their gains: raise `armature`, or lower `kd`."
    elif speed > MOST_SPEED and (undamped := [j.name for j in robot.joints if not j.kd]):
        yield f"{listed(undamped, 4)} have no damping in their motors: raise `kd`."
    elif off_centre:
        yield "its centre of mass is not above its feet: check the masses, or change `default`."
    elif np.ptp(gaps) > 0.03 * robot.leg_length:
        yield f"its feet start {np.ptp(gaps):.3f} m apart in height: change `default`."
    elif weak:
        yield f"{listed(weak, 4)} lack torque: check `effort_limit` and the masses."
    elif len(robot.feet) == 2 and len(robot.feet[0].lower_leg) == 1:
        yield "two legs without ankles cannot stand still; a policy has to keep stepping."
    else:
        yield "its joints are too soft, or a part hangs too low: raise `kp`, or change `default`."
