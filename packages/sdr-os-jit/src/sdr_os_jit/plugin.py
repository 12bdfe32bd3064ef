"""What this distribution offers. Listing it does not load LLVM."""

from collections.abc import Iterator
from importlib.metadata import distributions
from typing import get_args

from pydantic import Field

from sdr_os.api import (
    Ability,
    BackendDescriptor,
    EngineDescriptor,
    LearnerDescriptor,
    Probe,
    Section,
    hookimpl,
    lazy,
)
from sdr_os.plugins.host import processor_name

SDR_OS_API = 1


class JitSettings(Section):
    turns: int = Field(default=8, ge=1, le=100)
    """The most Newton turns of the contact solver in a physics step. It is twice that with an
    object, and four times in a test."""
    compile_terms: bool = True
    """Compile the task's terms. If false they run on NumPy, where a debugger can see them."""
    avx512: bool = True
    """Use AVX-512 where the processor has it. If false, such a processor runs the AVX2 code."""


def probe_cpu(device: int, _fake: bool) -> Probe:
    if device:
        return Probe(reason=f"there is no CPU number {device}", fix="Leave out --device.")
    return Probe(device=processor_name())


@hookimpl
def register_backends() -> Iterator[BackendDescriptor]:
    # That release has a backend of this name. A clash would take its learners from stored runs.
    if any(each.version == "0.1.0" for each in distributions(name="sdr-os-torch")):
        return
    yield BackendDescriptor(
        name="cpu",
        summary="Any processor, with code that is compiled for it",
        probe=probe_cpu,
        isolate_probe=False,
        start=lazy("sdr_os_jit.device:start"),
        library="numpy",
        kind="cpu",
        priority=0,
        engine="jit",
        learner="jit",
    )


@hookimpl
def register_engines() -> Iterator[EngineDescriptor]:
    yield EngineDescriptor(
        name="jit",
        summary="MuJoCo's equations, compiled for one robot and this processor or NVIDIA GPU",
        create=lazy("sdr_os_jit.engine.engine:create"),
        library="numpy",
        terrain=True,
        abilities=frozenset(get_args(Ability)),
        objection=lazy("sdr_os_jit.engine.engine:objection"),
        screens=True,
        settings=JitSettings,
        distributions=("llvmlite",),
    )


@hookimpl
def register_learners() -> Iterator[LearnerDescriptor]:
    yield LearnerDescriptor(
        name="jit",
        summary="PPO, compiled for these networks and this processor",
        create=lazy("sdr_os_jit.learner.ppo:JitPpo"),
        join=lazy("sdr_os.learning:join_on_host"),
        library="numpy",
        distributions=("llvmlite",),
    )
