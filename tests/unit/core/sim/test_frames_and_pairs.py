"""Names outlive the merging of links: as frames, and as the shapes that collide with each other."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest

from sdr_os.api import InputError, Scene
from sdr_os.config.settings import RobotFileSettings
from sdr_os.robots.importing import import_robot
from sdr_os.robots.model import load_model
from sdr_os.robots.storage import read_builtin
from sdr_os.sim import Frame, frames
from sdr_os.sim.model import scene_model
from sdr_os.sim.mujoco_scene import compile_scene
from sdr_os.sim.self_collision import colliding_pairs

ARM = """<mujoco><compiler angle="radian"/><worldbody><site name="table"/><body name="prop"/>
  <body name="post" pos="0 0 1"><geom name="post" size="0.1"/>
    <body name="upper" pos="0.3 0 0"><joint name="shoulder"/><geom name="upper" size="0.1"/>
      <body name="lower" pos="0.3 0 0"><joint name="elbow"/><geom name="lower" size="0.1"/>
        <geom name="looks" size="0.1" contype="0" conaffinity="0"/>
        <body name="hand" pos="0.3 0 0" euler="0 0 1"><geom name="hand" size="0.1"/>
          <site name="tool" pos="0.1 0 0" euler="0.5 0 0"/>
          <body name="thumb" pos="0.1 0 0"><joint name="grip"/><geom name="thumb" size="0.1"/>
            <site name="nail" pos="0.1 0 0"/>
  </body></body></body></body></body></worldbody>
  <contact><exclude body1="hand" body2="post"/><exclude body1="prop" body2="post"/></contact>
</mujoco>"""


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    path = tmp_path_factory.mktemp("arm") / "arm.xml"
    path.write_text(ARM)
    return import_robot(path, RobotFileSettings())[0]


def holding_the_grip(arm):
    return arm.model_copy(update={"joints": arm.joints[:2], "held": {"grip": 0.7}})


def scene_of(robot, **fields):
    return Scene(robot=robot, envs=1, control_dt=0.02, substeps=2, **fields)


def pairs(robot, self_collision):
    found = colliding_pairs(scene_of(robot, self_collision=self_collision))
    return {" ".join(pair) for pair in found}


def test_each_frame_is_where_the_maker_s_file_has_it(arm):
    robot = holding_the_grip(arm)
    found = frames(robot)
    assert set(found) == {"post", "upper", "lower", "hand", "thumb", "tool", "nail"}
    assert {each.body for each in found.values()} == {"post", "upper", "lower"}
    makers = mujoco.MjData(original := mujoco.MjModel.from_xml_string(ARM))
    ours = mujoco.MjData(model := compile_scene(scene_of(robot, bodies=("post", "upper", "lower"))))
    makers.qpos, ours.qpos = (0.3, -0.4, 0.7), (0.3, -0.4)
    mujoco.mj_kinematics(original, makers)
    mujoco.mj_kinematics(model, ours)
    for name, frame in found.items():
        wanted = makers.site(name) if name in ("tool", "nail") else makers.body(name)
        body, turn = ours.body(frame.body), np.zeros(9)
        mujoco.mju_quat2Mat(turn, np.array(frame.quat))
        axes = body.xmat.reshape(3, 3)
        assert body.xpos + axes @ frame.position == pytest.approx(wanted.xpos), name
        assert (axes @ turn.reshape(3, 3)).ravel() == pytest.approx(wanted.xmat), name


@pytest.mark.parametrize("name", ["go2", "g1"])
def test_a_built_in_robot_has_frames_for_its_imu_and_its_feet(name):
    found = frames(robot := read_builtin(name))
    assert found[robot.base] == Frame(robot.base)
    assert found["imu"].body == robot.base
    assert [found[x.name] for x in robot.feet] == [Frame(x.body, x.position) for x in robot.feet]


def test_all_parts_collide_but_for_parent_and_child_and_exclusions(arm):
    assert pairs(arm, True) == {"post lower", "post thumb", "upper thumb"}
    assert pairs(holding_the_grip(arm), True) == {"post lower", "post thumb"}
    assert pairs(arm, False) == set()


def test_shapes_that_overlap_in_the_standing_pose_do_not_collide(arm):
    shoulder, elbow, grip = arm.joints
    folded = elbow.model_copy(update={"default": 2.9})
    robot = arm.model_copy(update={"joints": (shoulder, folded, grip)})
    assert pairs(arm, True) - pairs(robot, True) == {"upper thumb"}


def test_a_chosen_body_brings_the_links_that_are_fixed_to_it(arm):
    assert pairs(arm, (("lower", "post"), ("post", "lower"))) == {"post lower", "post hand"}
    assert pairs(arm, (("hand", "upper"),)) == {"upper hand"}


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        (("post", "hnad"), "no body 'hnad'"),
        (("lower", "hand"), "'lower' and 'hand' cannot collide"),
        (("thumb", "hand"), "'thumb' and 'hand' cannot collide"),
    ],
)
def test_a_pair_that_can_never_collide_is_refused(arm, pair, message):
    with pytest.raises(InputError, match=message):
        pairs(arm, (pair,))


def test_an_imported_exclusion_keeps_no_link_from_being_merged(arm):
    assert [body.name for body in load_model(arm).bodies] == ["world", "upper", "lower", "thumb"]


def test_self_collision_is_an_ability_apart_from_the_ground_s_collisions(arm):
    scene = scene_of(arm, self_collision=(("lower", "post"),))
    assert scene.needs == {"self_collision"}
    assert not scene.all_shapes_collide
    assert replace(scene, self_collision=()).needs == set()


def test_an_engine_s_model_lacks_only_the_meshes_that_nothing_else_needs(arm, tmp_path):
    corners = 'vertex="0 0 0 .1 0 0 0 .1 0 0 0 .1"'
    meshes = "".join(f'<mesh name="{name}" {corners}/>' for name in ("drawn", "marked", "solid"))
    shapes = """<geom type="mesh" mesh="drawn" contype="0" conaffinity="0"/>
        <site type="mesh" mesh="marked"/><geom type="mesh" mesh="solid"/></body>"""
    text = arm.model.read_text().replace("</body>", shapes, 1)
    path = tmp_path / "by-hand.xml"
    path.write_text(text.replace("<worldbody", f"<asset>{meshes}</asset><worldbody"))
    spec = scene_model(scene_of(arm.model_copy(update={"model": path})))
    # Genesis is handed this text.
    model = mujoco.MjModel.from_xml_string(spec.to_xml())
    assert [model.mesh(each).name for each in range(model.nmesh)] == ["marked", "solid"]
