import numpy as np
import pytest

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

from sdr_os.math.rotations import to_world
from sdr_os.robots.storage import read_robot
from sdr_os.runs.folder import RunFolder
from sdr_os_gateway.teleop.policies import load_policy
from sdr_os_gateway.teleop.simulation import Simulation
from sdr_os_gateway.teleop.stage import describe

GOAL = [0.15, 0.2, 0.1]


@pytest.fixture
def simulation(reach_run):
    folder = RunFolder(reach_run)
    return Simulation(read_robot(folder.robot), load_policy(folder, None).controller)


def tool_after(simulation, steps):
    """From the poses that a browser would draw. The hand is the last body but one."""
    assert all(simulation.step({}) for _ in range(steps))
    pose = np.reshape(simulation.motion().poses, (-1, 7))[-2]
    return pose[:3] + to_world(np, pose[None, 3:], np.array([simulation.robot.tool.offset]))[0]


def test_an_arm_stands_on_a_table_and_keeps_its_goal_until_a_reset(simulation):
    stage = describe(simulation)
    ((*_, middle, _, _, half_height),) = stage.ground.boxes
    assert (stage.arm, list(stage.inputs), middle + half_height) == (True, ["goal"], 0)
    simulation.step({"goal": GOAL})
    assert tool_after(simulation, 100) == pytest.approx(GOAL, abs=0.005)
    simulation.push()
    assert tool_after(simulation, 2) != pytest.approx(GOAL, abs=0.003)
    simulation.reset()
    assert tool_after(simulation, 50) == pytest.approx(stage.inputs["goal"].rest, abs=0.005)


def test_a_stop_halts_it_until_it_is_given_a_goal_again(simulation):
    simulation.step({"goal": GOAL})
    tool_after(simulation, 5)
    simulation.halt()
    halted = tool_after(simulation, 25)
    assert np.linalg.norm(halted - GOAL) > 0.1
    assert tool_after(simulation, 50) == pytest.approx(halted, abs=0.005)
    simulation.step({"goal": GOAL})
    assert tool_after(simulation, 100) == pytest.approx(GOAL, abs=0.005)
