"""What an import changed, and what it doubts."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Notes:
    repairs: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names for a sentence, cut short where they would swamp it."""
    return joined([f"'{name}'" for name in names], most)


def joined(parts: Sequence[str], most: int = 12) -> str:
    more = f" and {len(parts) - most} more" if len(parts) > most else ""
    return ", ".join(parts[:most]) + more
