"""What kind of skill a policy is, and which go together, by their metadata alone."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

Kind = Literal["gait", "pose", "jump", "clip", "get-up", "other"]
Metadata = Mapping[str, Any]


def kind_of(metadata: Metadata) -> Kind:
    """By the file's inputs and metadata, so that a user's own task can stand in for any skill."""
    commands = metadata["input_ranges"]
    if "command" in commands:
        return "gait"
    if "pose" in commands and "postures" in metadata:
        return "pose"
    if "jump" in commands and "jump_seconds" in metadata and "jump_heights" in metadata:
        return "jump"
    if "motion_seconds" in metadata and "motion" in metadata:
        return "clip"
    if "tilt" in metadata.get("guards_off", ()) and not commands:
        return "get-up"
    return "other"


def has_goal(metadata: Metadata) -> bool:
    """Whether it is an arm's, and takes a goal. Unlike other commands, a goal stays when let go."""
    return "tool" in metadata and "goal" in metadata["input_ranges"]


def mismatch(one: Metadata, other: Metadata) -> str | None:
    """The key of the metadata that keeps two policies from being driven as one, if any does."""
    keys = ("robot", "joints", "held_joints", "control_dt")
    return next((key for key in keys if one[key] != other[key]), None)


def widest_ranges(policies: Sequence[Metadata]) -> dict[str, list[tuple[float, float]]]:
    """For each commanded input, the widest range that any of the policies takes."""
    ranges: dict[str, list[tuple[float, float]]] = {}
    for metadata in policies:
        for name, spans in metadata["input_ranges"].items():
            pairs = zip(ranges.get(name, spans), spans, strict=False)
            ranges[name] = [(min(a[0], b[0]), max(a[1], b[1])) for a, b in pairs]
    return ranges
