"""The check of a free object: thrown, slid over the ground, and held by a gripper."""

from dataclasses import replace

import numpy as np

from sdr_os.api import Box, Dynamics
from sdr_os.conformance.figures import Figures, at_most, worst
from sdr_os.conformance.stand import TILTED, Stand
from sdr_os.conformance.subject import Subject
from sdr_os.math.rotations import compose, to_world
from sdr_os.plugins.registry import installed
from sdr_os.tasks.machinery.grasp import Grasp

CUBE = Box(size=(0.03, 0.03, 0.03), mass=0.05, friction=0.8, place=(0.0, 0.5))
SLIPPERY, HEAVY, HARD = np.linspace((0.2, 0.5, 3.0), (0.45, 2.3, 9.0), 7).T[..., None]
"""Factors on its friction, mass and hardness. With more friction, a cube that slides would trip."""
MOTION = ("object_pos", "object_quat", "object_vel", "object_ang_vel")
SQUEEZE = 0.04
"""How much further the fingers are asked to close than the cube lets them, rad."""


def free_box(subject: Subject) -> Figures:
    """A box flies, slides and is gripped as its mass and friction say."""
    subject.require("objects")
    grasp = Grasp.of(installed().robots["so101"].load(), CUBE.size[0])
    has_bodies = "bodies" in subject.plan.engine.abilities
    fingers = tuple(pad.link for pad in grasp.pads) if has_bodies else ()
    stand = subject.changed(exact=False, robot=grasp.arm.robot, objects=(CUBE,), bodies=fingers)
    yield at_most(0, "readings of the wrong shape or type", stand.misshapen())
    yield from _thrown(stand)
    yield from _slid(stand)
    yield from _held(stand, grasp)


def _thrown(stand: Stand) -> Figures:
    pose, random, seconds = stand.pose(), np.random.default_rng(0), 10 * stand.scene.control_dt
    pose.object_pos[..., 2], pose.object_quat[...] = 1.0, TILTED
    pose.object_vel[...], pose.object_ang_vel[...] = random.normal(0, 1, (2, 7, 1, 3))
    stand.start(pose)
    stand.run(stand.hold(4))
    saved = stand.engine.state()
    stand.run(stand.hold(3))
    stand.engine.load_state(saved)
    end = {name: frames[-1] for name, frames in stand.run(stand.hold(6)).items()}
    fallen = pose.object_pos + pose.object_vel * seconds - [0, 0, 9.81 * seconds**2 / 2]
    yield at_most(0.015, "position error in flight", worst(end["object_pos"] - fallen), "m")
    rate = np.linalg.norm(spin := pose.object_ang_vel[:, 0], axis=1, keepdims=True)
    turn = np.hstack([np.cos(rate * seconds / 2), np.sin(rate * seconds / 2) * spin / rate])
    turned = compose(np, turn, pose.object_quat[:, 0])
    yield at_most(0.01, "orientation error in flight", worst(end["object_quat"][:, 0] - turned))
    yield at_most(0.01, "change of spin in flight", worst(end["object_ang_vel"][:, 0] - spin))
    stand.reset(mask := np.arange(7) % 3 == 0, pose)
    wanted = {x: np.where(mask[:, None, None], getattr(pose, x), end[x]) for x in MOTION}
    errors = [worst(stand.read()[name] - wanted[name]) for name in MOTION]
    yield at_most(1e-5, "error after a masked reset", worst(errors))


def _slid(stand: Stand) -> Figures:
    pose, speed = stand.pose(), 0.6
    pose.object_vel[..., 0] = speed
    stand.start(pose, replace(Dynamics.nominal(7), object_friction=SLIPPERY))
    end = stand.run(stand.hold(25))["object_pos"][-1]
    slide = speed**2 / (2 * 9.81 * CUBE.friction * SLIPPERY)
    yield at_most(0.15, "error in the distance slid", worst(end[..., 0] / slide - 1))
    yield at_most(0.001, "depth in the ground", worst(end[..., 2] - CUBE.at_rest[2]), "m")


def _held(stand: Stand, grasp: Grasp) -> Figures:
    robot, pose = stand.scene.robot, stand.pose()
    assert robot.gripper is not None
    gripper, point = robot.joint_names.index(robot.gripper.joint), np.array([[0.25, 0.0, 0.1]])
    pose.joint_pos[...] = grasp.postures(point, grasp.arm.home + 0.3)
    pose.joint_pos[:, gripper] = grasp.holding
    pose.object_pos[:, 0], pose.object_quat[:, 0] = point, grasp.quats(pose.joint_pos)
    targets = np.tile(pose.joint_pos, (25, 1, 1))
    targets[..., gripper] -= SQUEEZE
    stand.start(pose, replace(Dynamics.nominal(7), object_mass=HEAVY))
    end = {name: frames[-1] for name, frames in stand.run(targets).items()}
    slip = np.linalg.norm(end["object_pos"][:, 0] - grasp.arm.tool(end["joint_pos"]), axis=1)
    yield at_most(0.004, "slip between the fingers", slip.max(), "m")
    # Each further kilogram takes its weight times the lever from the joints.
    kinematics = grasp.arm.kinematics
    levers = kinematics.jacobian(kinematics.frames(kinematics.own(end["joint_pos"])))[2].mean(0)
    felt = np.polyfit(CUBE.mass * HEAVY[:, 0], kinematics.own(end["torque"]), 1)[0]
    yield at_most(
        0.1, "error in the weight felt", abs(felt @ levers / (9.81 * levers @ levers) - 1)
    )
    if stand.scene.bodies:
        arms = to_world(np, end["body_quat"][:, 1], np.array([grasp.pads[1].offset]))
        squeeze = np.abs(end["torque"][:, gripper]) / np.linalg.norm(arms, axis=1)
        for name in ("object_force", "body_force"):
            error = end[name].reshape(7, 2) / squeeze[:, None] - 1
            yield at_most(0.15, f"error in the fingers' {name}", worst(error))
    stand.start(pose, replace(Dynamics.nominal(7), object_hardness=HARD))
    sunk = grasp.holding - stand.run(targets)["joint_pos"][-1, :, gripper]
    # Fingers and contacts are two springs in a row, so each gives way as the other is stiff.
    stiffness = (SQUEEZE - sunk) / sunk / HARD[:, 0]
    yield at_most(0.3, "error in the contacts' hardness", np.ptp(stiffness) / stiffness.mean())
    targets[..., gripper] = grasp.opened
    heights = stand.run(targets)["object_pos"][-1, :, 0, 2]
    yield at_most(0.03, "height after letting go", heights.max(), "m")
