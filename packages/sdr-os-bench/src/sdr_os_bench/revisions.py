"""Two git revisions of SDR_OS, side by side. The repository is only read."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from sdr_os.api import InputError
from sdr_os_bench import THRESHOLD
from sdr_os_bench.cases import Overrides
from sdr_os_bench.comparison import Comparison, compare_live, shared_settings
from sdr_os_bench.workers import Job, worker_in

WORKING_TREE = "."


def compare_revisions(
    current: str,
    baseline: str,
    case: str,
    settings: Overrides,
    *,
    seconds: float,
    rounds: int,
    threshold: float = THRESHOLD,
) -> Comparison:
    """Both run on the libraries that are installed now."""
    settings = shared_settings(case, settings)
    with TemporaryDirectory(prefix="sdr-os-bench-") as scratch:
        old, new = (
            Job(case, settings, *check_out(revision, Path(scratch, folder)))
            for folder, revision in (("old", baseline), ("new", current))
        )
        return compare_live(old, new, seconds=seconds, rounds=rounds, threshold=threshold)


def check_out(revision: str, folder: Path) -> tuple[str, list[Path]]:
    """The revision's label, and the folders that hold its packages."""
    root = Path(_git(Path(), "rev-parse", "--show-toplevel"))
    if revision == WORKING_TREE:
        label, folder = "working tree", root
    else:
        named = ("--end-of-options", f"{revision}^{{commit}}")
        commit = _git(root, "rev-parse", "--verify", "--short", *named, about=f" for '{revision}'")
        label, archive = f"{revision} ({commit})", folder.with_suffix(".zip")
        _git(root, "archive", "-0", f"--output={archive}", commit)
        shutil.unpack_archive(archive, folder)
    sources = sorted(folder.glob("packages/*/src"))
    if not worker_in(sources):
        raise InputError(
            f"the revision {label} has no benchmarks of SDR_OS.",
            "Run this in a checkout of SDR_OS, and name a revision that has `sdr-os bench`.",
        )
    return label, sources


def _git(folder: Path, *arguments: str, about: str = "") -> str:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    except FileNotFoundError as error:
        raise InputError("comparing revisions needs the program git.") from error
    if done.returncode:
        raise InputError(f"git {arguments[0]} failed{about}: {done.stderr.strip()}")
    return done.stdout.strip()
