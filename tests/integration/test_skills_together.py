"""A Go2's trained skills in the console's simulation, judged by where its body truly is."""

from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

from sdr_os.math.rotations import local_gravity
from sdr_os.plugins.registry import installed
from sdr_os.policy.controller import OnnxController
from sdr_os_gateway.teleop.simulation import Simulation
from sdr_os_gateway.teleop.stage import describe

SKILLS = Path(__file__).parents[1] / "fixtures" / "skills"
FORWARD = {"command": [0.6, 0, 0]}


class Go2:
    def __init__(self, *tasks):
        robot = installed().robots["go2"].load()
        policies = [OnnxController.read(SKILLS / f"{task}.onnx") for task in tasks]
        self.simulation = Simulation(robot, *policies)
        self.skills, self.height = self.simulation.skills, robot.height
        self.drivers = []

    def spend(self, seconds, commands=None, until=lambda: False):
        """Gives the base's position and quaternion at each step."""
        self.motions = []
        while len(self.motions) < seconds / self.simulation.dt and not until():
            assert self.simulation.step(commands or {})
            self.motions.append(self.simulation.motion())
            if self.drivers[-1:] != [self.skills.status.skill]:
                self.drivers.append(self.skills.status.skill)
        assert not self.skills.status.note
        return np.array([motion.poses[7:14] for motion in self.motions])

    def change(self, mode, *details, ends_in=None):
        def has_arrived():
            return self.skills.status.skill == (ends_in or mode) and not self.skills.status.waiting

        self.skills.ask(mode, *details)
        track = self.spend(6, until=has_arrived)
        assert has_arrived()
        return track

    def speed(self, commands):
        self.spend(2, commands)
        track = self.spend(2, commands)
        return np.linalg.norm(track[-1, :2] - track[0, :2]) / 2


def attitude(base):
    """Roll and pitch."""
    ((x, y, z),) = local_gravity(np, base[None, 3:])
    return np.arctan2(-y, -z), np.arctan2(x, np.hypot(y, z))


def test_it_walks_is_knocked_over_gets_up_sits_stands_jumps_and_walks_on():
    go2 = Go2("walk", "get-up", "pose", "jump")
    standing = pytest.approx((go2.height, 0, 0), abs=0.06)
    assert go2.speed(FORWARD) == pytest.approx(0.6, abs=0.1)

    go2.simulation.topple()
    base = go2.spend(3, FORWARD)[-1]
    assert abs(attitude(base)[0]) > 1.2
    assert (base[2] < go2.height / 2, go2.motions[-1].fallen) == (True, True)

    base = go2.change("get-up", ends_in="walk")[-1]
    assert (base[2], *attitude(base)) == standing

    go2.change("sit", ends_in="pose")
    base = go2.spend(2)[-1]
    height, _, pitch, _ = go2.skills.metadata["postures"]["sit"]
    assert base[2] == pytest.approx(height, abs=0.02)
    assert attitude(base) == pytest.approx((0, pitch), abs=0.07)

    base = go2.change("stand", ends_in="walk")[-1]
    assert (base[2], *attitude(base)) == standing

    track = go2.change("jump", 0.2, ends_in="walk")
    assert track[:, 2].max() - go2.height == pytest.approx(0.2, abs=0.04)
    assert not any(go2.motions[track[:, 2].argmax()].contacts)

    assert go2.speed(FORWARD) == pytest.approx(0.6, abs=0.1)
    assert go2.drivers == ["walk", None, "get-up", "walk", "pose", "walk", "jump", "walk"]


def test_it_follows_a_pose_with_its_feet_in_place_and_then_runs():
    go2 = Go2("walk", "pose", "run")
    go2.change("pose")
    wanted = [0.85 * go2.height, 0.2, 0.2, 0]
    track = go2.spend(2, {"pose": wanted, **FORWARD})
    assert attitude(track[-1]) == pytest.approx(wanted[1:3], abs=0.06)
    assert np.linalg.norm(track[-1, :2] - track[0, :2]) < 0.06
    go2.change("run")
    assert go2.speed({"command": [2.5, 0, 0]}) == pytest.approx(2.5, rel=0.1)
    go2.change("walk")
    assert go2.drivers == ["walk", "pose", "run", "walk"]


def test_with_its_scan_it_climbs_the_playgrounds_stairs_and_comes_down():
    go2 = Go2("walk", "stairs")
    stage = describe(go2.simulation)
    assert stage.sensors_at_rest == []
    top = max(z + half for _, _, z, _, _, half in stage.ground.boxes)
    go2.change("stairs")
    track = go2.spend(20, {"command": [0.5, 0, 0]})
    assert top == pytest.approx(0.75, abs=0.01)
    assert track[:, 2].max() == pytest.approx(top + go2.height, abs=0.06)
    assert track[-1, 2] == pytest.approx(go2.height, abs=0.06)
    assert go2.drivers == ["walk", "stairs"]
