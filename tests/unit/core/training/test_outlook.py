import pytest

from sdr_os.api import Check, Verdict
from sdr_os.training.outlook import Outlook


@pytest.mark.parametrize(
    ("strains", "warned_at"),
    [
        ([5] * 8, [3]),
        ([9, 7, 5, 5, 5, 5, 5, 5], [6]),
        ([9, 7, 5, 4, 3.5, 3, 2.5, 2.1], []),
        ([60, 50, 40, 30, 25, 20, 15, 12], []),
        ([1.2] * 8, []),
    ],
)
def test_a_run_is_warned_once_if_it_stays_far_off(caplog, strains, warned_at):
    outlook, warned = Outlook(), []
    for millions, strain in enumerate(strains, 1):
        caplog.clear()
        screen = Verdict((Check("error", "nominal", strain, 1),), advice={"error": "Try kp."})
        outlook.note(screen, millions * 10**6, millions * 100)
        warned += [millions] * ("> 1 (nominal). Try kp." in caplog.text)
    assert warned == warned_at
