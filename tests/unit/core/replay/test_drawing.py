"""The rasteriser, and the triangles that it is given."""

import mujoco
import numpy as np
import pytest
import trimesh

from sdr_os.api import Terrain
from sdr_os.replay import figure, relief
from sdr_os.replay.camera import Camera
from sdr_os.replay.clips import Clip
from sdr_os.replay.picture import Painter
from sdr_os.replay.raster import rasterise
from sdr_os.robots.lookup import find_robot
from sdr_os.tasks import standing_pose

SIZE = (160, 90)


def hits(corners, columns, rows):
    """1 over the depth at which each pixel's ray first meets the outside of a triangle."""
    column, row = np.meshgrid(np.arange(columns) + 0.5, np.arange(rows) + 0.5)
    nearest = np.zeros((rows, columns))
    for triangle in corners[np.linalg.det(corners) < 0]:
        shares = np.dstack([column, row, np.ones_like(row)]) @ np.linalg.inv(triangle)
        nearest = np.maximum(nearest, shares.sum(axis=2) * (shares >= 0).all(axis=2))
    return nearest


@pytest.mark.parametrize("least_depth", [1.0, -1.0], ids=["ahead", "around the eye"])
def test_each_pixel_has_the_triangle_that_its_ray_meets_first(least_depth):
    random = np.random.default_rng(0)
    corners = random.uniform([-20, -20, least_depth], [120, 90, 4], (16, 3, 3))
    expected = hits(corners, 40, 30)
    assert len(np.unique(expected)) > 300
    assert rasterise(corners, 40, 30).nearness == pytest.approx(expected, abs=1e-5)


def test_neighbours_leave_no_crack_where_their_edge_runs_through_pixels():
    square = np.array([[0, 0, 1], [0, 8, 1], [8, 8, 1], [8, 0, 1.0]])
    assert rasterise(square[[[0, 1, 2], [0, 2, 3]]], 8, 8).pixels.all()
    assert not rasterise(square[[[2, 1, 0], [3, 2, 0]]], 8, 8).pixels.any()


@pytest.mark.parametrize("vertical", [True, False])
def test_a_step_has_an_upright_face_only_if_its_terrain_does(vertical):
    heights = np.repeat([0, 0.15], 5)[:, None].repeat(10, axis=1).astype("f4")
    faces = relief.faces(Terrain(heights, 0.1, vertical), np.full(2, -1), np.full(2, 1))
    normals = relief.normals(faces)
    slope = [-1, 0, 0] if vertical else np.array([-0.15, 0, 0.1]) / np.hypot(0.15, 0.1)
    assert normals[normals[:, 0] < -0.01] == pytest.approx(np.array([slope]))


@pytest.mark.parametrize("inside_out", [False, True])
def test_a_fine_mesh_is_simplified_and_keeps_its_outline(monkeypatch, inside_out):
    monkeypatch.setattr(figure, "MOST_TRIANGLES", 1000)
    ball, spec = trimesh.creation.icosphere(4), mujoco.MjSpec()
    faces = ball.faces[:, ::-1] if inside_out else ball.faces
    mesh = spec.add_mesh(name="ball", uservert=ball.vertices.ravel(), userface=faces.ravel())
    mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="ball")
    corners, _ = figure._simplified(spec.compile(), [0])[0]
    assert len(corners) <= 1000
    seen = (corners + np.array([0, 0, 100])) @ np.array([[2000, 0, 0], [0, 2000, 0], [25, 25, 1]])
    raster = rasterise(seen, 50, 50)
    assert (raster.pixels > 0).sum() == pytest.approx(np.pi * 20**2, rel=0.1)
    assert 1 / raster.nearness.max() == pytest.approx(99, abs=0.1)


def pictures(offsets, terrain=None):
    """Of a standing Go2 that is carried along: where it shows, and the pictures themselves."""
    robot = find_robot("go2")
    pose, drawn = standing_pose(robot, len(offsets)), figure.Figure(robot)
    pose.base_pos[:] += offsets
    motion = drawn.motion(Clip(0, vars(pose), {}))
    camera = Camera.following(drawn, motion, terrain, 0.02, SIZE[0] / SIZE[1])
    painters = [Painter(x, motion, camera, terrain, SIZE) for x in (drawn.surfaces(), [])]
    full, bare = (np.array([each(0), each(len(offsets) - 1)], dtype=int) for each in painters)
    # A shadow only darkens, and the robot's body is lighter than the ground.
    return (full - bare)[..., 0] > 20, bare


def test_the_camera_follows_a_robot_over_ground_that_is_seen_to_move():
    body, ground = pictures(np.linspace(0, [5.1, 0, 0], 100))
    first, last = (np.argwhere(each).mean(axis=0) for each in body)
    assert last == pytest.approx(first, abs=1)
    assert first[1] == pytest.approx(SIZE[0] / 2, abs=10)
    assert np.abs(ground[1] - ground[0]).max() > 10


def test_the_camera_does_not_follow_a_jump():
    body, _ = pictures(np.linspace(0, [0, 0, 0.25], 20))
    low, high = (np.argwhere(each)[:, 0].mean() for each in body)
    assert low - high > 0.15 * SIZE[1]


def test_a_wall_does_not_come_between_the_camera_and_the_robot():
    heights = np.zeros((60, 60), "f4")
    level, _ = pictures(np.zeros((2, 3)), Terrain(heights.copy(), 0.1, True))
    heights[:, :22] = 0.7
    walled, _ = pictures(np.zeros((2, 3)), Terrain(heights, 0.1, True))
    assert walled.sum() > 0.7 * level.sum() > 100
