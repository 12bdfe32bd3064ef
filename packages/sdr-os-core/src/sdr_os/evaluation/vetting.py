"""Making sure that what a test gave can be stored and shown, or saying what is wrong with it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from sdr_os.api import Check, InputError, Verdict


def vetted(verdict: object) -> Verdict:
    if not isinstance(verdict, Verdict):
        raise InputError(f"the test gave {type(verdict).__name__}.", "Return a Verdict.")
    if not (isinstance(verdict.trace, Mapping) and isinstance(verdict.charts, Mapping)):
        fix = 'Write Verdict(checks, trace, charts={"Title": ["name in the trace"]}).'
        raise InputError("a verdict's trace and charts must be dicts.", fix)
    for name, kind, noun in (("figures", Real, "numbers"), ("advice", str, "text")):
        given = getattr(verdict, name)
        if not (isinstance(given, Mapping) and all(isinstance(x, kind) for x in given.values())):
            raise InputError(f"a verdict's {name} must be a dict of {noun}.")
    return replace(verdict, checks=_checks(verdict.checks), charts=_charts(verdict))


def _checks(given: object) -> tuple[Check, ...]:
    checks = tuple(given) if isinstance(given, Iterable) else (given,)
    if not checks or not all(isinstance(check, Check) for check in checks):
        raise InputError("the test's verdict needs one Check or more, and nothing else.")
    for check in checks:
        figures = [np.asarray(check.value), np.asarray(check.limit)]
        if any(each.ndim for each in figures):
            raise InputError(f"the check '{check.name}' has an array.", "Give it one number.")
        has_texts = all(isinstance(x, str) for x in (check.name, check.condition, check.unit))
        if not has_texts or any(each.dtype.kind not in "biuf" for each in figures):
            raise InputError(
                f"the check '{check.name}' needs text for its condition, and then two numbers.",
                'Write Check("name", "condition", value, limit, "unit").',
            )
    return tuple(check.finite() for check in checks)


def _charts(verdict: Verdict) -> dict[str, Sequence[str]]:
    charts = {title: (x,) if isinstance(x, str) else x for title, x in verdict.charts.items()}
    for title, names in charts.items():
        for name in names:
            if getattr(verdict.trace.get(name), "ndim", 0) != 2:
                cause = f"the chart '{title}' needs a trace '{name}' of the shape (steps, trials)."
                raise InputError(cause, "Give `Trials` a term of that name to `record`.")
    return charts
