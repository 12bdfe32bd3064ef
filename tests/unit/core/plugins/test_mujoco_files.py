"""What `mujoco` 3 does to `mujoco-core`, in a made-up installation."""

import json
from functools import partial
from importlib.metadata import distributions

import pytest

from sdr_os.cli import app, doctor
from sdr_os.plugins import mujoco_files

REPAIR = "--force-reinstall --no-deps mujoco-core==4.2.0"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Installs `mujoco-core`, and gives a function that installs a `mujoco` over it."""

    def install(name, version, source):
        record = tmp_path / f"{name.replace('-', '_')}-{version}.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        (record / "RECORD").write_text(f"mujoco/a.py,sha256=x,{len(source)}\nmujoco/a.pyc,,\n")
        (tmp_path / "mujoco" / "a.py").write_text(source)

    (tmp_path / "mujoco").mkdir()
    install("mujoco-core", "4.2.0", "four")
    monkeypatch.setattr(mujoco_files, "distributions", partial(distributions, path=[str(tmp_path)]))
    monkeypatch.setattr(doctor, "survey", list)
    return partial(install, "mujoco")


@pytest.fixture
def problems(cli):
    return lambda: " ".join(json.loads(cli("doctor", "--json").out)["problems"])


def test_mujoco_of_the_same_version_is_harmless(site, problems):
    site("4.2.0", "four")
    assert REPAIR not in problems()


def test_doctor_names_mujoco_3(site, problems):
    site("3.17.0", "three")
    assert "mujoco 3.17.0 shares its files" in problems()


@pytest.mark.parametrize("harm", [lambda file: file.unlink(), lambda file: file.write_text("3")])
def test_doctor_finds_what_mujoco_3_has_left_behind(site, problems, tmp_path, harm):
    harm(tmp_path / "mujoco" / "a.py")
    assert REPAIR in problems()


def test_a_command_that_it_breaks_names_the_repair(site, cli, monkeypatch):
    def fail():
        raise AttributeError("no jnt_springyield")

    monkeypatch.setattr(app, "build_app", fail)
    assert "mujoco" not in cli("train").err
    site("3.17.0", "three")
    assert REPAIR in " ".join(cli("train").err.split())
