"""`proof.json`: what every step found, and what follows from that."""

from collections.abc import Iterator
from typing import Literal

from pydantic import computed_field

from sdr_os.api import Section
from sdr_os_bench.proof.steps import Finding, Step
from sdr_os_bench.records import Host

WALK_SECONDS, STEPS_PER_SECOND, STOCK_FACTOR = 3, 5_000_000, 10


class Result(Section):
    step: Step
    finding: Finding = Finding()
    seconds: float = 0.0
    """That its process took."""


class Goal(Section):
    name: str
    value: float | None
    """None if no step measured it."""
    limit: float
    at_least: bool = True

    @computed_field  # type: ignore[prop-decorator]
    @property
    def met(self) -> bool:
        if self.value is None:
            return False
        return self.value >= self.limit if self.at_least else self.value <= self.limit


class Proof(Section):
    format_version: int = 1
    kind: Literal["proof"] = "proof"
    backend: str
    device: str
    compute_path: Literal["real", "mock"]
    host: Host
    versions: dict[str, str]
    timestamp: str
    results: list[Result]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def proven(self) -> bool:
        return self.compute_path == "real" and not any(self.doubts())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def goals(self) -> list[Goal]:
        found = {each.step.name: each.finding for each in self.results}
        walk = next(_figures([found["jit-walk"], found["jit-first-walk"]], "seconds_to_walk"), None)
        timed = [r.finding for r in self.results if r.step.is_ours and r.step.kind == "speed"]
        best = max(_figures(timed, "steps_per_second"), default=None)
        stock = next(_figures([found["stock-speed"]], "steps_per_second"), None)
        gain = best / stock if best and stock else None
        return [
            Goal(name="seconds to walk", value=walk, limit=WALK_SECONDS, at_least=False),
            Goal(name="steps/s, at the best size", value=best, limit=STEPS_PER_SECOND),
            Goal(name="times Genesis with stock rsl_rl", value=gain, limit=STOCK_FACTOR),
        ]

    def doubts(self) -> Iterator[str]:
        """The steps that stand against the device. Genesis is only there to be compared with."""
        for result in self.results:
            step, status = result.step, result.finding.status
            if (step.required and status != "passed") or (step.is_ours and status == "failed"):
                yield f"{step.name}: {status}"


def _figures(findings: list[Finding], name: str) -> Iterator[float]:
    """A wrong result has no speed."""
    values = (getattr(finding, name) for finding in findings if finding.status != "failed")
    return filter(None, values)
