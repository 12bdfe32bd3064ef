"""Where an arm's tool is in each posture, and in which postures the arm touches nothing."""

from functools import lru_cache

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sdr_os.api import InputError, Robot, Scene
from sdr_os.sim.frames import frames
from sdr_os.sim.ground import GROUND
from sdr_os.sim.mujoco_scene import compile_scene
from sdr_os.tasks.machinery.kinematics import Chain, Kinematics, Link

Floats = NDArray[np.float64]

ROOMY = 0.06
"""A gap of this share of the arm's length is a clearance of 1."""
CLEAR = 0.6
"""The least clearance of the postures that are drawn."""
FEWEST_CLEAR = 0.01
"""Of all postures within the joints' limits."""


class Arm:
    """An arm on its table, on the host. Postures are (N, J), and points are in the root's frame."""

    def __init__(self, robot: Robot) -> None:
        if robot.tool is None or robot.base:
            why = "it is not fixed to a table" if robot.base else "its description has no `tool`"
            raise InputError(
                f"{robot.name} is no arm: {why}.",
                "Use --robot so101, or your own arm. `sdr-os robots check` shows what was found.",
            )
        self.robot, self.home, self.tool_link = robot, robot.per_joint("default"), robot.tool.link
        self._model, chain = _prepared(robot.model_dump_json(), robot.model.stat().st_mtime_ns)
        self.chain: Chain = chain
        """The joints that move the tool."""
        self.kinematics = Kinematics(chain, np, np.asarray)

    def tool(self, postures: ArrayLike) -> Floats:
        """(N, 3)"""
        angles = np.atleast_2d(postures)[:, self.chain.joints]
        return np.asarray(self.kinematics.frames(angles)[-1].origin)

    def posed(self, angles: Floats) -> Floats:
        """The home pose, with the chain's joints at `angles` (N, K)."""
        postures = np.tile(self.home, (len(angles), 1))
        postures[:, self.chain.joints] = angles
        return postures

    def clearance(self, postures: ArrayLike) -> Floats:
        """(N,) the least gap to the table and between the arm's own parts: 0 touches, 1 is roomy.

        Parts that are close even in the home pose are roomy at half of their gap there.
        """
        model, data = self._model, mujoco.MjData(self._model)
        rows = positions(model, self.robot, np.atleast_2d(postures))
        found = np.ones(len(rows))
        for index, row in enumerate(rows):
            data.qpos = row
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
            if data.ncon:
                found[index] = (data.contact.dist / data.contact.includemargin).min()
        return found

    def postures(self, count: int, seed: int) -> Floats:
        """Random ones that are well clear. Joints that do not move the tool are at home."""
        random, home = np.random.default_rng(seed), self.home[self.chain.joints]
        limits = np.transpose([link.limits for link in self.chain.links])
        low, high = limits.clip(home - np.pi, home + np.pi)
        found, tried = np.empty((0, len(self.home))), 0
        while len(found) < count:
            drawn = self.posed(random.uniform(low, high, (max(count // 2, 64), len(home))))
            tried += len(drawn)
            drawn = drawn[self.tool(drawn)[:, 2] >= self.lowest]
            found = np.vstack([found, drawn[self.clearance(drawn) >= CLEAR]])
            if tried >= 1000 and len(found) < FEWEST_CLEAR * tried:
                raise InputError(
                    f"{self.robot.name} touches the table or itself in nearly every posture.",
                    "Check the joints' limits, and that the root link stands upright on z = 0.",
                )
        return found[:count]

    @property
    def lowest(self) -> float:
        """The tool's least height above the table in those postures, m."""
        return CLEAR * ROOMY * self.chain.length


@lru_cache(maxsize=4)
def _prepared(description: str, _written: int) -> tuple[mujoco.MjModel, Chain]:
    """Every screen of a training asks for the same arm."""
    robot = Robot.model_validate_json(description)
    assert robot.tool is not None
    link = frames(robot).get(robot.tool.link)
    scene = Scene(
        robot=robot,
        envs=1,
        control_dt=0.02,
        substeps=1,
        exact=True,
        self_collision=True,
        bodies=(link.body,) if link else (),
    )
    model = compile_scene(scene)
    assert link is not None
    chain = _chain(robot, model, link.body, _transform(link.position, link.quat))
    _widen_contacts(robot, model, ROOMY * chain.length)
    return model, chain


def _chain(robot: Robot, model: mujoco.MjModel, carrier: str, within: Floats) -> Chain:
    """`within` is where the tool's link is in the body `carrier`."""
    assert robot.tool is not None
    data = mujoco.MjData(model)
    data.qpos = 0.0
    mujoco.mj_kinematics(model, data)
    body, joints = data.body(carrier), list[int]()
    tool = _transform(body.xpos, body.xquat) @ within @ _transform(robot.tool.offset)
    above = body.id
    while above:
        joints[:0] = np.flatnonzero(model.jnt_bodyid == above).tolist()
        above = model.body_parentid[above]
    names = [model.joint(joint).name for joint in joints]
    if not names or {*names} - {*robot.joint_names}:
        raise InputError(
            f"the tool of {robot.name}, on link '{robot.tool.link}', is moved by "
            + ("a joint that has no motor." if names else "no joint."),
            "Correct `tool` in its robot.toml.",
        )
    links, before = [], np.eye(4)
    for joint, place in zip(joints, map(robot.joint_names.index, names), strict=True):
        own = _along(data.xaxis[joint], data.xanchor[joint], before)
        slides = bool(model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE)
        limits, placement = robot.joints[place].limits, _placement(before, own)
        links.append(Link(joint=place, slides=slides, limits=limits, placement=placement))
        before = own
    chain = Chain(links=tuple(links), tool=_placement(before, tool), length=1.0)
    low, high = np.transpose([link.limits for link in links])
    angles = np.random.default_rng(0).uniform(low, high, (2000, len(links)))
    points = Kinematics(chain, np, np.asarray).frames(angles)[-1].origin
    length = np.linalg.norm(points - data.xanchor[joints[0]], axis=1).max()
    return chain.model_copy(update={"length": max(round(float(length), 3), 1e-3)})


def _transform(position: ArrayLike, quat: ArrayLike = (1.0, 0.0, 0.0, 0.0)) -> Floats:
    matrix, turn = np.eye(4), np.zeros(9)
    mujoco.mju_quat2Mat(turn, np.asarray(quat, dtype=float))
    matrix[:3, :3], matrix[:3, 3] = turn.reshape(3, 3), position
    return matrix


def _along(axis: Floats, anchor: Floats, before: Floats) -> Floats:
    """A frame whose z is `axis`. It shares an axis with the one `before`, where it can."""
    x = before[:3, np.abs(axis @ before[:3, :3]).round(3).argmin()]
    y = np.cross(axis, x)
    y /= np.linalg.norm(y)
    return np.vstack([np.column_stack([np.cross(y, axis), y, axis, anchor]), [0, 0, 0, 1]])


def _placement(outer: Floats, inner: Floats) -> list[list[float]]:
    """Rounded, since makers write a right angle as 1.5708, and exact zeros cost nothing."""
    return list(((np.linalg.inv(outer) @ inner)[:3].T.round(4) + 0.0).tolist())


def positions(model: mujoco.MjModel, robot: Robot, postures: Floats) -> Floats:
    rows = np.tile(model.qpos0, (len(postures), 1))
    rows[:, [model.joint(name).qposadr[0] for name in robot.joint_names]] = postures
    for each in robot.coupled:
        leader = postures[:, robot.joint_names.index(each.leader)]
        rows[:, model.joint(each.name).qposadr[0]] = each.position(leader)
    return rows


def _widen_contacts(robot: Robot, model: mujoco.MjModel, roomy: float) -> None:
    """So that MuJoCo reports each gap that is less than roomy."""
    data, ground = mujoco.MjData(model), model.geom(GROUND).id
    data.qpos = positions(model, robot, robot.per_joint("default")[None])[0]
    mujoco.mj_kinematics(model, data)

    def margin(first: int, second: int) -> float:
        return max(mujoco.mj_geomDistance(model, data, first, second, 2 * roomy, None) / 2, 1e-6)

    for geom in np.flatnonzero(model.geom_contype).tolist():
        model.geom_margin[geom] = margin(ground, geom)
    model.body_margin[1:] = roomy
    model.pair_margin[:] = list(map(margin, model.pair_geom1, model.pair_geom2))
