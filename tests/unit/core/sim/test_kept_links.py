"""A fixed link is merged into its parent, unless the scene reports on it."""

from dataclasses import replace

import numpy as np
import pytest

from sdr_os.api import Dynamics, InputError, Scene
from sdr_os.conformance.stand import IN_THE_AIR, ON_ITS_BACK, Stand
from sdr_os.robots.lookup import find_robot
from sdr_os.sim.mujoco_engine import MujocoEngine

FIXED = {
    '<body name="FL_hip"': '<body name="mast" pos="0 0 0.1" quat="1 0 0 1">'
    '<geom type="box" size="0.2 0.2 0.02" mass="3"/></body>',
    '<body name="FL_calf"': '<body name="guard" pos="0.1 0 0"><geom size="0.02" mass="1"/></body>',
}


@pytest.fixture
def stand(tmp_path):
    go2, model = find_robot("go2"), tmp_path / "robot.xml"
    text = go2.model.read_text()
    for sibling, link in FIXED.items():
        text = text.replace(sibling, link + sibling)
    model.write_text(text)

    def build(*bodies):
        robot = go2.model_copy(update={"model": model})
        scene = Scene(robot=robot, envs=1, control_dt=0.02, substeps=10, exact=True, bodies=bodies)
        return Stand(MujocoEngine(scene), scene)

    return build


def test_a_kept_link_has_its_own_frame_and_its_own_contacts(stand):
    kept = stand("mast", "base")
    names = {kept.engine.model.body(index).name for index in range(kept.engine.model.nbody)}
    assert names & {"mast", "guard"} == {"mast"}
    pose = kept.pose(0.12)
    pose.base_quat[...] = ON_ITS_BACK
    kept.start(pose)
    end = {name: frames[-1, 0] for name, frames in kept.run(kept.hold(25)).items()}
    assert end["body_pos"] == pytest.approx(np.array([[0, 0, 0.02], [0, 0, 0.12]]), abs=0.002)
    assert np.abs(end["body_quat"][0]) == pytest.approx([0, 0.5**0.5, 0.5**0.5, 0], abs=0.01)
    assert end["body_force"] == pytest.approx([9.81 * (15.019 + 4), 0], rel=0.02)
    assert end["grounded"]


def test_keeping_a_link_changes_no_motion_whatever_the_dynamics(stand):
    dynamics = replace(
        Dynamics.nominal(1),
        payload=np.array([4.0]),
        link_mass=np.array([[2.0]]),
        centre_of_mass=np.array([[0.05, -0.05, 0.0]]),
    )
    paths = []
    for each in (stand(), stand("guard", "mast")):
        each.start(each.pose(IN_THE_AIR), dynamics)
        paths.append(each.run(each.sway(10, width=0.4)))
    for name in ("joint_pos", "base_quat", "base_pos"):
        np.testing.assert_allclose(paths[1][name], paths[0][name], atol=1e-5, err_msg=name)


def test_an_unknown_body_is_an_error_that_names_it(stand):
    with pytest.raises(InputError, match="no body 'mats'"):
        stand("mats")
