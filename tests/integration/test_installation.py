"""What users get: fresh environments outside the checkout. `nox -s installation` runs this.

The git URL is that of the checkout, so it installs what is committed.
"""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
import venv
from dataclasses import replace
from pathlib import Path

import pytest

pytest.importorskip("twine")

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
RELEASE = runpy.run_path(str(ROOT / "scripts" / "release.py"))
TORCH = "torch==" + runpy.run_path(str(ROOT / "scripts" / "run.py"))["locked"]("torch")["version"]
ROOT_PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
EXTRAS = ROOT_PROJECT["tool"]["hatch"]["metadata"]["hooks"]["custom"]["extras"]
BACKENDS = {"": ("cpu", "jit"), "cpu": ("cpu", "torch"), "mlx-cpu": ("mlx", "mlx")}
"""By extra: a backend and a learner that it brings."""


def run(*command):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


class Fresh:
    def __init__(self, folder):
        venv.create(folder, with_pip=True, symlinks=True)
        self.python, self.program = folder / "bin" / "python", folder / "bin" / "sdr-os"

    def pip(self, *arguments):
        return run(self.python, "-m", "pip", "install", "--no-compile", *arguments)

    def uv(self, *arguments):
        return run(sys.executable, "-m", "uv", "pip", "install", "-p", self.python, *arguments)

    def take_torch(self):
        """First and apart, as the manual has it, since each device has its own build."""
        (self.uv if "UV_TORCH_BACKEND" in os.environ else self.pip)(TORCH)

    def installed(self):
        listed = run(self.python, "-m", "pip", "list", "--format=json").stdout
        return {each["name"].lower().replace("_", "-") for each in json.loads(listed)}

    def train_and_export(self, backend, learner):
        choice = ["--learner", learner] * (learner != "jit")
        trained = run(self.program, "train", "balance", *choice, "--out", "run", "--json")
        result = json.loads(trained.stdout)
        assert (result["passed"], result["backend"], result["learner"]) == (True, backend, learner)
        self.evaluate_and_export()

    def evaluate_and_export(self):
        Path("exported.onnx").unlink(missing_ok=True)
        run(self.program, "eval", "run")
        run(self.program, "export", "run", "--out", "exported.onnx")
        assert Path("exported.onnx").read_bytes() == Path("run/policy.onnx").read_bytes()


@pytest.fixture
def fresh(tmp_path):
    yield Fresh(tmp_path / "venv")
    shutil.rmtree(tmp_path / "venv")


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """Every distribution, built from its sdist and checked by twine."""
    out = tmp_path_factory.mktemp("dist")
    RELEASE["build"](RELEASE["distributions"](), out)
    return out / "files"


def from_wheels(wheels, extra):
    (root,) = wheels.glob("sdr_os-*.whl")
    return "--find-links", wheels, f"{root}[{extra}]".removesuffix("[]")


@pytest.mark.parametrize("extra", BACKENDS)
@pytest.mark.parametrize("source", ["wheels", "git"])
def test_it_trains_and_exports(source, extra, fresh, wheels):
    if extra == "cpu":
        fresh.take_torch()
    before = fresh.installed()
    if source == "wheels":
        fresh.uv(*from_wheels(wheels, extra))
    else:
        fresh.pip(f"git+{ROOT.as_uri()}#egg=sdr-os[{extra}]".removesuffix("[]"))
    added = fresh.installed() - before
    assert [name for name in added if re.match("torch$|torchvision|nvidia|cuda|triton", name)] == []
    fresh.train_and_export(*BACKENDS[extra])
    console = "import sdr_os_gateway.app as app; assert app.CONSOLE.is_file()"
    run(fresh.python, "-c", console)


@pytest.mark.parametrize("source", ["wheels", "folder"])
def test_core_alone_evaluates_exports_and_compares(source, fresh, wheels, cli):
    assert cli("train", "balance", "--backend", "cpu", "--out", "run").status == 0
    if source == "wheels":
        fresh.uv("--find-links", wheels, *wheels.glob("sdr_os_core-*.whl"))
    else:
        fresh.pip(ROOT / "packages" / "sdr-os-core")
    assert {"torch", "mlx", "sdr-os-torch"}.isdisjoint(fresh.installed())
    fresh.evaluate_and_export()
    stored = next(ROOT.glob("baselines/*/*.json"))
    run(fresh.program, "bench", "compare", stored, "--baseline", stored)


def resolved(*arguments):
    """The versions that an installation on Linux would take. Nothing is installed."""
    *options, requirement = arguments
    Path("wanted.txt").write_text(str(requirement))
    options += ["--python-platform=x86_64-manylinux_2_35", "--no-config"]
    pins = run(sys.executable, "-m", "uv", "pip", "compile", *options, "wanted.txt").stdout
    return dict(re.findall(r"^([\w-]+)(?:==| @ )(\S+)", pins, re.M))


@pytest.mark.parametrize("extra", [*EXTRAS, "cpu,cuda,rocm,mlx-cuda13"])
def test_the_extra_resolves(extra, wheels):
    wanted = {re.match(r"[\w-]+", line)[0] for name in extra.split(",") for line in EXTRAS[name]}
    assert {name.lower() for name in wanted} <= set(resolved(*from_wheels(wheels, extra)))


def test_uv_finds_the_siblings_of_a_git_url():
    found = resolved(f"sdr-os[mlx-cpu] @ git+{ROOT.as_uri()}")
    assert found["sdr-os-mlx"].endswith("#subdirectory=packages/sdr-os-mlx")


def test_one_backend_is_released_without_the_others(wheels, tmp_path):
    (old,) = [each for each in RELEASE["distributions"]() if each.name == "sdr-os-cuda"]
    new = replace(old, version=f"{old.version}.1", folder=shutil.copytree(old.folder, Path("cuda")))
    for file in (new.folder / "pyproject.toml", new.folder / "CHANGELOG.md"):
        file.write_text(file.read_text().replace(old.version, new.version, 1))
    RELEASE["build"]([new], tmp_path / "dist")
    assert {path.name.split("-")[0] for path in tmp_path.glob("dist/files/*")} == {"sdr_os_cuda"}
    before = resolved(*from_wheels(wheels, "cuda"))
    after = resolved("--find-links", tmp_path / "dist/files", *from_wheels(wheels, "cuda"))
    assert after == before | {"sdr-os-cuda": new.version}
