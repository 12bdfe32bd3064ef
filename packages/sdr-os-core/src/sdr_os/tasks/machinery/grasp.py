"""How an arm's gripper holds something of a given width, and how the arm brings it there."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import mujoco
import numpy as np

from sdr_os.api import Box, InputError, Robot, Scene, Tool
from sdr_os.sim.frames import frames
from sdr_os.sim.mujoco_scene import compile_scene
from sdr_os.sim.objects import MEETS_OBJECTS
from sdr_os.tasks.machinery.arm import Arm, Floats, positions

DEPTH = 0.3
"""How far the middle of what is held lies behind the fingertips, as a share of its width."""
ROOM = 2.2
"""How far the fingers open to take it, in widths, if they can. A cube's diagonal is 1.4."""
LEAST_ROOM = 1.5
OPENINGS, TURNS = 200, 12
SIGNS = np.array([*product((-1, 1), repeat=3)])


@dataclass(frozen=True)
class Grasp:
    """Its directions and points are in the frame of the tool's link."""

    arm: Arm
    """With its tool in the middle of what it holds."""
    approach: Floats
    """Which way the fingers point."""
    across: Floats
    """From the first finger to the second."""
    holding: float
    """The gripper's position at which the fingers just touch it."""
    opened: float
    """And at which they have room to take it."""
    lever: float
    """By how much their gap grows with that position, m/rad."""
    pads: tuple[Tool, Tool]
    """Where each finger touches it, in that finger's own frame."""

    @staticmethod
    def of(robot: Robot, width: float) -> "Grasp":
        """For something that is so wide, m."""
        return _grasp(robot.model_dump_json(), robot.model.stat().st_mtime_ns, width)

    def axes(self, postures: Floats) -> tuple[Floats, Floats]:
        """`approach` and `across` in the root's frame, (N, 3) each."""
        hand = self.arm.kinematics.frames(postures[:, self.arm.chain.joints])[-1]
        approach, across = np.tensordot([self.approach, self.across], hand[:3], axes=1)
        return approach, across

    def quats(self, postures: Floats) -> Floats:
        """(N, 4) of boxes that lie square in the hand, with x `across` and z up the fingers."""
        (approach, across), quats = self.axes(postures), np.zeros((len(postures), 4))
        turns = np.stack([across, np.cross(across, approach), -approach], axis=2)
        for quat, turn in zip(quats, turns, strict=True):
            mujoco.mju_mat2Quat(quat, turn.ravel())
        return quats

    def postures(self, points: Floats, start: Floats) -> Floats:
        """(N, J) that hold something at `points` (N, 3), found from the postures `start`.

        The fingers point down as far as the arm allows, and close along a level line that is
        square to the way from the arm's root.
        """
        arm, joints = self.arm, self.arm.chain.joints
        low, high = np.transpose([link.limits for link in arm.chain.links])
        outward = points * [1, 1, 0] / np.linalg.norm(points[:, :2], axis=1, keepdims=True)

        def errors(angles: Floats) -> Floats:
            *axes, where = arm.kinematics.frames(angles)[-1]
            approach, across = np.tensordot([self.approach, self.across], axes, axes=1)
            skew = np.c_[across[:, 2], np.sum(across * outward, axis=1)]
            turns = np.c_[0.03 * (approach - [0, 0, -1]), 0.1 * skew]
            return np.asarray(np.c_[(where - points) / arm.chain.length, turns])

        angles = np.broadcast_to(start, (len(points), len(arm.home)))[:, joints]
        for _ in range(TURNS):
            now, nudges = errors(angles), 1e-5 * np.eye(len(joints))
            slopes = np.stack([errors(angles + each) - now for each in nudges], axis=1) / 1e-5
            descent = -slopes @ now[..., None]
            # A joint at its limit drops out, or the others would count on its moving.
            is_free = np.where(descent[..., 0] > 0, angles < high, angles > low)[..., None]
            slopes = slopes * is_free
            curvature = slopes @ slopes.transpose(0, 2, 1) + 1e-3 * np.eye(len(joints))
            step = np.linalg.solve(curvature, descent * is_free)[..., 0]
            angles = (angles + step.clip(-0.4, 0.4)).clip(low, high)
        return arm.posed(angles)


@lru_cache(maxsize=4)
def _grasp(description: str, _written: int, width: float) -> Grasp:
    """Every screen of a training asks for the same one."""
    robot = Robot.model_validate_json(description)
    arm, gripper = Arm(robot), robot.gripper
    if gripper is None:
        raise InputError(
            f"{robot.name} cannot hold anything: its description has no `gripper`.",
            "Use --robot so101, or your own arm. `sdr-os robots check` shows what was found.",
        )
    hand, openings = _Hand(arm, width), np.linspace(gripper.closed, gripper.open, OPENINGS)
    approach, across = hand.directions(openings)
    # The corners that can touch it, chosen while the fingers are closed and lie side by side.
    reaches = [each @ approach for each in hand.outlines(gripper.closed)]
    is_pad = [each > min(map(max, reaches)) - 2 * DEPTH * width for each in reaches]
    faces = np.array(
        [
            [(first[is_pad[0]] @ across).max(), (second[is_pad[1]] @ across).min()]
            for first, second in map(hand.outlines, openings)
        ]
    )
    gaps = np.maximum.accumulate(faces[:, 1] - faces[:, 0])
    if not gaps[0] < 0.9 * width < LEAST_ROOM * width < gaps[-1]:
        raise InputError(
            f"the gripper of {robot.name} cannot take something {100 * width:g} cm wide: the "
            f"gap between its fingers goes from {100 * gaps[0]:.1f} to {100 * gaps[-1]:.1f} cm.",
            "Check `gripper` in its robot.toml, and the fingers' collision shapes.",
        )
    holding, opened = np.interp([width, ROOM * width], gaps, openings).tolist()
    lever = float(min(ROOM * width, gaps[-1]) - width) / (opened - holding)
    pads = [x[chosen] for x, chosen in zip(hand.outlines(holding), is_pad, strict=True)]
    sideways = np.cross(approach, across)
    centre = (
        approach * (min((x @ approach).max() for x in pads) - DEPTH * width)
        + across * ((pads[0] @ across).max() + width / 2)
        + sideways * np.mean([((x @ sideways).min() + (x @ sideways).max()) / 2 for x in pads])
    )
    tool = Tool(link=arm.tool_link, offset=centre.round(4).tolist())
    first, second = (hand.on_finger(i, centre + (i - 0.5) * width * across) for i in (0, 1))
    arm = Arm(robot.model_copy(update={"tool": tool}))
    return Grasp(arm, approach, across, holding, opened, lever, (first, second))


class _Hand:
    """The first two fingers as objects meet them, in the frame of the tool's link."""

    def __init__(self, arm: Arm, width: float) -> None:
        robot, known = arm.robot, frames(arm.robot)
        assert robot.gripper is not None
        assert robot.tool is not None
        self._arm, self._fingers = arm, robot.gripper.fingers[:2]
        self._joint = robot.joint_names.index(robot.gripper.joint)
        self._frames = [known[name] for name in self._fingers]
        bodies, cube = tuple(x.body for x in self._frames), Box(size=(width,) * 3, mass=1.0)
        scene = Scene(robot=robot, envs=1, control_dt=0.02, substeps=1, objects=(cube,))
        self._model = model = compile_scene(replace(scene, bodies=bodies))
        self._data = mujoco.MjData(model)
        *_, self._wrist, tool = arm.kinematics.frames(arm.home[None, arm.chain.joints])
        self._axes, self._tool = np.vstack(tool[:3]), tool.origin[0]
        self._origin = self._tool - np.array(robot.tool.offset) @ self._axes
        owners = np.where(model.geom_contype & MEETS_OBJECTS, model.geom_bodyid, -1)
        self._shapes = [np.flatnonzero(owners == model.body(name).id) for name in bodies]
        for name, shapes in zip(self._fingers, self._shapes, strict=True):
            if not shapes.size:
                fix = "Give that link one in the robot's file."
                raise InputError(f"the finger '{name}' has no collision shape.", fix)

    def outlines(self, opening: float) -> list[Floats]:
        """For each finger, the corners of a box around each of its shapes."""
        posture, model, data = self._arm.home.copy(), self._model, self._data
        posture[self._joint] = opening
        data.qpos = positions(model, self._arm.robot, posture[None])[0]
        mujoco.mj_kinematics(model, data)
        corners = model.geom_aabb[:, None, :3] + SIGNS * model.geom_aabb[:, None, 3:]
        turns = data.geom_xmat.reshape(-1, 3, 3).transpose(0, 2, 1)
        placed = (data.geom_xpos[:, None] + corners @ turns - self._origin) @ self._axes.T
        return [placed[shapes].reshape(-1, 3) for shapes in self._shapes]

    def directions(self, openings: Floats) -> tuple[Floats, Floats]:
        """The fingers point along the last joint's axis if they nearly do, or else from there to
        the tool. They close the way that their tips move."""
        axis, approach = self._wrist.z[0], self._tool - self._wrist.origin[0]
        approach /= np.linalg.norm(approach)
        if abs(cosine := axis @ approach) > 0.9:
            approach = np.sign(cosine) * axis
        approach = self._axes @ approach
        closed, ajar = self.outlines(openings[0]), self.outlines(openings[OPENINGS // 20])
        first, second = (
            (b - a)[np.argmax(a @ approach)] for a, b in zip(closed, ajar, strict=True)
        )
        across = second - first - approach * ((second - first) @ approach)
        return approach, across / max(np.linalg.norm(across), 1e-12)

    def on_finger(self, index: int, point: Floats) -> Tool:
        """At the latest opening."""
        frame, turn = self._frames[index], np.zeros(9)
        body = self._data.body(frame.body)
        mujoco.mju_quat2Mat(turn, np.array(frame.quat))
        within = (self._origin + point @ self._axes - body.xpos) @ body.xmat.reshape(3, 3)
        offset = (within - frame.position) @ turn.reshape(3, 3)
        return Tool(link=self._fingers[index], offset=offset.round(4).tolist())
