"""An arm's policy in the runtime, on the driver `sim` and a clock that only the test moves."""

from pathlib import Path

import pytest

from sdr_os.robots.lookup import find_robot
from sdr_os.tasks import Arm
from sdr_os_deploy.driver import Options
from sdr_os_deploy.drivers.sim import Simulated
from sdr_os_deploy.policy import OnnxPolicy
from sdr_os_deploy.runtime import TICK, Runtime
from sdr_os_deploy.skills import Skills

GOAL = (0.1, -0.25, 0.08)


def test_an_arm_goes_to_a_goal_that_it_is_given_once_and_stays():
    policy, now = OnnxPolicy(Path(__file__).parents[1] / "fixtures/arms/reach.onnx"), [0.0]
    driver = Simulated(Options(metadata=policy.metadata, clock=lambda: now[0]))
    driver.connect()
    runtime = Runtime(driver, Skills([policy]), driver.read())

    def wait(seconds):
        for _ in range(round(seconds / TICK)):
            now[0] += TICK
            runtime.tick()

    runtime.begin()
    runtime.stand()
    runtime.start_policy()
    wait(2.2)
    assert runtime.drive("test", {"goal": GOAL})
    wait(3.0)
    assert (runtime.state, runtime.status.commands) == ("policy", {"goal": GOAL})
    tool = Arm(find_robot("so101")).tool(driver.read().joint_pos)[0]
    assert tool == pytest.approx(GOAL, abs=0.005)
