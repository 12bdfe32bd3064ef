"""What the conformance kit does not ask of the engine. These compile Genesis, so they are slow."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from sdr_os.api import Device, Dynamics, InputError, Scene
from sdr_os.conformance.stand import Stand
from sdr_os.math.arrays import NumpyArrays
from sdr_os.plugins.registry import installed

torch = pytest.importorskip("torch")
pytest.importorskip("sdr_os_genesis")

from sdr_os_torch.gpu.fake_graph import FakeGraph  # noqa: E402
from sdr_os_torch.gpu.graphs import GraphArrays  # noqa: E402

pytestmark = pytest.mark.slow

BODIES = ("RL_calf", "base")


def stand(robot, engine="genesis", device=None, *, exact=False, **fields):
    robot = installed().robots[robot].load() if isinstance(robot, str) else robot
    scene = Scene(robot=robot, envs=3, control_dt=0.02, substeps=10 if exact else 2, exact=exact)
    scene = replace(scene, **fields)
    return Stand(installed().engines[engine].create(scene, device), scene)


def fake_gpu():
    arrays = GraphArrays("cpu", FakeGraph, "cuda.graphs")
    return Device(kind="cuda", name="fake", arrays=arrays, mock=True)


@pytest.fixture(scope="module")
def go2():
    return stand("go2", bodies=BODIES)


@pytest.mark.parametrize("exact", [False, True])
def test_a_fixed_robot_with_a_passive_joint_moves_as_in_mujoco(exact):
    paths = []
    for engine in ("genesis", "mujoco"):
        cart = stand("cartpole", engine, exact=exact)
        pose = cart.pose()
        pose.passive_pos[:, 0] = [-0.1, 0.0, 0.1]
        cart.start(pose)
        paths.append(cart.run(cart.sway(20, width=1.0)))
    assert np.abs(paths[1]["passive_pos"]).max() > 0.3
    for name in ("joint_pos", "passive_pos"):
        np.testing.assert_allclose(paths[0][name], paths[1][name], atol=0.01)


def test_a_joint_whose_zero_is_not_its_pose_at_rest_reaches_its_target(tmp_path):
    cartpole, model = installed().robots["cartpole"].load(), tmp_path / "robot.xml"
    model.write_text(cartpole.model.read_text().replace('type="slide"', 'type="slide" ref="0.5"'))
    cart = stand(cartpole.model_copy(update={"model": model}))
    cart.start(cart.pose())
    assert np.abs(cart.run(cart.hold(20))["joint_pos"]).max() < 1e-4


def test_a_fixed_robot_with_a_kept_link_and_other_inertias_moves_as_in_mujoco(tmp_path):
    cartpole, model = installed().robots["cartpole"].load(), tmp_path / "robot.xml"
    tip = '<body name="tip" pos="0 0 0.5"><geom size="0.02" mass="0.3"/></body></body>'
    model.write_text(cartpole.model.read_text().replace("</body>", tip, 1))
    heavier = replace(Dynamics.nominal(3), link_mass=np.array([[0.5], [1.0], [4.0]]))
    paths = []
    for engine in ("genesis", "mujoco"):
        cart = stand(
            cartpole.model_copy(update={"model": model}), engine, exact=True, bodies=("tip",)
        )
        for dynamics in (heavier, None):
            cart.start(cart.pose(), dynamics)
            paths.append(cart.run(cart.sway(15, width=1.0)))
    assert np.abs(paths[2]["joint_pos"] - paths[3]["joint_pos"]).max() > 0.05
    for found, wanted in zip(paths[:2], paths[2:], strict=True):
        for name in ("joint_pos", "passive_pos", "body_pos"):
            np.testing.assert_allclose(found[name], wanted[name], atol=0.01, err_msg=name)


def test_a_humanoid_with_welded_arms_moves_as_in_mujoco():
    paths = []
    for engine in ("genesis", "mujoco"):
        g1 = stand("g1", engine, exact=True)
        g1.start(g1.pose())
        paths.append(g1.run(g1.sway(15, width=0.05)))
    for name in ("joint_pos", "base_pos", "foot_pos"):
        np.testing.assert_allclose(paths[0][name], paths[1][name], atol=0.03, err_msg=name)


def test_steps_and_resets_replay_as_graphs_also_after_the_dynamics_change(go2):
    def motion(each):
        frames = []
        changes = {"delay": np.full(3, 0.04), "kp": np.array([1.5]), "joint_zero": np.array([0.1])}
        for dynamics in (Dynamics.nominal(3), replace(Dynamics.nominal(3), **changes)):
            each.start(each.pose(), dynamics)
            for mask in np.eye(3, dtype=bool):
                frames.append(each.run(each.sway(4)))
                each.reset(mask, replace(each.pose(), gyro=0.5))
        return frames

    np.testing.assert_equal(motion(stand("go2", device=fake_gpu(), bodies=BODIES)), motion(go2))


def test_self_contacts_replay_as_graphs_and_continue_from_a_state():
    fields = {"self_collision": True, "collisions": "all", "bodies": BODIES}
    plain, replayed = stand("go2", **fields), stand("go2", device=fake_gpu(), **fields)
    targets = plain.sway(40, width=1.2)
    plain.start(plain.pose())
    plain.run(targets[:10])
    replayed.engine.load_state(plain.engine.state())
    wanted = plain.run(targets[10:])
    assert wanted["self_contact"].any()
    assert wanted["grounded"].any()
    assert not wanted["diverged"].any()
    np.testing.assert_equal(replayed.run(targets[10:]), wanted)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_target_that_is_no_number_flags_only_its_environment(go2, value):
    go2.start(go2.pose())
    targets = go2.hold(1)
    targets[0, 1, 5] = value
    frames = go2.run(targets)
    assert frames["diverged"][0].tolist() == [0, 1, 0]
    assert all(np.isfinite(array).all() for array in frames.values())


def test_a_failure_inside_the_solver_flags_only_its_environment(go2):
    go2.start(go2.pose())
    wanted = go2.run(go2.hold(12))
    go2.start(go2.pose(), replace(Dynamics.nominal(3), payload=np.array([0, np.nan, 0])))
    found = go2.run(go2.hold(12))
    assert (found["diverged"] == [0, 1, 0]).all()
    assert all(np.isfinite(array).all() for array in found.values())
    np.testing.assert_array_equal(found["joint_pos"][:, 0], wanted["joint_pos"][:, 0])
    go2.start(go2.pose())
    np.testing.assert_equal(go2.run(go2.hold(12)), wanted)


def test_another_engine_continues_from_a_state_bit_for_bit(go2):
    other, targets = stand("go2", bodies=BODIES), go2.sway(20)
    go2.start(go2.pose())
    go2.run(targets[:10])
    other.engine.load_state(go2.engine.state())
    np.testing.assert_equal(other.run(targets[10:]), go2.run(targets[10:]))


def test_a_device_of_another_library_gets_torch_arrays_beside_its_own():
    engine = stand("cartpole", device=Device(kind="cpu", name="any", arrays=NumpyArrays())).engine
    assert isinstance(engine.readings.joint_pos, torch.Tensor)
    assert engine.arrays.library == "torch"


def test_a_second_device_in_one_process_is_refused(go2):
    with pytest.raises(InputError, match="in use on 'cpu'"):
        stand("cartpole", device=Device(kind="metal", name="any", arrays=NumpyArrays()))
    go2.start(go2.pose())
    assert not go2.run(go2.hold(1))["diverged"].any()


def test_genesis_keeps_out_of_standard_output_and_the_exception_hook(capfd):
    stand("cartpole")
    assert capfd.readouterr().out == ""
    assert not getattr(sys.excepthook, "__module__", "").startswith("genesis")


def test_no_opengl_context_is_opened(go2, monkeypatch):
    opened = []
    monkeypatch.setattr("genesis.ext.pyrender.OffscreenRenderer._create", opened.append)
    stand("cartpole")
    assert not opened


SECOND_TRY = """
from sdr_os.api import Device, InputError, Scene
from sdr_os.math.arrays import NumpyArrays
from sdr_os.plugins.registry import installed

create = installed().engines["genesis"].create
scene = Scene(robot=installed().robots["cartpole"].load(), envs=1, control_dt=0.02, substeps=2)
try:
    create(scene, Device(kind="amdgpu", name="absent", arrays=NumpyArrays()))
except InputError as error:
    print(error.cause)
engine = create(scene, None)
engine.step(engine.arrays.asarray([[1.0]]))
print(engine.readings.joint_vel.item() > 0)
"""


@pytest.mark.skipif(bool(torch.version.hip), reason="needs a machine without ROCm")
def test_an_absent_device_is_an_error_and_genesis_can_start_after_it():
    refusal, moved = subprocess.check_output(
        [sys.executable, "-c", SECOND_TRY], text=True
    ).splitlines()
    assert refusal.startswith("Genesis cannot start on 'amdgpu'")
    assert moved == "True"
