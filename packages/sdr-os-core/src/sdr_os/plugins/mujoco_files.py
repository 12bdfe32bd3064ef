"""Whether MuJoCo's files are whole. `mujoco` 3 and `mujoco-core` both write the same folder."""

import csv
from collections.abc import Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path

from sdr_os.errors import InputError


def mujoco_damage() -> InputError | None:
    """Installing `mujoco` 3 overwrites them. Removing or upgrading it then deletes them."""
    core, other = (next(iter(distributions(name=name)), None) for name in ("mujoco-core", "mujoco"))
    if core is None:
        return None
    fix = f"pip install --force-reinstall --no-deps mujoco-core=={core.version}"
    if other and other.version != core.version:
        return InputError(
            f"mujoco {other.version} shares its files with mujoco-core {core.version}.",
            f"Run: pip install mujoco=={core.version} && {fix}",
        )
    if changed := next(_changed_modules(core), None):
        return InputError(
            f"{changed} of mujoco-core is missing or changed, as it is after mujoco 3 was there.",
            f"Run: {fix}",
        )
    return None


def _changed_modules(distribution: Distribution) -> Iterator[str]:
    """Only Python's files, since packagers strip and patch the libraries."""
    # `Distribution.files` leaves out those that are missing, from Python 3.12 on.
    for name, _, size in csv.reader((distribution.read_text("RECORD") or "").splitlines()):
        file = Path(str(distribution.locate_file(name)))
        if (
            name.endswith(".py")
            and size
            and not (file.exists() and file.stat().st_size == int(size))
        ):
            yield name
