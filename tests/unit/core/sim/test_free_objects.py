"""Free boxes in the reference engine, and the shapes that fingers meet them with."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh

from sdr_os.api import Box, InputError, Scene
from sdr_os.conformance.stand import Stand
from sdr_os.robots.lookup import find_robot
from sdr_os.robots.storage import read_builtin
from sdr_os.sim.fingers import stack
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks import Grasp

CUBE = Box(size=(0.03, 0.03, 0.03), mass=0.03, place=(0.3, 0.2))


def stand_of(robot, *objects, **options):
    scene = Scene(robot=robot, envs=1, control_dt=0.02, substeps=4, objects=objects, **options)
    return Stand(MujocoEngine(scene), scene)


def test_a_robot_on_stacked_boxes_touches_neither_the_ground_nor_itself():
    robot, slab = read_builtin("go2"), Box(size=(1.0, 1.0, 0.1), mass=20.0)
    stand = stand_of(robot, slab, slab, exact=True, self_collision=True, bodies=("base",))
    pose = stand.pose(0.3)
    pose.base_quat[0], pose.object_pos[0, 1, 2] = (0, 1, 0, 0), 0.15
    stand.start(pose)
    frames = stand.run(stand.hold(50))
    assert frames["object_pos"][-1, 0, :, 2] == pytest.approx([0.05, 0.15], abs=0.002)
    assert frames["object_force"][-1, 0, :, 0] == pytest.approx([0, 9.81 * robot.mass], rel=0.05)
    assert not frames["grounded"].any()
    assert not frames["self_contact"].any()


def test_an_arm_that_touches_itself_is_noticed_beside_an_object():
    stand = stand_of(read_builtin("so101"), CUBE, self_collision=True)
    stand.start(stand.pose())
    frames = stand.run(stand.hold(50) + np.array([0, 0, 1.69, 1.65, 0, 0]))
    assert frames["self_contact"][[0, -1], 0].tolist() == [0, 1]


@pytest.mark.parametrize(
    "change",
    [{"size": 0.03}, {"size": (1, 1, 0)}, {"mass": "light"}, {"friction": np.nan}, {"place": (0,)}],
)
def test_a_box_names_what_is_wrong_with_it(change):
    with pytest.raises(InputError, match=f"a Box's {next(iter(change))} is"):
        replace(CUBE, **change)


def test_the_boxes_of_a_mesh_leave_its_hollow_free():
    parts = np.array([[[0, 0, 0], [6, 4, 3]], [[0, 1, 3], [1, 3, 10]]]) / 100
    jaw = trimesh.util.concatenate([trimesh.creation.box(bounds=each) for each in parts])
    np.testing.assert_allclose(stack(jaw.triangles), parts, atol=0.0051)


def test_the_grasp_is_where_the_built_in_arm_s_pads_are():
    """Its fixed pad's face is at x = -7.9 mm, and its tips are at z = -104.4 mm."""
    grasp = Grasp.of(read_builtin("so101"), 0.03)
    assert grasp.arm.robot.tool.offset == pytest.approx((0.0071, 0, -0.0954), abs=3e-4)
    assert grasp.holding == pytest.approx(0.17, abs=0.005)
    points = np.array([[0.2, 0.1, 0.015], [0.15, -0.15, 0.05]])
    postures = grasp.postures(points, grasp.arm.home + 0.3)
    approach, across = grasp.axes(postures)
    np.testing.assert_allclose(grasp.arm.tool(postures), points, atol=1e-3)
    assert approach[:, 2].max() < -0.99
    assert np.abs(np.sum(across * points, axis=1)).max() < 0.005


@pytest.mark.slow
def test_the_maker_s_meshes_hold_a_cube_where_the_built_in_arm_does(makers_robots):
    names = (str(makers_robots / "so101/so101_new_calib.urdf"), "so101")
    theirs, ours = (Grasp.of(find_robot(name), 0.03) for name in names)
    assert theirs.arm.robot.tool.offset == pytest.approx(ours.arm.robot.tool.offset, abs=1e-3)
    assert theirs.holding == pytest.approx(ours.holding, abs=0.05)
