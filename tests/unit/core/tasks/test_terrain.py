import math
from dataclasses import replace

import numpy as np
import pytest

from sdr_os.api import Exam
from sdr_os.math.arrays import NumpyArrays
from sdr_os.robots.lookup import find_robot
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks import terrain, walk_rough
from sdr_os.tasks.builtin import rough_test as rough
from sdr_os.tasks.machinery.environment import TaskEnvironment
from sdr_os.tasks.machinery.ground import Ground
from sdr_os.tasks.machinery.scenes import scene_for


@pytest.fixture(scope="module")
def task():
    return walk_rough(find_robot("go2"))


def test_the_tests_ground_has_the_stated_obstacles_and_changes_with_the_seed():
    lanes, others = (rough.draw_lanes(np.random.default_rng(seed)) for seed in (0, 1))
    rises = {name: np.diff(lane[:, 0]).max() for name, lane in lanes.items()}
    assert math.degrees(math.atan(rises["slope"] / terrain.CELL)) == pytest.approx(15)
    assert rises["stairs"] == pytest.approx(0.08)
    assert lanes["bumps"].max() == pytest.approx(0.05, abs=0.001)
    finish = terrain.cells(rough.APPROACH + rough.LENGTH + 0.3)
    assert not any(lane[finish:].any() for lane in lanes.values())
    assert not np.array_equal(lanes["bumps"], others["bumps"])


def test_robots_start_on_level_ground_at_the_height_that_terms_see(task):
    ground, starts = Ground(task.course.terrain, NumpyArrays()), task.course.starts
    for offset in ([0, 0, 0], [0.3, 0.2, 0], [-0.3, -0.2, 0]):
        assert ground.under(starts + offset) == pytest.approx(starts[..., 2], abs=0.01)
    assert starts[-1, :, 2].max() > 5 * starts[0, :, 2].max() > 0


@pytest.mark.parametrize(("earned", "level"), [(True, 3), (False, 0)])
def test_the_curriculum_follows_what_robots_earn_and_is_saved(task, earned, level):
    course = replace(task.course, promotion=lambda state: (state.height > 0) == earned)
    brief = replace(task, course=course, episode_seconds=0.04)
    environment = TaskEnvironment(brief, MujocoEngine(scene_for(brief, 8, 1)), seed=0)
    for _ in range(6):
        environment.step(np.zeros((8, 12), dtype="f4"))
    assert environment.state()["level"].tolist() == [level] * 8
    lane = environment.engine.readings.base_pos[:, 1]
    assert lane == pytest.approx(course.starts[level, 0, 1], abs=0.05)


def test_a_robot_that_stands_still_crosses_nothing(task):
    class Statue:
        metadata = {"control_dt": 0.02, "command_range": task.robot.command_range}  # noqa: RUF012

        def start(self, batch):
            return np.tile(task.robot.per_joint("default"), (batch, 1))

        def __call__(self, readings, state):
            return state, state

    exam = Exam(
        robot=task.robot,
        controller=Statue(),
        build_engine=MujocoEngine,
        stage="screen",
        seed=0,
        threads=1,
    )
    assert [check.value for check in rough.rough_test(exam).failures] == [0, 0, 0]


def test_the_playground_is_level_around_the_origin(task):
    ground = Ground(terrain.playground(task.robot), NumpyArrays())
    assert not ground.under(np.array([[0, 0], [1, 1], [-1, -1]])).any()
    assert ground.under(np.array([[3.0, 0]])) == pytest.approx(0.32)
