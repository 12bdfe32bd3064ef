from dataclasses import replace

import pytest

from sdr_os.conformance import Subject
from sdr_os.plugins.registry import installed


@pytest.fixture(scope="session")
def loaded():
    """The kit's robot and its mechanics, which take longer to load than many a check to run."""
    return {}


@pytest.fixture
def subject_with(monkeypatch, loaded):
    """A subject on the CPU backend, with one part replaced by a broken one."""
    pytest.importorskip("sdr_os_torch")
    registry = installed()

    def make(*, engine=None, learner=None, start=None, library="numpy"):
        if engine:
            broken = replace(registry.engines["mujoco"], create=engine, library=library)
            monkeypatch.setitem(
                registry.engines, "mujoco-broken", replace(broken, name="mujoco-broken")
            )
        if learner:
            broken = replace(registry.learners["torch"], create=learner)
            monkeypatch.setitem(registry.learners, "torch", broken)
        if start:
            broken = replace(registry.libraries["torch"], start=start)
            monkeypatch.setitem(registry.libraries, "torch", broken)
        name = "mujoco-broken" if engine else "mujoco"
        subject = Subject("cpu", engine=name, learner="torch", settings={"threads": 1})
        vars(subject).update(loaded)
        loaded.update(robot=subject.robot, mechanics=subject.mechanics)
        return subject

    return make
