"""Failures that a person can act on. Each has a cause, a fix and an exit status."""

from collections.abc import Iterable
from difflib import get_close_matches


class SdrError(Exception):
    """Base of every error that SDR_OS raises on purpose."""

    exit_status = 3

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}\n  {self.fix}" if self.fix else self.cause


class InputError(SdrError):
    """A name, setting or file is wrong, or a backend is not available."""

    exit_status = 2


class NewerFormatError(InputError):
    """A file was written by a later release."""


class RunError(SdrError):
    """Work began and could not go on: disk, memory or divergence."""

    exit_status = 3


class InterruptedRunError(SdrError):
    """A signal stopped training, after a checkpoint."""

    exit_status = 130


def suggest(name: str, choices: Iterable[str]) -> str:
    """The nearest valid choice as a question, or all of them when none is near."""
    ordered = sorted(choices)
    by_lower = {choice.lower(): choice for choice in ordered}
    if nearest := get_close_matches(name.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    return f"Choose from: {', '.join(ordered)}." if ordered else "None is installed."
