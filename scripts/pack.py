"""Pack `sdr-os bench prove`, and what a Linux host lacks for it, for a host with no network.

    python3 -m pip list > host.txt                                   on the host
    python scripts/pack.py host.txt proof.tar.xz --python 3.12       here
    tar xf proof.tar.xz && proof/prove --backend cuda --out results  on the host

The host brings its own PyTorch. Everything that is packed has the version in `uv.lock`.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[1]

# Genesis also cuts meshes, renders and simulates fluids. The proof does none of that.
UNUSED = {"glfw", "gs-madrona", "moviepy", "mujoco-studio", "pymeshlab", "pysplashsurf", "vtk"}
IMPORTED_ONLY = {
    "av": ["av"],
    "coacd": ["coacd"],
    "dracopy": ["DracoPy"],
    "fast-simplification": ["fast_simplification"],
    "openexr": ["Imath", "OpenEXR"],
    "pygel3d": ["pygel3d"],
    "tetgen": ["tetgen"],
    "z3-solver": ["z3"],
}
"""Unused too, but Genesis imports these modules of theirs as it starts, so each gets a stand-in."""
UNUSED_FILES = [
    "bin", "OpenGL/DLLS", "igl/copyleft", "igl/embree", "mujoco/include", "mujoco/testdata",
    "zstandard/_cffi*", "genesis/assets/meshes", "genesis/assets/tower",
    "genesis/assets/urdf", "genesis/assets/xml",
]  # fmt: skip
SAME_MODULES = {"opencv-python-headless": "opencv-python"}

STAND_IN = '''\
"""Left out of this archive. Its names exist, for annotations, but none can be called."""


def _refuse(cls, *_, **__):
    raise ImportError(f"{__name__}.{cls.__name__} was left out of this archive.")


def __getattr__(name):
    if name[:2] == "__":
        raise AttributeError(name)
    return type(name, (), {"__new__": _refuse})
'''
LAUNCHER = """\
#!/bin/sh
PYTHONPATH="$(cd "$(dirname "$0")" && pwd)/site${PYTHONPATH:+:$PYTHONPATH}"
export PYTHONPATH
unset PYTHONDONTWRITEBYTECODE
exec "${PYTHON:-python3}" -P -m sdr_os bench prove "$@"
"""


@dataclass(frozen=True)
class Host:
    python: str
    machine: str
    versions: dict[str, str]
    """By distribution. An empty one is taken to fit."""

    def lacks(self, need: Requirement) -> bool:
        environment = {
            "extra": "",
            "os_name": "posix",
            "platform_machine": self.machine,
            "platform_system": "Linux",
            "python_full_version": f"{self.python}.0",
            "python_version": self.python,
            "sys_platform": "linux",
        }
        if need.marker and not need.marker.evaluate(environment):
            return False
        version = self.versions.get(canonicalize_name(need.name))
        return version is None or not (version == "" or need.specifier.contains(version, True))


def read_versions(listing: str) -> dict[str, str]:
    """From `pip list` or `pip freeze`, or from bare names. Headings do no harm."""
    versions = {}
    for name, *rest in filter(None, map(str.split, listing.replace("==", " ").splitlines())):
        name = canonicalize_name(name)
        versions[SAME_MODULES.get(name, name)] = rest[0] if rest and rest[0][0].isdigit() else ""
    return versions


def missing(site: Path, host: Host, left_out: set[str]) -> Iterator[str]:
    """What the distributions in `site` require, and neither it nor the host has."""
    packed = {str(canonicalize_name(each.name)): each for each in distributions(path=[str(site)])}
    for owner, distribution in packed.items():
        for need in map(Requirement, distribution.requires or []):
            name = canonicalize_name(need.name)
            if name not in packed and name not in left_out and host.lacks(need):
                if name == "torch":
                    sys.exit(f"error: {owner} needs {need}, which the host has to bring itself.")
                yield name


def uv(*arguments: str) -> str:
    command = [sys.executable, "-m", "uv", "--quiet", *arguments]
    return subprocess.check_output(command, cwd=ROOT, text=True)


def install(site: Path, host: Host, names: set[str], pins: Path) -> None:
    flags = ["--no-config", "--no-deps", "--no-sources", f"--constraints={pins}"]
    flags += [f"--target={site}", f"--python-version={host.python}"]
    flags += [f"--python-platform={host.machine}-manylinux_2_35"]
    for name in sorted(names):
        folder = ROOT / "packages" / name
        # uv would reuse a folder's wheel for as long as its pyproject.toml is unchanged.
        flags += [f"--refresh-package={name}", str(folder)] if folder.is_dir() else [name]
    uv("pip", "install", *flags)


def fill(site: Path, host: Host, backend: str, without: set[str]) -> None:
    pins, wanted = site.with_name("pins.txt"), {f"sdr-os-{backend}", "sdr-os-bench", "sdr-os-jit"}
    selection = [f"--extra={backend}", "--no-default-groups", "--no-emit-workspace"]
    site.mkdir(parents=True)
    pins.write_text(uv("export", "--frozen", "--no-hashes", *selection), encoding="utf-8")
    while wanted:
        install(site, host, wanted, pins)
        wanted = set(missing(site, host, {*without, *UNUSED, *IMPORTED_ONLY}))
    for path in [path for pattern in UNUSED_FILES for path in site.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name in IMPORTED_ONLY.keys() - host.versions.keys():
        for module in IMPORTED_ONLY[name]:
            (site / f"{module}.py").write_text(STAND_IN, encoding="utf-8")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("host", type=Path, help="a file with the host's `pip list`")
    parser.add_argument("archive", type=Path, help="the .tar.xz to write")
    parser.add_argument("--python", required=True, help="the host's version, such as 3.12")
    parser.add_argument("--machine", default="x86_64", help="default: x86_64")
    parser.add_argument("--backend", default="cuda", choices=["cuda", "rocm"], help="default: cuda")
    parser.add_argument(
        "--without",
        action="append",
        default=[],
        metavar="NAME",
        help="leave out a distribution and what only it needs, such as sdr-os-genesis",
    )
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    python = ".".join(options.python.split(".")[:2])
    host = Host(python, options.machine, read_versions(options.host.read_text(encoding="utf-8")))
    options.archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        site, launcher = Path(scratch, "proof", "site"), Path(scratch, "proof", "prove")
        fill(site, host, options.backend, set(map(canonicalize_name, options.without)))
        launcher.write_text(LAUNCHER, encoding="utf-8")
        launcher.chmod(0o755)
        packed = sorted(each.name for each in distributions(path=[str(site)]))
        # Python's own lzma uses one core.
        tar = ["tar", "--use-compress-program=xz -T0", "-cf", options.archive.resolve(), "proof"]
        subprocess.run(tar, cwd=scratch, check=True)
    print(f"Packed {', '.join(packed)}.")
    print(f"{options.archive} has {options.archive.stat().st_size / 2**20:.1f} MiB. On the host:")
    print(f"  tar xf {options.archive.name} && proof/prove --backend {options.backend} --out DIR")


if __name__ == "__main__":
    main()
