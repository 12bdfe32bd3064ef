"""What measuring a target gives."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from sdr_os.api import Check, Section
from sdr_os.plugins.host import software_versions
from sdr_os.training.plan import Plan
from sdr_os_bench.measure import now, this_host
from sdr_os_bench.records import Host

MIB = 1 << 20
Cell = bool | int | float | str | None


class Report(Section):
    format_version: int = 1
    kind: Literal["target"] = "target"
    met: bool
    checks: tuple[Check, ...]
    rows: tuple[dict[str, Cell], ...]
    """The measurements behind the checks. Every row has the same columns."""
    compute_path: Literal["real", "mock"]
    device: str
    host: Host
    threads: int
    settings: dict[str, Any]
    versions: dict[str, str]
    timestamp: str

    @classmethod
    def of(cls, plan: Plan, checks: Sequence[Check], rows: Sequence[Mapping[str, Cell]]) -> Self:
        return cls(
            met=all(check.passed for check in checks),
            checks=tuple(checks),
            rows=tuple(map(dict, rows)),
            compute_path="mock" if plan.probe.mock else "real",
            device=str(plan.probe.device),
            host=this_host(),
            threads=plan.threads,
            settings=plan.settings.model_dump(mode="json") | {"robot": plan.task.robot.name},
            versions=software_versions(),
            timestamp=now(),
        )


def at_least(limit: float, name: str, value: float, unit: str = "") -> Check:
    return Check(name, "", value, limit, unit, at_least=True)


def up_to(limit: float, name: str, value: float, unit: str = "") -> Check:
    return Check(name, "", value, limit, unit)
