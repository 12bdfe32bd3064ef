"""A verdict as a table, for the terminal and the report alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from sdr_os.api import Check, Verdict
from sdr_os.api.verdict import LARGEST

MOST_EXPLAINED = 3
FRESH = ", fresh"
"""Ends the condition of a check from the confirmation."""


@dataclass(frozen=True)
class CheckTable:
    conditions: list[str]
    rows: dict[str, list[tuple[str, bool]]]
    """By check: for each condition, its figure against its limit, and whether it passed."""
    confirmation: str
    """A sentence about the confirmation; empty if there was none."""


def check_table(checks: Sequence[Check]) -> CheckTable:
    fresh = [check for check in checks if check.condition.endswith(FRESH)]
    main = [check for check in checks if check not in fresh]
    conditions = list(dict.fromkeys(check.condition for check in main))
    rows: dict[str, list[tuple[str, bool]]] = {}
    for check in main:
        label = f"{check.name}, {check.unit}" if check.unit else check.name
        cells = rows.setdefault(label, [("", True)] * len(conditions))
        cells[conditions.index(check.condition)] = (against_limit(check), check.passed)
    missed = "; ".join(describe(check) for check in fresh if not check.passed)
    outcome = f"Not confirmed: {missed}." if missed else "Confirmed on freshly drawn cases."
    return CheckTable(conditions, rows, outcome if fresh else "")


def against_limit(check: Check) -> str:
    signs = "≥<" if check.at_least else "≤>"
    value, limit = (x * inf if abs(x) >= LARGEST else x for x in (check.value, check.limit))
    return f"{value:{'.3f' if check.unit else '.3g'}} {signs[not check.passed]} {limit:.3g}"


def describe(check: Check) -> str:
    return f"{check.name} {against_limit(check)} ({check.condition})"


def explain(verdict: Verdict) -> list[str]:
    """The worst failures, each with the test's advice on it. Advice is not given twice."""
    lines: dict[str, str] = {}
    for check in verdict.failures:
        advice = verdict.advice.get(check.name, "")
        lines.setdefault(advice or check.name, f"{describe(check)}. {advice}".strip())
    return list(lines.values())[:MOST_EXPLAINED]
