"""Stopping between iterations, where a checkpoint is exact."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOPS = ("SIGINT", "SIGTERM", "SIGBREAK")
"""Only Windows has the last, Ctrl-Break. There, a SIGTERM from another process cannot be caught."""


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """An event that each of `STOPS` sets. Ctrl-C after that interrupts at once."""
    requested = threading.Event()

    def handle(number: int, _frame: object) -> None:
        if requested.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        requested.set()

    # Python lets only the main thread handle signals.
    in_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in STOPS if in_main and hasattr(signal, name)]
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
