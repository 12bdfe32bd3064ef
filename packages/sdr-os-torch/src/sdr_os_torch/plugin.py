"""What this distribution offers. Listing it imports no torch."""

from collections.abc import Iterator
from importlib.metadata import distributions
from typing import Any

from packaging.specifiers import SpecifierSet

from sdr_os.api import InputError, LearnerDescriptor, LibraryDescriptor, hookimpl, lazy

SDR_OS_API = 1

RSL_RL_VERSIONS = ">=6.1,<6.2"


def create_rsl_rl(*arguments: Any) -> Any:
    """Its interfaces change between releases, so another one is refused before it is imported."""
    found = next((each.version for each in distributions(name="rsl-rl-lib")), None)
    if not found or found not in SpecifierSet(RSL_RL_VERSIONS):
        raise InputError(
            f"the learner 'rsl_rl' needs rsl-rl-lib{RSL_RL_VERSIONS}, and found {found or 'none'}.",
            f"Install it with: pip install 'rsl-rl-lib{RSL_RL_VERSIONS}'",
        )
    return lazy("sdr_os_torch.rsl_rl.learner:RslRlLearner")(*arguments)


@hookimpl
def register_libraries() -> Iterator[LibraryDescriptor]:
    yield LibraryDescriptor(
        name="torch",
        summary="PyTorch on the CPU",
        start=lazy("sdr_os_torch.device:start_cpu"),
        join=lazy("sdr_os_torch.distributed:TorchGroup"),
    )


@hookimpl
def register_learners() -> Iterator[LearnerDescriptor]:
    yield LearnerDescriptor(
        name="torch",
        summary="PPO in PyTorch",
        create=lazy("sdr_os_torch.learner:TorchPpo"),
        join=lazy("sdr_os_torch.distributed:TorchGroup"),
        library="torch",
        distributions=("torch",),
    )
    yield LearnerDescriptor(
        name="rsl_rl",
        summary="PPO from the rsl_rl library, unmodified: the reference",
        create=create_rsl_rl,
        library="torch",
        distributions=("torch", "rsl-rl-lib"),
    )
