"""Checks of which shapes touch the ground, and of what an engine reports of named bodies."""

import numpy as np

from sdr_os.conformance.figures import Figures, at_most, rms, worst
from sdr_os.conformance.stand import IN_THE_AIR, ON_ITS_BACK, TILTED, Stand
from sdr_os.conformance.subject import Subject
from sdr_os.tasks.machinery.trials import Recording

BACK = 0.057
"""How far the Go2's back is from the origin of its base, m."""

MOTION = {
    "body_pos": (0.002, 0.0005, "m"),
    "body_quat": (0.005, 0.001, ""),
    "body_vel": (0.05, 0.02, "m/s"),
    "body_ang_vel": (0.4, 0.15, "rad/s"),
}
"""The RMS difference from the model's kinematics that each may have: in training, and if exact."""
FORCES = ("torque", "foot_force", "body_force", "grounded", "self_contact")


def collisions(subject: Subject) -> Figures:
    """All shapes can collide in training's physics, and the feet alone in exact physics."""
    subject.require("collisions")
    turned = np.array([0, 1, 0, 0, 1, 1, 0], dtype=bool)
    for exact, shapes in ((False, "all"), (True, "feet")):
        stand = subject.changed(exact=exact, collisions=shapes)
        frames = _drop(stand, turned, 11)
        heights, grounded = frames["base_pos"][-1, :, 2], frames["grounded"] > 0
        sag = heights[~turned] / subject.robot.height - 1
        yield at_most(0.2, f"sag of those that stand {stand.physics}", worst(sag))
        if exact:
            # In 0.22 s the back falls through the ground, and the feet do not reach it yet.
            yield at_most(0, "backs that the ground held up", np.sum(~(heights[turned] < -BACK)))
        else:
            yield at_most(0.01, "backs off the ground", worst(heights[turned] - BACK), "m")
            yield at_most(0, "wrong flags in grounded", np.sum(grounded[-1] != turned))


def body_motion(subject: Subject) -> Figures:
    """Swaying in flight, each body is where the base and the joints put it, and moves with them."""
    subject.require("bodies")
    for stand in (subject.seven, subject.single):
        scene, pose = stand.scene, stand.pose(IN_THE_AIR)
        pose.base_quat[...] = TILTED
        stand.start(pose)
        stand.push([1.0, -0.5, 0.5])
        # The first steps are left out: the jump to the first target is too fast to interpolate.
        frames = {name: x[6:] for name, x in stand.run(stand.sway(14, width=0.3)).items()}
        rows = {name: np.concatenate(x) for name, x in frames.items()}
        truth = subject.mechanics.bodies(scene.bodies, rows)
        for name, (in_training, in_exact, unit) in MOTION.items():
            found, wanted = frames[name], truth[name].reshape(frames[name].shape)
            if name == "body_quat":
                found = found * np.sign(np.sum(found * wanted, axis=-1, keepdims=True))
            one_step_old = wanted[1:] - np.diff(wanted, axis=0) / scene.substeps
            error = min(rms(found[1:] - each) for each in (wanted[1:], one_step_old))
            limit = in_exact if scene.exact else in_training
            yield at_most(limit, f"{name} difference {stand.physics}", error, unit)


def body_forces(subject: Subject) -> Figures:
    """The weight rests on the bodies that touch the ground: the calves, or else the base."""
    subject.require("bodies")
    stand, robot = subject.seven, subject.robot
    weight, names = robot.mass * 9.81, stand.scene.bodies
    calves = [names.index(foot.body) for foot in robot.feet]
    frames = _drop(stand, np.zeros(7, dtype=bool), 50)
    forces = frames["body_force"]
    carried = forces[25:, :, calves].sum(axis=2).mean(axis=0) / weight
    yield at_most(0.05, "error in the weight on the calves", worst(carried - 1))
    from_feet = forces[..., calves] - frames["foot_force"]
    yield at_most(0.01, "difference between calves and their feet", worst(from_feet), "N")
    yield at_most(0.01, "force on bodies in the air", worst(np.delete(forces, calves, 2)), "N")
    lying = _drop(subject.single, np.ones(1, dtype=bool), 25)["body_force"][15:, 0]
    carried = lying[:, names.index("base")].mean() / weight
    yield at_most(0.05, "error in the weight on the back", abs(carried - 1))


def reset_readings(subject: Subject) -> Figures:
    """A reset renews the feet, bodies, torques and contacts of the chosen environments alone."""
    subject.require("bodies")
    some = np.array([1, 0, 0, 1, 1, 0, 0], dtype=bool)
    # The seven stand on their feet. The single one lies on its back, so it is `grounded`.
    for stand, mask, turned in ((subject.seven, some, False), (subject.single, some[:1], True)):
        _drop(stand, np.full(len(mask), turned), 6)
        before, pose = stand.read(), stand.pose(IN_THE_AIR)
        pose.base_quat[...], pose.joint_pos[...] = TILTED, stand.sway(1, width=0.3)[0]
        if "velocities" in subject.plan.engine.abilities:
            pose.base_vel[...], pose.gyro[...], pose.joint_vel[...] = (1, -2, 3), (2, 1, -1), 1.5
        stand.reset(mask, pose)
        now = stand.read()
        truth = {"foot_pos": subject.mechanics.feet(vars(pose))}
        truth |= subject.mechanics.bodies(stand.scene.bodies, vars(pose))
        truth["body_quat"] *= np.sign(np.sum(now["body_quat"] * truth["body_quat"], 2))[..., None]
        for name, wanted in truth.items():
            error = worst((now[name] - wanted)[mask])
            yield at_most(1e-4, f"{name} difference from the pose {stand.physics}", error)
        left = sum(np.count_nonzero(now[name][mask]) for name in FORCES if name in now)
        yield at_most(0, f"forces and contacts left {stand.physics}", left)
        if not mask.all():
            changed = sum(np.any((now[name] != before[name])[~mask]) for name in now)
            yield at_most(0, "readings of the others that changed", changed)


def _drop(stand: Stand, turned: np.ndarray, steps: int) -> Recording:
    """Let robots go just above the ground: on their backs where `turned`, else on their feet."""
    pose = stand.pose()
    pose.base_quat[turned], pose.base_pos[turned, 2] = ON_ITS_BACK, BACK + 0.005
    stand.start(pose)
    return stand.run(stand.hold(steps))
