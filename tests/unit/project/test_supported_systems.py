"""The install page names the systems that the lock's wheels need."""

import re
import tomllib

import pytest

MACOS, GLIBC = r"macosx_(\d+)_\d+_(?:arm64|universal2)", r"manylinux_2_(\d+)_(?:x86_64|aarch64)"
COLUMNS = [
    ["sdr-os-core", "sdr-os-gateway", "sdr-os-jit", "sdr-os-torch"],
    ["sdr-os-mlx"],
    ["sdr-os-genesis"],
]


@pytest.fixture(scope="module")
def packages(root):
    return tomllib.loads((root / "uv.lock").read_text("utf-8"))["package"]


def needed(packages, names):
    found = [each for each in packages if each["name"] in names]
    more = {need["name"] for each in found for need in each.get("dependencies", [])} - set(names)
    return needed(packages, [*names, *more]) if more else found


def floor(packages, tag):
    """The earliest version of a system for which each package that has such wheels has one."""
    listings = (str(each.get("wheels")) for each in packages)
    offers = (re.findall(tag, wheels) for wheels in listings if "-none-any" not in wheels)
    return max(min(map(int, versions)) for versions in offers if versions)


@pytest.mark.parametrize(
    ("row", "tag", "cell"), [("Linux", GLIBC, "glibc 2.{}"), ("macOS", MACOS, "macOS {}")]
)
def test_the_versions_are_the_lock_s(root, packages, row, tag, cell):
    cells = [cell.format(floor(needed(packages, names), tag)) for names in COLUMNS]
    page = (root / "docs" / "install.md").read_text("utf-8")
    assert re.findall(rf"^\| {row}, .*? \| (.*) \|$", page, re.M)[0] == " | ".join(cells)
