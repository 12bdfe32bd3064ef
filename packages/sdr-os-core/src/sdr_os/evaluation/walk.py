"""Where plugins find the test of `walk-basic`. It lives beside its task."""

from sdr_os.tasks.builtin.basic_test import basic_test as walk_test

__all__ = ["walk_test"]
