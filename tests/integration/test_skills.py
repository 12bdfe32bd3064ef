"""Whole trainings of the skills, of dances and of arms. `nox -s skills` runs them."""

import runpy
from pathlib import Path

import pytest

import sdr_os

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("file", [None, "go2/go2.urdf", "a1/urdf/a1.urdf"])
@pytest.mark.parametrize("skill", ["get-up", "pose", "jump", "run", "stairs"])
def test_a_skill_passes_with_no_settings(skill, file, seed, request):
    robot = request.getfixturevalue("makers_robots") / file if file else "go2"
    result = sdr_os.train(skill, robot=robot, seed=seed, backend="cpu")
    assert result.passed, [check for check in result.checks if not check.passed]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("file", [None, "so101_new_calib.urdf", "so101_new_calib.xml"])
def test_an_so101_learns_to_reach(file, seed, request):
    robot = request.getfixturevalue("makers_robots") / "so101" / file if file else "so101"
    result = sdr_os.train("reach", robot=robot, seed=seed, backend="cpu")
    assert result.passed, [check for check in result.checks if not check.passed]


@pytest.mark.parametrize("name", ["four", "six", "seven", "scara"])
def test_other_arms_learn_to_reach(name):
    write = runpy.run_path(Path(__file__).parents[1] / "unit/core/robots/arms.py")["write"]
    result = sdr_os.train("reach", robot=write(name), backend="cpu")
    assert result.passed, [check for check in result.checks if not check.passed]


@pytest.mark.parametrize("seed", range(2))
def test_the_built_in_so101_learns_to_lift(seed):
    result = sdr_os.train("lift", seed=seed, backend="cpu")
    assert result.passed, [check for check in result.checks if not check.passed]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("clip", ["B_HandsUp", "J_ShortDance16_JazzWalk"])
def test_a_g1_learns_a_dance(clip, seed, makers_robots):
    motion = makers_robots.parent / "motions" / f"{clip}.csv"
    result = sdr_os.train("track", motion=motion, fps=60, seed=seed, backend="cpu")
    assert result.passed, [check for check in result.checks if not check.passed]
