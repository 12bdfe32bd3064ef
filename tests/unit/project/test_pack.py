"""Which distributions `scripts/pack.py` takes for a host."""

import pytest

LISTING = """\
Package                Version
---------------------- -------
NumPy                  2.5.2
llvmlite==0.45.0
opencv_python_headless 4.12
rich
"""


@pytest.fixture
def missing(script, tmp_path):
    pack = script("pack")
    host = pack["Host"]("3.12", "x86_64", pack["read_versions"](LISTING))

    def find(*needs):
        (info := tmp_path / "packed-1.dist-info").mkdir()
        lines = ["Name: packed", "Version: 1", *(f"Requires-Dist: {need}" for need in needs)]
        (info / "METADATA").write_text("\n".join(lines))
        return list(pack["missing"](tmp_path, host, {"vtk"}))

    return find


def test_only_what_the_host_lacks_or_has_too_old_is_packed(missing):
    there = ["numpy>=2.1", "rich>=13", "opencv-python", "packed"]
    unwanted = ["vtk", "six; python_version < '3.12'", "pytest; extra == 'test'"]
    assert missing(*there, *unwanted, "llvmlite>=0.50", "Tomli_W") == ["llvmlite", "tomli-w"]


def test_torch_is_never_packed(missing):
    with pytest.raises(SystemExit, match="the host has to bring"):
        missing("torch>=2.8")
