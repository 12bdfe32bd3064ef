import numpy as np
import pytest

from sdr_os.replay.clips import Clip, Replay, ReplayHeader
from sdr_os.replay.frames import Frames
from sdr_os.replay.sketch import sketch
from sdr_os.robots.lookup import find_robot
from sdr_os.sim import standing_pose
from sdr_os.tasks.machinery.trials import POSES


def replay_of(robot, goals):
    poses = {name: getattr(standing_pose(robot, len(goals)), name) for name in POSES}
    header = ReplayHeader(task="reach", control_dt=0.04, trials=1, worst_trial=None)
    return Replay(header, (Clip(0, poses, {"goal": np.array(goals)}),), None)


@pytest.mark.parametrize(("name", "is_arm"), [("so101", True), ("cartpole", False)])
def test_only_an_arm_gets_a_table_and_a_goal_that_moves(name, is_arm):
    robot = find_robot(name)
    replay = replay_of(robot, [[0.2, -0.2, 0.1], [0.2, -0.2, 0.4]])
    frames = np.array([np.asarray(x, int) for x in Frames(replay, robot, (320, 180), brief=True)])
    red, green, blue = np.moveaxis(frames, 3, 0)
    low, high = (np.nonzero(each)[0] for each in green > np.maximum(red, blue) + 50)
    assert bool(sketch(replay, robot).faces) == is_arm
    assert (np.mean(red > blue + 20) > 0.2) == is_arm
    assert (low.size > 10 and low.mean() > high.mean() + 30) == is_arm
