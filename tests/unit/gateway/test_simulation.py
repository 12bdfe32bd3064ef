import shutil
from base64 import b64decode
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

import sdr_os
from sdr_os.api import InputError
from sdr_os.plugins.registry import installed
from sdr_os.robots.storage import read_robot, write_robot
from sdr_os.runs.folder import RunFolder
from sdr_os_gateway.teleop.policies import load_policy
from sdr_os_gateway.teleop.simulation import Simulation
from sdr_os_gateway.teleop.stage import describe

OWN_SENSOR = """
from sdr_os.tasks import Sensor
BASE = "balance"

def derive(task):
    return task.with_sensor("base_vel", Sensor(term=lambda s: s.time[:, None], rest=(0,)))
"""


def simulate(run):
    folder = RunFolder(run)
    return Simulation(read_robot(folder.robot), load_policy(folder, None).controller)


def test_a_go2_stands_on_four_feet_and_a_push_moves_it_sideways(walk_run):
    simulation = simulate(walk_run)
    stage = describe(simulation)
    assert all(simulation.step({}) for _ in range(25))
    motion = simulation.motion()
    assert (motion.contacts, motion.fallen) == ([True] * 4, False)
    assert len(motion.torques) == len(stage.effort_limits) == 12
    assert motion.poses[7 * stage.base + 2] == pytest.approx(simulation.robot.height, abs=0.06)
    assert {shape.body for shape in stage.shapes} == set(range(1, len(motion.poses) // 7))
    simulation.push()
    simulation.step({})
    assert abs(simulation.motion().velocity[1]) > 0.4


def test_balance_takes_no_command_and_a_push_tips_its_pole(balance_run):
    pushed, calm = simulate(balance_run), simulate(balance_run)
    stage = describe(pushed)
    assert (stage.velocity_range, stage.base, stage.feet) == (None, None, [])
    pushed.push()
    assert pushed.step({})
    assert calm.step({})
    assert pushed.motion().poses != calm.motion().poses


def test_a_visual_mesh_replaces_its_links_collision_shapes(balance_run):
    model = balance_run / "robot" / "robot.xml"
    asset = '<asset><mesh name="m" vertex="0 0 0 1 0 0 0 1 0 0 0 1"/></asset><worldbody>'
    visual = '<geom type="mesh" mesh="m" contype="0" conaffinity="0" mass="0"/><body name="pole">'
    text = model.read_text().replace("<worldbody>", asset).replace('<body name="pole">', visual)
    model.write_text(text)
    stage = describe(simulate(balance_run))
    assert [shape.kind for shape in stage.shapes] == ["mesh", "capsule"]
    mesh = stage.meshes[stage.shapes[0].mesh]
    assert (len(b64decode(mesh.vertices)), len(b64decode(mesh.faces))) == (4 * 12, 4 * 12)


def test_a_task_that_needs_terrain_is_driven_on_it(walk_run, monkeypatch):
    tasks = installed().tasks
    monkeypatch.setitem(tasks, "walk", replace(tasks["walk"], needs_terrain=True))
    simulation = simulate(walk_run)
    ground = describe(simulation).ground
    heights = np.frombuffer(b64decode(ground.heights), "<f4").reshape(ground.points)
    assert np.array_equal(heights, simulation.terrain.heights)
    assert np.ptp(heights) > 0
    assert all(simulation.step({}) for _ in range(25))
    assert not simulation.motion().fallen


def test_a_robot_whose_joints_are_in_another_order_is_refused(walk_run, gateway, named):
    robot = read_robot(RunFolder(walk_run).robot)
    write_robot(robot.model_copy(update={"joints": robot.joints[::-1]}), walk_run / "robot")
    refusal = gateway.post("/api/sessions", json={"run": named("walk")["id"]})
    assert (refusal.status_code, "another order" in refusal.json()["cause"]) == (422, True)
    assert ", ".join(robot.joint_names) in refusal.json()["fix"]
    assert gateway.get("/api/sessions").json() == []


def test_a_tasks_own_sensor_stays_at_rest_though_the_engine_has_a_reading_of_its_name(tiny):
    Path("mine.py").write_text(OWN_SENSOR)
    run = sdr_os.train("mine.py", backend="cpu", out="run", steps=128, settings=tiny).run
    simulation = simulate(run)
    stage = describe(simulation)
    assert (stage.sensors_at_rest, stage.inputs) == (["base_vel"], {})
    assert simulation.step({})


def test_another_robots_policy_is_refused(walk_run, balance_run):
    with pytest.raises(InputError, match="not trained for this go2"):
        simulate(walk_run).require_fit(load_policy(RunFolder(balance_run), 128).controller)


def test_an_arm_lifts_the_cube_and_fetches_it_again_once_it_is_put_back(reach_run):
    shutil.copy(Path(__file__).parents[2] / "fixtures/arms/lift.onnx", RunFolder(reach_run).onnx)
    simulation, goal = simulate(reach_run), [0.25, 0.1, 0.15]
    stage, places = describe(simulation), []
    assert (stage.objects, stage.sensors_at_rest) == (1, [])
    assert stage.shapes[-1].body == len(simulation.motion().poses) // 7 - 1
    for _ in range(2):
        places.append(simulation.motion().poses[-7:-4])
        assert all(simulation.step({"goal": goal}) for _ in range(200))
        assert simulation.motion().poses[-7:-4] == pytest.approx(goal, abs=0.02)
        simulation.place()
    assert places[0][2] == places[1][2] == 0.015
    assert places[0] != places[1]
