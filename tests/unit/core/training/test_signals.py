import signal

from sdr_os.training.signals import stop_requests


def test_ctrl_break_asks_for_a_stop(monkeypatch):
    if not hasattr(signal, "SIGBREAK"):
        # A stand-in that does no harm if it is not handled.
        monkeypatch.setattr(signal, "SIGBREAK", signal.SIGWINCH, raising=False)
    before = signal.getsignal(signal.SIGBREAK)
    with stop_requests() as stop:
        signal.raise_signal(signal.SIGBREAK)
        assert stop.is_set()
    assert signal.getsignal(signal.SIGBREAK) == before
