"""What this distribution offers. Listing it imports no MLX."""

from collections.abc import Iterator

from sdr_os.api import BackendDescriptor, LearnerDescriptor, Section, hookimpl, lazy
from sdr_os_mlx.variants import VARIANTS, device_kind

SDR_OS_API = 1


class MlxSettings(Section):
    compile: bool = True
    """Fuse each gradient step with `mx.compile`. On a CPU that needs g++."""


@hookimpl
def register_backends() -> Iterator[BackendDescriptor]:
    kind = device_kind()
    yield BackendDescriptor(
        name="mlx",
        summary="Apple silicon, or Linux without PyTorch, with MLX",
        probe=lazy("sdr_os_mlx.probe:probe"),
        start=lazy("sdr_os_mlx.runtime:start"),
        library="mlx",
        kind=kind,
        # On a CPU, the backend `cpu` is faster.
        priority=-10 if kind == "cpu" else 10,
        engine="jit",
        learner="mlx",
        settings=MlxSettings,
    )


@hookimpl
def register_learners() -> Iterator[LearnerDescriptor]:
    yield LearnerDescriptor(
        name="mlx",
        summary="PPO in MLX",
        create=lazy("sdr_os_mlx.learner:MlxPpo"),
        library="mlx",
        distributions=("mlx", *VARIANTS),
    )
