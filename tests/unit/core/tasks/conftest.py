import numpy as np
import pytest

from sdr_os.api import Readings, Scene
from sdr_os.math.arrays import NumpyArrays
from sdr_os.robots.lookup import find_robot
from sdr_os.tasks import State


@pytest.fixture(scope="session")
def go2():
    return find_robot("go2")


@pytest.fixture
def state_of(go2):
    """A state of Go2s that stand at the origin, but for the readings that are given."""

    def make(envs=1, command=(0, 0, 0), terrain=None, **given):
        arrays = NumpyArrays()
        readings = Readings.allocate(
            Scene(robot=go2, envs=envs, control_dt=0.02, substeps=2), arrays
        )
        readings.base_pos[:, 2], readings.joint_pos[...] = go2.height, go2.per_joint("default")
        readings.foot_pos[:, :, 2] = [foot.radius for foot in go2.feet]
        for name, values in given.items():
            getattr(readings, name)[...] = values
        state = State(
            go2, readings, arrays, {"command": np.tile(command, (envs, 1))}, 0.02, terrain
        )
        state.refresh()
        return state

    return make
