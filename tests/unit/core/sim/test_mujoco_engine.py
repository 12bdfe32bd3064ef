from dataclasses import replace

import mujoco
import numpy as np
import pytest

from sdr_os.api import Dynamics, Scene, Terrain
from sdr_os.math.arrays import NumpyArrays
from sdr_os.math.rotations import local_gravity, to_local
from sdr_os.plugins.registry import installed
from sdr_os.robots.lookup import find_robot
from sdr_os.sim import Motors, standing_pose
from sdr_os.sim.mujoco_engine import MujocoEngine

ALL = np.ones(3, dtype=bool)


def scene(**changes):
    return replace(Scene(robot=find_robot("go2"), envs=3, control_dt=0.02, substeps=2), **changes)


def standing(scene, **dynamics):
    engine = MujocoEngine(scene)
    pose = standing_pose(scene.robot, scene.envs, engine.arrays)
    engine.set_dynamics(replace(Dynamics.nominal(scene.envs), **dynamics))
    engine.reset(ALL, pose)
    return engine, pose


def hold(engine, targets, steps):
    for _ in range(steps):
        engine.step(targets)
    return engine.readings


def test_the_feet_carry_the_robot_and_its_payload():
    engine, pose = standing(scene(), payload=np.array([0.0, 1.0, 3.0]))
    hold(engine, pose.joint_pos, 25)
    carried = np.mean(
        [hold(engine, pose.joint_pos, 1).foot_force.sum(1) for _ in range(50)], axis=0
    )
    # The feet also push outwards a little, which adds to the size of their forces.
    weight = 9.81 * (15.019 + np.array([0, 1, 3]))
    assert ((weight <= carried) & (carried < 1.05 * weight)).all()


def test_an_exact_scene_applies_the_exported_pd_law():
    exact = scene(exact=True, control_dt=0.002, substeps=1)
    engine, pose = standing(exact)
    targets = pose.joint_pos + np.random.default_rng(0).uniform(-2, 2, (3, 12)).astype("f4")
    now, figure = hold(engine, targets, 3), exact.robot.per_joint
    wanted = figure("kp") * (targets - now.joint_pos) - figure("kd") * now.joint_vel
    clipped = wanted.clip(-figure("effort_limit"), figure("effort_limit"))
    assert (clipped != wanted).any()
    assert hold(engine, targets, 1).torque == pytest.approx(clipped, abs=1e-3)


def test_only_an_exact_scene_feels_the_body_hit_the_ground():
    folded = np.tile([0.0, 1.5, -2.7], (3, 4)).astype("f4")
    engine, pose = standing(scene(exact=True, substeps=10))
    assert not hold(engine, pose.joint_pos, 20).grounded.any()
    assert hold(engine, folded, 80).grounded.all()


def test_friction_decides_how_far_a_pushed_robot_slides():
    engine, pose = standing(scene(), friction=np.array([0.05, 0.2, 1.0]))
    hold(engine, pose.joint_pos, 20)
    engine.push(np.tile([0.0, 0.6, 0.0], (3, 1)))
    slid = hold(engine, pose.joint_pos, 50).foot_pos[:, :, 1].mean(axis=1)
    assert slid[0] > 2 * slid[1] > 4 * abs(slid[2])


@pytest.mark.parametrize("poison", [np.nan, np.inf, 1e8])
def test_a_diverged_environment_is_flagged_alone_and_leaves_no_file(poison, tmp_path, capfd):
    engine, pose = standing(scene())
    engine.push(np.array([[0, 0, 0], [poison, 0, 0], [0, 0, 0]]))
    readings = hold(engine, pose.joint_pos, 1)
    assert readings.diverged.tolist() == [0, 1, 0]
    assert all(np.isfinite(array).all() for array in vars(readings).values())
    engine.reset(readings.diverged > 0, pose)
    assert not hold(engine, pose.joint_pos, 1).diverged.any()
    assert (list(tmp_path.iterdir()), *capfd.readouterr()) == ([], "", "")


def test_results_do_not_depend_on_the_thread_count():
    engines = [standing(scene(threads=threads)) for threads in (1, 3)]
    one, three = (hold(engine, pose.joint_pos + 0.3, 20).joint_pos for engine, pose in engines)
    assert np.array_equal(one, three)


def test_terrain_is_indexed_by_x_then_y():
    heights = np.zeros((41, 21), dtype="f4")
    heights[25:], heights[:, 15:] = 0.2, -0.1
    engine, pose = standing(scene(terrain=Terrain(heights, 0.2)))
    pose.base_pos[...] += [[0, 0, 0], [2.5, 0, 0.2], [0, 1.5, -0.1]]
    engine.reset(ALL, pose)
    feet = hold(engine, pose.joint_pos, 30).foot_pos[:, :, 2].mean(axis=1)
    assert feet == pytest.approx([0.022, 0.222, -0.078], abs=0.01)


def test_a_target_takes_effect_after_its_delay():
    motors = Motors(scene(), NumpyArrays())
    motors.set_dynamics(replace(Dynamics.nominal(3), delay=np.array([0.0, 0.01, 0.04])))
    seen = [motors.delayed(np.full((3, 12), value))[:, :, 0] for value in (1.0, 2.0, 3.0)]
    assert np.hstack(seen).tolist() == [[1, 1, 2, 2, 3, 3], [0, 1, 1, 2, 2, 3], [0, 0, 0, 0, 1, 1]]


def test_torque_falls_with_speed_only_on_a_motor_curve():
    motors = Motors(scene(), NumpyArrays())
    motors.set_dynamics(replace(Dynamics.nominal(3), motor_curve=np.array([True, True, False])))
    lowest, highest = motors.torque_range(np.outer([0.5, 0.75, 0.75], np.full(12, 30.1)))
    assert highest[:, 0] == pytest.approx([23.7, 11.85, 23.7])
    assert lowest[:, 0] == pytest.approx([-23.7] * 3)


@pytest.mark.parametrize("name", ["mujoco", "jit"])
def test_a_motor_curve_follows_the_speed_in_every_physics_step(name):
    go2 = find_robot("go2")
    slow = [joint.model_copy(update={"velocity_limit": 12.0}) for joint in go2.joints]
    robot, speeds = go2.model_copy(update={"joints": tuple(slow)}), []
    for substeps in (10, 1):
        built = scene(robot=robot, substeps=substeps, control_dt=0.002 * substeps)
        engine, pose = installed().engines[name].create(built, None), standing_pose(robot, 3)
        engine.set_dynamics(replace(Dynamics.nominal(3), motor_curve=np.array([True, True, False])))
        pose.base_pos[:, 2] = 10
        engine.reset(ALL, pose)
        speeds.append(hold(engine, pose.joint_pos + 0.7, 10 // substeps).joint_vel.copy())
    assert speeds[0] == pytest.approx(speeds[1], abs=1e-3)
    limited, _, free = abs(speeds[0]).max(axis=1)
    assert limited < 1.1 * 12 < free


def test_rotations_agree_with_mujoco():
    random = np.random.default_rng(0)
    quats, vectors = random.normal(size=(20, 4)), random.normal(size=(20, 3))
    quats /= np.linalg.norm(quats, axis=1, keepdims=True)
    matrices = np.zeros((20, 9))
    for matrix, quat in zip(matrices, quats, strict=True):
        mujoco.mju_quat2Mat(matrix, quat)
    matrices = matrices.reshape(20, 3, 3)
    assert to_local(np, quats, vectors) == pytest.approx(np.einsum("nij,ni->nj", matrices, vectors))
    assert local_gravity(np, quats) == pytest.approx(-matrices[:, 2])


def test_gains_and_rotors_that_plain_steps_cannot_hold_stay_calm():
    factors = {"kd": [[1.0], [10.0], [3.0]], "armature": [[1.0], [1.0], [0.0]]}
    engine, pose = standing(scene(), **{name: np.array(x) for name, x in factors.items()})
    plain, _ = standing(scene())
    found, wanted = (hold(each, pose.joint_pos, 50) for each in (engine, plain))
    assert np.abs(found.joint_vel).max() < 1.0
    np.testing.assert_array_equal(found.joint_pos[0], wanted.joint_pos[0])
