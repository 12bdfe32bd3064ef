"""Where plugins find a built-in test. It lives beside its task."""

from sdr_os.tasks.builtin.balance_test import balance_test

__all__ = ["balance_test"]
