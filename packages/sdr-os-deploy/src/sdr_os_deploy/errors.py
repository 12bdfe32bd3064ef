"""Failures that a person can act on. Their exit statuses are those of `sdr-os`."""

from collections.abc import Iterator
from contextlib import contextmanager


class DeployError(Exception):
    """Work began and could not go on."""

    exit_status = 3

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause, self.fix = cause, fix

    def __str__(self) -> str:
        return f"{self.cause}\n  {self.fix}" if self.fix else self.cause


class RefusedError(DeployError):
    """A file, an option, the robot or a request is not fit to go on with. Nothing has moved."""

    exit_status = 2


@contextmanager
def needing(requirement: str, purpose: str) -> Iterator[None]:
    """Around the imports of something optional."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise RefusedError(
            f"{purpose} needs {error.name}, which is not installed.",
            f"Install it with: pip install '{requirement}'",
        ) from None
