"""Where plugins find a built-in test. It lives beside its task."""

from sdr_os.tasks.builtin.rough_test import rough_test

__all__ = ["rough_test"]
