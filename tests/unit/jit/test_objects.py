"""A free box in the compiled physics, against MuJoCo's."""

import runpy
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pytest

from sdr_os.api import Box, Dynamics, Pose, Readings, Scene
from sdr_os.conformance.stand import Stand
from sdr_os.math.rotations import compose, to_world
from sdr_os.robots.storage import read_builtin
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os_jit.engine.engine import JitEngine, objection
from sdr_os_jit.physics.boxes import Cuboid, meet_box, meet_capsule
from sdr_os_jit.physics.capsules import Placed
from sdr_os_jit.physics.control import Simulation
from sdr_os_jit.physics.ground import Plane
from sdr_os_jit.physics.state import Parameters, State

claw = runpy.run_path(str(Path(__file__).with_name("trees.py")))["claw"]
BRICK = Box(size=(0.03, 0.034, 0.026), mass=0.03, place=(0.25, 0.0))
HALVES = [0.015, 0.02, 0.012]


def meetings(shape):
    """MuJoCo's data for many poses of this shape on a box, from nearly flat to any way round."""
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><worldbody><body><freejoint/><geom {shape}/></body>
        <body><freejoint/><geom type="box" size="{" ".join(map(str, HALVES))}"/></body>
        </worldbody></mujoco>"""
    )
    data, random = mujoco.MjData(model), np.random.default_rng(0)
    for spread in (0.003, 0.03, 0.2, 1.0) * 60:
        data.qpos[:7] = 0.018, *random.uniform(-0.02, 0.02, 2), 1, *random.normal(0, spread, 3)
        mujoco.mj_forward(model, data)
        yield data, data.qpos[:3].tolist(), data.xmat[1].reshape(3, 3).T.tolist()


def test_two_boxes_touch_at_mujoco_s_points():
    counts = set()
    for data, centre, axes in meetings('type="box" size="0.004 0.008 0.02"'):
        normal, points = meet_box(HALVES, Cuboid(centre, axes, (0.004, 0.008, 0.02)))
        found = np.reshape([each for each in points if each[0] > 0], (-1, 4))
        wanted = np.c_[-data.contact.dist, data.contact.pos]
        np.testing.assert_allclose(np.sort(found, axis=0), np.sort(wanted, axis=0), atol=1e-6)
        assert np.allclose(-data.contact.frame[:, :3], normal, atol=1e-5)
        counts.add(len(found))
    assert counts >= {1, 2, 3, 4, 5}


def test_a_capsule_touches_a_box_as_deep_as_in_mujoco():
    shallow = 0
    for data, centre, axes in meetings('type="capsule" size="0.005 0.02"'):
        _, [[depth, *_]] = meet_capsule(HALVES, Placed(centre, axes[2], 0.02, 0.005))
        wanted = -data.contact.dist.min(initial=0)
        if wanted < 0.0049:
            assert max(depth, 0) == pytest.approx(wanted, abs=1e-5)
            shallow += wanted > 0
    assert shallow > 50


def gripping(engine, envs, **scene):
    """Arms with the brick between their open fingers, each a little askew."""
    robot, random = read_builtin("so101"), np.random.default_rng(0)
    given = {"control_dt": 0.005, "substeps": 1, "bodies": robot.gripper.fingers, **scene}
    scene = Scene(robot=robot, envs=envs, objects=(BRICK,), **given)
    stand = Stand(engine(scene), scene)
    pose = stand.pose()
    pose.joint_pos[:, 3:] = random.uniform((0, -1, 0.18), (1.5, 1, 0.22), (envs, 3))
    stand.start(pose)
    hand, turn = (stand.read()[name][:, 0] for name in ("body_pos", "body_quat"))
    within = random.normal((0.008, 0, -0.088), (0, 0.005, 0.005), (envs, 3))
    askew = np.c_[np.ones(envs), random.normal(0, 0.05, (envs, 3))]
    pose.object_pos[:, 0] = hand + to_world(np, turn, within)
    pose.object_quat[:, 0] = compose(np, turn, askew / np.linalg.norm(askew, axis=1)[:, None])
    varied = {x: random.uniform(0.6, 1.5, (envs, 1)) for x in ("object_mass", "object_friction")}
    varied["object_hardness"] = np.geomspace(1, 20, envs)[:, None]
    stand.start(pose, replace(Dynamics.nominal(envs), joint_drag=np.ones(envs), **varied))
    return stand, pose


def compare_steps(ours, theirs, targets):
    """From each state of MuJoCo's motion, one step in both. Gives MuJoCo's readings."""
    speeds = ("base_vel", "gyro", "joint_vel", "object_vel", "object_ang_vel")
    envs, errors, frames = ours.scene.envs, [], []
    for row in targets:
        before = theirs.read()
        for stand in (ours, theirs):
            stand.reset(np.ones(envs, bool), Pose(**{x: before[x] for x in vars(ours.pose())}))
        frames.append([stand.run(row[None]) for stand in (ours, theirs)])
        found, wanted = (
            np.hstack([(x[name][0] - before[name]).reshape(envs, -1) for name in speeds])
            for x in frames[-1]
        )
        errors.append(np.linalg.norm(found - wanted, axis=1) / np.linalg.norm(wanted, axis=1))
    median, high = np.percentile(errors, [50, 99])
    assert median < 1e-4
    assert high < 1e-2
    found, wanted = (
        {name: np.concatenate([x[side][name] for x in frames]) for name in frames[0][0]}
        for side in (0, 1)
    )
    for name, values in wanted.items():
        assert np.isclose(found[name], values, 1e-2, 1e-2).sum() >= 0.99 * values.size, name
    return wanted


@pytest.mark.slow
@pytest.mark.parametrize("scene", [{}, {"exact": True}])
def test_a_step_agrees_with_mujoco_s_while_a_brick_is_caught_swung_and_dropped(scene):
    (ours, pose), (theirs, _) = (gripping(x, 32, **scene) for x in (JitEngine, MujocoEngine))
    targets = ours.sway(200, 0.3) + pose.joint_pos
    targets[:100, :, -1], targets[100:, :, -1] = 0.05, 1.0
    frames = compare_steps(ours, theirs, targets)
    assert (frames["object_force"][90] > 1).all(axis=(1, 2)).mean() > 0.7
    assert (frames["object_pos"][-1, :, 0, 2] < 0.03).mean() > 0.5


@pytest.mark.slow
def test_a_step_agrees_when_a_free_robot_touches_itself_the_ground_and_the_box(tmp_path):
    robot, box = claw(tmp_path, free=True), Box(size=(0.3, 0.3, 0.1), mass=1.0, place=(0.1, 0))
    # A capsule that lies along a box has a second contact in MuJoCo, so these become spheres.
    start = 'type="capsule" size="0.02" fromto="0 0 0 '
    robot.model.write_text(robot.model.read_text().replace(start, 'size="0.02" pos="'))
    options = {"self_collision": True, "exact": True, "bodies": ("tip1", "finger0")}
    scene = Scene(robot=robot, envs=32, control_dt=0.005, substeps=1, objects=(box,), **options)
    both = [Stand(engine(scene), scene) for engine in (JitEngine, MujocoEngine)]
    for stand in both:
        stand.start(stand.pose(robot.height + 0.15))
    frames = compare_steps(*both, both[0].sway(200, 1.0) + 0.5)
    for name in ("self_contact", "grounded", "object_force"):
        assert 0.02 < (frames[name] > 0).mean() < 0.98, name


@pytest.mark.slow
def test_a_held_box_gives_the_same_on_floats_and_depends_on_no_other_environment():
    def run(spoil):
        stand, pose = gripping(JitEngine, 20)
        targets = np.tile(pose.joint_pos * [1, 1, 1, 1, 1, 0], (16, 1, 1))
        if spoil:
            targets[:, 1::2, -1], targets[8:, 3] = 1.0, np.nan
        engine = stand.engine
        parts = (engine.state(), engine._parameters, stand.read())
        plain = [{name: np.ravel(x[0]).tolist() for name, x in each.items()} for each in parts]
        return stand.run(targets), engine.model, plain, targets

    (whole, model, (state, parameters, readings), targets), (spoilt, *_) = run(False), run(True)
    assert np.flatnonzero(spoilt["diverged"].any(axis=0)).tolist() == [3]
    for name, frames in whole.items():
        assert np.isfinite(spoilt[name]).all()
        np.testing.assert_array_equal(spoilt[name][:, ::2], frames[:, ::2])
    plain = Simulation(model, State(**state), Parameters(**parameters), Readings(**readings), 1)
    for row in targets:
        plain.advance(row[0].tolist(), Plane(), dt=0.005, substeps=1)
    assert min(readings["object_force"]) > 1
    for name, values in readings.items():
        np.testing.assert_allclose(whole[name][-1, 0].ravel(), values, rtol=1e-2, atol=2e-3)


def test_a_second_object_is_objected_to():
    scene = Scene(robot=read_builtin("so101"), envs=1, control_dt=0.02, substeps=2)
    assert objection(replace(scene, objects=(BRICK,))) is None
    assert "more than one object" in objection(replace(scene, objects=(BRICK, BRICK)))
