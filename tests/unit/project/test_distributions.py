"""The distributions fit each other, and the lock works behind any mirror."""

import tomllib
from dataclasses import replace

import pytest
from packaging.requirements import Requirement

LOCK = """\
[[package]]
name = "six"
version = "1.0"
source = { registry = "https://mirror.example/simple" }
wheels = [{ url = "https://mirror.example/a/b/six-1.0.whl", hash = "sha256:aa" }]

[package.metadata]
requires-dist = []
"""


@pytest.fixture(scope="module")
def members(root):
    files = root.glob("packages/*/pyproject.toml")
    return {path.parent.name: tomllib.loads(path.read_text())["project"] for path in files}


def test_siblings_depend_on_each_other_by_ranges_that_hold(members, project):
    own = project["tool"]["hatch"]["metadata"]["hooks"]["custom"]
    lists = [own["dependencies"], *own["extras"].values()]
    lists += [member["dependencies"] for member in members.values()]
    needs = [Requirement(line) for lines in lists for line in lines if line.startswith("sdr-os")]
    assert {need.name for need in needs} == set(members) == set(project["tool"]["uv"]["sources"])
    for need in needs:
        assert {each.operator for each in need.specifier} == {">=", "<"}, need
        assert members[need.name]["version"] in need.specifier, need


def test_each_distribution_stands_alone(members, project, root):
    for name, member in members.items():
        folder = root / "packages" / name
        pythons = project["project"]["requires-python"]
        on_robots = name == "sdr-os-deploy"
        assert member["requires-python"] == pythons.replace("3.11", "3.10" if on_robots else "3.11")
        assert (folder / "LICENSE").read_text() == (root / "LICENSE").read_text()
        assert any(folder.glob("src/*/py.typed")), name


def test_a_tag_must_name_the_current_version_and_that_must_have_notes(script):
    release = script("release")
    for distribution in release["distributions"]():
        assert release["tagged"](distribution.tag).notes()
        unknown = replace(distribution, version="99.0")
        with pytest.raises(SystemExit, match=distribution.tag):
            release["tagged"](unknown.tag)
        with pytest.raises(SystemExit, match="says nothing"):
            unknown.notes()


def test_the_locks_name_no_index(root):
    assert "://" not in (root / "uv.lock").read_text()
    assert (
        '"resolved"' not in (root / "packages/sdr-os-gateway/client/package-lock.json").read_text()
    )


def test_stripping_a_lock_keeps_its_pins_and_hashes(script):
    assert tomllib.loads(script("lock")["stripped"](LOCK))["package"] == [
        {
            "name": "six",
            "version": "1.0",
            "source": {"registry": "wheelhouse"},
            "wheels": [{"path": "six-1.0.whl", "hash": "sha256:aa"}],
        }
    ]


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ('"1.0"', '"1.1"', ["six is out of date"]),
        ("sha256:aa", "sha256:bb", ["six-1.0.whl: wrong hash"]),
        ("}]", '}, { path = "six-1.0-new.whl", hash = "sha256:cc" }]', []),
    ],
)
def test_the_lock_check_sees_what_matters(script, old, new, found):
    lock = script("lock")
    committed = lock["stripped"](LOCK)
    assert lock["differences"](committed, committed.replace(old, new)) == found


def test_what_every_torch_needs_is_installed_by_hash(project, script):
    needs = script("run")["locked"]("torch")["dependencies"]
    portable = {need["name"] for need in needs if "sys_platform" not in need.get("marker", "")}
    assert portable == set(project["dependency-groups"]["beside-torch"])
