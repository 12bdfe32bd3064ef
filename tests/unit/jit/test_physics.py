"""The compiled physics against MuJoCo's, and against the same Python run on floats."""

import runpy
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import mujoco
import numpy as np
import pytest

from sdr_os.api import Dynamics, Pose, Readings, Scene, Terrain
from sdr_os.conformance.stand import Stand
from sdr_os.robots.model import load_model
from sdr_os.robots.storage import read_builtin
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.sim.mujoco_scene import compile_scene
from sdr_os.tasks import terrain
from sdr_os.tasks.machinery.ground import Ground
from sdr_os_jit.engine.capsules import colliding_capsules
from sdr_os_jit.engine.engine import JitEngine, objection
from sdr_os_jit.physics.algebra import AT_REST, IDENTITY, ORIGIN
from sdr_os_jit.physics.capsules import MOST_OVERLAPS, Overlaps, Placed, touch
from sdr_os_jit.physics.control import Simulation
from sdr_os_jit.physics.ground import Grid, Plane
from sdr_os_jit.physics.model import Capsule
from sdr_os_jit.physics.shapes import Ball
from sdr_os_jit.physics.state import Parameters, State
from sdr_os_jit.physics.tree import Frame

trees = runpy.run_path(str(Path(__file__).with_name("trees.py")))
random_tree, claw = trees["random_tree"], trees["claw"]
SPEEDS = ("base_vel", "gyro", "joint_vel", "passive_vel")
FLAGS = ("grounded", "self_contact")


def stands(robot, envs, **scene):
    scene = Scene(**{"robot": robot, "envs": envs, "control_dt": 0.02, "substeps": 2, **scene})
    return [Stand(engine(scene), scene) for engine in (JitEngine, MujocoEngine)]


def imperfect(robot, envs, longest_delay=0.0):
    random, joints = np.random.default_rng(0), (envs, len(robot.joints))
    factors = ("kp", "kd", "strength", "armature", "link_mass")
    return Dynamics(
        friction=random.uniform(0.3, 1.1, envs),
        payload=random.uniform(0, 0.2, envs) * robot.mass,
        delay=random.uniform(0, longest_delay, envs),
        joint_drag=random.uniform(-0.4, 1.4, envs).clip(0),
        motor_curve=random.random(envs) < 0.5,
        joint_zero=random.uniform(-0.03, 0.03, joints),
        centre_of_mass=random.uniform(-0.02, 0.02, (envs, 3)),
        slope=random.uniform(-0.07, 0.07, (envs, 2)),
        **{name: random.uniform(0.8, 1.2, joints) for name in factors},
    )


def compare_steps(robot, dt, steps=80, spread=0.3, **scene):
    """From each state of MuJoCo's motion, one step in both engines. Half the robots tumble.

    Gives how often each of `FLAGS` was set.
    """
    envs, random = 48, np.random.default_rng(1)
    ours, theirs = both = stands(robot, envs, control_dt=dt, substeps=1, **scene)
    pose, everywhere = ours.pose(), np.ones(envs, dtype=bool)
    if ours.scene.all_shapes_collide:
        turns = random.normal(size=(envs // 2, 4))
        pose.base_quat[::2] = turns / np.linalg.norm(turns, axis=1, keepdims=True)
    for stand in both:
        stand.start(pose, imperfect(robot, envs))
    errors, frames = [], []
    for targets in ours.hold(steps) + random.normal(0, spread, (steps // 4, envs, 1)).repeat(4, 0):
        before = theirs.read()
        for stand in both:
            stand.reset(everywhere, Pose(**{name: before[name] for name in vars(pose)}))
        frames.append([stand.run(targets[None]) for stand in both])
        found, wanted = (
            np.hstack([x[name][0] - before[name] for name in SPEEDS]) for x in frames[-1]
        )
        errors.append(np.linalg.norm(found - wanted, axis=1) / np.linalg.norm(wanted, axis=1))
    median, high = np.percentile(errors, [50, 99])
    assert median < 1e-4
    assert high < 1e-2
    for name in frames[0][0]:
        found, wanted = (np.concatenate([frame[side][name] for frame in frames]) for side in (0, 1))
        assert np.isclose(found, wanted, rtol=1e-2, atol=1e-3).sum() >= 0.99 * found.size, name
    return {name: np.sum([x[1][name] for x in frames]) / (steps * envs) for name in FLAGS}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("go2", {}),
        ("go2", {"options": {"avx512": False}}),
        ("g1", {}),
        ("cartpole", {}),
        pytest.param("go2", {"exact": True}, marks=pytest.mark.slow),
        pytest.param("g1", {"exact": True}, marks=pytest.mark.slow),
    ],
)
def test_a_built_in_robot_s_step_agrees_with_mujoco_s(name, options):
    compare_steps(read_builtin(name), 0.005 if options.get("exact") else 0.01, **options)


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 12))]
)
def test_a_random_tree_s_step_agrees_with_mujoco_s(seed, tmp_path):
    robot = random_tree(seed, tmp_path, free=seed % 2 == 0, bodies=5 + seed // 4)
    scene = {"exact": seed % 4 < 2, "collisions": "all", "bodies": ("b3", "b1")}
    assert compare_steps(robot, 0.005, **scene)["grounded"] > 0.05


def test_delays_of_any_length_agree_with_mujoco_s():
    robot = read_builtin("cartpole")
    both = stands(robot, 40, substeps=4)
    for stand in both:
        stand.start(stand.pose(), imperfect(robot, 40, longest_delay=0.1))
    found, wanted = (stand.run(stand.sway(12, width=1.0))["torque"] for stand in both)
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_gains_too_stiff_for_plain_steps_are_integrated_as_mujoco_does_it():
    both = stands(read_builtin("cartpole"), 4)
    for stand in both:
        stand.start(stand.pose(), replace(Dynamics.nominal(4), kd=np.array([[1, 400, 1, 900]]).T))
    found, wanted = (stand.run(stand.sway(20, width=1.0))["joint_vel"] for stand in both)
    np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-6)


def test_the_physics_gives_the_same_on_floats():
    stand, _ = stands(robot := read_builtin("go2"), 1)
    stand.start(stand.pose(), imperfect(robot, 1, longest_delay=0.02))
    engine, targets = stand.engine, stand.sway(6)
    state, parameters, readings = (
        {name: np.ravel(x).tolist() for name, x in each.items()}
        for each in (engine.state(), engine._parameters, stand.read())
    )
    plain = Simulation(
        engine.model, State(**state), Parameters(**parameters), Readings(**readings), 2
    )
    for row in targets:
        plain.advance(row[0].tolist(), Plane(), dt=0.01, substeps=2)
    end = stand.run(targets)
    assert end["foot_force"][-1].sum() > 50
    for name, values in readings.items():
        np.testing.assert_allclose(end[name][-1].ravel(), values, rtol=2e-3, atol=2e-4)


def test_an_environment_s_bits_depend_on_nothing_but_itself(tmp_path):
    """Not on the threads, the number of environments, or neighbours that differ or diverge."""
    robot = random_tree(0, tmp_path, free=True)

    def run(envs, threads=1, spoil=False):
        options = {"exact": True, "bodies": ("b3", "b1"), "substeps": 4}
        stand, _ = stands(robot, envs, threads=threads, **options)
        stand.start(stand.pose(0.2), replace(Dynamics.nominal(envs), joint_drag=np.ones(envs)))
        targets = stand.sway(25, 0.4)
        if spoil:
            targets[:, 2::4] *= -1
            targets[5:, 4], targets[9, 8] = np.nan, 1e30
            stand.push(np.where(np.arange(envs)[:, None] == 0, np.inf, 0.0))
        return stand.run(targets)

    whole, few, spoilt = run(700), run(7), run(700, threads=3, spoil=True)
    assert np.flatnonzero(spoilt["diverged"].any(axis=0)).tolist() == [0, 4, 8]
    assert whole["grounded"].any()
    for name, frames in whole.items():
        assert np.isfinite(spoilt[name]).all()
        np.testing.assert_array_equal(few[name], frames[:, :7])
        np.testing.assert_array_equal(spoilt[name][:, 1::2], frames[:, 1::2])


@pytest.mark.parametrize(
    ("centre", "depths", "normals"),
    [
        ((-0.1, 0.0, 0.015), [0.005], [(0, 0, 1)]),
        ((0.2, 0.0, 0.07), [0.03], [(0, 0, 1)]),
        # Over the stair's edge, in front of its face, and in the corner at its foot.
        ((0.034, 0.018, 0.095), [0.02 - np.hypot(0.006, 0.015)], [(-0.371, 0, 0.928)]),
        ((0.001, 0.0, 0.04), [0.02 - 0.038 / 5**0.5], [(-0.894, 0, 0.447)]),
        ((-0.011, 0.0, 0.017), [0.003, 0.02 - 0.039 / 5**0.5], [(0, 0, 1), (-0.894, 0, 0.447)]),
        ((0.02, 0.0, 0.1), [], []),
    ],
)
def test_a_ball_touches_a_stair_where_geometry_says(centre, depths, normals):
    heights = np.repeat([0.0] * 6 + [0.08] * 5, 3).tolist()
    touches = Grid(heights, 11, 3, 0.04).touches(Ball(centre, 0.02), (0, 0, 0))
    touching = [touch for touch in touches if touch.depth > 0]
    assert [touch.depth for touch in touching] == pytest.approx(depths, abs=1e-6)
    np.testing.assert_allclose([touch.normal for touch in touching], normals, atol=1e-3)


def test_motion_on_terrain_stays_near_mujoco_s():
    robot = read_builtin("go2")
    robot = robot.model_copy(
        update={"joints": [j.model_copy(update={"kp": 50.0, "kd": 1.0}) for j in robot.joints]}
    )
    strips = [terrain.level(1), terrain.hill(), terrain.stairs(), terrain.level(1)]
    ground = Terrain(terrain.join(strips, 50).astype(np.float32), terrain.CELL)
    both = stands(robot, 32, terrain=ground)
    pose = both[0].pose()
    pose.base_quat[...], pose.base_pos[:, 0] = (1, 0, 0, 0), np.linspace(-4, 4, 32)
    ends = pose.base_pos[:, None] + [[-0.25, 0, 0], [0.25, 0, 0]]
    pose.base_pos[:, 2] += Ground(ground, both[1].engine.arrays).under(ends).max(axis=1)
    for stand in both:
        stand.start(pose)
    found, wanted = (stand.run(stand.sway(30, 0.1))["base_pos"] for stand in both)
    apart, moved = (np.linalg.norm(wanted[-1] - x, axis=1) for x in (found[-1], pose.base_pos))
    assert np.median(apart) < 0.01 < 0.05 < np.median(moved)
    assert np.percentile(apart, 90) < 0.04


def test_feet_that_are_shoved_at_a_step_stop_at_its_face_as_in_mujoco():
    robot, heights = read_builtin("go2"), np.pad(np.zeros((11, 9), "f4"), 4, constant_values=0.15)
    both = stands(robot, 16, terrain=Terrain(heights, 0.075, vertical_faces=True), substeps=4)
    pose, ways = both[0].pose(), np.arange(16) * np.pi / 8
    pose.base_quat[...], pose.base_pos[:, :2] = (1, 0, 0, 0), 0
    shove = 0.8 * np.stack([np.cos(ways), np.sin(ways), 0 * ways], axis=1)
    for stand in both:
        slippery = replace(Dynamics.nominal(16), friction=np.full(16, 0.05))
        stand.start(replace(pose, base_vel=shove), slippery)
    found, wanted = (stand.run(stand.hold(20))["foot_pos"] for stand in both)
    furthest = np.abs(found[..., :2]).max(axis=(0, 1, 2)) + robot.feet[0].radius
    assert furthest == pytest.approx([5.5 * 0.075, 4.5 * 0.075], abs=0.02)
    assert np.median(np.abs(found - wanted)[-1].max(axis=(1, 2))) < 0.01


def test_a_mesh_comes_to_rest_as_in_mujoco(tmp_path):
    """A wedge with a pendulum, dropped on each side. Each engine takes other corners of a mesh."""
    tree = random_tree(1, tmp_path, free=True, bodies=2)
    corners = "0 0 0  .3 0 0  0 .2 0  .3 .2 0  0 0 .1  0 .2 .1  .2 0 .1  .2 .2 .1  .1 .1 .05"
    tree.model.write_text(
        f"""<mujoco><asset><mesh name="m" vertex="{corners}"/></asset><worldbody><body name="b0">
        <freejoint/><geom type="mesh" mesh="m" pos="-.15 -.1 -.05"/>
        <body name="b1"><joint name="j0"/><geom size="0.02"/></body></body></worldbody></mujoco>"""
    )
    both = stands(tree, 4, exact=True, substeps=10)
    pose = both[0].pose(0.16)
    pose.base_quat[...] = np.array(
        [[1, 0.1, 0, 0], [0, 1, 0, 0.1], [1, 1, 0.1, 0], [1, -1, 0, 0.1]]
    )
    pose.base_quat[...] /= np.linalg.norm(pose.base_quat, axis=1, keepdims=True)
    for stand in both:
        stand.start(pose)
    found, wanted = (stand.run(stand.hold(60)) for stand in both)
    np.testing.assert_allclose(found["base_pos"][-1], wanted["base_pos"][-1], atol=0.005)
    assert np.abs(found["gyro"][-1]).max() < 0.01


CLAW = {"self_collision": True, "collisions": "all", "bodies": ("tip1", "finger0")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("free", "scene"),
    [
        (True, CLAW),
        (False, CLAW | {"exact": True}),
        (True, {"self_collision": (("tip2", "tip0"),)}),
    ],
)
def test_a_step_with_self_collision_agrees_with_mujoco_s(free, scene, tmp_path):
    flags = compare_steps(claw(tmp_path, free), 0.005, steps=120, spread=1.5, **scene)
    assert flags["self_contact"] > 0.1


@pytest.mark.slow
def test_self_contacts_depend_on_no_other_environment(tmp_path):
    def run(envs, spoil):
        stand, _ = stands(claw(tmp_path, free=True), envs, **CLAW)
        stand.start(stand.pose())
        targets = stand.sway(30, 1.0) + 0.3
        if spoil:
            targets[:, ::2], targets[10:, 4] = -0.5, np.nan
        return stand.run(targets)

    plain, spoilt = run(40, spoil=False), run(40, spoil=True)
    assert plain["self_contact"][:, 1::2].any(axis=0).mean() > 0.5
    assert not spoilt["self_contact"][:, ::2].any()
    for name, frames in plain.items():
        assert np.isfinite(spoilt[name]).all()
        np.testing.assert_array_equal(spoilt[name][:, 1::2], frames[:, 1::2])


@pytest.mark.slow
def test_fingers_that_press_on_each_other_in_free_fall_keep_the_robot_s_momentum(tmp_path):
    """Euler steps drift in proportion to their length, in MuJoCo too, so these are short."""
    stand, _ = stands(robot := claw(tmp_path, free=True), 8, substeps=80, **CLAW)
    stand.start(stand.pose(10.0))
    frames = stand.run(stand.sway(30, 0.1) + np.linspace(0, 1.0, 30)[:, None, None])
    assert frames["body_force"][-1, :, 0].min() > 5
    model = load_model(robot).compile()
    data, order = mujoco.MjData(model), [model.joint(x).id - 1 for x in robot.joint_names]
    for env in range(8):
        end = {name: x[-1, env] for name, x in frames.items()}
        data.qpos[:7] = *end["base_pos"], *end["base_quat"]
        data.qvel[:6] = *end["base_vel"], *end["gyro"]
        data.qpos[7:][order], data.qvel[6:][order] = end["joint_pos"], end["joint_vel"]
        mujoco.mj_forward(model, data)
        mujoco.mj_subtreeVel(model, data)
        assert data.subtree_linvel[1] == pytest.approx([0, 0, -9.81 * 0.6], abs=1e-3)
        assert data.subtree_angmom[1] == pytest.approx([0, 0, 0], abs=1e-4)


@pytest.mark.slow
def test_a_flailing_robot_touches_itself_as_often_as_in_mujoco_and_stays_as_tame():
    robot = read_builtin("go2")
    both = stands(robot, 64, exact=True, substeps=4, self_collision=True)
    limits = robot.per_joint("limits").T
    targets = np.random.default_rng(0).uniform(*limits, (10, 64, 12)).repeat(10, axis=0)
    for stand in both:
        stand.start(stand.pose())
    found, wanted = (stand.run(targets) for stand in both)
    assert not found["diverged"].any()
    assert found["self_contact"].mean() == pytest.approx(wanted["self_contact"].mean(), rel=0.15)
    assert np.abs(found["joint_vel"]).max() < 1.2 * np.abs(wanted["joint_vel"]).max()


@pytest.mark.parametrize(
    ("centre", "axis", "depth", "point", "normal"),
    [
        # Across it, beside it and parallel, end to end, and with an end on its side.
        ((0.3, 0.2, 0.25), (0, 1, 0), 0.05, (0.3, 0, 0.075), (0, 0, 1)),
        ((1.5, 0.2, 0), (1, 0, 0), 0.1, (0.5, 0.05, 0), (0, 1, 0)),
        ((-2.4, 0, 0), (1, 0, 0), -0.1, (-1.15, 0, 0), (-1, 0, 0)),
        ((0.6, 0, -1.0), (0.6, 0, -0.8), 0.1, (0, 0, -0.05), (0, 0, -1)),
    ],
)
def test_two_capsules_touch_where_geometry_says(centre, axis, depth, point, normal):
    found = touch(Placed((0, 0, 0), (1, 0, 0), 1.0, 0.1), Placed(centre, axis, 1.0, 0.2))
    assert np.hstack(found) == pytest.approx([depth, *point, *normal], abs=1e-9)


@pytest.mark.slow
def test_the_capsules_of_a_trunk_reach_its_corners():
    scene = Scene(robot=read_builtin("go2"), envs=1, control_dt=0.02, substeps=2)
    model = compile_scene(replace(scene, self_collision=True))
    trunk = [each for each in colliding_capsules(model, scene.robot)[0] if each.body == 0]
    placed = [Placed(x.centre, x.axis, x.half_length, x.radius) for x in trunk]
    box = np.flatnonzero((model.geom_bodyid == 1) & (model.geom_type == mujoco.mjtGeom.mjGEOM_BOX))
    for corner in (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1) * model.geom_size[box[0]]:
        point = Placed(corner.tolist(), (0.0, 0.0, 1.0), 0.0, 0.001)
        assert max(touch(each, point)[0] for each in placed) == pytest.approx(0.001, abs=1e-4)


def test_a_robot_with_too_many_shapes_for_self_collision_is_objected_to(tmp_path):
    robot = claw(tmp_path, free=True)
    beads = "".join(f'<geom size="0.001" pos="0 0 {z}"/>' for z in np.linspace(0, 0.05, 400))
    robot.model.write_text(robot.model.read_text().replace("<freejoint/>", f"<freejoint/>{beads}"))
    scene = Scene(robot=robot, envs=1, control_dt=0.02, substeps=2, self_collision=True)
    assert "over a minute to compile" in objection(scene)
    assert objection(replace(scene, self_collision=(("tip0", "tip1"),))) is None


def test_the_deepest_overlaps_of_the_chosen_pairs_are_kept():
    """Sixty balls with a random choice of partners each, which takes masks of three words."""
    random, world = np.random.default_rng(0), Frame(0, ORIGIN, IDENTITY, ORIGIN, AT_REST, AT_REST)
    centres = random.uniform(0, 1, (60, 3))
    pairs = [pair for pair in combinations(range(60), 2) if random.random() < 0.3]
    balls = [Capsule(None, tuple(each.tolist()), (0, 0, 1), 0.0, 0.15) for each in centres]
    model = SimpleNamespace(capsules=balls, capsule_pairs=pairs)
    found = [each.depth for _, each in Overlaps(model, SimpleNamespace(base=world), None)]
    depths = sorted((0.3 - np.linalg.norm(centres[i] - centres[j]) for i, j in pairs), reverse=True)
    assert depths[MOST_OVERLAPS] > 0
    assert found == pytest.approx(depths[:MOST_OVERLAPS])
