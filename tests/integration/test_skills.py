"""Whole trainings of the skills. `nox -s skills` runs them."""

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
