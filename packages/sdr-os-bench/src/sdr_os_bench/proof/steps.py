"""What a proof does, most valuable first, and what each step found."""

from collections.abc import Sequence
from typing import Any, Literal

from sdr_os.api import Section
from sdr_os_bench.cases import Overrides
from sdr_os_bench.targets import stock

OURS, RIVAL = "jit", "genesis"

Kind = Literal["conformance", "walk", "speed"]
Status = Literal["passed", "failed", "out of time", "crashed", "unavailable", "not run"]
"""Only `failed` says that a result was wrong."""


class Step(Section):
    name: str
    kind: Kind
    settings: dict[str, Any]
    share: float
    """Of the whole time. Shares add up to more than 1, since few steps need all of theirs."""
    required: bool = False
    """Whether the device is unproven unless this passes."""

    @property
    def is_ours(self) -> bool:
        return bool(self.settings["engine"] == OURS)


class Finding(Section):
    """What a step has found so far. One that is cut short keeps its figures."""

    status: Status = "not run"
    detail: str = ""
    seconds_to_walk: float | None = None
    steps_per_second: float | None = None
    physics_on_host: bool = False
    """Whether the engine ran on the CPU, and only fed the device."""


def steps_for(settings: Overrides, sizes: Sequence[int]) -> list[Step]:
    ours, rival = ({**settings, "engine": engine} for engine in (OURS, RIVAL))
    next_seed = {"seed": int(settings.get("seed", 0)) + 1}
    baseline = stock.SIZES | rival | {"learner": stock.LEARNER}
    speeds = {f"jit-speed-{envs}": ours | {"training.envs": envs} for envs in sizes}
    return [
        Step(name="jit-conformance", kind="conformance", settings=ours, share=0.4, required=True),
        # The first run also fills the caches of bytecode and kernels, which the second finds full.
        Step(name="jit-first-walk", kind="walk", settings=ours, share=0.2, required=True),
        Step(name="jit-walk", kind="walk", settings=ours | next_seed, share=0.1),
        *(Step(name=name, kind="speed", settings=each, share=0.1) for name, each in speeds.items()),
        Step(name="stock-speed", kind="speed", settings=baseline, share=0.4),
        Step(name="genesis-conformance", kind="conformance", settings=rival, share=0.2),
        Step(name="genesis-walk", kind="walk", settings=rival, share=0.3),
    ]
