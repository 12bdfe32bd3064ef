"""Run a command in an environment that is made from `uv.lock`, making it first if need be.

    python3 scripts/run.py sdr-os train walk
    python3 scripts/run.py --extra mlx-cpu --venv .venv-mlx pytest

It needs only Python and pip. Without a command it only installs. With no extra and no group,
`sdr-os` gets only what training needs, and anything else the extra `cpu` and the group `test`.
"""

import argparse
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = "Scripts" if os.name == "nt" else "bin"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--venv", type=Path, default=ROOT / ".venv", help="default: .venv")
    parser.add_argument("--extra", action="append", default=[], help="an extra of sdr-os")
    parser.add_argument("--group", action="append", default=[], help="a dependency group")
    parser.add_argument(
        "--torch-backend",
        default=os.environ.get("UV_TORCH_BACKEND"),
        help="one of PyTorch's own builds, such as cpu or auto, or 'locked' for the lock's by "
        "hash; default: UV_TORCH_BACKEND, or else the one that pip finds",
    )
    parser.add_argument(
        "--no-workspace", action="store_true", help="only what the lock pins, for image caches"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not (options.extra or options.group or options.command[:1] == ["sdr-os"]):
        options.extra, options.group = ["cpu"], ["test"]
    return options


def locked(name: str) -> dict[str, Any]:
    lock = tomllib.loads((ROOT / "uv.lock").read_text(encoding="utf-8"))
    packages: list[dict[str, Any]] = lock["package"]
    return next(package for package in packages if package["name"] == name)


def run(*command: str | Path) -> str:
    # uv reads this variable too, and would then look for locked packages on PyTorch's index.
    variables = {name: value for name, value in os.environ.items() if name != "UV_TORCH_BACKEND"}
    return subprocess.check_output(command, cwd=ROOT, env=variables, text=True)


class Environment:
    def __init__(self, folder: Path) -> None:
        if not (folder / "pyvenv.cfg").exists():
            venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        python = folder.absolute() / PROGRAMS / "python"
        self.uv = [str(python), "-m", "uv", "--quiet"]
        self.uv_pip = [*self.uv, "pip", "install", f"--python={python}"]
        self.pip = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        uv = locked("uv")
        hashes = " ".join(f"--hash={wheel['hash']}" for wheel in uv["wheels"])
        self.install_by_hash(self.pip, [f"uv=={uv['version']} {hashes}"])

    def export(self, *flags: str) -> list[str]:
        always = ["--frozen", "--no-default-groups", "--group=installer", "--no-annotate"]
        return run(*self.uv, "export", *always, *flags).splitlines()

    def install_by_hash(self, installer: list[str], lines: list[str]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            requirements = Path(folder, "requirements.txt")
            requirements.write_text("\n".join(lines), encoding="utf-8")
            run(*installer, "--no-deps", "--require-hashes", "-r", requirements)

    def install_dependencies(self, selection: list[str], torch_backend: str | None) -> None:
        lines = self.export(*selection, "--no-emit-workspace")
        if torch_backend == "locked" or not any(line.startswith("torch==") for line in lines):
            self.install_by_hash(self.uv_pip, lines)
            return
        # The lock's hashes are those of one build of torch, and each kind of device has its own.
        flags = ["--no-emit-workspace", "--prune=torch", "--group=beside-torch"]
        self.install_by_hash(self.uv_pip, self.export(*selection, *flags))
        torch = f"torch=={locked('torch')['version']}"
        if torch_backend:
            run(*self.uv_pip, f"--torch-backend={torch_backend}", torch)
        else:
            run(*self.pip, "--no-compile", torch)

    def install_workspace(self, selection: list[str]) -> None:
        members = [line.split()[1] for line in self.export(*selection) if line.startswith("-e ")]
        editable = [f"--editable={member}" for member in members]
        run(*self.uv_pip, "--no-deps", "--no-build-isolation", *editable)


def install_once(options: argparse.Namespace) -> None:
    selection = [f"--extra={extra}" for extra in options.extra]
    selection += [f"--group={group}" for group in options.group]
    sources = hashlib.sha256(f"{options.torch_backend}".encode())
    for path in (ROOT / "uv.lock", *sorted(ROOT.glob("packages/*/pyproject.toml"))):
        sources.update(path.read_bytes())
    # Installing only adds, so what was selected earlier from the same sources is still there.
    version = sources.hexdigest()
    wanted = f"{version}{''.join(selection)}{options.no_workspace}"
    stamp = options.venv / "installed.sha256"
    done = stamp.read_text().split() if stamp.exists() else []
    if wanted in done:
        return
    print(f"Installing into {options.venv}; this happens once.", file=sys.stderr)
    environment = Environment(options.venv)
    environment.install_dependencies(selection, options.torch_backend)
    if not options.no_workspace:
        environment.install_workspace(selection)
    stamp.write_text("\n".join([*(each for each in done if each.startswith(version)), wanted]))


def become(command: list[str]) -> NoReturn:
    """Run the command in place of this process."""
    # Windows itself would look beside this Python first, and not in the environment.
    program = shutil.which(command[0])
    if program is None:
        sys.exit(f"error: there is no command '{command[0]}'.")
    if sys.platform == "win32":
        # There, `exec` starts another process and ends this one at once. The console gives these
        # signals to the command too, which may need time for a checkpoint.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        sys.exit(subprocess.call([program, *command[1:]]))
    os.execv(program, command)


def main() -> None:
    options = parse_arguments()
    try:
        install_once(options)
    except subprocess.CalledProcessError:
        sys.exit("error: the installation failed, for the reason above.")
    if options.command:
        os.environ["PATH"] = f"{options.venv.absolute() / PROGRAMS}{os.pathsep}{os.environ['PATH']}"
        os.environ["VIRTUAL_ENV"] = str(options.venv.absolute())
        # Packages are installed uncompiled, so without the cache every start would compile torch.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        become(options.command)


if __name__ == "__main__":
    main()
