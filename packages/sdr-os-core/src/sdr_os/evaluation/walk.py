"""Where plugins find a built-in test. It lives beside its task."""

from sdr_os.tasks.builtin.walk_test import walk_test

__all__ = ["walk_test"]
