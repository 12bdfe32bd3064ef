"""A proof as Markdown, padded so that it also reads well in a terminal."""

from collections.abc import Sequence

from sdr_os_bench.proof.record import Goal, Proof, Result


def summarise(proof: Proof) -> str:
    fake = proof.compute_path == "mock"
    device = "FAKE DEVICE, on the CPU" if fake else proof.device
    steps = ["step", "result", "took", "to walk", "steps/s", ""]
    goals = ["goal", "measured", "limit", ""]
    parts = [
        f"# Backend {proof.backend}: {device}",
        _verdict(proof),
        _table([steps, *map(_step_row, proof.results)]),
        _table([goals, *(_goal_row(goal, fake) for goal in proof.goals)]),
    ]
    if hosted := [each.step.name for each in proof.results if each.finding.physics_on_host]:
        parts.append(f"The physics ran on the CPU, not on the device, in: {', '.join(hosted)}.")
    return "\n\n".join(parts) + "\n"


def _verdict(proof: Proof) -> str:
    if doubts := "; ".join(proof.doubts()):
        return f"**Not proven.** {doubts}."
    if not proof.proven:
        return "**Not proven.** The rehearsal passed, but a fake device shows nothing about a GPU."
    return "**Proven correct.**"


def _step_row(result: Result) -> list[str]:
    finding = result.finding
    return [
        result.step.name,
        finding.status,
        f"{result.seconds:.0f} s" if result.seconds else "",
        f"{finding.seconds_to_walk:.1f} s" if finding.seconds_to_walk else "",
        f"{finding.steps_per_second:,.0f}" if finding.steps_per_second else "",
        " ".join(finding.detail.replace("|", r"\|").split()),
    ]


def _goal_row(goal: Goal, fake: bool) -> list[str]:
    limit = f"{'at least' if goal.at_least else 'at most'} {_number(goal.limit)}"
    if goal.value is None:
        return [goal.name, "", limit, "not measured"]
    outcome = "FAKE DEVICE" if fake else "met" if goal.met else "MISSED"
    return [goal.name, _number(goal.value), limit, outcome]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _table(rows: Sequence[Sequence[str]]) -> str:
    """The last column holds sentences, and is not padded."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[-1] = 3
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
