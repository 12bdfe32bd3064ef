"""Verdicts whose replay shows the trial that is most to blame for their worst check."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from sdr_os.api import Check, Verdict
from sdr_os.tasks import Recording

Finding = tuple[Check, ArrayLike]
"""A check, and for each trial a figure that is highest in the one that is most to blame."""


def verdict_on(recording: Recording, findings: Iterable[Finding]) -> Verdict:
    found = list(findings)
    _, blame = max(found, key=lambda each: (not each[0].passed, each[0].strain))
    checks = tuple(check for check, _ in found)
    return Verdict(checks, recording=recording, worst_trial=int(np.argmax(blame)))


def joined(parts: Sequence[Verdict]) -> Verdict:
    """The first, with the checks of all, and with the replay of the part that fails worst."""
    failed = (part for part in parts if not part.passed)
    shown = max(failed, key=lambda part: part.strain, default=parts[0])
    checks = tuple(check for part in parts for check in part.checks)
    return replace(
        parts[0], checks=checks, recording=shown.recording, worst_trial=shown.worst_trial
    )
