from dataclasses import replace

import pytest

from sdr_os.conformance import Subject
from sdr_os.plugins.registry import installed


@pytest.fixture
def subject_with(monkeypatch):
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
            broken = replace(registry.backends["cpu"], start=start)
            monkeypatch.setitem(registry.backends, "cpu", broken)
        return Subject(
            "cpu", engine="mujoco-broken" if engine else "mujoco", settings={"threads": 1}
        )

    return make
